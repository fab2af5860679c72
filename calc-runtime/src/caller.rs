//! Working out who is calling, from the environment.

use std::io::IsTerminal;
use std::path::Path;

use calc_core::internal::HUMAN;
use calc_core::{Actor, Project};
use serde_json::{Map, Value};

use crate::agents::{Adapter, ShellVariables, adapters};
use crate::process::Running;
use crate::{Activity, AgentCli, Presence, Registry};

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The CLIs whose marker is in the environment, the likeliest caller first.
fn enclosing_clis() -> Vec<AgentCli> {
    let mut clis = AgentCli::ALL.to_vec();
    clis.retain(|cli| variable(cli.adapter().variables().marker).is_some());
    clis.sort_by_key(|cli| cli.adapter().variables().precedence);
    clis
}

fn session_id(cli: AgentCli) -> Option<String> {
    variable(cli.adapter().variables().session)
}

/// The caller: `named` if given, then `CALC_AGENT`, then the agent CLI whose shell this is, then
/// `human` at a terminal and `script` anywhere else. `CALC_SESSION` names a session outright.
pub fn caller(named: Option<&str>) -> Actor {
    let shell = enclosing_clis().first().copied();
    let fallback = if std::io::stdin().is_terminal() { HUMAN } else { "script" };
    let usual = variable("CALC_AGENT").or(shell.map(|cli| cli.to_string()));
    let name = named.or(usual.as_deref()).unwrap_or(fallback);
    // The environment's session belongs to its agent, so ignore it if the call names another.
    let stated =
        variable("CALC_SESSION").filter(|_| usual.as_deref().is_none_or(|usual| usual == name));
    let of_shell = shell.filter(|cli| cli.as_str() == name).and_then(session_id);
    match stated.or(of_shell) {
        Some(session) => Actor::new(name).in_session(session),
        None => Actor::new(name),
    }
}

/// Whether an agent CLI, `calc run` or the orchestrator started this process.
pub fn is_agents_shell() -> bool {
    !enclosing_clis().is_empty() || variable("CALC_SESSION").is_some()
}

/// Like [`caller`], with what the hooks know of the sessions in the project that holds `folder`.
/// Gemini CLI, for one, does not tell its shell which session that is.
pub fn caller_in(folder: &Path, named: Option<&str>) -> Actor {
    let sessions = enclosing_clis()
        .into_iter()
        .filter_map(|cli| session_of(folder, cli, session_id(cli).as_deref()));
    // If one CLI started another, the inner one's hooks fired more recently.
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
    let Some(&cli) = AgentCli::ALL.iter().find(|cli| cli.adapter().is_mcp_client(&client)) else {
        return caller_in(folder, named);
    };
    let id = session.map(str::to_owned).or_else(|| session_id(cli));
    let session = session_of(folder, cli, id.as_deref());
    known_or(session, named).unwrap_or_else(|| match id {
        _ if named.is_some() || variable("CALC_AGENT").is_some() => caller(named),
        Some(id) => Actor::new(cli.as_str()).in_session(id),
        None => Actor::new(cli.as_str()),
    })
}

/// The session id in the `_meta` of an MCP call, if a known CLI put one there.
pub fn mcp_session(meta: &Map<String, Value>) -> Option<&str> {
    adapters().find_map(|adapter| adapter.mcp_session(meta))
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
        let known =
            sessions.iter().find(|session| session.cli_sessions.iter().any(|own| own == id));
        // A subagent's shell may have an id that no hook has given.
        let by_process = || {
            let own = Running::ancestors().find(|it| it.is(cli)).filter(|it| !it.is_daemon())?;
            sessions.iter().find(|session| session.process.as_ref() == Some(&own.process))
        };
        return known.or_else(by_process).cloned();
    }
    let owner = |ancestor: Running| {
        sessions.iter().find(|session| session.process.as_ref() == Some(&ancestor.process)).cloned()
    };
    Running::ancestors().find_map(owner).or_else(|| {
        // A sandbox hides the ancestors. Prefer a session that is in a turn, as only those run commands.
        sessions.retain(|session| session.is_live() && session.cwd.starts_with(project.checkout()));
        sessions.into_iter().min_by_key(|session| session.state == Activity::Idle)
    })
}

/// The variables by which a CLI's shell is known. A CLI started from one must not inherit them.
pub(crate) fn shell_markers() -> impl Iterator<Item = &'static str> {
    adapters().map(Adapter::variables).flat_map(|names| [names.marker, names.session])
}

/// Those, and every other variable that a CLI is known to set.
pub(crate) fn cli_variables() -> impl Iterator<Item = &'static str> {
    let rest = |names: ShellVariables| names.others.iter().copied().chain(names.project);
    shell_markers().chain(adapters().map(Adapter::variables).flat_map(rest))
}
