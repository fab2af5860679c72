use crate::common::{Sandbox, assert_has};

#[test]
fn the_demo_says_that_it_is_scripted_and_leaves_a_real_store() {
    let sandbox = Sandbox::empty();
    let shown = sandbox.ok(&["demo", "--keep", "relay"]);
    assert_has(&shown, "scripted stand-ins");
    let first_screen = shown.lines().take(22).collect::<String>();
    for part in ["Never load all the rows", "expected 'month'", "It stopped at a usage limit."] {
        assert_has(&first_screen, part);
    }
    assert_has(&shown, "- [x] T-001 Draft the PRD");
    assert_has(&shown, "gemini rejected T-001 in T-001-S");
    let task = sandbox.cd("relay").task("T-001");
    assert_eq!(task["evidence"]["approved_by"], serde_json::json!(["codex", "gemini"]));
    assert_has(&sandbox.fails(&["demo", "--keep", "relay"], 2, "invalid_input"), "not empty");
}
