//! Starting any CLI as an agent, for a person to work with.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use calc_core::internal::own::replace_durably;
use calc_core::{
    Actor, Briefing, CheckIn, Error, ErrorCode, HandOverTask, Project, Result, Store, Timestamp,
};

use crate::agents::{HookLookup, Start};
use crate::app::{App, Policy};
use crate::hook::session::Session;
use crate::install::{has_hooks, last_hook};
use crate::presence::make_folder_for;
use crate::process::Running;
use crate::{AgentCli, Guarded, Presence, Registry, TerminalId, Trust};

mod failover;
mod relay;
mod take_over;

use relay::Relay;
use take_over::Work;

/// In an `interactive` command, this argument is replaced by the briefing.
const PLACEHOLDER: &str = "{briefing}";
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// How to start an agent.
#[derive(Debug, Clone)]
#[must_use]
pub struct Launch {
    agent: String,
    take_over: Option<String>,
    arguments: Vec<String>,
    fails_over: bool,
    /// What an agent at its usage limit left for it.
    inherited: Option<Work>,
}

/// The session of an agent that was started.
#[derive(Debug)]
pub struct Launched {
    project: Project,
    app: App,
    presence: Presence,
    started_at: Timestamp,
    /// Until when its agent was unavailable before it started.
    was_out_until: Option<Timestamp>,
    relay: Option<Relay>,
    /// The first task that it took over.
    task: Option<String>,
}

enum Program {
    Known(AgentCli),
    Interactive(Vec<String>),
    /// It takes its prompt on stdin.
    Headless(Vec<String>),
    /// A known CLI that takes over where there is no terminal.
    Unattended(AgentCli),
}

impl Program {
    fn find(&self, agent: &str, folder: &Path) -> Result<std::path::PathBuf> {
        let name = match self {
            Self::Known(cli) | Self::Unattended(cli) => cli.as_str(),
            Self::Interactive(words) | Self::Headless(words) => &words[0],
        };
        which::which_in(name, std::env::var_os("PATH"), folder).map_err(|cause| {
            let hint = format!("Install it, or set agents.{agent}.interactive in agents.yaml.");
            Error::new(ErrorCode::NotFound, format!("there is no program called {name}"), hint)
                .caused_by(cause)
        })
    }
}

impl Launch {
    /// An agent of the roster, or a CLI that CALC knows.
    pub fn new(agent: impl Into<String>) -> Self {
        let (agent, arguments) = (agent.into(), Vec::new());
        Self { agent, take_over: None, arguments, fails_over: false, inherited: None }
    }

    /// The agent's name.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// Prepares for [`Launched::limit`]. Away from a terminal, the CLI's output then passes through
    /// this process, since it may be the only sign of a limit.
    pub fn failover(self) -> Self {
        Self { fails_over: true, ..self }
    }

    /// Gives it another agent's tasks and locks, or else its latest session to carry on, and starts it
    /// in that agent's checkout.
    pub fn take_over(self, from: impl Into<String>) -> Self {
        Self { take_over: Some(from.into()), ..self }
    }

    /// Further arguments for its CLI.
    pub fn arguments(self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { arguments: arguments.into_iter().map(Into::into).collect(), ..self }
    }

    /// Checks the agent in and starts it in `folder`, on this process's terminal.
    pub fn start(&self, store: &Store, folder: &Path) -> Result<(Child, Launched)> {
        let (agent, program) = self.program(store, &Project::find(folder)?)?;
        let work = self
            .take_over
            .as_ref()
            .map(|from| Work::of(store, from, folder))
            .transpose()?
            .or_else(|| self.inherited.clone())
            .unwrap_or_default();
        let folder = work.checkout.as_deref().unwrap_or(folder);
        let folder = folder.canonicalize().map_err(|cause| Error::io("open", folder, &cause))?;
        let file = program.find(&agent, &folder)?;

        let mut launched = Launched::open(store, &agent, &folder)?;
        match self.spawn(&mut launched, &program, Command::new(file), &work) {
            Ok(child) => Ok((child, launched)),
            Err(error) => launched.finish().and(Err(error)),
        }
    }

