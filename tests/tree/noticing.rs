//! What is found after a command, who it is put down to, and who is told.

use serde_json::json;

use crate::agent::{Agent, hidden, two_agents};
use crate::common::{Sandbox, assert_has, assert_lacks, column};
use crate::session::Session;

#[test]
fn what_a_command_changed_is_its_agents_work_and_what_it_found_there_is_not() {
    let (project, claude, gemini) = two_agents();
    project.commit(".gitignore", "*.log\n");
    project.commit("old/moved.txt", "moved\n");
    project.write("by-a-person.txt", "Was here\n");
    claude.leave("theirs.txt", "claude's\n");
    let task = gemini.take_task();
    gemini.run(&hidden("echo new > new.txt; rm b.txt; echo x > build.log; touch a.txt theirs.txt"));
    gemini.run("mv old new");
    gemini.run("echo x > done.txt && git add done.txt && git commit -qm Done done.txt");
    let edits = ["b.txt", "done.txt", "new.txt", "new/moved.txt", "old/moved.txt"];
    assert_eq!(gemini.edits_for(&task), edits);
    let sessions = project.json(&["session", "list", "--agent", "gemini"]);
    let turns =
        project.json(&["session", "show", &column(&sessions["sessions"], "id")[0], "--turn", "1"]);
    let entries = turns["turns"][0]["entries"].as_array().unwrap().iter();
    let mut recorded: Vec<_> = entries
        .filter(|entry| entry["kind"] == "edit")
        .map(|entry| entry["text"].as_str().unwrap())
        .collect();
    recorded.sort_unstable();
    assert_eq!(recorded, edits);
}

#[test]
fn a_merge_a_discard_and_a_restored_stash_are_not_the_agents_work() {
    let (project, claude, gemini) = two_agents();
    project.worktree("side").commit("side.txt", "From a branch\n");
    claude.leave("a.txt", "claude's\n");
    let task = gemini.take_task();
    gemini.run("git merge -q side");
    assert_has(
        &gemini.run(&hidden("git stash -q")),
        "You discarded the uncommitted work of claude in a.txt",
    );
    gemini.run("git stash pop -q");
    assert_eq!(gemini.edits_for(&task), [""; 0]);
    assert_has(&gemini.begin("git checkout .").unwrap_err(), "claude in a.txt");
}

#[test]
fn both_are_told_once_when_a_command_changes_a_locked_file() {
    let (_project, claude, gemini) = two_agents();
    claude.take_task();
    gemini.take_task();
    claude.session.shell().ok(&["lock", "a.txt"]);
    assert_has(
        &gemini.run(&hidden("echo formatted > a.txt")),
        "You changed a.txt, which claude (T-001) has locked",
    );
    assert_has(&claude.session.prompt(), "gemini (T-002) changed a.txt, which you have locked");
    assert_eq!(
        (claude.session.prompt(), gemini.run(&hidden("true"))),
        (String::new(), String::new())
    );
}

#[test]
fn a_holder_without_hooks_gets_mail() {
    let (project, _claude, gemini) = two_agents();
    project.by("human").ok(&["lock", "a.txt"]);
    gemini.run(&hidden("echo formatted > a.txt"));
    assert_has(&project.by("human").ok(&["inbox"]), "gemini changed a.txt, which you have locked");
}

#[test]
fn the_author_is_unknown_when_commands_overlap_unless_one_names_the_file() {
    let (project, claude, gemini) = two_agents();
    let codex = Agent::start(&project, "codex");
    let tasks = [gemini.take_task(), codex.take_task()];
    claude.leave("a.txt", "claude's\n");
    let slow = hidden("echo x | tee a.txt new.txt");
    codex.begin(&slow).unwrap();
    gemini.run("echo mine > b.txt");
    gemini.begin("make").unwrap();
    codex.execute(&slow);
    assert_has(&gemini.end("make"), "The author is unknown");
    assert_has(&codex.end(&slow), "While your command ran, somebody changed new.txt");
    assert_has(
        &claude.session.prompt(),
        "The author is unknown: commands of codex and gemini were running at once",
    );
    assert_eq!(
        (gemini.edits_for(&tasks[0]), codex.edits_for(&tasks[1])),
        (vec!["b.txt".to_owned()], vec![])
    );
}

#[test]
fn a_change_made_before_anothers_command_began_stays_with_the_one_that_was_running() {
    let (_project, claude, gemini) = two_agents();
    let (task, slow) = (claude.take_task(), hidden("echo x > a.txt"));
    claude.begin(&slow).unwrap();
    claude.execute(&slow);
    gemini.run(&hidden("true"));
    claude.end(&slow);
    assert_eq!(claude.edits_for(&task), ["a.txt"]);
}

