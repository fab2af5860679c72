//! Who is live on this machine, where, and doing what. It changes at every turn, so it is kept in
//! the store's `local/` and not in the journal.

use std::fs;
use std::path::{Path, PathBuf};

use calc_core::internal::own;
use calc_core::{Actor, Error, Project, Result, Span, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::caller::variable;
use crate::process::Running;
use crate::{AgentCli, Process};

/// How long a silent session that cannot be seen running is remembered, in case it is resumed.
const KEPT_FOR: Span = Span::hours(72);
/// Esc fires no hook, so a turn that has been silent for this long counts as over.
const LONGEST_SILENCE: Span = Span::minutes(30);
/// Hooks read every session that is remembered.
const MAX_ENDED: usize = 12;
/// Those of the files that are kept for a session.
const ENDINGS: &[&str] =
    &["json", "notes", "notices", "lock", "md", "typing", "woken", "limit", "suggestion"];

/// What a session's hooks last reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activity {
    /// In a turn. Claude Code and Gemini CLI report nothing when Esc ends one.
    Working,
    /// Between turns.
    Idle,
    /// Asking its user for an approval.
    Waiting,
    /// The session is over.
    Ended,
}

/// The terminal that a session runs in, as far as is known.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TerminalId {
    /// The socket of its tmux server.
    pub tmux_socket: Option<PathBuf>,
    /// Its tmux pane, such as `%3`. A CLI that another one started inherits this, but not `tty`.
    pub tmux_pane: Option<String>,
    /// The device that it reads keys from, such as `/dev/ttys004`.
    pub tty: Option<String>,
    /// `TERM_PROGRAM`, such as `iTerm.app`.
    pub program: Option<String>,
    /// That program's own id for the tab or pane.
    pub program_session: Option<String>,
}

impl TerminalId {
    /// The terminal of a process that has the same environment as this one.
    pub(crate) fn of(process: &Running) -> Self {
        if process.is_daemon() {
            return Self::default();
        }
        let socket = |tmux: String| tmux.rsplitn(3, ',').last().map(PathBuf::from);
        Self {
            tmux_socket: variable("TMUX").and_then(socket),
            tmux_pane: variable("TMUX_PANE"),
            tty: process.tty(),
            program: variable("TERM_PROGRAM"),
            program_session: variable("ITERM_SESSION_ID").or_else(|| variable("TERM_SESSION_ID")),
        }
    }
}

/// One session of an agent on this machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Presence {
    /// The agent's name.
    pub agent: String,
    /// The handle that the store gave it.
    pub handle: String,
    /// The session, as the store knows it.
    pub session: String,
    /// Its CLI, if that is one with hooks.
    pub cli: Option<AgentCli>,
    /// The CLI's own ids for it, the present one last. `/clear` makes a new one.
    #[serde(default)]
    pub cli_sessions: Vec<String>,
    /// Where it was started.
    pub cwd: PathBuf,
    /// Its terminal. Empty under Codex's shared daemon, which hides it.
    #[serde(default)]
    pub terminal: TerminalId,
    /// The CLI's process, if it could be told.
    pub process: Option<Process>,
    /// What it is doing.
    pub state: Activity,
    /// Since when.
    pub state_since: Timestamp,
    /// When a hook last fired.
    pub seen_at: Timestamp,
}

impl Presence {
    /// An idle session, in no known terminal.
    pub fn new(agent: &str, session: &str, cwd: impl Into<PathBuf>, now: Timestamp) -> Self {
        Self {
            agent: agent.to_owned(),
            handle: agent.to_owned(),
            session: session.to_owned(),
            cli: agent.parse().ok(),
            cli_sessions: Vec::new(),
            cwd: cwd.into(),
            terminal: TerminalId::default(),
            process: None,
            state: Activity::Idle,
            state_since: now,
            seen_at: now,
        }
    }

    /// The actor that it uses in the store.
    pub fn actor(&self) -> Actor {
        Actor::new(&self.agent).in_session(&self.session)
    }

    /// Records that a hook fired, and the state that it reported.
    pub fn report(&mut self, state: Activity, now: Timestamp) {
        if self.state != state {
            (self.state, self.state_since) = (state, now);
        }
        self.seen_at = now;
    }

