//! Nothing is deleted that exists nowhere else, and nothing of the user's is changed.

use crate::common::{assert_has, assert_lacks};
use crate::support::*;
use crate::team::{at_home, ids};

#[test]
fn a_nested_repository_is_neither_committed_as_a_link_nor_deleted() {
    let nested = "mkdir -p site; cd site; git init -q; echo page > index.html; git add -A; git commit -qm Site; cd ..";
    let project =
        project(&format!("{nested}\n[ $CALC_TASK != T-002 ] || git add site\n{WRITE}"), "");
    assert_has(
        &work(&project, &[&[], &[]])["warnings"].to_string(),
        "site/, which has a .git of its own",
    );
    let report = land_all(&project);
    assert_eq!(report["tasks"][0]["kept_because"], "it has the only copy of site/");
    assert_has(text(&report["not_landed"][0]["reason"]), "site as a link to another repository");
    assert_eq!(files(&project), "README.md T-001.txt");
    assert_eq!(project.read("../project.worktrees/T-001/site/index.html"), "page\n");
}

#[test]
fn a_large_binary_or_secret_file_is_committed_only_if_it_is_named() {
    let script = format!(
        "{WRITE}; echo TOKEN=1 > .env; yes | head -c 6000000 > dump.sql; printf 'a\\0%s' $CALC_TASK > $CALC_TASK.png
        case $CALC_TASK in
          T-001) git add dump.sql ;;
          T-002) calc task submit T-002 --file T-002.png ;;
        esac"
    );
    let project = project(&script, "");
    let warnings = work(&project, &[&[], &[]])["warnings"].to_string();
    assert_has(&warnings, ".env, since secrets are suspected; dump.sql, since files over 5 MiB");
    assert_has(&warnings, "T-001.png, since binary files must be named");
    assert_lacks(&warnings, "T-002.png");
    for (review, left_out) in [("T-001-R", 3), ("T-002-R", 2)] {
        let shown = project.json(&["review", "show", review]);
        assert_eq!(shown["left_out"].as_array().unwrap().len(), left_out, "{shown}");
    }
    let report = land_all(&project);
    assert_eq!(files(&project), "README.md T-001.txt T-002.png T-002.txt");
    assert_has(text(&report["tasks"][1]["kept_because"]), "only copy of .env");
}

#[test]
fn an_ignored_file_keeps_the_worktree_unless_the_set_up_or_the_check_made_it() {
    let script = format!(
        "{WRITE}; echo > out/check.log
        case $CALC_TASK in
          T-001) echo 42 > out/result.csv; calc task done T-001 --wrote out/result.csv ;;
          T-002) echo mine >> out/set-up.log ;;
        esac"
    );
    let steps =
        "setup: [sh, -c, 'mkdir out; echo > out/set-up.log'], check: [touch, out/check.log]";
    let project = project(&script, steps);
    project.commit(".gitignore", "out/\n");
    work(&project, &[&[], &[], &[]]);
    let said = project.ok(&["task", "land", "--all"]);
    assert_has(&said, "only copy of out/result.csv:");
    assert_has(&said, "only copy of out/set-up.log:");
    assert_eq!(sh(&project, "ls ../project.worktrees"), "T-001\nT-002");
    project.ok(&["task", "verify", "T-001"]);

    // Once the file is gone, the next landing clears up.
    sh(&project, "rm ../project.worktrees/T-002/out/set-up.log");
    assert_has(&project.ok(&["task", "land", "--all"]), "The worktree of T-001 stays");
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "calc/T-001\nmain");
}

#[test]
fn a_worktree_has_its_submodules_and_keeps_what_was_done_in_them() {
    let script = r#"cat lib/a.txt > "$CALC_TASK.txt"
        case $CALC_TASK in
          T-001) echo patched > lib/a.txt ;;
          T-002) echo committed > lib/a.txt; git -C lib commit -qam Patch ;;
        esac"#;
    let project = project(script, "check: [test, -e, lib/a.txt]");
    add_submodule(&project);
    // The user's own copy is enough.
    sh(&project, r#"mv "$HOME/lib" "$HOME/offline""#);
    work(&project, &[&[], &[], &[]]);
    let said = project.ok(&["task", "land", "--all"]);
    assert_eq!(project.read("T-003.txt"), "library\n");
    assert_has(&said, "only copy of lib/a.txt");
    assert_has(&said, "push that commit before");
    assert_eq!(sh(&project, "ls ../project.worktrees"), "T-001\nT-002");
    assert_eq!(project.read("../project.worktrees/T-001/lib/a.txt"), "patched\n");
    assert_eq!(sh(&project, "git submodule -q update --no-fetch; cat lib/a.txt"), "committed");
}

#[test]
fn a_submodule_that_the_user_has_not_checked_out_stays_so() {
    let project = project("cat lib/a.txt > seen.txt", "");
    add_submodule(&project);
    sh(&project, "git submodule -q deinit lib; rm -rf .git/modules");
    let settings = project.read(".git/config");
    work(&project, &[&[]]);
    assert!(project.json(&["task", "land", "1"])["kept_worktree"].is_null());
    assert_eq!(
        (project.read("seen.txt"), project.read(".git/config")),
        ("library\n".into(), settings)
    );
}

