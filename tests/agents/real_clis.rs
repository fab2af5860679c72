//! The real Claude Code, Codex and Gemini CLIs, against a mock model.

use crate::common::Sandbox;
use crate::common::agents::{Agents, Step};

fn a_shell_command_knows_its_agent(cli: &str) {
    let project = Sandbox::new();
    let Some(agents) = Agents::in_project(&project) else { return };
    let id = project.add("Parse dates");
    agents.play(cli, &project.dir, [Step::shell("calc task next")]);
    assert_eq!(project.task(&id)["owner"], cli);
}

#[test]
fn claude() {
    a_shell_command_knows_its_agent("claude")
}
#[test]
fn codex() {
    a_shell_command_knows_its_agent("codex")
}
#[test]
fn gemini() {
    a_shell_command_knows_its_agent("gemini")
}
