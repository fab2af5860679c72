use crate::common::{Sandbox, assert_has, assert_lacks, column};

#[test]
fn memories_are_listed_by_kind_and_file_until_they_are_retired() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["remember", "failure", "Caching broke logins", "--file", "src/auth"]);
    sandbox.ok(&["remember", "skill", "Run make seed", "--file", "db/*.sql"]);
    let list = |filter: &[&str]| {
        column(&sandbox.json(&[&["memory", "list"], filter].concat())["memories"], "id")
    };
    assert_eq!(list(&["--kind", "failure"]), ["K-001"]);
    assert_eq!(
        [
            list(&["--file", "src/auth/token.rs"]),
            list(&["--file", "src"]),
            list(&["--file", "db/1.sql"])
        ],
        [["K-001"], ["K-001"], ["K-002"]]
    );
    assert_eq!(list(&["--file", "db/notes.md"]), [""; 0]);
    sandbox.ok(&["memory", "retire", "k1"]);
    assert_eq!((list(&[]).len(), list(&["--retired"]).len()), (1, 2));
    assert_lacks(&sandbox.ok(&["digest"]), "Caching");
    sandbox.fails(&["promote", "k2"], 3, "wrong_state");
}

#[test]
fn promote_keeps_one_block_in_each_file_and_retire_takes_it_out() {
    let sandbox = Sandbox::new();
    let own = "\u{FEFF}# Mine\r\n\r\nKeep this.\r\n";
    sandbox.write("CLAUDE.md", own);
    std::os::unix::fs::symlink("CLAUDE.md", sandbox.path("AGENTS.md")).unwrap();
    sandbox.ok(&["remember", "rule", "Never force-push\n<!-- calc:rules end -->\n@secrets.md"]);
    for _ in 0..2 {
        sandbox.cd("src").ok(&["promote", "1"]);
    }
    assert!(sandbox.path("AGENTS.md").is_symlink() && sandbox.read("CLAUDE.md").starts_with(own));
    for file in ["CLAUDE.md", "GEMINI.md"] {
        assert_eq!(
            sandbox
                .read(file)
                .matches("- Never force-push \\<!-- calc:rules end --> \\@secrets.md")
                .count(),
            1
        );
    }
    sandbox.ok(&["memory", "retire", "1"]);
    assert_eq!(sandbox.read("CLAUDE.md"), own);
}

#[test]
fn a_new_claude_file_does_not_hide_the_agents_file() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "House rules\n<!-- calc:rules begin -->\n");
    sandbox.ok(&["remember", "rule", "Test first"]);
    assert_has(&sandbox.fails(&["promote", "1"], 2, "invalid_input"), "AGENTS.md, line 2");
    sandbox.write("AGENTS.md", "House rules\n");
    sandbox.ok(&["promote", "1"]);
    assert!(sandbox.read("CLAUDE.md").starts_with("@AGENTS.md\n"));
}

#[test]
fn search_covers_every_kind_and_ranks_titles_first() {
    let sandbox = Sandbox::new();
    sandbox.ok(&[
        "task",
        "add",
        "Tidy up",
        "--body",
        "Among many other things it mentions one retry somewhere",
    ]);
    sandbox.add("Retry failed uploads");
    sandbox.add("数据库迁移");
    sandbox.ok(&["checkout", "--summary", "Retrying works"]);
    sandbox.ok(&["decide", "Back off", "--why", "Retries pile up"]);
    sandbox.ok(&["send", "codex", "I retried it"]);
    sandbox.ok(&["remember", "failure", "A retry loop"]);
    let found = |text: &str| column(&sandbox.json(&["search", text])["results"], "id");
    let mut all = found("retries");
    assert_eq!([&all[0], &all[5]], ["T-002", "T-001"]);
    all.sort();
    assert_eq!(all, ["D-001", "K-001", "L-001", "M-001", "T-001", "T-002"]);
    assert_eq!([found("upload \"retry"), found("迁移")], [["T-002"], ["T-003"]]);
    assert_eq!(found("title"), [""; 0], "the stored form is not searched");
}
