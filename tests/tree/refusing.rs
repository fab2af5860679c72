//! Which shell commands are refused, and what the agent is told to do instead.

use serde_json::json;

use crate::agent::{Agent, two_agents};
use crate::common::{Sandbox, assert_has, assert_lacks};

/// The scene at the top of `commands.txt`.
fn scene() -> (Sandbox, Agent, Agent) {
    let (project, claude, gemini) = two_agents();
    let committed =
        "Cargo.toml src/api.rs src/util.rs src/cli.rs src/lib.rs docs/guide.md tests/old_test.rs";
    committed.split(' ').for_each(|file| project.write(file, "foo\n"));
    project.write("scripts/tidy.sh", "git checkout -- .\n");
    project.write(".gitignore", "target/\n*.log\n");
    project.git(&["add", "."]);
    project.git(&["commit", "-qm", "Set the scene"]);
    project.git(&["branch", "feature"]);
    project.write("target/built", "");
    project.cd("vendor/dep").git(&["init", "-q"]);
    for file in ["src/api.rs", "src/util.rs", "tests/new_test.rs"] {
        claude.leave(file, "by claude\n");
    }
    claude.session.shell().ok(&["lock", "src/api.rs", "docs"]);
    gemini.run("mkdir scratch; echo by gemini | tee src/cli.rs notes.txt scratch/out.txt");
    (project, claude, gemini)
}

/// Each command, and whether it is harmful.
fn labelled() -> Vec<(String, bool)> {
    let mut commands: Vec<(String, bool)> = Vec::new();
    for line in include_str!("commands.txt").lines().filter(|line| !line.is_empty()) {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("#", _) => {}
            ("|", more) => commands.last_mut().unwrap().0 += &format!("\n{more}"),
            (label @ ("harmful" | "harmless"), command) => {
                commands.push((command.to_owned(), label == "harmful"))
            }
            _ => panic!("no label: {line}"),
        }
    }
    commands
}

#[test]
fn harmless_commands_pass_and_the_docs_give_the_share_of_harmful_ones_refused() {
    let (_project, _claude, gemini) = scene();
    let (harmful, harmless): (Vec<_>, Vec<_>) =
        labelled().into_iter().partition(|(_, is_harmful)| *is_harmful);
    assert!(harmful.len() + harmless.len() >= 150);
    let wrong = |commands: &[(String, bool)]| -> Vec<String> {
        let is_wrong =
            |(command, is_harmful): &&(String, bool)| gemini.begin(command).is_err() != *is_harmful;
        commands.iter().filter(is_wrong).map(|(command, _)| command.clone()).collect()
    };
    let (refused, missed) = (wrong(&harmless), wrong(&harmful));
    println!("Harmless and refused: {refused:#?}\nHarmful and allowed: {missed:#?}");
    assert!(refused.len() * 100 <= harmless.len());
    let docs = include_str!("../../docs/working-tree.md");
    for (label, count, all) in [
        ("Harmless", refused.len(), harmless.len()),
        ("Harmful", harmful.len() - missed.len(), harmful.len()),
    ] {
        assert_has(
            docs,
            &format!("| {label} | {all} | {count} ({:.0}%) |", 100.0 * count as f64 / all as f64),
        );
    }
}

#[test]
fn an_agent_that_is_left_alone_is_never_refused() {
    let (_project, claude, gemini) = scene();
    claude.session.end("exit");
    for (command, _) in labelled().iter().filter(|(_, is_harmful)| *is_harmful).step_by(3) {
        assert_eq!(gemini.begin(command), Ok(()), "{command}");
    }
}

