//! A review holds its author's work and nothing else.

use crate::common::{Sandbox, assert_has, assert_lacks, column};

fn claimed(project: &Sandbox, agent: &str) -> Sandbox {
    let agent = project.by(agent);
    agent.ok(&["task", "claim", &agent.add("Work")]);
    agent
}

fn reviewed(project: &Sandbox) -> Vec<String> {
    column(&project.by("codex").json(&["review", "show", "1"])["files"], "path")
}

fn submit(author: &Sandbox, more: &[&str]) -> String {
    author.run(&[&["task", "submit", "1"], more].concat()).ok().stderr
}

#[test]
fn what_another_agent_committed_is_not_in_the_review() {
    let project = Sandbox::new();
    let (claude, gemini) = (claimed(&project, "claude"), claimed(&project, "gemini"));
    gemini.commit("b.txt", "theirs\n");
    gemini.commit("a.txt", "their line\n");
    gemini.ok(&["task", "done", "2", "--commit", "HEAD", "--wrote", "b.txt"]);
    claimed(&project, "gemini").commit("c.txt", "theirs\n");
    claude.write("own.txt", "mine\n");
    assert_has(&submit(&claude, &["--file", "own.txt"]), "left out: a.txt, b.txt, c.txt");
    assert_eq!(reviewed(&project), ["own.txt"]);

    project.by("codex").ok(&["review", "reject", "1", "--summary", "c.txt is yours too"]);
    submit(&claude, &["--file", "c.txt"]);
    assert_eq!(reviewed(&project), ["c.txt", "own.txt"]);
}

#[test]
fn mains_commits_are_not_in_the_review_after_a_merge_or_a_rebase() {
    for update in [&["merge", "--no-edit"][..], &["rebase"]] {
        let project = Sandbox::new();
        let tree = project.worktree("feature");
        tree.commit("earlier.txt", "before the claim\n");
        let claude = claimed(&tree, "claude");
        claude.commit("own.txt", "mine\n");
        let main = project.commit("main.txt", "theirs\n");
        claude.git(&[update, &[&main]].concat());
        submit(&claude, &[]);
        assert_eq!(reviewed(&project), ["own.txt"], "{update:?}");
    }
}

#[test]
fn work_that_main_already_has_is_still_its_authors() {
    let project = Sandbox::new();
    let claude = claimed(&project.worktree("feature"), "claude");
    project.git(&["merge", &claude.commit("own.txt", "mine\n")]);
    submit(&claude, &[]);
    assert_eq!(reviewed(&project), ["own.txt"]);
}

#[test]
fn old_large_binary_and_secret_files_are_left_out_aloud_unless_named() {
    let project = Sandbox::new();
    project.write(".env", "PASSWORD=correct-horse\n");
    project.write("old.txt", "was lying here\n");
    let claude = claimed(&project, "claude");
    claude.write("key.py", format!("KEY = 'ghp_{}'\n", "Zq7".repeat(12)));
    claude.write("prod.env", "A=b\n");
    claude.write("dump.csv", "a,b\n".repeat(2 << 20));
    claude.write("logo.png", b"\x89PNG\0");
    claude.git(&["init", "-q", "nested"]);
    assert_has(&claude.run(&["task", "submit", "1"]).stderr, "Some files did change");
    claude.write("login.py", "password = \"hunter22\"\n");
    let warnings = submit(&claude, &[]);
    assert_eq!(reviewed(&project), ["login.py"]);
    let shown = project.by("codex").ok(&["review", "show", "1"]);
    assert_lacks(&shown, "correct-horse");
    for file in [".env", "old.txt", "key.py", "prod.env", "dump.csv", "logo.png", "nested/"] {
        assert_has(&warnings, file);
        assert_has(&shown, file);
    }
    assert_lacks(&project.git(&["rev-list", "--objects", "--all"]), "dump.csv");

    project.by("codex").ok(&["review", "reject", "1", "--summary", "Where is the logo?"]);
    submit(&claude, &["--file", "logo.png", "--file", "old.txt"]);
    assert_eq!(reviewed(&project), ["login.py", "logo.png", "old.txt"]);
}

#[test]
fn a_large_diff_comes_in_pages_after_the_list_of_files() {
    let claude = claimed(&Sandbox::new(), "claude");
    claude.write("a.txt", "a line é\n".repeat(5000));
    claude.write("z z.txt", "last\n");
    submit(&claude, &[]);
    let whole = claude.json(&["review", "show", "1"]);
    let pages = whole["pages"].as_u64().unwrap();
    let first = claude.ok(&["review", "show", "1"]);
    assert_has(&first, &format!("z z.txt (+1 -0, page {pages})"));
    assert_has(&first, "--page 2");
    assert_lacks(&first, "+last");
    let page = |page: u64| claude.json(&["review", "show", "1", "--page", &page.to_string()]);
    let joined: String =
        (1..=pages).map(|n| page(n)["diff"].as_str().unwrap().to_owned()).collect();
    assert_eq!(whole["diff"], joined);
    assert_has(&claude.run(&["review", "show", "1", "--page", "99"]).stderr, "no page 99");
}

#[test]
fn redact_says_when_the_text_is_in_a_pinned_commit() {
    let claude = claimed(&Sandbox::new(), "claude");
    claude.write("notes.txt", "the word is correct-horse\n");
    submit(&claude, &["--summary", "It is correct-horse, not battery-staple"]);
    assert_lacks(&claude.ok(&["redact", "--text", "battery-staple"]), "pinned");
    assert_has(&claude.ok(&["redact", "--text", "correct-horse"]), "notes.txt”, in a commit");
}

#[test]
fn a_finding_at_a_place_that_does_not_exist_is_kept_and_marked() {
    let claude = claimed(&Sandbox::new(), "claude");
    claude.write("src/a.rs", "one\ntwo\n");
    submit(&claude, &[]);
    let codex = claude.by("codex");
    for (location, fault) in [
        ("src/a.rs:2", ""),
        ("a.rs:1-9", ""),
        ("the design as a whole", ""),
        ("src/a.rs:3", "src/a.rs has only 2 lines"),
        ("src/b.rs", "there is no file src/b.rs"),
    ] {
        let rest = ["--severity", "nit", "--evidence", "x", "--fix", "y", "--location", location];
        let told = codex.run(&[&["review", "finding", "1"], &rest[..]].concat()).ok().stderr;
        assert_eq!(told.contains("unverified"), !fault.is_empty(), "{location}: {told}");
        assert_has(&told, fault);
    }
    assert_has(&claude.ok(&["task", "show", "1"]), "src/b.rs (unverified: there is no file");
}

#[test]
fn evidence_from_before_the_claim_is_unverified() {
    let project = Sandbox::new();
    project.write("old.txt", "was lying here\n");
    for (id, evidence) in [
        ("1", ["--commit", "HEAD"]),
        ("2", ["--wrote", "README.md"]),
        ("3", ["--wrote", "old.txt"]),
    ] {
        let claude = claimed(&project, "claude");
        claude.write("README.md", claude.read("README.md"));
        let done = claude.run(&[&["task", "done", id], &evidence[..]].concat()).ok();
        assert_has(&done.stderr, "unverified");
        assert_eq!(claude.json(&["task", "verify", id])["evidence"]["verified"], false);
    }
    assert_has(&project.read(crate::STATE), "unverified: old.txt has not changed since the claim");
}
