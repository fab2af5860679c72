//! Running the protocol from the agent CLIs' own hooks, so that no agent has to remember it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use calc_core::{Actor, ErrorCode, Lock, Project, Result, Span, StoreBuilder, Timestamp};

use crate::agents::hook::{HookEvent, HookInput, HookOutput, Moment};
use crate::app::{App, Policy, log, wake_worker};
use crate::caller::variable;
use crate::install::has_hooks;
use crate::pane::suggestion;
use crate::process::Running;
use crate::tree::command::{Action, Effect};
use crate::{Activity, AgentCli, Presence, Registry, TerminalId};

mod arrival;
pub(crate) mod audience;
mod housekeeping;
mod news;
mod notices;
mod recording;
pub(crate) mod session;
mod tree;
mod work;

use session::Session;

/// Claude Code and Codex cut injected context at 10,000.
const MAX_CONTEXT_BYTES: usize = 9000;
/// A hook holds its user up, so it soon gives up on a busy store.
const LOCK_TIMEOUT: Duration = Duration::from_millis(750);
/// Esc fires no hook, so the lease for an edit must end by itself.
const EDIT_LEASE: Span = Span::seconds(90);

/// The hooks of one CLI.
#[derive(Debug, Clone)]
pub struct Hook {
    cli: AgentCli,
    folder: PathBuf,
    agent: Option<String>,
    now: Option<Timestamp>,
    calc: Option<PathBuf>,
}

/// Writes a hook's output. `Ok` means that it was written whole.
type Print<'a> = &'a mut dyn FnMut(HookOutput) -> Result<()>;

impl Hook {
    /// Hooks that act as `CALC_AGENT` if that is set, and otherwise under the CLI's name.
    pub fn new(cli: AgentCli) -> Self {
        Self { cli, folder: PathBuf::from("."), agent: None, now: None, calc: None }
    }

    /// Where to look for the store when the input's `cwd` does not lead to it.
    #[must_use]
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Acts under this name.
    #[must_use]
    pub fn agent(self, agent: impl Into<String>) -> Self {
        Self { agent: Some(agent.into()), ..self }
    }

    /// Stops the clock, for tests.
    #[must_use]
    pub fn at(self, now: Timestamp) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Leaves slow work to `calc`, the given program, in the background: rebuilding a large index,
    /// reading a long transcript, taking snapshots, waking idle agents and forwarding events.
    /// Without it, hooks say nothing until some other call has rebuilt the index, do the snapshots
    /// and the waking themselves, and forward nothing.
    #[must_use]
    pub fn rebuilding_with(self, calc: impl Into<PathBuf>) -> Self {
        Self { calc: Some(calc.into()), ..self }
    }

    /// The work of that background process.
    #[doc(hidden)]
    pub fn rebuild(&self) -> Result<()> {
        housekeeping::run(&self.folder, || self.builder(Actor::new("script")))
    }

    /// Handles one event, and returns what to print. Trouble of any kind is `None`, which blocks nothing.
    pub fn answer(&self, input: &HookInput) -> Option<HookOutput> {
        let mut answer = None;
        let _ = self.run(input, |output| {
            answer = Some(output);
            Ok(())
        });
        answer
    }

    /// Like `answer`, but calls `print` at most once, and counts messages as delivered only once
    /// that has succeeded. An error is for a log: the CLI should never see it.
    pub fn run(
        &self,
        input: &HookInput,
        mut print: impl FnMut(HookOutput) -> Result<()>,
    ) -> Result<()> {
        let (started, mut has_answered) = (Instant::now(), false);
        let result = self.try_run(input, &mut |output| print(output).map(|()| has_answered = true));
        if tracing::event_enabled!(tracing::Level::INFO) {
            let source = input.source(self.cli);
            tracing::info!(
                cli = self.cli.as_str(),
                event = source.as_ref().map(|source| &source.event_name),
                session = source.as_ref().map(|source| &source.session_id),
                outcome = match &result {
                    Err(_) => "failed",
                    Ok(Some(why)) => why,
                    Ok(None) if has_answered => "answered",
                    Ok(None) => "had nothing to say",
                },
                error = result.as_ref().err().map(log::cause),
                took = ?started.elapsed(),
                "hook"
            );
        }
        result.map(drop)
    }

