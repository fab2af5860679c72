//! Repositories that are not laid out in the plainest way.

use crate::common::assert_has;
use crate::support::*;
use crate::team::ids;

#[test]
fn work_lands_after_the_project_is_moved_with_or_without_its_worktrees() {
    for moves in ["mv project shop", "mv project shop; mv project.worktrees shop.worktrees"] {
        let project = project(&format!("git status --short && {WRITE}"), "");
        work(&project, &[&[], &[]]);
        sh(&project, &format!("cd ..; {moves}"));
        let shop = project.cd("../shop");
        shop.ok(&["trust", "--yes"]);
        shop.ok(&["task", "land", "T-001"]);
        shop.ok(&["task", "reopen", "T-002", "Add more"]);
        sh(&shop, "echo more > $(ls -d ../*.worktrees/T-002)/more.txt");
        assert_eq!(ids(&shop.json(&["orchestrate"]), "done"), ["T-002"]);
        shop.ok(&["task", "land", "--all"]);
        assert_eq!(files(&shop), "README.md T-001.txt T-002.txt more.txt");
        assert_eq!(
            sh(&shop, "git worktree list | wc -l; ls -d ../*.worktrees/* 2>/dev/null || true"),
            "1"
        );
    }
}

#[test]
fn a_copy_of_the_project_leaves_the_originals_worktrees_alone() {
    let project = project(WRITE, "");
    work(&project, &[&[]]);
    sh(&project, "cp -a . ../copy");
    project.cd("../copy").ok(&["task", "land", "--all"]);
    assert_eq!(project.read("../copy/T-001.txt"), "T-001\n");
    assert_eq!(
        project.cd("../project.worktrees/T-001").git(&["branch", "--show-current"]),
        "calc/T-001"
    );
}

#[test]
fn a_sparse_checkout_on_a_branch_called_calc_gets_the_work_and_stays_sparse() {
    let project =
        project("echo more >> far/a.txt; echo more >> near/a.txt", "check: [test, -e, far/a.txt]");
    project.commit("far/a.txt", "far\n");
    project.commit("near/a.txt", "near\n");
    sh(&project, "git sparse-checkout set near; git switch -qc calc");
    work(&project, &[&[]]);
    assert_eq!(project.json(&["task", "land", "T-001"])["branch"], "calc");
    assert_eq!(project.git(&["show", "calc:far/a.txt"]), "far\nmore");
    assert_eq!(
        sh(&project, "ls; git status --short; cat near/a.txt"),
        "README.md\nnear\nnear\nmore"
    );
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "calc\nmain");
}

#[test]
fn the_variables_of_a_calling_git_hook_redirect_nothing() {
    let project = project(WRITE, "check: [sh, -c, 'git ls-files --error-unmatch T-001.txt']");
    work(&project, &[&[]]);
    let side = project.worktree("side");
    let land =
        format!("calc -C '{}' task land --all >> \"$HOME/said\" 2>&1", project.dir.display());
    hook(&project, "post-commit", &land);
    sh(&side, "git commit -q --allow-empty -m Elsewhere --author 'Other <other@example.com>'");
    assert_eq!(files(&project), "README.md T-001.txt");
    assert_eq!(project.git(&["log", "-1", "--format=%an", "main"]), "Test");
    assert_eq!(side.git(&["ls-tree", "--name-only", "side"]), "README.md");
    // The landing's own commit ran the hook too.
    assert_has(&crate::team::at_home(&project, "said"), "another landing is under way");
}

#[test]
fn work_from_a_branch_of_the_users_own_is_merged_only_when_named() {
    let project = project(WRITE, "");
    let feature = project.worktree("feature").by("ann");
    project.add("A feature");
    feature.ok(&["task", "claim", "1"]);
    let commit = feature.commit("feature.txt", "new\n");
    feature.ok(&["task", "done", "1", "--commit", "HEAD"]);
    project.commit("other.txt", "other\n");
    assert_eq!(project.ok(&["task", "land", "--all"]), "Nothing to land.\n");
    project.ok(&["task", "land", "1"]);
    assert_eq!(project.git(&["rev-parse", "main^2", "feature"]), format!("{commit}\n{commit}"));
    assert_eq!(feature.read("feature.txt"), "new\n");
}