#[test]
fn a_persons_edit_is_put_down_to_nobody() {
    let (project, claude, gemini) = two_agents();
    let task = gemini.take_task();
    claude.leave("a.txt", "claude's\n");
    project.write("a.txt", "A person's\n");
    project.write("b.txt", "A person's\n");
    assert_eq!(gemini.run(&hidden("true")), "");
    let told = claude.session.prompt();
    assert_has(
        &told,
        "Somebody changed a.txt, where you have uncommitted work. The author is unknown",
    );
    assert_lacks(&told, "gemini");
    // Nor is one that follows a command which was denied, and so never ended.
    gemini.begin("make").unwrap();
    project.write("c.txt", "A person's\n");
    gemini.session.prompt();
    assert_eq!(gemini.edits_for(&task), [""; 0]);
}

#[test]
fn a_reader_is_told_once_until_it_reads_again() {
    let (project, claude, gemini) = two_agents();
    let codex = Agent::start(&project, "codex");
    gemini.take_task();
    let read = || {
        claude.session.fire(
            "PostToolUse",
            json!({"tool_name": "Read", "tool_input": {"file_path": project.path("a.txt")}}),
        )
    };
    read();
    codex.run("sed -n 1,20p a.txt");
    gemini.write("a.txt", "first\n").unwrap();
    gemini.write("b.txt", "unread\n").unwrap();
    let told = "[CALC] gemini (T-001) changed a.txt after you read it. Read it again before you rely on it.";
    assert_eq!(
        (claude.session.after_tool(), codex.session.prompt()),
        (told.to_owned(), told.to_owned())
    );
    gemini.run("echo second >> a.txt");
    assert_eq!(claude.session.after_tool(), "");
    read();
    gemini.run("echo third >> a.txt");
    assert_eq!(claude.session.after_tool(), told);
    // What it has read since is no news.
    read();
    gemini.run("echo fourth >> a.txt");
    assert!(read().is_null());
}

#[test]
fn a_reader_hears_of_unlanded_changes_in_another_worktree() {
    let (project, claude, _gemini) = two_agents();
    let side = project.worktree("side");
    let codex = Agent::start(&side, "codex");
    codex.take_task();
    assert_eq!(claude.run("cat a.txt"), "");
    codex.run("echo theirs | tee a.txt b.txt README.md && git commit -qm Work b.txt README.md");
    assert_has(
        &claude.session.prompt(),
        "unlanded changes to a.txt by codex (T-001) in the worktree side",
    );
    codex.run("echo more >> a.txt");
    assert_has(
        &claude.run("cat b.txt"),
        "unlanded changes to b.txt by codex (T-001) in the worktree side",
    );
    assert_eq!(claude.run("cat a.txt b.txt"), "");
    project.git(&["merge", "-q", "side"]);
    project.commit("README.md", "Later\n");
    assert_eq!(claude.run("cat README.md"), "");
}

#[test]
fn an_install_with_no_hook_before_the_shell_still_notices() {
    let (project, claude, gemini) = two_agents();
    let task = gemini.take_task();
    project.write("by-a-person.txt", "Was here\n");
    claude.leave("a.txt", "claude's\n");
    gemini.session.prompt();
    let unannounced = |command: &str| {
        gemini.execute(command);
        gemini.end(command)
    };
    assert_has(
        &unannounced(&hidden("git checkout -q .; echo x > new.txt")),
        "You discarded the uncommitted work of claude in a.txt",
    );
    assert_has(&claude.session.prompt(), "gemini (T-001) discarded your uncommitted work in a.txt");
    // Now claude is in a turn too, and may be running a command.
    unannounced("echo x > named.txt; eval 'echo x > unnamed.txt'");
    assert_eq!(gemini.edits_for(&task), ["named.txt", "new.txt"]);
    project.ok(&["recover", "a.txt"]);
    assert_eq!(project.read("a.txt"), "claude's\n");
}

#[test]
fn without_git_the_files_that_agents_name_are_guarded() {
    let project = Sandbox::empty();
    project.ok(&["init"]);
    let claude = Agent { name: "claude", session: Session::started(&project, "claude", "one") };
    let gemini = Agent::start(&project, "gemini");
    claude.leave("a.txt", "claude's\n");
    assert!(gemini.begin("rm a.txt").is_err());
    assert_has(&gemini.run(&hidden("rm a.txt")), "a.txt");
    project.ok(&["recover", "a.txt"]);
    assert_eq!(project.read("a.txt"), "claude's\n");
}