    /// The roster's spelling of the agent, if it could be started in `folder`.
    pub(crate) fn check(&self, store: &Store, folder: &Path) -> Result<String> {
        let (agent, program) = self.program(store, &Project::find(folder)?)?;
        program.find(&agent, folder).map(|_| agent)
    }

    /// The roster's spelling of the agent, and what to run.
    fn program(&self, store: &Store, project: &Project) -> Result<(String, Program)> {
        let config = store.config();
        let Some((agent, settings)) =
            config.agents().find(|(name, _)| name.eq_ignore_ascii_case(&self.agent))
        else {
            if let Ok(cli) = self.agent.parse::<AgentCli>() {
                return Ok((cli.to_string(), Program::Known(cli)));
            }
            let roster = config.agents().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            let hint = format!(
                "Use one of {roster}, or add it to agents.yaml; `calc doctor` checks that file."
            );
            return Err(Error::new(
                ErrorCode::UnknownAgent,
                format!("there is no agent called {}", self.agent),
                hint,
            ));
        };
        let approved = |key: &str, words: &[String]| {
            Trust::of(project)?.require(&Guarded::new(format!("agents.{agent}.{key}"), words))?;
            Ok::<_, Error>(words.to_vec())
        };
        let is_unattended = self.inherited.is_some() && !std::io::stdin().is_terminal();
        let program = match agent.parse() {
            _ if is_unattended && !settings.command.is_empty() => {
                Program::Headless(approved("command", &settings.command)?)
            }
            Ok(cli) if is_unattended => Program::Unattended(cli),
            _ if !settings.interactive.is_empty() => {
                Program::Interactive(approved("interactive", &settings.interactive)?)
            }
            Ok(cli) if settings.command.is_empty() || std::io::stdin().is_terminal() => {
                Program::Known(cli)
            }
            _ if !settings.command.is_empty() => {
                Program::Headless(approved("command", &settings.command)?)
            }
            _ => {
                let hint = format!(
                    "Give it `interactive: [program, argument]` in agents.yaml, then run `calc trust` to start {agent}."
                );
                return Err(Error::invalid(
                    format!("agents.yaml does not say how to start {agent}"),
                    hint,
                ));
            }
        };
        Ok((agent.to_owned(), program))
    }