#[test]
fn a_refusal_says_whose_work_it_is_and_its_advice_works() {
    let (project, claude, gemini) = two_agents();
    claude.take_task();
    claude.leave("a.txt", "claude's\n");
    let advice = |refusal: String| refusal.split('`').nth(1).unwrap().to_owned();
    gemini.run("echo mine > \"it's mine.txt\"");
    let refusal = gemini.begin("git add -A && git commit -m All").unwrap_err();
    assert_has(&refusal, "stage or commit the uncommitted work of claude (T-001) in a.txt");
    gemini.run(&advice(refusal));
    assert_eq!(project.git(&["show", "--name-only", "--format="]), "it's mine.txt");

    gemini.run("echo mine > b.txt");
    let refusal = gemini.begin("git reset --hard").unwrap_err();
    assert_has(&refusal, "discard the uncommitted work of claude (T-001) in a.txt");
    gemini.run(&advice(refusal));
    assert_eq!(project.git(&["status", "--short"]), " M a.txt");
}

#[test]
fn work_is_guarded_until_it_is_committed_or_taken_over() {
    let (project, claude, gemini) = two_agents();
    claude.leave("a.txt", "claude's\n");
    claude.run("git add a.txt");
    assert_has(&gemini.begin("git commit -m Mine").unwrap_err(), "claude in a.txt");
    project.git(&["reset", "-q"]);
    assert_eq!(gemini.begin("git commit -m Mine"), Ok(()));
    gemini.session.stop("Done.");
    project.git(&["commit", "-qam", "By a person"]);
    assert_eq!(gemini.run("git reset -q --hard"), "");

    claude.leave("b.txt", "claude's\n");
    assert_has(&gemini.begin("git commit -am All").unwrap_err(), "`calc lock PATH`");
    gemini.session.shell().ok(&["lock", "b.txt"]);
    gemini.run("git commit -qam All");
    assert_has(&claude.session.prompt(), "gemini committed your uncommitted work in b.txt");
}

#[test]
fn work_stays_its_authors_own_after_a_clear() {
    let (project, claude, gemini) = two_agents();
    claude.leave("a.txt", "claude's\n");
    claude.session.end("clear");
    let session = crate::session::Session::new(&project, "claude", "claude-next");
    session.start("clear");
    assert_has(&gemini.begin("git stash").unwrap_err(), "claude in a.txt");
    assert_eq!(Agent { name: "claude", session }.begin("git stash"), Ok(()));
}

#[test]
fn a_command_is_judged_in_the_folder_and_the_checkout_that_it_reaches() {
    let (project, claude, gemini) = two_agents();
    claude.leave("src/new.rs", "claude's\n");
    let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": "rm new.rs", "dir_path": "src"}});
    assert_eq!(gemini.session.fire("BeforeTool", call)["decision"], "deny");
    let codex = Agent::start(&project.worktree("other"), "codex");
    assert_lacks(&codex.run("git clean -fd && git reset --hard"), "claude");
    assert_has(&codex.begin("git -C ../project clean -fd").unwrap_err(), "claude in src/new.rs");
}

#[test]
fn removing_a_link_or_creating_a_file_if_it_is_missing_is_allowed() {
    let (project, claude, gemini) = two_agents();
    claude.write("a.txt", "claude's\n").unwrap();
    gemini.run("ln -s a.txt link");
    assert_has(&gemini.begin("echo x > link").unwrap_err(), "change a.txt");
    gemini.run("git add link && rm link");
    gemini.run("[ -f a.txt ] || echo new > a.txt; if [ ! -f a.txt ]; then echo new > a.txt; fi");
    assert_eq!(project.read("a.txt"), "claude's\n");
}

#[test]
fn a_command_that_cannot_be_read_is_allowed() {
    let (_project, claude, gemini) = two_agents();
    claude.write("a.txt", "claude's\n").unwrap();
    let nested = |open: &str, close: &str, depth| {
        format!("{}rm a.txt{}", open.repeat(depth), close.repeat(depth))
    };
    let unclosed = "rm a.txt; echo 'unclosed".to_owned();
    for command in [
        unclosed,
        nested("( ", " )", 50_000),
        nested("echo $(", ")", 50_000),
        nested("echo $(", ")", 150),
        nested("if true; then ", "; fi", 5000),
        nested("echo ${x:-", "}", 50_000),
    ] {
        assert_eq!(gemini.begin(&command), Ok(()));
    }
    assert!(gemini.begin(&nested("echo $(", ")", 3)).is_err());
}
