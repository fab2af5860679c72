//! The one list of what needs the person, in the status and in `STATE.md`.

use serde_json::json;

use crate::STATE;
use crate::common::{Sandbox, assert_has, assert_lacks, column};

/// Each need as its kind and its id.
fn needs(sandbox: &Sandbox) -> Vec<String> {
    let needs = &sandbox.json(&["status"])["needs"];
    let rows = column(needs, "kind").into_iter().zip(column(needs, "id"));
    rows.map(|(kind, id)| format!("{kind} {id}")).collect()
}

fn needs_human(sandbox: &Sandbox) -> String {
    let board = sandbox.read(STATE);
    board.split("## Needs Human").nth(1).unwrap().split("\n## ").next().unwrap().to_owned()
}

#[test]
fn a_request_stays_until_it_is_answered() {
    let sandbox = Sandbox::new();
    let (codex, person) = (sandbox.by("codex"), sandbox.by("human"));
    codex.ok(&["ask", "human", "Which *currency*?"]);
    assert_eq!(needs(&sandbox), ["request M-001"]);
    for number in 0..21 {
        codex.ok(&["send", "human", &format!("Remark {number}")]);
    }
    assert_eq!(needs(&sandbox).len(), 22);
    assert_has(&needs_human(&sandbox), "codex wrote in M-022: “Remark 20”");

    person.ok(&["inbox"]);
    assert_eq!(needs(&sandbox), ["request M-001"]);
    assert_eq!(
        needs_human(&sandbox).trim(),
        r"- codex asks in M-001: “Which \*currency\*?” · `calc reply M-001 TEXT`"
    );

    // The line is not read back as an edit.
    sandbox.replace(STATE, "## Queue\n", "## Queue\n- [ ] By hand\n");
    person.ok(&["reply", "1", "Euros"]);
    assert_eq!(needs(&sandbox), [""; 0]);
    assert_eq!(sandbox.all_tasks("title"), ["By hand"]);
    assert_lacks(&sandbox.read(STATE), "currency");
}

#[test]
fn a_request_leaves_at_its_deadline() {
    let sandbox = Sandbox::new();
    sandbox.by("codex").at("09:00").ok(&["ask", "human", "Ship it?", "--deadline", "10m"]);
    assert_eq!(needs(&sandbox.at("09:09")), ["request M-001"]);
    assert_eq!(needs(&sandbox.at("09:10")), [""; 0]);
    assert_lacks(&sandbox.read(STATE), "Ship it?");
}

#[test]
fn a_silent_owner_is_listed_before_anyone_checks_in_and_leaves_when_it_is_back() {
    let sandbox = Sandbox::new();
    let codex = sandbox.by("codex");
    sandbox.at("08:00").add("Billing");
    codex.at("08:00").ok(&["task", "claim", "1"]);
    assert_eq!(needs(&sandbox.at("11:59")), [""; 0]);
    assert_eq!(needs(&sandbox.at("12:00")), ["silent_owner T-001"]);
    assert_has(&needs_human(&sandbox), "No sign of codex since 2026-04-02 08:00Z, who has T-001");

    codex.at("12:30").ok(&["send", "gemini", "Back"]);
    assert_eq!(needs_human(&sandbox).trim(), "");
    assert_eq!(needs(&sandbox.at("12:31")), [""; 0]);

    sandbox.by("gemini").at("17:00").ok(&["checkin"]);
    assert_eq!(needs(&sandbox.at("17:01")), ["silent_owner T-001"]);
    assert_eq!(needs_human(&sandbox).matches("T-001").count(), 1);
}

#[test]
fn an_approval_dialog_comes_first_and_leaves_when_the_turn_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.add("Billing");
    sandbox.by("codex").ok(&["task", "escalate", "1", "Which currency?"]);
    let hook = |event: &str| {
        let input = json!({ "hook_event_name": event, "session_id": "s1", "cwd": sandbox.dir });
        sandbox.run_with_input(&["hook", "claude"], input.to_string()).ok();
    };
    hook("SessionStart");
    hook("PermissionRequest");
    assert_eq!(needs(&sandbox), ["approval claude", "escalation T-001"]);
    hook("Stop");
    assert_eq!(needs(&sandbox), ["escalation T-001"]);
}

#[test]
fn work_is_counted_without_its_reviews() {
    let sandbox = Sandbox::new();
    let codex = sandbox.by("codex");
    sandbox.add("Billing");
    codex.ok(&["task", "claim", "1"]);
    sandbox.write("billing.txt", "Euros\n");
    codex.ok(&["task", "submit", "1", "--file", "billing.txt"]);
    let status = sandbox.json(&["status"]);
    assert_eq!([&status["counts"]["todo"], &status["work"]["todo"]], [1, 0]);
    sandbox.by("gemini").ok(&["review", "approve", "T-001-R"]);
    let status = sandbox.json(&["status"]);
    assert_eq!([&status["counts"]["done"], &status["work"]["done"]], [2, 1]);
}
