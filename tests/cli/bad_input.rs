use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::{JOURNAL, STATE};

#[test]
fn bad_input_names_its_cause_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.add("Only");
    let before = (sandbox.read(JOURNAL), sandbox.read(STATE));
    let cases: &[(&[&str], i32, &str, &str)] = &[
        (&["task", "add", " "], 2, "invalid_input", "title is empty"),
        (&["task", "add", "--titel"], 2, "invalid_input", "looks like a flag"),
        (&["task", "add", "X", "--priority", "5"], 2, "invalid_input", "0, the most urgent"),
        (&["task", "add", "X", "--tag", "#"], 2, "invalid_input", "cannot be a tag"),
        (&["task", "add", "X", "--after", "9"], 4, "not_found", "no task T-009"),
        (&["task", "add", "X", "--to", "gemni"], 4, "unknown_agent", "Did you mean gemini?"),
        (&["task", "show", "99999999999999999999999"], 4, "not_found", "calc task list"),
        (&["task", "list", "--status", "finished"], 2, "invalid_input", "needs_human"),
        (&["task", "edit", "1"], 2, "invalid_input", "nothing to change"),
        (&["task", "block", "1"], 2, "invalid_input", "reason is empty"),
        (&["task", "submit", "1"], 3, "wrong_state", "calc task claim T-001"),
        (&["task", "clam", "1"], 2, "invalid_input", "claim"),
        (&["review", "show", "1"], 4, "not_found", "has no review"),
        (&["lock", "a", "--ttl", "soon"], 2, "invalid_input", "30m"),
        (&["lock", "a", "../outside"], 2, "invalid_input", "outside the project"),
        (&["publish", "a b", "{}"], 2, "invalid_input", "joined by dots"),
        (&["publish", "a.b", "{oops"], 2, "invalid_input", "not JSON"),
        (&["events", "--after", "yesterday"], 2, "invalid_input", "not a cursor"),
        (&["digest", "--day", "2026-02-30"], 2, "invalid_input", "not a date"),
        (&["search", "?!"], 2, "invalid_input", "no word"),
        (&["--as", "a\nb", "status"], 2, "invalid_input", "cannot be a name"),
        (&["-C", "nowhere", "status"], 2, "invalid_input", "not a folder"),
    ];
    for (arguments, status, code, words) in cases {
        assert_has(&sandbox.fails(arguments, *status, code), words);
    }
    assert_has(
        &sandbox.with_variable("CALC_NOW", "noon").fails(&["status"], 2, "invalid_input"),
        "CALC_NOW",
    );
    assert_eq!((sandbox.read(JOURNAL), sandbox.read(STATE)), before);
}

#[test]
fn a_text_may_fill_one_mebibyte_and_no_more() {
    let sandbox = Sandbox::new();
    let add = |size: usize| {
        sandbox.run_with_input(&["--json", "task", "add", "Big", "--body", "-"], "x".repeat(size))
    };
    assert_eq!(add(1 << 20).ok().json()["body"].as_str().unwrap().len(), 1 << 20);
    for size in [(1 << 20) + 1, 20 << 20] {
        assert_eq!(add(size).json()["error"]["code"], "too_large");
    }
}

#[test]
fn stored_text_reaches_the_terminal_without_control_characters() {
    let sandbox = Sandbox::new();
    let text = "Red\u{1b}[31m\u{7}\r\u{9b}2J\u{202e}";
    sandbox.ok(&["task", "add", text, "--body", text, "--tag", text]);
    sandbox.ok(&["checkout", "--summary", text]);
    assert_eq!(sandbox.task("1")["title"], text, "JSON keeps it whole");
    for command in [
        "task list",
        "task show 1",
        "--json task show 1",
        "digest",
        "log",
        "events",
        "search red",
        "export",
    ] {
        let shown = sandbox.ok(&command.split(' ').collect::<Vec<_>>()) + &sandbox.read(STATE);
        ["\u{1b}", "\u{7}", "\r", "\u{9b}", "\u{202e}"]
            .iter()
            .for_each(|active| assert_lacks(&shown, active));
    }
}
