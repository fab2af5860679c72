//! `calc recover`, and the copies behind it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::agent::{hidden, two_agents};
use crate::common::{Run, Sandbox, assert_has, assert_lacks, column};

/// The files under `folder` that hold `text`.
fn holding(project: &Sandbox, text: &str, folder: &str) -> String {
    Run::of(project.program("grep").args(["-rl", text, folder]).spawn().unwrap()).stdout
}

#[test]
fn discarded_work_comes_back_and_what_it_replaces_is_saved() {
    let (project, claude, gemini) = two_agents();
    assert_has(&project.ok(&["recover"]), "Nothing");
    claude.take_task();
    claude.leave("a.txt", "an hour of work\n");
    claude.run(r"mkdir bin && printf '\377\0' > 'bin/new tool' && chmod 755 bin/*");
    gemini.run(&hidden("git checkout -q .; git clean -fdq"));
    let listed = project.json(&["recover"]);
    assert_eq!(column(&listed["copies"], "path"), ["bin/new tool", "a.txt"]);
    assert_eq!(column(&listed["copies"], "state"), ["deleted", "discarded"]);
    assert_has(&project.ok(&["recover"]), "a.txt (16 bytes) as claude left it for T-001");

    project.write("a.txt", "typed since\n");
    let done = project.cd("src").json(&["recover", ".."]);
    assert_eq!(project.read("a.txt"), "an hour of work\n");
    assert_eq!(fs::read(project.path("bin/new tool")).unwrap(), [255, 0]);
    assert_eq!(
        project.path("bin/new tool").metadata().unwrap().permissions().mode() & 0o777,
        0o755
    );
    assert_has(&gemini.begin("git clean -fd").unwrap_err(), "claude (T-001) in bin/new tool");
    project.fails(&["recover", "a.txt"], 4, "not_found");
    project.ok(&["recover", "--copy", &done["saved"][0]["copy"].to_string()]);
    assert_eq!(project.read("a.txt"), "typed since\n");
    assert_eq!(project.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn the_command_in_a_notice_brings_back_the_version_that_was_overwritten() {
    let (project, claude, gemini) = two_agents();
    claude.leave("a.txt", "claude's\n");
    gemini.run(&hidden("echo first > a.txt"));
    gemini.run(&hidden("echo second > a.txt"));
    claude.run(claude.session.prompt().split('`').nth(1).unwrap());
    assert_eq!(project.read("a.txt"), "claude's\n");
    assert_has(&gemini.session.prompt(), "claude changed a.txt, where you have uncommitted work");
}

#[test]
fn a_persons_edit_is_copied_before_a_command_that_plainly_destroys_it() {
    let (project, _claude, gemini) = two_agents();
    project.write("a.txt", "A person's\n");
    gemini.run("git reset -q --hard");
    assert_eq!(column(&project.json(&["recover"])["copies"], "changed_by"), ["gemini"]);
    project.ok(&["recover", "a.txt"]);
    assert_eq!(project.read("a.txt"), "A person's\n");
}

#[test]
fn nothing_is_replaced_that_is_held_or_cannot_be_saved() {
    let (project, claude, gemini) = two_agents();
    claude.leave("src/new.txt", "claude's\n");
    gemini.run(&hidden("rm -r src"));
    project.fails(&["recover", "--copy", "99"], 4, "not_found");
    project.fails(&["recover", "b.txt", "--copy", "1"], 2, "invalid_input");
    project.fails(&["recover", "../elsewhere"], 2, "invalid_input");
    gemini.session.shell().ok(&["lock", "src"]);
    assert_has(&project.fails(&["recover", "src"], 3, "locked"), "gemini");
    gemini.session.shell().ok(&["unlock"]);

    let outside = project.cd("../outside");
    symlink(&outside.dir, project.path("src")).unwrap();
    project.fails(&["recover", "--copy", "1"], 3, "refused");
    assert!(!outside.path("new.txt").exists());
    fs::remove_file(project.path("src")).unwrap();
    project.write("src/new.txt", vec![b'x'; 5_000_001]);
    project.fails(&["recover", "src/new.txt"], 3, "refused");
    assert_eq!(project.read("src/new.txt").len(), 5_000_001);
}

#[test]
fn copies_are_private_leave_out_ignored_files_and_can_be_redacted() {
    let (project, claude, gemini) = two_agents();
    project.commit(".gitignore", ".env\n");
    claude.write(".env", "KEY=ignored-value-1234\n").unwrap();
    claude.run("echo KEY=ignored-value-5678 > .env");
    claude.leave("a.txt", "key = pasted-value-9876\n");
    gemini.run(&hidden("git checkout -q ."));
    claude.session.end("exit");
    assert_eq!(holding(&project, "ignored-value", ".context/local/tree"), "");
    let copy = holding(&project, "pasted-value-9876", ".context");
    assert!(copy.starts_with(".context/local/tree/") && copy.lines().count() == 1, "{copy}");
    assert_eq!(project.path(copy.trim()).metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_lacks(&project.git(&["-C", ".context", "log", "-p"]), "pasted-value");

    project.ok(&["redact", "--text", "pasted-value-9876"]);
    assert_eq!(holding(&project, "pasted-value-9876", ".context"), "");
    assert_has(&project.run(&["recover", "a.txt"]).ok().stderr, "`calc redact` changed it");
    assert!(project.read("a.txt").starts_with("key = "));
}

#[test]
fn a_damaged_list_is_reported_and_its_copies_stay() {
    let (project, claude, gemini) = two_agents();
    claude.leave("a.txt", "still there\n");
    gemini.run(&hidden("git checkout -q ."));
    assert!(gemini.execute("truncate -s 9 .context/local/tree/*/state.json"));
    gemini.run("echo new > b.txt");
    assert_has(&project.run(&["recover"]).ok().stderr, "the list of copies was damaged");
    assert_has(&holding(&project, "still there", ".context/local/tree"), "copies");
}

#[test]
fn a_copy_is_deleted_a_week_after_it_was_lost() {
    let (project, claude, gemini) = two_agents();
    claude.leave("a.txt", "soon forgotten\n");
    gemini.run(&hidden("git checkout -q ."));
    let later = project.with_variable("CALC_NOW", "2999-01-01T00:00:00Z");
    later.ok(&["recover"]);
    assert_eq!(holding(&project, "soon forgotten", ".context/local/tree"), "");
    later.fails(&["recover", "a.txt"], 4, "not_found");
}

/// Claude's work in `a.txt` was discarded, and so many files have been written and deleted since
/// that its version is archived.
fn long_after_a_discard() -> (Sandbox, crate::agent::Agent) {
    let (project, claude, gemini) = two_agents();
    claude.leave("a.txt", "from long ago\n");
    assert!(gemini.execute("cp a.txt ../kept.txt"));
    gemini.run(&hidden("git checkout -q ."));
    gemini.run("for n in $(seq 60); do echo $n > made-$n; done");
    gemini.run("rm made-*");
    assert_lacks(&holding(&project, "a.txt", ".context/local/tree"), "state.json");
    (project, gemini)
}

#[test]
fn archived_work_that_comes_back_keeps_its_author_and_its_number() {
    let (project, gemini) = long_after_a_discard();
    gemini.run("cat ../kept.txt > a.txt");
    let copies = project.json(&["recover", "a.txt", "--all"])["copies"].clone();
    assert_eq!(
        (column(&copies, "author"), &copies[0]["copy"]),
        (vec!["claude".to_owned()], &1.into())
    );
}

#[test]
fn archived_work_can_be_recovered_even_if_the_state_is_damaged() {
    let (project, gemini) = long_after_a_discard();
    assert!(gemini.execute("truncate -s 9 .context/local/tree/*/state.json"));
    gemini.run("echo new > b.txt");
    project.ok(&["recover", "--copy", "1"]);
    assert_eq!(project.read("a.txt"), "from long ago\n");
}
