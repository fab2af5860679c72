use crate::common::{Sandbox, assert_has};
use crate::{JOURNAL, STATE};

fn claimed() -> Sandbox {
    let claude = Sandbox::new().by("claude");
    claude.add("Write the spec");
    claude.ok(&["task", "claim", "1"]);
    claude
}

#[test]
fn a_false_done_is_refused() {
    let claude = claimed();
    let journal = claude.read(JOURNAL);
    let tree = claude.git(&["rev-parse", "HEAD^{tree}"]);
    let claims: [&[&str]; 8] = [
        &[],
        &["--no-evidence", " "],
        &["--wrote", "spec.md"],
        &["--wrote", "."],
        &["--wrote", "README.md", "--wrote", "spec.md"],
        &["--commit", &"a".repeat(40)],
        &["--commit", &tree],
        &["--commit=--all"],
    ];
    for claim in claims {
        claude.fails(&[&["task", "done", "1"], claim].concat(), 3, "no_evidence");
    }
    claude.fails(&["checkout", "--summary", "Wrote it", "--wrote", "spec.md"], 3, "no_evidence");
    claude.fails(&["task", "submit", "1", "--commit", "nowhere"], 3, "no_evidence");
    assert_eq!(claude.read(JOURNAL), journal);
}

#[test]
fn a_written_files_size_and_hash_are_recorded_and_checked_again() {
    let claude = claimed();
    claude.write("docs/spec.md", "abc");
    let file =
        claude.cd("docs").json(&["task", "done", "1", "--wrote", "spec.md"])["evidence"]["files"]
            [0]
        .clone();
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(file, serde_json::json!({"path": "docs/spec.md", "size": 3, "sha256": sha256}));
    assert_has(&claude.ok(&["task", "verify", "1"]), "still holds");
    claude.write("docs/spec.md", "abd");
    let run = claude.run(&["task", "verify", "1"]);
    assert_eq!(run.status, 3);
    assert_has(&run.stdout, "docs/spec.md has changed");
    std::fs::remove_file(claude.path("docs/spec.md")).unwrap();
    claude.fails(&["task", "verify", "1"], 3, "no_evidence");
    assert_has(&claude.read(STATE), "no longer holds: docs/spec.md is missing");
}

#[test]
fn verify_notices_a_commit_that_was_thrown_away() {
    let claude = claimed();
    let commit = claude.commit("spec.md", "text");
    assert_eq!(
        claude.json(&["task", "done", "1", "--commit", "HEAD"])["evidence"]["commit"],
        commit
    );
    claude.ok(&["task", "verify", "1"]);
    claude.git(&["reset", "-q", "--hard", "HEAD~"]);
    assert_has(&claude.run(&["task", "verify", "1"]).stdout, "is on no branch");
}

#[test]
fn a_reason_for_having_no_evidence_is_shown_on_the_board() {
    let claude = claimed();
    claude.ok(&["task", "done", "1", "--no-evidence", "It was a phone call"]);
    assert_has(&claude.read(STATE), "unverified: It was a phone call");
}

#[test]
fn a_file_is_checked_in_the_worktree_that_it_was_written_in() {
    let claude = claimed();
    let tree = claude.worktree("feature");
    tree.write("spec.md", "abc");
    claude.fails(&["task", "done", "1", "--wrote", "spec.md"], 3, "no_evidence");
    claude.ok(&["task", "done", "1", "--wrote", "../feature/spec.md"]);
    claude.add("In the main checkout");
    claude.write("main.md", "abc");
    claude.ok(&["task", "done", "2", "--wrote", "main.md"]);
    for (place, id) in [(&claude, "1"), (&tree, "1"), (&tree, "2")] {
        assert_has(&place.ok(&["task", "verify", id]), "still holds");
    }
}
