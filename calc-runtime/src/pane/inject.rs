//! Reaching an agent now. Only a fixed nudge is ever typed: the message itself comes through the
//! agent's hook or its inbox, quoted and attributed, which is also the evidence of its delivery.

use std::thread::sleep;
use std::time::{Duration, Instant};

use calc_core::internal::FileLock;
use calc_core::{
    Error, Message, MessageKind, MessageState, Outcome, Result, SendMessage, ShowMessage,
};
use serde::{Deserialize, Serialize};

use super::{Observation, PaneState, Panes, ScreenRules};
use crate::Presence;
use crate::presence::{load, save};

const MAIL: &str = "[calc] You have mail. If it is not shown here, run: calc inbox";
const TASK: &str = "[calc] A task is waiting for you. Take it with: calc task next";

/// Gemini CLI misses an Enter that follows a paste at once.
const BEFORE_ENTER: Duration = Duration::from_millis(300);
/// How long an agent has to show a paste, to take it, and to collect its mail.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(8);
/// Long enough for another sender to type its nudge and see it taken.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);
/// How many of the things that a session was woken for are remembered.
const MAX_REMEMBERED: usize = 500;

/// What came of trying to wake one agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Wake {
    /// The handle or the agent.
    pub handle: String,
    /// Whether it was seen to take the nudge.
    pub woken: bool,
    /// Why not.
    pub reason: Option<String>,
}

impl Wake {
    fn of(handle: &str, outcome: Result<(), NotWoken>) -> Self {
        let reason = outcome.err().map(|not_woken| match not_woken {
            NotWoken::Because(reason) => reason.to_owned(),
            NotWoken::Unreachable(reason) => reason,
            NotWoken::Failed(error) => error.message,
        });
        Self { handle: handle.to_owned(), woken: reason.is_none(), reason }
    }

    /// The outcome in a line.
    pub fn summary(&self) -> String {
        match &self.reason {
            Some(reason) => format!("{} was not woken: {reason}.", self.handle),
            None => format!("{} was woken.", self.handle),
        }
    }
}

/// A message, and what came of trying to deliver it at once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Injection {
    /// The message as it now stands. It is `delivered` only once its recipient was shown it.
    #[serde(flatten)]
    pub message: Message,
    /// One for each recipient.
    pub wakes: Vec<Wake>,
}

/// Why a session was not woken. Only the fixed wording of `Because` may go into the log.
enum NotWoken {
    Because(&'static str),
    Unreachable(String),
    Failed(Error),
}

impl From<&'static str> for NotWoken {
    fn from(reason: &'static str) -> Self {
        Self::Because(reason)
    }
}

impl From<Error> for NotWoken {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a session could be woken for.
struct Due {
    nudge: &'static str,
    reasons: Vec<String>,
}

fn answers_to(session: &Presence, name: &str) -> bool {
    session.handle == name || session.agent == name
}

/// Calls `attempt` until it has a value, or `RESPONSE_TIMEOUT` has passed.
fn poll<T>(
    mut attempt: impl FnMut() -> Result<Option<T>, NotWoken>,
) -> Result<Option<T>, NotWoken> {
    let started = Instant::now();
    loop {
        let value = attempt()?;
        if value.is_some() || started.elapsed() > RESPONSE_TIMEOUT {
            return Ok(value);
        }
        sleep(POLL);
    }
}

impl Panes {
    /// Sends a message, and wakes its recipient if that is safe. Otherwise it stays queued.
    pub fn inject(&self, message: SendMessage) -> Result<Injection> {
        let message = self.store.run(message)?;
        let wake = |name: &String| {
            if message.quiet {
                return Wake::of(name, Err("agents keep answering each other".into()));
            }
            let sessions = self.sessions().unwrap_or_default();
            let mut wake = Wake::of(name, Err("it has no known pane on this machine".into()));
            for session in sessions.into_iter().filter(|session| answers_to(session, name)) {
                let due = Due { nudge: MAIL, reasons: vec![message.id.clone()] };
                wake = self.wake_session(&session, &due);
                if wake.woken {
                    break;
                }
            }
            wake
        };
        let wakes: Vec<_> = message.waiting_for.iter().map(wake).collect();
        let reader = self.store.acting_as(self.store.actor().clone());
        let receipt = || reader.run(ShowMessage::new(&message.id));
        if wakes.iter().any(|wake| wake.woken) {
            let unreached = wakes.iter().filter(|wake| !wake.woken).count();
            let is_collected = |message: &Message| {
                message.state != MessageState::Queued || message.waiting_for.len() <= unreached
            };
            // Whatever the wait finds, the receipt below is the truth.
            let _ = poll(|| Ok(receipt().ok().filter(is_collected)));
        }
        Ok(Injection { message: receipt()?, wakes })
    }

