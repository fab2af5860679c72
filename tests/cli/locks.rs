use calc_core::{ErrorCode, Lock, Store};

use crate::common::{Run, Sandbox, assert_has, column};

fn held(sandbox: &Sandbox) -> Vec<String> {
    column(&sandbox.json(&["locks"])["locks"], "path")
}

#[test]
fn an_overlap_is_caught_however_the_path_is_spelt() {
    let claude = Sandbox::new().by("claude");
    claude.commit("src/app/main.rs", "");
    std::os::unix::fs::symlink("src/app", claude.path("shortcut")).unwrap();
    let tree = claude.worktree("other");
    claude.ok(&["lock", "src/app/main.rs", "docs/*.md"]);
    let codex = claude.by("codex");
    let absolute = [claude.path("src/app/main.rs"), tree.path("src/app/main.rs")]
        .map(|path| path.display().to_string());
    let spellings = [
        "./src//app/main.rs",
        "lib/../src/app/main.rs",
        "shortcut/main.rs",
        "shortcut/../app",
        "src/",
        ".",
        "**/*.rs",
        "docs/new.md",
        "docs/a*",
    ];
    for spelling in spellings.into_iter().chain(absolute.iter().map(String::as_str)) {
        codex.fails(&["lock", spelling], 3, "locked");
    }
    codex.cd("src").fails(&["lock", "app/main.rs"], 3, "locked");
    tree.by("codex").fails(&["lock", "src/app/main.rs"], 3, "locked");
    codex.ok(&["lock", "src/app/other.rs", "docs/*.png", "src/application"]);
}

#[test]
fn another_letter_case_overlaps_where_the_filesystem_ignores_case() {
    #[derive(Debug)]
    struct CaseBlind;
    impl calc_core::Workspace for CaseBlind {
        fn ignores_case(&self) -> bool {
            true
        }
    }
    let store = Store::builder("claude")
        .workspace(CaseBlind)
        .with_backend(calc_core::backend::MemoryBackend::new());
    store.run(Lock::new(["Src/Main.rs"])).unwrap();
    assert_eq!(
        store.acting_as("codex").run(Lock::new(["src/main.RS"])).unwrap_err().code,
        ErrorCode::Locked
    );
}

#[test]
fn an_accent_overlaps_whether_or_not_it_is_a_character_of_its_own() {
    let claude = Sandbox::new().by("claude");
    for [one, other] in [["caf\u{e9}", "cafe\u{301}"], ["cafe\u{301}", "caf\u{e9}"]] {
        claude.ok(&["lock", &format!("{one}/menu.md")]);
        for spelling in [format!("{other}/menu.md"), format!("{other}/*.md"), other.to_owned()] {
            claude.by("codex").fails(&["lock", &spelling], 3, "locked");
        }
        claude.by("codex").ok(&["lock", "cafe/menu.md"]);
        claude.ok(&["unlock", &format!("{other}/menu.md")]);
        assert_eq!(held(&claude), ["cafe/menu.md"]);
    }
}

/// A bind mount stands in for macOS, where a folder has several paths with no symlink among them.
#[test]
#[cfg(target_os = "linux")]
fn an_overlap_is_caught_under_another_spelling_of_the_root() {
    let claude = Sandbox::new().by("claude");
    let (codex, alias) = (claude.by("codex"), claude.cd("../alias").dir);
    let tree = claude.worktree("other").dir;
    claude.ok(&["lock", "a.rs"]);
    let with_alias = |script: String| {
        let script = format!("mount --bind . {alias:?} && {script}");
        Run::of(codex.program("unshare").args(["-rm", "sh", "-c", &script]).spawn().unwrap())
    };
    if with_alias("true".to_owned()).status != 0 {
        return crate::common::skip("the right to make a mount namespace");
    }
    let edit = serde_json::json!({"hook_event_name": "PreToolUse", "session_id": "one",
        "tool_name": "Edit", "tool_input": {"file_path": alias.join("a.rs")}});
    claude.write("../edit.json", edit.to_string());
    for script in [
        format!("calc lock {alias:?}/a.rs"),
        format!("calc -C {alias:?} lock {tree:?}/a.rs"),
        "calc hook codex < ../edit.json".to_owned(),
    ] {
        let run = with_alias(script);
        assert_has(&(run.stdout + &run.stderr), "a.rs is locked by claude");
    }
}

