//! `calc` alone, `--since`, `--all-projects` and `--watch`.

use serde_json::json;

use crate::common::{Sandbox, assert_has, assert_lacks, column};
use crate::hook;
use crate::screen::Screen;
use crate::stage::Tmux;

fn reviewed(project: &Sandbox, title: &str) {
    let id = project.add(title);
    project.by("codex").ok(&["task", "claim", &id]);
    project.write(title, title);
    project.by("codex").ok(&["task", "submit", &id, "--file", title]);
    project.by("gemini").ok(&["review", "approve", &format!("{id}-R")]);
}

#[test]
fn calc_alone_is_the_status() {
    let project = Sandbox::new().at("09:00");
    assert_eq!(project.ok(&[]), project.ok(&["status"]));
    assert_eq!(project.json(&[]), project.json(&["status"]));
    assert_has(&project.ok(&["--as", "human", "--since", "1h"]), "Nothing was done.");
    assert_has(&project.fails(&["--since", "soon"], 2, "invalid_input"), "write a time as 17:00");
    assert_has(&project.run(&["--since"]).stderr, "a value is required");
    assert_has(&project.run(&["statsu"]).stderr, "'status'");
    assert_has(&project.ok(&["--version"]), "calc 0.");
    assert_has(&Sandbox::repository().fails(&[], 4, "no_store"), "`calc install`");
}

#[test]
fn progress_and_lists_count_work() {
    let project = Sandbox::new();
    ["one", "two"].into_iter().for_each(|title| reviewed(&project, title));
    project.add("three");
    assert_has(&project.ok(&[]), "2 of 3 done");
    assert_lacks(&project.ok(&["task", "list"]), "T-001-R ");
    assert_has(&project.ok(&["task", "list", "-n", "2"]), "(1 more;");
    assert_has(&project.ok(&["task", "list", "--reviews"]), "T-001-R ");
    assert_eq!(project.all_tasks("id").len(), 5);

    // Whoever looks for something to do is shown reviews too.
    project.by("codex").ok(&["task", "claim", "3"]);
    project.write("three", "3");
    project.by("codex").ok(&["task", "submit", "3", "--file", "three"]);
    assert_has(&project.ok(&["task", "list", "--ready"]), "T-003-R ");
}

#[test]
fn since_tells_what_each_agent_did() {
    let project = Sandbox::new();
    reviewed(&project.at("07:00"), "early");
    reviewed(&project.at("09:00"), "late");
    project.by("codex").at("09:05").ok(&["decide", "Use euros", "--why", "Our customers do"]);
    project.by("codex").at("09:06").ok(&["checkout", "--summary", "Going home"]);
    hook(&project.at("09:10"), "UserPromptSubmit", json!({ "prompt": "Tidy the README" }));
    let recent = &project.at("10:00").json(&["status", "--since", "2h"])["recent"];
    assert_eq!(recent["since"], "2026-04-02T08:00:00Z");
    assert_eq!(column(&recent["agents"], "agent"), ["claude", "codex", "gemini"]);
    let deeds = |place: usize| {
        let deeds = &recent["agents"][place]["deeds"];
        let rows = column(deeds, "did").into_iter().zip(column(deeds, "title"));
        rows.map(|(did, title)| format!("{did} {title}")).collect::<Vec<_>>()
    };
    assert_eq!(deeds(0), ["worked_in Tidy the README"]);
    assert_eq!(deeds(1), ["finished late", "decided Use euros", "handed_off Going home"]);
    assert_eq!(deeds(2), ["approved late"]);
}

#[test]
fn since_tells_what_each_agent_spent() {
    let project = Sandbox::new().by("human");
    let result = json!({
        "type": "result", "result": "Stuck", "total_cost_usd": 0.25,
        "usage": { "input_tokens": 100, "output_tokens": 20 },
    });
    let script = format!("cat >/dev/null; calc task escalate 1 Stuck >&2; echo '{result}'");
    let roster = json!({ "agents": { "claude": { "command": ["sh", "-c", script] } } });
    project.write(crate::SETTINGS, roster.to_string());
    project.ok(&["trust", "--yes"]);
    project.add("Billing");
    project.ok(&["orchestrate"]);
    assert_has(&project.ok(&["--since", "1h"]), "120 tokens, $0.25");
    assert_lacks(&project.ok(&["--since", "tomorrow"]), "tokens");
}

#[test]
fn all_projects_covers_every_store_that_was_opened() {
    let quiet = Sandbox::new();
    let [asking, damaged, deleted] = ["asking", "damaged", "deleted"].map(|name| {
        let project = quiet.cd(&format!("../{name}"));
        project.ok(&["init"]);
        project
    });
    asking.by("codex").ok(&["ask", "human", "Ship it?"]);
    damaged.write(".context/store.json", "{");
    std::fs::remove_dir_all(&deleted.dir).unwrap();
    // A hook alone makes a project known.
    let hooked = quiet.cd("../hooked");
    hooked.with_variable("XDG_DATA_HOME", "/dev/null").ok(&["init"]);
    let outside = quiet.cd("../elsewhere");
    assert_lacks(&outside.ok(&["--all-projects"]), "hooked");
    hook(&hooked, "SessionStart", json!({}));

    let projects = &outside.json(&["status", "--all-projects"])["projects"];
    let expected = [&asking, &damaged, &hooked, &quiet].map(|it| it.dir.display().to_string());
    assert_eq!(column(projects, "path"), expected);
    assert_eq!(projects[0]["status"]["needs"][0]["text"], "Ship it?");
    assert_eq!(projects[1]["error"]["code"], "damaged");
    let text = outside.ok(&["--all-projects"]);
    assert_has(&text, "codex asks in M-001: Ship it?");
    assert_has(&text, "Not read");
}

#[test]
fn a_terminal_lists_five_of_a_kind_and_a_watch_keeps_up() {
    let project = Sandbox::new();
    for number in 1..=7 {
        project.by("codex").ok(&["ask", "human", &format!("Question {number}")]);
    }
    let Some(tmux) = Tmux::start(&project) else { return };
    assert_has(&Screen::of(&tmux, "calc --all").text(), "Question 7");
    let screen = Screen::start(&tmux, 12, "calc status --watch");
    screen.shows("and 2 more");
    assert!(screen.text().starts_with("Needs Human (7)"), "{}", screen.text());
    project.by("human").ok(&["reply", "1", "Yes"]);
    screen.shows("and 1 more");
    assert_lacks(&screen.text(), "Question 1");
}