    /// Wakes each idle agent that has new mail, or a task that is meant for it. It is woken once
    /// for each, and never for an acknowledgement, a discovery or runaway talk.
    pub fn wake(&self) -> Result<Vec<Wake>> {
        self.wake_all_but(self.store.actor().session())
    }

    pub(crate) fn wake_all_but(&self, own_session: Option<&str>) -> Result<Vec<Wake>> {
        let mut wakes = Vec::new();
        let mut served: Vec<String> = Vec::new();
        for session in self.sessions()?.into_iter().filter(Presence::is_live) {
            if own_session == Some(&session.session) {
                continue;
            }
            let Some(due) = self.due(&session, &served)? else { continue };
            let wake = self.wake_session(&session, &due);
            if wake.woken {
                served.extend(due.reasons);
            }
            wakes.push(wake);
        }
        Ok(wakes)
    }

    fn due(&self, session: &Presence, served: &[String]) -> Result<Option<Due>> {
        let known = self.woken_for(session);
        let is_new = |reason: &String| !known.contains(reason) && !served.contains(reason);
        let unread = self.store.unread_by(&session.handle)?.messages;
        let wakes = |message: &&Message| {
            let is_receipt = message.kind == MessageKind::Reply
                && message.outcome == Some(Outcome::Acknowledged);
            !is_receipt && !message.quiet && message.kind != MessageKind::Discovery
        };
        // Each recipient of a broadcast is woken for its own copy.
        let is_due = |message: &&Message| {
            is_new(&message.id) || (message.to == "all" && !known.contains(&message.id))
        };
        let mail: Vec<_> =
            unread.iter().filter(wakes).filter(is_due).map(|message| message.id.clone()).collect();
        if !mail.is_empty() {
            return Ok(Some(Due { nudge: MAIL, reasons: mail }));
        }
        let meant = self.store.work_meant_for(&session.handle, &session.agent)?;
        let task = meant.iter().map(|task| format!("{} {}", task.id, task.updated_at)).find(is_new);
        Ok(task.map(|task| Due { nudge: TASK, reasons: vec![task] }))
    }

    fn woken_for(&self, session: &Presence) -> Vec<String> {
        load(&self.registry.file(&session.agent, &session.session, "woken")).unwrap_or_default()
    }

    fn wake_session(&self, session: &Presence, due: &Due) -> Wake {
        let started = Instant::now();
        let outcome = self.nudge(session, due);
        tracing::info!(
            handle = session.handle,
            woken = outcome.is_ok(),
            reason = outcome.as_ref().err().map(|not_woken| match not_woken {
                NotWoken::Because(reason) => (*reason).to_owned(),
                NotWoken::Unreachable(_) => "its pane is out of reach".to_owned(),
                NotWoken::Failed(error) => crate::app::log::cause(error),
            }),
            took = ?started.elapsed(),
            "wake"
        );
        Wake::of(&session.handle, outcome)
    }

