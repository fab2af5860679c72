//! Long work shows one line, which is gone when the work ends. A named pipe holds the work up.

use crate::SETTINGS;
use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::screen::Screen;
use crate::stage::Tmux;

fn named_pipe(project: &Sandbox, name: &str) {
    assert!(project.program("mkfifo").arg(name).status().unwrap().success());
}

#[test]
fn an_import_shows_its_step_and_leaves_only_its_result() {
    let project = Sandbox::new();
    named_pipe(&project, "slow.md");
    let Some(tmux) = Tmux::start(&project) else { return };
    let screen = Screen::start(&tmux, 24, "calc import slow.md");
    screen.shows("importing: reading (");
    project.write("slow.md", "- [ ] At last\n");
    screen.ends();
    assert!(screen.text().starts_with("Imported 1 item"), "{}", screen.text());
    assert_lacks(&screen.text(), "importing");
}

#[test]
fn a_landing_shows_the_check_that_it_waits_for() {
    let project = Sandbox::new().by("human");
    named_pipe(&project, "../check");
    let check = serde_json::json!(["cat", project.path("../check")]);
    project.write(SETTINGS, format!("orchestrator:\n  check: {check}\n"));
    project.ok(&["trust", "--yes"]);
    project.by("codex").ok(&["task", "claim", &project.add("Greet")]);
    project.git(&["switch", "-qc", "work"]);
    project.commit("greeting", "Hello\n");
    project.by("codex").ok(&["task", "submit", "1"]);
    project.by("gemini").ok(&["review", "approve", "T-001-R"]);
    project.git(&["switch", "-q", "-"]);

    let Some(tmux) = Tmux::start(&project) else { return };
    let screen = Screen::start(&tmux, 24, "calc task land 1");
    screen.shows("T-001: checking it on");
    project.write("../check", "");
    screen.ends();
    assert_has(&project.read("greeting"), "Hello");
    assert_lacks(&screen.text(), "checking it on");
}
