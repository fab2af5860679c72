//! Agents' terminal panes: what each is doing, and reaching the agent in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use calc_core::internal::{Limit, one_line};
use calc_core::{ListAgents, ListTasks, Project, Result, Span, Store, TaskStatus, Timestamp};
use serde::{Deserialize, Serialize};

use crate::presence::{load, save};
use crate::{Activity, Presence, Registry, TerminalId};

mod foreground;
mod inject;
mod limit;
mod rules;
mod screen;
pub(crate) mod suggestion;
mod terminal;

pub use inject::{Injection, Wake};
pub use rules::{Reading, ScreenRules};
use screen::Screen;
pub use terminal::{Capture, Terminal};

/// A hook fires just before the screen shows what it reports.
const SCREEN_LAG: Span = Span::seconds(3);
/// How long a pane whose agent has left is still listed.
const EXITED_SHOWN_FOR: Span = Span::hours(1);

/// What the agent in a pane is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum PaneState {
    /// At an empty input line.
    Idle,
    /// There is unsent text in the input line.
    Drafting,
    /// In a turn.
    Working,
    /// A dialog is showing.
    Waiting,
    /// In a turn that has shown nothing new for too long.
    Stuck,
    /// Idle, having submitted or finished its task.
    Done,
    /// The agent has left the pane.
    Exited,
    /// No rule knows the screen.
    Unknown,
}

impl std::fmt::Display for PaneState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One agent's pane.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pane {
    /// The session's handle.
    pub handle: String,
    /// The agent.
    pub agent: String,
    /// Such as `tmux %3`. `None` in a terminal that cannot be read, where only hooks tell the state.
    pub pane: Option<String>,
    /// The task that it is doing, or has just done.
    pub task: Option<String>,
    /// What it is doing.
    pub state: PaneState,
    /// The notice, if it has reached its usage limit.
    pub limit: Option<String>,
    /// Why nothing may be typed into it, whatever its state.
    pub unreachable: Option<String>,
}

impl Pane {
    /// The pane in a line.
    pub fn summary(&self) -> String {
        let details = [
            Some(self.state.to_string()),
            self.task.as_ref().map(|task| format!("on {task}")),
            self.pane.as_ref().map(|pane| format!("in {pane}")),
            self.limit.as_ref().map(|_| "at its usage limit".to_owned()),
        ];
        let details: Vec<_> = details.into_iter().flatten().collect();
        format!("{:<10} {}", one_line(&self.handle, 128), details.join(", "))
    }
}

/// The panes on this machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PaneList {
    /// By handle.
    pub panes: Vec<Pane>,
}

impl PaneList {
    /// The panes as a section for `BuildDigest`, if there are any.
    pub fn digest_section(&self) -> Option<String> {
        let lines: Vec<_> = self.panes.iter().map(Pane::summary).collect();
        (!lines.is_empty()).then(|| format!("Panes\n{}", lines.join("\n")))
    }
}

type Driver = dyn Fn(&TerminalId) -> Option<Box<dyn Terminal>> + Send + Sync;

/// The panes of one store's agents on this machine.
#[derive(Clone)]
pub struct Panes {
    store: Store,
    root: PathBuf,
    registry: Registry,
    driver: Arc<Driver>,
}

impl std::fmt::Debug for Panes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Panes").field("root", &self.root).finish_non_exhaustive()
    }
}

/// A pane as it was just read, with its session and its terminal.
struct Observation {
    pane: Pane,
    presence: Presence,
    terminal: Option<Box<dyn Terminal>>,
    draft: Option<String>,
    limit: Option<Limit>,
}

/// When a pane's output last changed.
#[derive(Serialize, Deserialize)]
struct LastOutput {
    fingerprint: String,
    since: Timestamp,
}

impl Panes {
    /// Those of the project that holds `folder`. Messages are sent as the store's actor.
    pub fn new(store: &Store, folder: impl AsRef<Path>) -> Result<Self> {
        let project = Project::find(folder)?;
        let (registry, root) = (Registry::of(&project)?, project.root().to_owned());
        Ok(Self { store: store.clone(), root, registry, driver: Arc::new(terminal::driver_for) })
    }

    /// Reaches panes through `driver` wherever it gives a terminal.
    #[must_use]
    pub fn with_driver(
        self,
        driver: impl Fn(&TerminalId) -> Option<Box<dyn Terminal>> + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.driver;
        Self { driver: Arc::new(move |id| driver(id).or_else(|| earlier(id))), ..self }
    }

    /// For a hook. A pane that cannot be read at once has the state that its hooks reported.
    pub(crate) fn hurried(self) -> Self {
        Self { driver: Arc::new(terminal::hurried_drivers()), ..self }
    }

    /// Each agent's pane, task and state.
    pub fn list(&self) -> Result<PaneList> {
        let seen = self.survey(|_| true)?;
        Ok(PaneList { panes: seen.into_iter().map(|seen| seen.pane).collect() })
    }

    /// The session that each terminal belongs to now. Runs with no terminal are not panes.
    fn sessions(&self) -> Result<Vec<Presence>> {
        let mut sessions = self.registry.all();
        sessions.retain(|session| session.terminal.tty.is_some());
        if sessions.is_empty() {
            return Ok(sessions);
        }
        let now = self.store.now()?;
        sessions.sort_by_cached_key(|session| !has_the_keyboard(session));
        let mut kept: Vec<Presence> = Vec::new();
        for session in sessions {
            let is_replaced = kept.iter().any(|other| {
                other.terminal.tty == session.terminal.tty || other.handle == session.handle
            });
            if !is_replaced && (session.is_live() || now.since(session.seen_at) < EXITED_SHOWN_FOR)
            {
                kept.push(session);
            }
        }
        kept.sort_by(|one, other| one.handle.cmp(&other.handle));
        Ok(kept)
    }

