//! Projects that are laid out around a bare repository, moved, or missing a worktree.

use std::fs;

use calc_core::{AddTask, ClaimTask, Store, SubmitTask};

use crate::common::{Sandbox, assert_has, assert_lacks};

fn rename(sandbox: &Sandbox, from: &str, to: &str) {
    fs::rename(sandbox.path(from), sandbox.path(to)).unwrap();
}

#[test]
fn the_bare_layout_has_one_store_wherever_it_was_made_and_after_a_move() {
    for made_in in [".", "main"] {
        let source = Sandbox::repository();
        let (above, top) = (source.cd(".."), source.cd("../top"));
        top.git(&["clone", "-q", "--bare", "../project", ".bare"]);
        top.write(".git", "gitdir: ./.bare\n");
        top.git(&["worktree", "add", "-q", "main", "main"]);
        top.cd(made_in).ok(&["init"]);
        top.cd("main").add("One");
        top.ok(&["init"]);
        assert_eq!(top.all_tasks("title"), ["One"]);

        rename(&above, "top", "moved");
        let moved = above.cd("moved");
        assert_has(&moved.run(&["doctor", "--fix"]).stdout, "mended the links");
        assert_eq!(moved.cd("main").all_tasks("title"), ["One"]);
    }
}

#[test]
fn doctor_mends_the_links_of_a_moved_project_and_leaves_a_copys_alone() {
    let project = Sandbox::new();
    let above = project.cd("..");
    for path in ["../beside", "inside"] {
        project.git(&["worktree", "add", "-q", path]);
        project.cd(path).add(path);
    }
    assert!(above.program("cp").args(["-a", "project", "copy"]).status().unwrap().success());
    let pointer = above.read("beside/.git");
    assert_lacks(&above.cd("copy").run(&["doctor", "--fix"]).stdout, "links");
    assert_eq!(above.read("beside/.git"), pointer);

    rename(&above, "project", "moved");
    let moved = above.cd("moved");
    assert_has(&moved.run(&["doctor"]).stdout, "a move broke the links");
    assert_has(&moved.run(&["doctor", "--fix"]).stdout, "mended the links");
    for path in ["../beside", "inside"] {
        assert_has(&moved.cd(path).read(".context/STATE.md"), "inside");
        assert_eq!(moved.cd(path).all_tasks("title").len(), 2);
        moved.cd(path).git(&["status"]);
    }
    assert_lacks(&moved.git(&["worktree", "list"]), "prunable");
    assert_lacks(&moved.run(&["doctor"]).stdout, "links");
}

#[test]
fn a_deleted_worktree_is_named_as_such() {
    let side = Sandbox::new().worktree("side");
    let store = Store::open(&side.dir, "claude").unwrap();
    store.run(AddTask::new("Write it")).unwrap();
    store.run(ClaimTask::new("1")).unwrap();
    fs::remove_dir_all(&side.dir).unwrap();
    assert_has(&store.run(SubmitTask::new("1")).unwrap_err().message, "side no longer exists");
}
