//! From a document to a plan, and from the plan to queued tasks.

use serde_json::json;

use crate::STATE;
use crate::common::samples::resaves;
use crate::common::{Sandbox, assert_has, assert_lacks, column};

const FILE: &str = "docs/PRD.plan.md";
const PLAN: &str = "\
# Plan: Refunds

Never more than was paid.

- [ ] 1 Store refunds
  - Files: src/db.rs
  - Criterion: one row each
- [ ] 2 Pay them
  - After: 1
  - [ ] 2.1 Call the bank
";

/// A person's project, in which T-001 wrote `PLAN` and was approved.
fn approved() -> Sandbox {
    let person = Sandbox::new().by("human");
    person.commit("docs/PRD.md", "# Refunds\n");
    person.cd("docs").ok(&["plan", "PRD.md"]);
    let author = person.by("claude");
    author.ok(&["task", "next"]);
    person.write(FILE, PLAN);
    author.fails(&["task", "done", "1", "--wrote", FILE], 3, "wrong_state");
    author.ok(&["task", "submit", "1"]);
    person.fails(&["plan", "accept", "1"], 3, "wrong_state");
    person.by("codex").ok(&["review", "approve", "1"]);
    person
}

fn open_titles(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["task", "list", "--open", "--tree"])["tasks"], "title")
}

#[test]
fn nothing_is_queued_until_a_person_accepts_the_plan_as_they_edited_it() {
    let person = approved();
    assert_has(&person.ok(&["status"]), "calc plan show T-001");
    assert_has(&person.read(STATE), "wrote in T-001 is ready to accept");
    assert_has(&person.ok(&["plan", "show", "1"]), "2 Pay them\n    After: 1\n  2.1 Call the bank");
    person.by("claude").fails(&["plan", "accept", "1"], 3, "not_yours");
    assert_eq!(open_titles(&person), [""; 0]);

    person.replace(FILE, "the bank", "the card network");
    let root = person.json(&["plan", "accept", FILE])["accepted_as"].take();
    let queued = ["Refunds", "Store refunds", "Pay them", "Call the card network"];
    assert_eq!(open_titles(&person), queued);
    let first = person.by("gemini").json(&["task", "next"]);
    assert_eq!(
        json!([first["parent"], first["files"], first["criteria"]]),
        json!([root, ["src/db.rs"], ["one row each"]])
    );
    assert_has(&person.by("gemini").ok(&["checkin"]), "Never more than was paid.");
    assert_lacks(&person.ok(&["status"]), "calc plan show");

    person.fails(&["plan", "accept", "1"], 3, "wrong_state");
    assert_eq!(person.json(&["import", FILE, "--update"])["tasks"], json!([]));
    assert_eq!(open_titles(&person), queued);
}

#[test]
fn a_plan_reads_the_same_however_it_was_saved() {
    let person = approved();
    let clean = person.json(&["plan", "show", "1"]);
    for (way, bytes) in resaves(&PLAN.replace("  ", "    ")) {
        person.write(FILE, bytes);
        assert_eq!(person.json(&["plan", "show", "1"]), clean, "{way}");
    }
}

#[test]
fn a_plan_with_a_mistake_is_refused_whole() {
    let person = approved();
    for (plan, problem) in [
        (PLAN.replace("After: 1", "After: 7"), "line 8: its dependency 7 is not there"),
        (PLAN.replace("Files: src/db.rs", "After: 2.1"), "cycle"),
        (PLAN.replace("2.1 Call", "1 Call"), "repeats"),
        ("Some thoughts.\n".to_owned(), "nothing to import"),
    ] {
        person.write(FILE, plan);
        assert_has(&person.fails(&["plan", "accept", "1"], 2, "invalid_input"), problem);
        assert_eq!(open_titles(&person), [""; 0]);
    }
    person.write(FILE, PLAN.replace("After: 1", "After: 7").replace("[ ] 1", "[x] 1"));
    person.ok(&["plan", "accept", "1", "--force"]);
    assert_eq!(open_titles(&person), ["Refunds", "Pay them", "Call the bank"]);
}

#[test]
fn a_plan_that_was_turned_down_is_kept_and_the_next_has_a_file_of_its_own() {
    let person = approved();
    person.by("claude").fails(&["task", "drop", "1"], 3, "wrong_state");
    person.ok(&["task", "drop", "1", "Too broad"]);
    assert_lacks(&person.ok(&["status"]), "calc plan show");
    person.fails(&["plan", "accept", "1"], 3, "wrong_state");

    person.append("docs/PRD.md", "Cards only.\n");
    let next = person.json(&["plan", "docs/PRD.md"]);
    assert_eq!(next["plan"]["file"], "docs/PRD.plan-2.md");
    assert_has(next["body"].as_str().unwrap(), "> Cards only.");
    person.fails(&["plan", "docs/PRD.md"], 3, "wrong_state");
    person.fails(&["plan", "show", "2"], 4, "not_found");
    person.fails(&["plan", "missing.md"], 4, "not_found");
    person.fails(&["plan", "docs"], 2, "invalid_input");
}