    /// Types the nudge and submits it, as the only one to do so, or says why it did not.
    fn nudge(&self, session: &Presence, due: &Due) -> Result<(), NotWoken> {
        let lock = self.registry.file(&session.agent, &session.session, "typing");
        let _held = FileLock::new(lock, LOCK_TIMEOUT).take()?;
        // Whoever had the lock before may have got it to collect its mail already.
        let mut known = self.woken_for(session);
        let is_collected = |reason: &String| {
            let message =
                self.store.acting_as(self.store.actor().clone()).run(ShowMessage::new(reason));
            message.is_ok_and(|message| message.delivered_to.contains(&session.handle))
        };
        let is_mail = due.nudge == MAIL;
        if due
            .reasons
            .iter()
            .all(|reason| known.contains(reason) || (is_mail && is_collected(reason)))
        {
            return Ok(());
        }
        let rules = ScreenRules::of(&self.root)?;
        let look = || {
            let latest = self.registry.get(&session.agent, &session.session);
            self.look(&rules, latest.unwrap_or_else(|| session.clone())).map_err(NotWoken::Failed)
        };
        submit(due.nudge, look)?;
        known.extend(due.reasons.iter().cloned());
        let latest = &known[known.len().saturating_sub(MAX_REMEMBERED)..];
        save(&self.registry.file(&session.agent, &session.session, "woken"), &latest)
            .map_err(NotWoken::Failed)
    }
}

impl Observation {
    /// Whether the input line holds this text and no other, however the pane has wrapped it.
    fn holds(&self, text: &str) -> bool {
        let letters = |text: &str| text.split_whitespace().collect::<String>();
        self.draft.as_deref().is_some_and(|draft| letters(draft) == letters(text))
    }

    /// Why Enter must not be pressed, unless the pane is in this state.
    fn require(&self, state: PaneState) -> Result<(), NotWoken> {
        if let Some(why) = &self.pane.unreachable {
            return Err(NotWoken::Unreachable(why.clone()));
        }
        Err(match self.pane.state {
            found if found == state => return Ok(()),
            PaneState::Drafting => "it has unsent text in its input line",
            PaneState::Waiting => "it is showing a dialog",
            PaneState::Working | PaneState::Stuck => {
                "it is working, and will hear at its next hook"
            }
            PaneState::Exited => "it has left its pane",
            _ => "its screen is not one that the rules know",
        }
        .into())
    }
}

fn submit(nudge: &str, look: impl Fn() -> Result<Observation, NotWoken>) -> Result<(), NotWoken> {
    let before = look()?;
    // A nudge whose Enter was lost earlier is finished, not typed again.
    let is_typed = before.holds(MAIL) || before.holds(TASK);
    before.require(if is_typed { PaneState::Drafting } else { PaneState::Idle })?;
    let terminal = before.terminal.as_ref().ok_or("it has no pane")?;
    let nudge = if is_typed && !before.holds(nudge) {
        before.draft.as_deref().unwrap_or(nudge)
    } else {
        nudge
    };
    let is_taken = |after: &Observation, was_shown: bool| {
        let has_reported = after.presence.seen_at != before.presence.seen_at;
        let has_moved = match after.pane.state {
            PaneState::Working | PaneState::Stuck | PaneState::Waiting => true,
            // A line that held the nudge and is now empty was submitted.
            PaneState::Idle => has_reported || was_shown,
            _ => has_reported,
        };
        has_moved && after.pane.unreachable.is_none() && !after.holds(nudge)
    };
    // Terminal.app sends Return with the text. Some CLIs take the two for a paste, and the nudge
    // then waits in the input line like one that was pasted.
    let has_entered = !is_typed && !terminal.paste(nudge)?;
    if has_entered {
        terminal.enter(nudge)?;
    }
    sleep(BEFORE_ENTER);
    let is_done = |seen: &Observation| has_entered && is_taken(seen, false);
    let is_on_its_way = |seen: &Observation| {
        let is_start = seen.draft.as_deref().is_none_or(|draft| nudge.starts_with(draft));
        (has_entered || matches!(seen.pane.state, PaneState::Idle | PaneState::Drafting))
            && is_start
            && !seen.holds(nudge)
            && !is_done(seen)
    };
    let shown = poll(|| look().map(|seen| Some(seen).filter(|seen| !is_on_its_way(seen))))?;
    let shown = shown.ok_or("the nudge never appeared in its input line")?;
    if is_done(&shown) {
        return Ok(());
    }
    shown.require(PaneState::Drafting)?;
    if !shown.holds(nudge) {
        return Err("somebody began to type in its input line".into());
    }
    terminal.enter("")?;
    poll(|| look().map(|after| is_taken(&after, true).then_some(())))?
        .ok_or("it did not take the Enter".into())
}