    /// Whether it has neither ended nor been seen to die.
    pub fn is_live(&self) -> bool {
        self.state != Activity::Ended && !self.process.as_ref().is_some_and(Process::has_exited)
    }
}

/// The sessions of one store on this machine.
#[derive(Debug, Clone)]
pub struct Registry {
    local: PathBuf,
}

impl Registry {
    /// The registry of a project, which must have a store.
    pub fn of(project: &Project) -> Result<Self> {
        Ok(Self { local: project.required_store()?.join("local") })
    }

    /// Every session that is remembered, ended ones too, the most recently seen first.
    pub fn all(&self) -> Vec<Presence> {
        let files = fs::read_dir(self.local.join("sessions")).into_iter().flatten().flatten();
        let files = files.map(|file| file.path());
        let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut sessions: Vec<Presence> = files.filter_map(|path| load(&path)).collect();
        sessions.sort_by_key(|presence| std::cmp::Reverse(presence.seen_at));
        sessions
    }

    /// The live sessions, the most recently seen first.
    pub fn live(&self) -> Vec<Presence> {
        self.all().into_iter().filter(Presence::is_live).collect()
    }

    pub(crate) fn has_session_in_turn(&self) -> bool {
        let now = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let now = Timestamp::from_unix_millis(now as i64);
        let is_in_turn = |session: &Presence| {
            matches!(session.state, Activity::Working | Activity::Waiting)
                && now.distance(session.seen_at) < LONGEST_SILENCE
                && session.is_live()
        };
        self.all().iter().any(is_in_turn)
    }

    /// One session, whether or not it has ended.
    pub fn get(&self, agent: &str, session: &str) -> Option<Presence> {
        load(&self.file(agent, session, "json"))
    }

    /// Records a session, in place of what was known of it.
    pub fn save(&self, presence: &Presence) -> Result<()> {
        save(&self.file(&presence.agent, &presence.session, "json"), presence)
    }

    /// Forgets all but the sessions that ended lately, and the last of each CLI, which `doctor` reports.
    pub(crate) fn forget_old(&self, now: Timestamp) {
        let (mut seen, mut ended) = (std::collections::BTreeSet::new(), 0);
        for presence in self.all() {
            ended += usize::from(presence.state == Activity::Ended);
            let is_old = now.since(presence.seen_at) > KEPT_FOR
                || (presence.state == Activity::Ended && ended > MAX_ENDED);
            let is_last = !presence.cli_sessions.is_empty() && seen.insert(presence.cli);
            let is_running = presence.process.is_some() && presence.is_live();
            if !is_last && !is_running && is_old {
                for ending in ENDINGS {
                    let _ = fs::remove_file(self.file(&presence.agent, &presence.session, ending));
                }
                let _ = self.briefing_file(&presence).parent().map(fs::remove_dir_all);
            }
        }
    }

    /// Where `calc run` puts a session's briefing. Copilot CLI takes only a folder, and reads the
    /// files in it that are named like this.
    pub(crate) fn briefing_file(&self, presence: &Presence) -> PathBuf {
        self.file(&presence.agent, &presence.session, "briefing").join("calc.instructions.md")
    }

    /// Where something about a session is kept.
    pub(crate) fn file(&self, agent: &str, session: &str, ending: &str) -> PathBuf {
        let name = crate::trust::fingerprint(&(agent, session));
        self.local.join("sessions").join(format!("{}.{ending}", &name[..24]))
    }
}

/// What a local file holds. One that is missing or damaged holds nothing.
pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&own::read(path).ok()?).ok()
}

/// Replaces a local file in one step, without a flush: losing it in a crash costs nothing.
pub(crate) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let folder = make_folder_for(path)?;
    let write = || -> std::io::Result<()> {
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        std::io::Write::write_all(&mut staged, &serde_json::to_vec(value)?)?;
        calc_core::internal::swap_in(staged, path)
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

/// Makes the folder of a local file, and returns it.
pub(crate) fn make_folder_for(path: &Path) -> Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    own::create_folder(folder).map(|()| folder)
}
