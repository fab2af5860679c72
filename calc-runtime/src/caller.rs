//! Working out who is calling, from the environment.

use std::io::IsTerminal;

use calc_core::Actor;
use calc_core::internal::HUMAN;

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
