use calc_core::{Route, Store};

use crate::SETTINGS;
use crate::common::{Sandbox, assert_has, column};

#[test]
fn the_default_table_holds_for_tasks_as_people_word_them() {
    let store = Store::in_memory("human");
    let cases = [
        ("the TestFlight archive fails to sign", "claude"),
        ("SwiftUI list stutters on the iPad", "claude"),
        ("containers keep restarting on staging", "claude"),
        ("can't ssh into the build box", "claude"),
        ("tsc complains about the new generics", "codex"),
        ("bump Node.js to 22", "codex"),
        ("hook up the Stripe webhooks", "codex"),
        ("turn last month's CSVs into a churn chart", "codex"),
        ("#review the retry change", "codex"),
        ("read the whole 400k-token log dump", "gemini"),
        ("review this diff of 150,000 tokens #review", "gemini"),
        ("merge five divergent drafts of the plan", "gemini"),
        ("look for prior art on CRDT boards", "gemini"),
        ("#stress-test the Docker plan", "gemini"),
    ];
    for (text, agent) in cases {
        let routing = store.run(Route::new(text)).unwrap();
        assert_eq!(routing.agent, agent, "{text}");
        assert_has(&routing.reasons.concat(), "matched");
    }
    for text in ["more scenarios for rapid studios", "the anode swiftly corrodes"] {
        assert_has(&store.run(Route::new(text)).unwrap().reasons.concat(), "no rule decides");
    }
}

#[test]
fn hard_limits_come_before_the_table_and_load_breaks_ties() {
    let sandbox = Sandbox::new().at("09:00");
    let route = |arguments: &[&str]| sandbox.json(&[&["route"], arguments].concat());
    assert_eq!(route(&["fix it", "--file", "App/View.swift"])["agent"], "claude");
    sandbox.write("App/Huge.swift", "x".repeat(1_200_000));
    let too_big = route(&["fix it", "--file", "App"]);
    assert_eq!(too_big["agent"], "gemini");
    assert_has(&too_big["reasons"].to_string(), "context window");
    sandbox.fails(&["route", "anything", "--tokens", "2000000"], 4, "nothing_available");
    assert_ne!(
        sandbox.by("codex").json(&["route", "my change", "--tag", "review"])["agent"],
        "codex"
    );

    let assign = || sandbox.json(&["task", "add", "Something", "--to", "auto"])["assignee"].clone();
    assert_eq!([assign(), assign(), assign()], ["claude", "codex", "gemini"]);
}

#[test]
fn a_tenth_agent_takes_only_yaml() {
    let sandbox = Sandbox::new();
    sandbox.replace(
        SETTINGS,
        "agents:\n",
        "agents:\n  local:\n    command: [my-agent, --headless]\n",
    );
    sandbox.replace(SETTINGS, "routing:\n", "routing:\n  - {to: local, words: [cobol]}\n");
    sandbox.add("Update the Xcode project");
    sandbox.add("Port the COBOL batch");
    assert_eq!(sandbox.by("local").json(&["task", "next"])["id"], "T-002");
}

#[test]
fn anyone_can_hand_a_task_over_with_its_checkpoint_and_locks() {
    let claude = Sandbox::new().by("claude").at("09:00");
    claude.add("Dockerfile for the TypeScript API");
    claude.ok(&["task", "claim", "1"]);
    claude.commit("Dockerfile", "FROM node\n");
    claude.ok(&["lock", "Dockerfile"]);
    claude.ok(&["task", "checkpoint", "1", "The base image is chosen"]);
    assert_eq!(
        claude.by("gemini").json(&["task", "handover", "1", "--until", "3h"])["owner"],
        "codex"
    );

    let codex = claude.by("codex");
    assert_eq!(column(&codex.json(&["locks"])["locks"], "holder"), ["codex"]);
    assert_has(&codex.ok(&["task", "next"]), "The base image is chosen");
    codex.ok(&["task", "submit", "1"]);
    assert_has(&claude.by("gemini").ok(&["review", "show", "1"]), "+FROM node");
    assert_has(&claude.run(&["status"]).stderr, "T-001 is no longer yours");
    let route = |time| claude.at(time).json(&["route", "fix the Docker build"])["agent"].clone();
    assert!(route("11:59") != "claude" && route("12:00") == "claude");
}
