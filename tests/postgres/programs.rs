//! What runs on top of a store: the bindings, reviews, the orchestrator and the bus's group commit.

use calc_core::Publish;
use calc_runtime::embed::Handle;
use serde_json::json;

use crate::common::postgres::until;
use crate::common::{Run, assert_has};
use crate::machines::library;

/// The bindings take the URL from their process's environment, so this runs itself in one that has it.
#[test]
fn the_bindings_dispatcher_writes_to_the_server() {
    const INSIDE: &str = "CALC_TEST_INSIDE_SANDBOX";
    if std::env::var_os(INSIDE).is_some() {
        let handle = Handle::open(r#"{"mode": "open"}"#).unwrap();
        handle.call::<String>("add_task", r#"{"title": "By a binding"}"#).unwrap();
        return;
    }
    let server = server!();
    let here = server.first_machine();
    let mut inside = here.program(std::env::current_exe().unwrap());
    inside.env(INSIDE, "1").arg("the_bindings_dispatcher_writes_to_the_server");
    Run::of(inside.spawn().unwrap()).ok();
    assert_eq!(server.another_machine().all_tasks("title"), ["By a binding"]);
}

#[test]
fn a_review_crosses_machines_once_its_commits_are_fetched() {
    let server = server!();
    let (author, reviewer) =
        (server.first_machine().by("claude"), server.another_machine().by("codex"));
    author.add("Write it");
    author.ok(&["task", "claim", "1"]);
    author.write("new.txt", "the work\n");
    author.ok(&["task", "submit", "1"]);
    assert_has(&reviewer.fails(&["review", "show", "T-001-R"], 4, "not_found"), "refs/calc/");
    reviewer.git(&[
        "fetch",
        "-q",
        author.dir.to_str().unwrap(),
        "refs/calc/pins/*:refs/calc/pins/*",
    ]);
    assert_has(&reviewer.ok(&["review", "show", "T-001-R"]), "+the work");
    reviewer.ok(&["review", "approve", "T-001-R"]);
    assert_eq!(author.task("1")["status"], "done");
}

#[test]
fn an_orchestrator_outlasts_a_server_that_is_away_when_its_agent_finishes() {
    let server = server!();
    let here = server.first_machine();
    let script = r#"case $CALC_TASK in *-R) exec calc review approve "$CALC_TASK" ;; esac
        touch "$HOME/started"; until [ -e "$HOME/go" ]; do sleep 0.05; done
        echo work > work.txt; touch "$HOME/finished""#;
    let agent = json!({ "command": ["bash", "-c", script] });
    here.write(
        ".context/agents.yaml",
        json!({"agents": {"ann": agent, "bob": agent}, "routing": []}).to_string(),
    );
    here.ok(&["trust", "--yes"]);
    here.add("Work");
    let orchestrator = here.spawn(&["orchestrate"]);
    until("the agent starts", || here.home().join("started").exists());
    server.stop();
    std::fs::write(here.home().join("go"), "").unwrap();
    until("the agent finishes", || here.home().join("finished").exists());
    std::thread::sleep(std::time::Duration::from_secs(2));
    server.resume();
    Run::of(orchestrator).ok();
    assert_eq!(here.task("1")["status"], "done");
    assert_eq!(here.json(&["runs", "--all"])["runs"].as_array().unwrap().len(), 2);
}

#[test]
fn events_that_were_published_together_move_and_are_read_like_any_others() {
    let server = server!();
    let here = crate::common::Sandbox::new();
    let group = [1, 2, 3].map(|number| Publish::new("build.step", json!(number)));
    // On files they are one batch, whose lines differ from the server's.
    library(&here, "", "bus").publish_together(&group).unwrap();
    assert_eq!(here.run(&["migrate", &server.url()]).ok().stderr, "");
    library(&here, &server.url(), "bus").publish_together(&group).unwrap();
    for machine in [here, server.another_machine()] {
        assert_eq!(machine.json(&["events"])["events"].as_array().unwrap().len(), 6);
        assert!(!machine.path(".context/set-aside").exists());
    }
}