    /// Returns the reason if the event is ignored.
    fn try_run(&self, payload: &HookInput, print: Print) -> Result<Option<&'static str>> {
        if variable("CALC_OFF").is_some_and(|off| off != "0") {
            return Ok(Some("ignored: CALC_OFF is set"));
        }
        let Some(cli) = payload.sender(self.cli) else {
            return Ok(Some("ignored: fired by a CLI that CALC does not know"));
        };
        let Some(input) = &HookEvent::read(cli, payload) else {
            return Ok(Some("ignored: not an event that CALC handles, or it names no session"));
        };
        if cli != self.cli {
            let project = Project::find(input.starting_folder().as_ref().unwrap_or(&self.folder));
            return match project.is_ok_and(|project| has_hooks(&project, cli)) {
                true => Ok(Some("ignored: fired by a CLI that has hooks of its own")),
                false => Self { cli, ..self.clone() }.try_run(payload, print),
            };
        }
        let moment = input.moment;
        let effects = tree::effects(input, &self.folder);
        if moment == Moment::BeforeTool
            && input.shell_command().is_some()
            && effects.iter().all(|effect| effect.action == Action::Read)
        {
            return Ok(Some("ignored: the command only reads"));
        }
        let (agent, id) = self.identity(input);
        let Some((project, cwd)) = self.project(input, &agent, &id) else {
            return Ok(Some("ignored: its folder has no store"));
        };
        log::write_to_store_of(&cwd);
        if moment == Moment::Suggestion {
            let text = input.last_reply().unwrap_or_default();
            return suggestion::remember(&Registry::of(&project)?, &agent, &id, text)
                .map(|()| None);
        } else if moment == Moment::Prompt {
            suggestion::forget(&Registry::of(&project)?, &agent, &id);
        }
        let builder = self.builder(Actor::new(&agent).in_session(&id));
        let store =
            builder.lock_wait(LOCK_TIMEOUT).rebuild_index(false).short_lived().open(&cwd)?;
        let app = App::new(&store, Some(&cwd), Policy::HOOK).with_program(self.calc.clone());
        let fresh = Presence::new(&agent, &id, cwd, store.now()?);
        let mut session = Session::open(project.clone(), app.clone(), fresh, LOCK_TIMEOUT)
            .inspect_err(|_| {
                tracing::warn!("the session's files could not be opened and locked")
            })?;
        self.introduce(&mut session, input, moment);
        let outcome = if let Moment::End | Moment::Clear = moment {
            // Recorded first, while the session still has its handle.
            let recorded = session.record(input, payload, false);
            self.handle(&mut session, input, &effects, print).and(recorded)
        } else {
            let was_reminded = session.notes.is_reminded;
            let handled = self.handle(&mut session, input, &effects, print);
            let has_reminded = session.notes.is_reminded && !was_reminded;
            handled.and(session.record(input, payload, has_reminded))
        };
        match moment {
            Moment::Start { .. } => crate::app::projects::remember(project.root()),
            // What an agent's sandbox kept from being told is told when its turn ends.
            Moment::Approval | Moment::TurnEnd { .. } | Moment::TurnFailed => app.look_for_needs(),
            _ => {}
        }
        let is_due = matches!(session.presence.state, Activity::Idle | Activity::Ended)
            && housekeeping::is_due(&project, session.now);
        let closed = session.close();
        if moment == Moment::Prompt {
            crate::consult::relay::start_if_allowed(&app, &project);
        }
        match &self.calc {
            Some(calc) if is_due || app.needs_background() => {
                tracing::info!("housekeeping is left to a background process");
                housekeeping::start(calc, self.cli, &project);
            }
            None if is_due => housekeeping::take_snapshot(project.root()),
            _ => {}
        }
        let woken =
            wake_worker::start_if_needed(&app, &project, self.cli, moment == Moment::Prompt);
        outcome.and(closed).and(woken).map(|()| None)
    }

    fn builder(&self, actor: Actor) -> StoreBuilder {
        let builder = crate::store_builder(actor);
        match self.now {
            Some(now) => builder.clock(move || now),
            None => builder,
        }
    }

    /// The agent and its session in the store, which `calc run` and the orchestrator choose.
    fn identity(&self, input: &HookEvent) -> (String, String) {
        // A CLI that another one started has its parent's variables.
        let is_own = |agent: &String| {
            let family = agent.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('-');
            family.parse().ok().is_none_or(|cli: AgentCli| cli == self.cli)
        };
        let given = variable("CALC_AGENT").filter(is_own);
        let session = given.as_ref().and_then(|_| variable("CALC_SESSION"));
        let agent = self.agent.clone().or(given).unwrap_or_else(|| self.cli.to_string());
        (agent, session.unwrap_or_else(|| input.session_id.clone()))
    }

    /// The project, and the folder in it to work from.
    fn project(&self, input: &HookEvent, agent: &str, id: &str) -> Option<(Project, PathBuf)> {
        let with_store = |folder: &Path| {
            let project = Project::find(folder).ok().filter(|project| project.store().is_some())?;
            Some((project, folder.canonicalize().ok()?))
        };
        let Some(cwd) = input.cwd.as_deref().filter(|cwd| cwd.is_dir()) else {
            return with_store(&self.folder);
        };
        with_store(cwd).or_else(|| {
            // The agent's shell has left the project, but its session has not.
            let home = input.starting_folder().unwrap_or_else(|| self.folder.clone());
            with_store(&home).filter(|(project, _)| {
                Registry::of(project).is_ok_and(|registry| registry.get(agent, id).is_some())
            })
        })
    }

    /// Notes which CLI, process and terminal the session has. A resumed one has new ones.
    fn introduce(&self, session: &mut Session, input: &HookEvent, moment: Moment) {
        let presence = &mut session.presence;
        let is_known = presence.cli_sessions.last() == Some(&input.session_id);
        if is_known && !matches!(moment, Moment::Start { .. }) {
            return;
        }
        presence.cli = Some(self.cli);
        presence.cli_sessions.retain(|id| *id != input.session_id);
        presence.cli_sessions.push(input.session_id.clone());
        if let Some(launcher) = Running::launcher().filter(|_| !session.notes.is_wrapped) {
            presence.terminal = TerminalId::of(&launcher);
            presence.process = launcher.is(self.cli).then_some(launcher.process);
        }
    }

    fn handle(
        &self,
        session: &mut Session,
        input: &HookEvent,
        effects: &[Effect],
        print: Print,
    ) -> Result<()> {
        let is_subagent = input.agent_id.is_some();
        if !is_subagent
            && matches!(
                input.moment,
                Moment::Prompt
                    | Moment::TurnEnd { .. }
                    | Moment::TurnFailed
                    | Moment::Clear
                    | Moment::End
            )
        {
            session.abandon_calls(input.moment == Moment::End);
        }
        match input.moment {
            Moment::Start { after_clear } => {
                let text = session.arrive(after_clear)?;
                print(HookOutput::context(input, &text))?;
                // If the CLI drops the text, the next prompt repeats it.
                session.notes.is_briefed =
                    !after_clear || self.cli.adapter().shows_context_after_clear();
                Ok(())
            }
            Moment::Prompt => {
                session.report(Activity::Working);
                session.notes.is_reminded &= input.prompt().is_none();
                session.release_edit_leases()?;
                session.tell_news(input, &[], print)
            }
            Moment::BeforeTool => {
                session.report(Activity::Working);
                let refusal = match self.guard_edit(session, input)? {
                    None => session.begin_call(input, effects)?,
                    refusal => refusal,
                };
                refusal.map_or(Ok(()), |reason| print(HookOutput::refusal(input, &reason)))
            }
            Moment::AfterTool { succeeded } => {
                // A subagent in the background says nothing about its parent's turn.
                if !is_subagent || session.presence.state == Activity::Waiting {
                    session.report(Activity::Working);
                }
                let found = session.end_call(input, effects);
                let edited = if succeeded { input.edited_files() } else { Vec::new() };
                let mut edited = files(session, input, edited);
                let by_shell = session.shell_edits.iter().filter_map(|file| file.to_str());
                edited.extend(files(session, input, by_shell.collect()));
                let recorded = session.record_edits(edited);
                let touched = session.note_reads(input, effects);
                session.tell_news(input, &touched, print).and(recorded).and(found)
            }
            Moment::Approval => {
                session.report(Activity::Waiting);
                Ok(())
            }
            Moment::Suggestion => Ok(()),
            Moment::Compaction => {
                session.notes.is_briefed = false;
                Ok(())
            }
            Moment::TurnEnd { .. } | Moment::TurnFailed | Moment::Clear | Moment::End
                if is_subagent =>
            {
                Ok(())
            }
            Moment::TurnEnd { may_remind } => {
                session.end_turn(input.last_reply())?;
                let reminder =
                    if may_remind { session.reminder(input.last_reply())? } else { None };
                reminder.map_or(Ok(()), |reminder| {
                    session.report(Activity::Working);
                    session.notes.is_reminded = true;
                    print(HookOutput::reminder(input, &reminder))
                })
            }
            Moment::TurnFailed => session.end_turn(None),
            Moment::Clear => {
                session.notes.was_cleared = true;
                session.end_turn(None)
            }
            Moment::End if session.notes.is_wrapped => session.end_turn(None),
            Moment::End => session.end(),
        }
    }

    /// Locks the files of an edit tool. Returns the reason if the edit is refused.
    fn guard_edit(&self, session: &mut Session, input: &HookEvent) -> Result<Option<String>> {
        let files = files(session, input, input.edited_files());
        if files.is_empty() {
            return Ok(None);
        }
        let lock = Lock::new(session.absolute(&files)).automatic(true).ttl(EDIT_LEASE);
        match session.app.run(lock.reason("editing it now")) {
            Ok(taken) => {
                session.notes.holds_leases = true;
                session.presence.handle = taken.locks[0].holder.clone();
                Ok(None)
            }
            Err(error) if error.code == ErrorCode::Locked => {
                let (message, hint) = (error.message, error.hint);
                let reason = format!(
                    "CALC refused this edit: {message}. {hint} Do not work around the lock with a shell command."
                );
                Ok(Some(reason))
            }
            Err(error) => Err(error),
        }
    }
}

/// Those of a tool's paths that are the project's own files, from its root.
fn files(session: &Session, input: &HookEvent, named: Vec<&str>) -> Vec<String> {
    let cwd = input.cwd.as_deref().filter(|cwd| cwd.is_dir()).unwrap_or(Path::new(""));
    named
        .iter()
        .filter_map(|path| session.locate(&cwd.join(path)))
        .map(|place| place.path)
        .filter(|path| path != ".")
        .collect()
}