#[test]
fn several_are_taken_all_or_nothing_and_a_refusal_says_all_that_matters() {
    let claude = Sandbox::new().by("claude").at("09:00");
    claude.add("Refactor");
    claude.ok(&["task", "claim", "1"]);
    claude.ok(&["lock", "b.rs", "--reason", "Renaming"]);
    let refusal = claude.by("codex").at("09:12").fails(&["lock", "a.rs", "b.rs"], 3, "locked");
    ["claude", "T-001", "Renaming", "18m left", "calc unlock --force"]
        .iter()
        .for_each(|part| assert_has(&refusal, part));
    assert_eq!(held(&claude), ["b.rs"]);
    claude.ok(&["checkout", "--summary", "Pausing"]);
    assert_eq!(held(&claude), [""; 0]);
}

#[test]
fn activity_renews_a_lease_and_its_holder_is_told_when_it_expired() {
    let claude = Sandbox::new().by("claude");
    claude.at("09:00").ok(&["lock", "a.rs", "--ttl", "10m"]);
    claude.at("09:08").ok(&["status"]);
    claude.by("codex").at("09:15").fails(&["lock", "a.rs"], 3, "locked");
    assert_has(&claude.at("09:18").run(&["status"]).ok().stderr, "your lock on a.rs expired");
    assert_eq!(claude.at("09:18").run(&["status"]).ok().stderr, "");

    claude.at("10:00").ok(&["lock", "b.rs", "--ttl", "1m"]);
    claude.by("codex").at("10:05").ok(&["lock", "b.rs"]);
    assert_has(
        &claude.at("10:06").run(&["task", "add", "Next call"]).ok().stderr,
        "your lock on b.rs expired",
    );
}

#[test]
fn only_a_person_breaks_a_lock_and_its_holder_is_told() {
    let claude = Sandbox::new().by("claude");
    claude.ok(&["lock", "src"]);
    claude.fails(&["unlock", "src/a.rs"], 2, "invalid_input");
    claude.by("codex").fails(&["unlock", "src"], 3, "locked");
    claude.by("codex").fails(&["unlock", "--force", "src"], 3, "not_yours");
    claude.by("human").ok(&["unlock", "--force", "src/a.rs"]);
    assert_has(&claude.run(&["locks"]).ok().stderr, "your lock on src was broken by human");
}

#[test]
fn a_wait_ends_at_a_release_an_expiry_or_its_own_limit() {
    let claude = Sandbox::new().by("claude");
    claude.ok(&["lock", "a.rs"]);
    assert_has(
        &claude.by("codex").fails(&["lock", "a.rs", "--wait", "20ms"], 5, "timed_out"),
        "claude",
    );
    let waiter = claude.by("codex").spawn(&["lock", "a.rs", "--wait", "60s", "--ttl", "1s"]);
    claude.ok(&["unlock", "a.rs"]);
    Run::of(waiter).ok();
    claude.ok(&["lock", "a.rs", "--wait", "60s"]);
}

#[test]
fn an_automatic_lease_only_warns_another_worktree() {
    let main = Sandbox::new();
    let open = |sandbox: &Sandbox, name| Store::open(&sandbox.dir, name).unwrap();
    let edit = Lock::new(["README.md"]).automatic(true);
    open(&main, "claude").run(edit.clone()).unwrap();
    assert_eq!(open(&main, "codex").run(edit.clone()).unwrap_err().code, ErrorCode::Locked);
    let elsewhere = open(&main.worktree("other"), "codex");
    elsewhere.run(edit).unwrap();
    assert_has(&elsewhere.take_warnings().concat(), "claude is editing README.md");
}
