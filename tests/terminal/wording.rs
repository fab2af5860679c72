//! What is said to a newcomer must be true and plain.

use serde_json::json;

use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::{SETTINGS, hook};

#[test]
fn doctor_calls_hooks_ok_only_once_they_have_fired() {
    let project = Sandbox::new();
    let mark = || {
        let report = project.ok(&["doctor"]);
        let row = report.lines().find(|line| line.contains("claude hooks:")).unwrap();
        row.split(' ').next().unwrap().to_owned()
    };
    assert_eq!(mark(), "?");
    project.ok(&["install", "claude"]);
    assert_eq!(mark(), "?");
    hook(&project, "SessionStart", json!({}));
    assert_eq!(mark(), "ok");
}

#[test]
fn good_news_is_not_a_warning() {
    let project = Sandbox::new();
    let codex = project.by("codex");
    for title in ["Kept", "Given up"] {
        codex.ok(&["task", "claim", &project.add(title)]);
    }
    project.write("work", "Done\n");
    codex.ok(&["task", "submit", "1", "--file", "work"]);
    project.by("gemini").ok(&["review", "approve", "T-001-R"]);
    project.by("human").ok(&["task", "drop", "2"]);
    let told = codex.run(&["locks"]).ok().stderr;
    assert_has(&told, "note: T-001 is done");
    assert_has(&told, "warning: T-002 is dropped");

    codex.ok(&["task", "claim", &project.add("Asked about")]);
    codex.ok(&["task", "escalate", "3", "Which?"]);
    project.by("human").ok(&["task", "answer", "3", "That"]);
    assert_has(&codex.run(&["locks"]).ok().stderr, "note: human answered T-003");
    codex.ok(&["task", "handover", "3", "--to", "gemini"]);
    assert_has(&project.by("gemini").run(&["locks"]).ok().stderr, "note: T-003 was handed over");
}

#[test]
fn a_second_id_is_not_taken_for_the_reason() {
    let project = Sandbox::new().by("human");
    ["One", "Two", "Three"].into_iter().for_each(|title| _ = project.add(title));
    for second in ["2", "t2", "T-002", "#2", "T-002-R", "2,3"] {
        for verb in ["drop", "reopen", "release", "handover", "escalate"] {
            let error = project.fails(&["task", verb, "1", second], 2, "invalid_input");
            assert_has(&error, "looks like a second task");
        }
    }
    assert_eq!(project.all_tasks("status"), ["todo"; 3]);
    assert_eq!(project.json(&["task", "drop", "1", "--reason", "2"])["reason"], "2");
    assert_eq!(project.json(&["task", "drop", "2", "2 is enough"])["reason"], "2 is enough");
    assert_eq!(project.json(&["task", "block", "3", "T-002"])["reason"], "T-002");
}

#[test]
fn mistakes_in_the_settings_are_told_in_plain_words() {
    let project = Sandbox::new();
    let mistakes = [
        ("settings:\n  hop_limit: many\n", "line 2: `hop_limit` must be a whole number"),
        ("orchestrator: {parallel: 2, max_runs: -1}\n", "`max_runs` must be a whole number"),
        ("orchestrator:\n  land: maybe\n", "`land` must be true or false"),
        ("orchestrator:\n  check: npm test\n", "`check` must be a list"),
        ("orchestrator: 3\n", "`orchestrator` must hold settings"),
        ("bridge: [a, b]\n", "`bridge` must be one value"),
        ("stages:\n  - when:\n    tag: a\n", "`when` has no value"),
        ("stages:\n  - when: a\n", "this entry needs a `tag`"),
        ("settings:\n  reviewer: me\n", "`reviewer` must be `another_agent` or `another_session`"),
        ("settings:\n  reviewer: [me]\n", "`reviewer` must be one word"),
        ("settings:\n  lock_ttl: [1]\n", "`lock_ttl` must be a length of time such as 30m"),
        ("bridge: a\nbridge: b\n", "line 2: `bridge` is set twice"),
        ("notify: loudly\n", "`notify` must be `desktop`, `false`, or a command as a list"),
    ];
    for (yaml, said) in mistakes {
        project.write(SETTINGS, yaml);
        let warning = project.run(&["locks"]).ok().stderr;
        assert_has(&warning, said);
        ["u32", "u64", "Option", "scalar", "mapping"]
            .iter()
            .for_each(|it| assert_lacks(&warning, it));
    }
}
