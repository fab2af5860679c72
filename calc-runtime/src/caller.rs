//! Working out who is calling, from the environment.

use std::io::IsTerminal;
use std::path::Path;

use calc_core::internal::HUMAN;
use calc_core::{Actor, Project};

use crate::process::Running;
use crate::{Activity, AgentCli, Presence, Registry};

/// For each agent CLI: the variable that marks its shell, and the one that holds its session.
const AGENT_SHELLS: [(&str, &str, &str); 3] = [
    ("codex", "CODEX_THREAD_ID", "CODEX_THREAD_ID"),
    ("gemini", "GEMINI_CLI", "GEMINI_SESSION_ID"),
    ("claude", "CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
];

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The caller: `named` if given, then `CALC_AGENT`, then the agent CLI whose shell this is, then
/// `human` at a terminal and `script` anywhere else. `CALC_SESSION` names a session outright.
pub fn caller(named: Option<&str>) -> Actor {
    let shell = AGENT_SHELLS.iter().find(|(_, marker, _)| variable(marker).is_some());
    let fallback = if std::io::stdin().is_terminal() { HUMAN } else { "script" };
    let usual = variable("CALC_AGENT").or(shell.map(|(agent, ..)| (*agent).to_owned()));
    let name = named.or(usual.as_deref()).unwrap_or(fallback);
    // A session is its own agent's, and must not follow a call made under another name.
    let stated =
        variable("CALC_SESSION").filter(|_| usual.as_deref().is_none_or(|usual| usual == name));
    let of_shell =
        shell.filter(|(agent, ..)| *agent == name).and_then(|(.., session)| variable(session));
    match stated.or(of_shell) {
        Some(session) => Actor::new(name).in_session(session),
        None => Actor::new(name),
    }
}

/// Whether an agent CLI, `calc run` or the orchestrator started this process.
pub(crate) fn is_agents_shell() -> bool {
    let markers = AGENT_SHELLS.iter().map(|(_, marker, _)| *marker);
    markers.chain(["CALC_SESSION"]).any(|marker| variable(marker).is_some())
}

/// Like [`caller`], with what the hooks know of the sessions in the project that holds `folder`.
/// Gemini CLI, for one, does not tell its shell which session that is.
pub fn caller_in(folder: &Path, named: Option<&str>) -> Actor {
    let shells = AGENT_SHELLS.iter().filter(|(_, marker, _)| variable(marker).is_some());
    let sessions = shells
        .filter_map(|(cli, _, id)| session_of(folder, cli.parse().ok()?, variable(id).as_deref()));
    // Where one CLI started another, the outer one has been waiting since.
    let innermost = sessions.max_by_key(|session| session.seen_at);
    known_or(innermost, named).unwrap_or_else(|| caller(named))
}

/// The caller of an MCP server, from the client's name and any session id that came with the call.
pub fn caller_of_mcp(
    folder: &Path,
    named: Option<&str>,
    client: &str,
    session: Option<&str>,
) -> Actor {
    let client = client.to_lowercase();
    let is_client = |(cli, ..): &&(&str, &str, &str)| match *cli {
        // The desktop app is no session of Claude Code.
        "claude" => client.starts_with("claude-code"),
        cli => client.starts_with(cli),
    };
    let Some((cli, _, id)) = AGENT_SHELLS.iter().find(is_client) else {
        return caller_in(folder, named);
    };
    let id = session.map(str::to_owned).or_else(|| variable(id));
    let session = cli.parse().ok().and_then(|cli| session_of(folder, cli, id.as_deref()));
    known_or(session, named).unwrap_or_else(|| match id {
        _ if named.is_some() || variable("CALC_AGENT").is_some() => caller(named),
        Some(id) => Actor::new(*cli).in_session(id),
        None => Actor::new(*cli),
    })
}

/// The session's actor, unless the caller has said that it is somebody else.
fn known_or(session: Option<Presence>, named: Option<&str>) -> Option<Actor> {
    let stated = named.map(str::to_owned).or_else(|| variable("CALC_AGENT"));
    let is_meant = |session: &Presence| {
        stated.is_none_or(|name| name == session.agent)
            && variable("CALC_SESSION").is_none_or(|stated| stated == session.session)
    };
    session.filter(is_meant).map(|session| session.actor())
}

fn session_of(folder: &Path, cli: AgentCli, id: Option<&str>) -> Option<Presence> {
    let project = Project::find(folder).ok()?;
    let mut sessions = Registry::of(&project).ok()?.all();
    sessions.retain(|session| session.cli == Some(cli) && session.state != Activity::Ended);
    if let Some(id) = id {
        return sessions
            .into_iter()
            .find(|session| session.cli_sessions.iter().any(|own| own == id));
    }
    let owner = |ancestor: Running| {
        sessions.iter().find(|session| session.process.as_ref() == Some(&ancestor.process)).cloned()
    };
    Running::ancestors().find_map(owner).or_else(|| {
        // A sandbox hides the ancestors. A command comes from a session that is in a turn.
        sessions.retain(|session| session.is_live() && session.cwd.starts_with(project.checkout()));
        sessions.into_iter().min_by_key(|session| session.state == Activity::Idle)
    })
}

/// The variables by which a CLI's shell is known. A CLI started from one must not inherit them.
pub(crate) fn shell_markers() -> impl Iterator<Item = &'static str> {
    AGENT_SHELLS.iter().flat_map(|(_, marker, session)| [*marker, *session])
}