    fn spawn(
        &self,
        launched: &mut Launched,
        program: &Program,
        mut command: Command,
        work: &Work,
    ) -> Result<Child> {
        let Briefing { mut handle, mut text, .. } = launched.app.brief_session(CheckIn::new())?;
        for task in &work.tasks {
            launched
                .app
                .run(HandOverTask::new(task).to(&handle).reason("Taken over with `calc run`."))?;
        }
        let order = work.order();
        if !work.tasks.is_empty() {
            Briefing { handle, text, .. } = launched.app.brief_session(CheckIn::new())?;
        }
        (launched.presence.handle, launched.task) = (handle, work.tasks.first().cloned());
        let mut session = launched.session()?;
        session.presence.handle = launched.presence.handle.clone();
        let file = session.registry.briefing_file(&session.presence);
        session.close()?;
        let whole = order.iter().fold(text.clone(), |text, order| format!("{text}\n{order}\n"));
        make_folder_for(&file)?;
        replace_durably(&file, whole.as_bytes())?;

        let Presence { agent, session, cwd, .. } = &launched.presence;
        command
            .current_dir(cwd)
            .env("PWD", cwd)
            .env("CALC_AGENT", agent)
            .env("CALC_SESSION", session)
            .env("CALC_BRIEFING", file);
        crate::caller::shell_markers().for_each(|marker| _ = command.env_remove(marker));
        let mut input = None;
        match program {
            Program::Known(cli) => input = self.brief(*cli, launched, &mut command, text, order)?,
            Program::Interactive(words) => {
                let fill =
                    |word: &String| if word == PLACEHOLDER { whole.clone() } else { word.clone() };
                command.args(words[1..].iter().map(fill)).args(&self.arguments);
            }
            Program::Headless(words) => {
                command.args(&words[1..]).args(&self.arguments);
                input = Some(whole);
            }
            Program::Unattended(cli) => {
                let headless = cli.adapter().headless(&launched.project.required_store()?, &[]);
                command.args(&headless.words[1..]).envs(headless.variables);
                input = Some(cli.adapter().literal_prompt(&whole));
            }
        }
        if self.fails_over && !std::io::stdin().is_terminal() {
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        if input.is_some() {
            command.stdin(Stdio::piped());
        }
        let mut child = command
            .spawn()
            .map_err(|cause| Error::io("run", command.get_program().as_ref(), &cause))?;
        launched.relay = Relay::of(&mut child, matches!(program, Program::Unattended(_)));
        let is_first = self.inherited.is_none();
        if let Some((mut pipe, text)) = child.stdin.take().zip(input) {
            // It may exit without reading. What is piped to `calc run` follows the briefing.
            std::thread::spawn(move || {
                if pipe.write_all(text.as_bytes()).is_ok()
                    && is_first
                    && !std::io::stdin().is_terminal()
                {
                    let _ = std::io::copy(&mut std::io::stdin(), &mut pipe);
                }
            });
        }
        Ok(child)
    }

    /// Gives a known CLI its arguments, and returns anything that must go to its stdin.
    fn brief(
        &self,
        cli: AgentCli,
        launched: &Launched,
        command: &mut Command,
        text: String,
        order: Option<String>,
    ) -> Result<Option<String>> {
        let (project, cwd) = (&launched.project, &launched.presence.cwd);
        let store = project.required_store()?;
        let adapter = cli.adapter();
        let finds_hooks =
            adapter.hook_lookup() != HookLookup::StartingFolder || cwd == project.checkout();
        let has_working_hooks =
            finds_hooks && has_hooks(project, cli) && last_hook(project, cli).is_some();
        let invocation = adapter.interactive(Start {
            outside_store: (!store.starts_with(cwd)).then_some(store.as_path()),
            briefing: (!has_working_hooks).then_some(text),
            briefing_file: &Registry::of(project)?.briefing_file(&launched.presence),
            prompt: order.filter(|_| self.arguments.is_empty()),
            user_arguments: &self.arguments,
        });
        command.args(invocation.arguments).args(&self.arguments).envs(invocation.variables);
        Ok(invocation.stdin)
    }
}

impl Launched {
    fn open(store: &Store, agent: &str, folder: &Path) -> Result<Self> {
        let (project, now) = (Project::find(folder)?, store.now()?);
        // A failover starts several in one process.
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let id = format!("run-{}-{}-{number}", now.unix_millis(), std::process::id());
        let mut presence = Presence::new(agent, &id, folder, now);
        if let Some(own) = Running::with_id(std::process::id()) {
            (presence.terminal, presence.process) = (TerminalId::of(&own), Some(own.process));
        }
        // The store is opened anew, since the agent may start in another checkout than the caller's.
        let clock = store.clone();
        let builder = crate::store_builder(Actor::new(agent).in_session(id));
        let store = builder.clock(move || clock.now().unwrap_or(now)).open(folder)?;
        let app = App::new(&store, Some(folder), Policy::HOOK);
        let mut launched = Self {
            project,
            app,
            presence,
            started_at: now,
            was_out_until: None,
            relay: None,
            task: None,
        };
        launched.was_out_until = launched.out_until()?;
        let mut session = launched.session()?;
        session.notes.is_wrapped = true;
        session.end_dead_sessions();
        session.close().map(|()| launched)
    }

    fn session(&self) -> Result<Session> {
        Session::open(self.project.clone(), self.app.clone(), self.presence.clone(), LOCK_TIMEOUT)
    }

    /// The handle that it was given.
    pub fn handle(&self) -> &str {
        &self.presence.handle
    }

    /// The store, as this session.
    pub fn store(&self) -> &Store {
        self.app.store()
    }

    /// The application layer, as this session.
    #[doc(hidden)]
    pub fn app(&self) -> &App {
        &self.app
    }

    /// Whether it may have done work that the log has not heard of.
    pub fn owes_checkout(&self) -> Result<bool> {
        let session = self.session()?;
        match session.presence.cli_sessions.is_empty() {
            // Without hooks there is no telling what it changed.
            true => Ok(!session.has_reported_since(self.started_at)?),
            false => Ok(session.unreported_edit()?.is_some()),
        }
    }

    /// Once its CLI has exited: logs unreported edits, and frees its locks and its handle.
    pub fn finish(&self) -> Result<()> {
        let mut session = self.session()?;
        session.end().and(session.close())
    }
}