    fn survey(&self, is_wanted: impl FnMut(&Presence) -> bool) -> Result<Vec<Observation>> {
        let mut sessions = self.sessions()?;
        sessions.retain(is_wanted);
        if sessions.is_empty() {
            return Ok(Vec::new());
        }
        let rules = ScreenRules::of(&self.root)?;
        let agents = self.store.run(ListAgents::new())?.agents;
        let mut finished = Vec::new();
        for status in [TaskStatus::Review, TaskStatus::Done] {
            finished.extend(self.store.run(ListTasks::new().status(status))?.tasks);
        }
        let with_task = |session: Presence| {
            let mut seen = self.look(&rules, session)?;
            let Observation { pane, presence, .. } = &mut seen;
            let agent = agents.iter().find(|agent| agent.handle == pane.handle);
            pane.task = agent.and_then(|agent| agent.tasks.first().cloned());
            // A task counts as just done if it was finished up to ten minutes before the turn ended.
            let turn = presence.state_since.minus(Span::minutes(10));
            let just_done = finished
                .iter()
                .find(|task| task.owner.as_ref() == Some(&pane.handle) && task.updated_at >= turn);
            if let Some(task) =
                just_done.filter(|_| pane.state == PaneState::Idle && pane.task.is_none())
            {
                (pane.state, pane.task) = (PaneState::Done, Some(task.id.clone()));
            }
            Ok(seen)
        };
        sessions.into_iter().map(with_task).collect()
    }

    /// Combines the screen with what the session's hooks last reported.
    fn look(&self, rules: &ScreenRules, presence: Presence) -> Result<Observation> {
        let terminal = (self.driver)(&presence.terminal);
        let reported = match presence.state {
            _ if !presence.is_live() => PaneState::Exited,
            Activity::Working => PaneState::Working,
            Activity::Waiting => PaneState::Waiting,
            _ => PaneState::Idle,
        };
        let pane = Pane {
            handle: presence.handle.clone(),
            agent: presence.agent.clone(),
            pane: terminal.as_ref().map(|terminal| terminal.name()),
            task: None,
            state: reported,
            limit: None,
            unreachable: None,
        };
        let mut seen = Observation { pane, presence, terminal, draft: None, limit: None };
        if reported == PaneState::Exited {
            return Ok(seen);
        }
        match seen.capture() {
            Ok(capture) => self.read_screen(rules, &mut seen, capture)?,
            Err(why) => seen.pane.unreachable = Some(why),
        }
        self.read_limit(&mut seen)?;
        Ok(seen)
    }

    fn read_screen(
        &self,
        rules: &ScreenRules,
        seen: &mut Observation,
        capture: Capture,
    ) -> Result<()> {
        let (presence, now) = (&seen.presence, self.store.now()?);
        let cli = presence.cli.map_or(presence.agent.to_lowercase(), |cli| cli.to_string());
        let screen = Screen::parse(&capture.screen);
        let mut reading = rules.read(&cli, &screen, &capture.title);
        let is_plain = !capture.screen.contains('\u{1b}');
        let is_suggested = |draft: &mut String| {
            suggestion::is(&self.registry, &presence.agent, &presence.session, draft)
        };
        if is_plain
            && reading.state == PaneState::Drafting
            && reading.draft.take_if(is_suggested).is_some()
        {
            reading.state = PaneState::Idle;
        }
        let is_busy = seen.pane.state != PaneState::Idle;
        // Esc ends a turn without a hook, so trust an idle screen unless a hook has only just fired.
        let is_fresh = now.distance(presence.state_since) < SCREEN_LAG;
        seen.pane.state = match reading.state {
            _ if !has_the_keyboard(presence) => PaneState::Exited,
            PaneState::Unknown if is_busy => seen.pane.state,
            PaneState::Idle if is_busy && is_fresh => seen.pane.state,
            shown => shown,
        };
        if seen.pane.state == PaneState::Working {
            let quiet_since = self.output_since(presence, rules.fingerprint(&cli, &screen), now);
            if now.since(quiet_since.max(presence.seen_at))
                >= self.store.config().panes().stuck_after
            {
                seen.pane.state = PaneState::Stuck;
            }
        }
        (seen.pane.limit, seen.draft) = (reading.limit, reading.draft);
        seen.pane.unreachable = capture.obstacle;
        Ok(())
    }

    fn output_since(&self, presence: &Presence, fingerprint: String, now: Timestamp) -> Timestamp {
        let file = self.registry.file(&presence.agent, &presence.session, "output");
        match load::<LastOutput>(&file) {
            Some(earlier) if earlier.fingerprint == fingerprint => earlier.since,
            _ => {
                // If the store is read-only, `stuck` is never detected. The other states still are.
                let _ = save(&file, &LastOutput { fingerprint, since: now });
                now
            }
        }
    }
}

impl Observation {
    fn capture(&self) -> Result<Capture, String> {
        let terminal = self.terminal.as_ref().ok_or("it is not in tmux, Terminal.app or iTerm2")?;
        let capture = terminal.capture().map_err(|error| error.message)?;
        if self.presence.terminal.tty.as_ref() != Some(&capture.tty) {
            return Err(format!("{} is not the terminal that it reads from", terminal.name()));
        }
        Ok(capture)
    }
}

/// Whether keys typed in the session's terminal go to it, and not to a shell that it left or was
/// suspended to. Where that cannot be seen, the screen decides.
fn has_the_keyboard(session: &Presence) -> bool {
    session.is_live()
        && !session.process.as_ref().is_some_and(|process| foreground::is_in_background(process.id))
}
