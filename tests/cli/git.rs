use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use calc_core::{ErrorCode, Project};

use crate::common::{CALC, Run, Sandbox, assert_has, skip};
use crate::{SETTINGS, STATE};

#[test]
fn init_is_safe_to_repeat_and_check_changes_nothing() {
    let sandbox = Sandbox::repository();
    assert_has(&sandbox.ok(&["init", "--check"]), ".context/CHARTER.md");
    assert!(!sandbox.path(".context").exists() && !sandbox.path(".git/calc").exists());
    assert_has(&sandbox.fails(&["status"], 4, "no_store"), "calc install");
    sandbox.ok(&["init"]);
    sandbox.add("Kept");
    sandbox.append(SETTINGS, "# mine\n");
    assert_has(&sandbox.cd("src/deep").ok(&["init"]), "nothing to do");
    assert_has(&sandbox.read(SETTINGS), "# mine");
    assert_eq!(sandbox.cd("src/deep").all_tasks("title"), ["Kept"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");

    sandbox.git(&["clone", "-q", ".", "../clone"]);
    sandbox.cd("../clone").ok(&["init"]);
    assert_eq!(sandbox.all_tasks("title"), ["Kept"]);
}

#[test]
fn no_ordinary_git_command_changes_the_board() {
    let sandbox = Sandbox::repository();
    let older = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.commit("newer.txt", "x");
    sandbox.ok(&["init"]);
    sandbox.add("Survivor");
    let board = sandbox.read(STATE);
    for command in [
        "stash -u",
        "stash -a",
        "reset --hard",
        "clean -fdx",
        "clean -fdX",
        &format!("checkout -qf {older}"),
    ] {
        sandbox.write("scratch.txt", "x");
        sandbox.git(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(sandbox.read(STATE), board, "{command}");
        assert_eq!(sandbox.all_tasks("title"), ["Survivor"], "{command}");
    }
}

#[test]
fn a_task_closed_in_one_of_three_worktrees_is_closed_in_all() {
    let main = Sandbox::new();
    main.add("Shared");
    let trees = ["one", "two", "three"].map(|name| main.worktree(name));
    trees[0].ok(&["init"]);
    trees[1].cd("src").ok(&["task", "done", "1", "--wrote", "../README.md"]);
    for tree in &trees {
        assert_eq!(tree.task("1")["status"], "done");
        assert!(tree.path(".context").is_symlink());
        assert_has(&tree.read(STATE), "- [x] T-001 Shared");
        assert_eq!(tree.git(&["status", "--porcelain"]), "");
    }
    assert_eq!(trees[2].with_variable("PATH", "").task("1")["status"], "done", "found without git");
}

#[test]
fn with_only_the_worktree_writable_reads_work_and_a_write_names_the_fix() {
    let main = Sandbox::new();
    (0..40).for_each(|n| drop(main.add(&format!("Task {n}"))));
    main.by("codex").at("09:00").ok(&["task", "claim", "40"]);
    let tree = main.worktree("sandboxed");
    // Root ignores permissions, so it runs the commands as nobody, from a place that nobody can reach.
    let is_root = main.dir.metadata().unwrap().uid() == 0;
    fs::copy(CALC, main.path("../calc")).unwrap();
    let chmod = |mode: &str, path: &str| {
        assert!(main.program("chmod").args(["-R", mode, path]).status().unwrap().success())
    };
    [("a+rX", ".."), ("a+w", "../sandboxed"), ("a-w", ".")]
        .into_iter()
        .for_each(|(mode, path)| chmod(mode, path));
    let calc = |arguments: &[&str]| {
        let mut calc = tree.by("codex").program("sh");
        if is_root {
            calc.uid(65534).gid(65534);
        }
        Run::of(calc.args(["-c", "exec ../calc \"$@\"", "-"]).args(arguments).spawn().unwrap())
    };
    let (digest, add, init) = (calc(&["digest"]), calc(&["task", "add", "More"]), calc(&["init"]));
    chmod("u+w", ".");
    assert_eq!(digest.stderr, "");
    assert_has(&digest.ok().stdout, "T-040");
    assert_eq!(add.status, 1);
    assert_has(&add.stderr, "--add-dir");
    assert!(tree.path(".context").is_symlink() && !tree.path(".calc").exists(), "{init:?}");
    assert_eq!(main.all_tasks("id").len(), 40);
}

#[test]
fn a_deleted_store_comes_back_whole_with_its_locks_void() {
    let sandbox = Sandbox::new();
    sandbox.add("Before the snapshot");
    sandbox.by("codex").ok(&["checkout", "--summary", "Enough for today"]);
    assert_has(
        &sandbox.git(&["-C", ".context", "log", "--format=%an %s"]),
        "codex codex checked out",
    );
    assert_eq!(sandbox.git(&["-C", ".context", "branch", "--show-current"]), "calc-context");
    sandbox.add("After the snapshot");
    sandbox.by("claude").ok(&["lock", "src"]);
    fs::remove_dir_all(sandbox.path(".context")).unwrap();

    assert_has(&sandbox.fails(&["status"], 4, "no_store"), "restore");
    assert_has(&sandbox.ok(&["init"]), "old), with all that was written");
    assert_eq!(sandbox.all_tasks("title"), ["Before the snapshot", "After the snapshot"]);
    assert_eq!(sandbox.json(&["locks"])["locks"], serde_json::json!([]));
    assert_eq!(sandbox.add("Next"), "T-003");
    sandbox.ok(&["doctor"]);
}

#[test]
fn a_restore_that_may_have_lost_tasks_reuses_no_id() {
    let sandbox = Sandbox::new();
    sandbox.add("In the snapshot");
    sandbox.ok(&["checkout", "--summary", "Snapshot"]);
    assert!(sandbox.program("cp").args(["-r", ".", "../copy"]).status().unwrap().success());
    let copy = sandbox.cd("../copy");
    assert_eq!(copy.add("Lost"), "T-002");
    copy.git(&["clean", "-ffdxq"]);
    assert_has(&copy.ok(&["init"]), "may be lost");
    assert_eq!(copy.add("New"), "T-2001");
    assert_eq!(copy.all_tasks("title"), ["In the snapshot", "New"]);

    assert_eq!(copy.json(&["checkout", "--summary", "Afterwards"])["entry"]["id"], "L-2001");
    let log = copy.read(".context/LOG.md");
    assert_has(&log, "Snapshot");
    assert_has(&log, "Afterwards");
    assert!(!copy.path(".context/archive").exists());
}

#[test]
fn a_rewritten_pointer_does_not_redirect_a_snapshot() {
    let sandbox = Sandbox::new();
    let head = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.write(".context/.git", "gitdir: ../.git\n");
    sandbox.ok(&["checkout", "--summary", "Done"]);
    assert_eq!(
        (sandbox.git(&["rev-parse", "HEAD"]), sandbox.git(&["status", "--porcelain"])),
        (head, String::new())
    );
    assert_eq!(sandbox.read(".context/.git"), "gitdir: ../.git/calc\n");
}

#[test]
fn a_snapshot_that_cannot_be_taken_fails_nothing() {
    let run = Sandbox::new().with_variable("PATH", "").run(&["checkout", "--summary", "Done"]).ok();
    assert_has(&run.stderr, "no snapshot");
}

#[test]
fn another_tools_context_folder_is_left_alone() {
    let sandbox = Sandbox::repository();
    sandbox.write(".context/STATE.md", "theirs");
    assert_has(&sandbox.ok(&["init"]), "the store is .calc");
    sandbox.add("Ours");
    assert_eq!(sandbox.read(STATE), "theirs");
    assert_has(&sandbox.read(".calc/STATE.md"), "Ours");
}

#[test]
fn outside_git_all_but_history_and_commit_checks_works() {
    let sandbox = Sandbox::empty();
    assert_has(&sandbox.ok(&["init", "fresh"]), "not a git repository");
    let claude = sandbox.cd("fresh/sub").by("claude");
    claude.add("Write it");
    claude.ok(&["task", "next"]);
    assert_has(
        &claude.fails(&["task", "done", "1", "--commit", "HEAD"], 3, "no_evidence"),
        "--wrote",
    );
    claude.ok(&["task", "submit", "1"]);
    claude.by("codex").ok(&["review", "approve", "1"]);
    claude.ok(&["checkout", "--summary", "Done"]);
    assert_eq!(sandbox.json(&["-C", "fresh", "task", "show", "1"])["evidence"]["verified"], false);
}

#[test]
fn a_git_failure_that_names_permissions_is_not_taken_for_a_sandbox() {
    let sandbox = Sandbox::new();
    let mut git = sandbox.program("git");
    let error = Project::run_git(git.args(["add", "permissions.ts"]), b"").unwrap_err();
    assert_eq!(error.code, ErrorCode::System);
    assert_has(&std::error::Error::source(&error).unwrap().to_string(), "permissions.ts");
}

#[test]
fn a_repository_that_cannot_be_written_is_reported_as_a_sandbox() {
    let claude = Sandbox::new().by("claude");
    claude.add("Write it");
    claude.ok(&["task", "next"]);
    claude.write("new.rs", "fn main() {}\n");
    let in_sandbox = |command: &[&str]| {
        let script = r#"mount --bind .git .git && mount -o remount,bind,ro .git && exec "$@""#;
        let mut unshare = claude.program("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]).args(command);
        unshare.spawn().ok().map(Run::of)
    };
    if in_sandbox(&["true"]).is_none_or(|run| run.status != 0) {
        return skip("the right to mount a folder read-only");
    }
    let refused = in_sandbox(&[CALC, "--json", "task", "submit", "1"]).unwrap().json();
    assert_eq!(refused["error"]["code"], "read_only");
    assert_has(refused["error"]["hint"].as_str().unwrap(), "In a sandbox");
    claude.ok(&["task", "submit", "1"]);
}