#[test]
fn a_lock_a_later_edit_or_a_later_commit_keeps_the_worktree() {
    let project = project(WRITE, "");
    work(&project, &[&[], &[], &[], &[]]);
    sh(
        &project,
        "cd ../project.worktrees; git -C T-001 worktree lock .; echo more >> T-002/T-002.txt
        echo more >> T-003/T-003.txt; git -C T-003 commit -qam More
        git -C T-004 update-index --assume-unchanged README.md; echo hidden >> T-004/README.md",
    );
    let mut reasons = crate::common::column(&land_all(&project)["tasks"], "kept_because");
    reasons.sort();
    let only = "it has the only copy of";
    let expected = [
        "it has further commits",
        &format!("{only} README.md"),
        &format!("{only} T-002.txt"),
        "it is locked",
    ];
    assert_eq!(reasons, expected);
    assert_eq!(project.read("T-002.txt") + &project.read("T-003.txt"), "T-002\nT-003\n");
}

#[test]
fn what_a_reviewer_wrote_is_kept() {
    let reviewer = "echo proof > repro.txt; calc review approve $CALC_TASK";
    let project = crate::team::team(&[("ann", WRITE), ("bob", reviewer)], "");
    work(&project, &[&[]]);
    assert_has(&project.ok(&["task", "land", "1"]), "only copy of repro.txt");
    assert_eq!(project.read("../project.worktrees/T-001-R/repro.txt"), "proof\n");
}

#[test]
fn what_the_set_up_made_is_submitted_only_on_purpose() {
    let script = format!(
        "{WRITE}; case $CALC_TASK in
          T-002) calc task submit T-002 ;;
          T-003) git checkout README.md; git add -A; git commit -qm Everything ;;
          T-004) git add -f .env; git commit -qm 'Add the settings' ;;
        esac"
    );
    let setup = "setup: [sh, -c, 'echo KEY=1 > .env; ln -s ../.. deps; echo stamped >> README.md']";
    let project = project(&script, setup);
    work(&project, &[&[], &[], &[], &[]]);
    project.ok(&["task", "land", "1", "2", "3"]);
    assert_eq!(files(&project), "README.md T-001.txt T-002.txt T-003.txt");
    project.ok(&["task", "land", "4"]);
    assert_eq!(files(&project), ".env README.md T-001.txt T-002.txt T-003.txt T-004.txt");
    assert_eq!(project.read("README.md"), "A project\n");
    assert!(!project.path("../project.worktrees").exists());
}

#[test]
fn a_landing_overwrites_no_file_of_the_users_whatever_their_settings() {
    let script = "case $CALC_TASK in
          T-001) echo agent > local.cfg; git add -f local.cfg ;;
          T-002) echo agent >> README.md ;;
          T-003) echo agent >> hidden.txt ;;
          T-004) mkdir notes; echo agent > notes/a; git add -f notes ;;
          T-005) echo agent > free.txt ;;
        esac";
    let project = project(script, "");
    project.commit(".gitignore", "local.cfg\nnotes\n");
    project.commit("hidden.txt", "base\n");
    work(&project, &[&[], &[], &[], &[], &[]]);
    let mine = "local.cfg README.md hidden.txt notes";
    sh(
        &project,
        &format!(
            "git config merge.autoStash true; git update-index --assume-unchanged hidden.txt
            for file in {mine}; do echo mine > $file; done"
        ),
    );
    let report = land_all(&project);
    assert_eq!(ids(&report, "tasks"), ["T-005"]);
    assert_eq!(report["not_landed"].to_string().matches("it would overwrite your").count(), 4);
    assert_eq!(sh(&project, &format!("cat {mine}; git stash list")), "mine\nmine\nmine\nmine");
    assert_eq!(project.json(&["status"])["to_land"].as_array().unwrap().len(), 4);
}

#[test]
fn an_agent_that_switches_branch_moves_none_of_the_users() {
    let script = format!(
        "echo first > first.txt; git add -A; git commit -qm First; git switch -q side; {WRITE}"
    );
    let project = project(&script, "");
    sh(&project, "git branch side; git branch calc/T-001");
    let start = project.git(&["rev-parse", "main"]);
    work(&project, &[&[]]);
    project.ok(&["task", "land", "--all"]);
    assert_eq!(project.git(&["rev-parse", "side", "calc/T-001"]), format!("{start}\n{start}"));
    assert_eq!(files(&project), "README.md T-001.txt");
    assert_eq!(project.git(&["show", "calc/T-001-earlier:first.txt"]), "first");
}

#[test]
fn an_unresolved_merge_is_never_concluded_or_submitted() {
    let script = "git merge side; case $CALC_TASK in
          T-002) calc task submit T-002 ;;
          T-003) git commit -qam 'Merged, I think' ;;
        esac; echo 'I could not settle it.'";
    let project = project(script, "parallel: 1");
    sh(
        &project,
        "git switch -qc side; echo left > README.md; git commit -qam Left; git switch -q main",
    );
    project.commit("README.md", "right\n");
    assert_eq!(ids(&work(&project, &[&[], &[], &[]]), "needs_human"), ["T-001", "T-002", "T-003"]);
    assert_has(text(&project.task("T-001")["reason"]), "a merge is unresolved in README.md");
    assert_has(text(&project.task("T-003")["reason"]), "conflict markers in README.md");
    assert_has(&at_home(&project, "T-001.bob.prompt"), "conflicts in:\n\n> README.md");
    assert_lacks(&project.git(&["show", "calc/T-001:README.md"]), "<<<");

    // Nor does it land if a person calls it done.
    project.ok(&["task", "done", "T-003", "--commit", "calc/T-003"]);
    assert_has(&project.fails(&["task", "land", "T-003"], 3, "refused"), "conflict markers");
    assert_eq!(project.read("README.md"), "right\n");
}
