//! What lands is what was reviewed and checked.

use crate::common::{assert_has, assert_lacks, column};
use crate::support::*;
use crate::team::{at_home, ids, runs};

#[test]
fn the_check_sees_the_pinned_commit_and_nothing_else() {
    let script = "case $CALC_TASK in
          T-001) echo broken > b.txt; calc task submit T-001; echo good > b.txt ;;
          T-002) echo b.txt > .gitignore; echo good > b.txt ;;
        esac";
    let project = project(script, "check: [grep, -q, good, b.txt]");
    assert_eq!(ids(&work(&project, &[&[], &[]]), "needs_human"), ["T-001", "T-002"]);
    assert_eq!(project.ok(&["task", "land", "--all"]), "Nothing to land.\n");
}

#[test]
fn a_merge_that_fails_the_check_goes_back_and_the_queue_carries_on() {
    let script = format!("{WRITE}; [ $CALC_TASK != T-001 ] || cut -d'(' -f1 lib > use");
    let project = project(&script, "check: [sh, -c, '. ./lib; [ ! -e use ] || . ./use']");
    project.commit("lib", "greet() { :; }\n");
    work(&project, &[&[], &[1], &[]]);
    project.commit("lib", "hello() { :; }\n");
    let run = project.run(&["task", "land", "--all"]);
    assert_eq!(run.status, 3);
    assert_has(&run.stdout, "T-001 is sent back: merged with main, the check failed");
    assert_has(&run.stdout, "T-002 is not landed: it comes after T-001");
    assert_eq!(files(&project), "README.md T-003.txt lib");

    project.ok(&["orchestrate"]);
    assert_has(&at_home(&project, "T-001.ann.prompt"), "> Write lib");
    assert_eq!(ids(&land_all(&project), "tasks"), ["T-001", "T-002"]);
    assert_eq!(project.read("use"), "hello\n");
}

#[test]
fn work_is_not_sent_back_for_a_branch_that_fails_by_itself() {
    let project = project(WRITE, "check: [test, '!', -e, broken]");
    work(&project, &[&[]]);
    project.commit("broken", "");
    assert_has(&project.fails(&["task", "land", "1"], 3, "refused"), "main fails without it too");
    assert_eq!(project.task("T-001")["to_land"], true);
}

#[test]
fn a_check_that_nobody_approved_is_neither_run_nor_skipped() {
    let project = project(WRITE, "check: ['true']");
    work(&project, &[&[]]);
    project.replace(".context/agents.yaml", "'true'", "touch, ../ran");
    assert_has(&project.fails(&["task", "land", "--all"], 3, "refused"), "calc trust");
    project.replace(".context/agents.yaml", "touch, ../ran]", "oops");
    project.fails(&["task", "land", "--all"], 2, "invalid_config");
    assert_eq!(files(&project), "README.md");
}

#[test]
fn a_commit_of_the_users_during_the_check_is_checked_too() {
    let check = r#"check: [sh, -c, 'if rm "$HOME/armed"; then cd "$HOME/../project"; touch late; git add late; git commit -qm Late; else ls > "$HOME/saw"; fi']"#;
    let project = project(WRITE, check);
    work(&project, &[&[]]);
    sh(&project, r#"touch "$HOME/armed""#);
    project.ok(&["task", "land", "1"]);
    assert_eq!(at_home(&project, "saw"), "README.md\nT-001.txt\nlate\n");
    assert_eq!(files(&project), "README.md T-001.txt late");
}

#[test]
fn only_the_reviewed_change_lands_and_not_the_branch_that_it_was_made_on() {
    let project = project(WRITE, "");
    project.git(&["switch", "-qc", "experiment"]);
    project.commit("unreviewed.txt", "");
    work(&project, &[&[]]);
    project.git(&["switch", "-q", "main"]);
    project.ok(&["task", "land", "--all"]);
    assert_eq!(files(&project), "README.md T-001.txt");
}

#[test]
fn a_dry_run_foretells_the_landing_and_changes_nothing() {
    let project = project(
        "echo $CALC_TASK > same.txt; [ $CALC_TASK != T-003 ] || mv same.txt own.txt",
        "parallel: 1",
    );
    work(&project, &[&[], &[], &[]]);
    let state = || sh(&project, "git for-each-ref; git worktree list; cat .context/journal/*");
    let before = state();
    let said = project.ok(&["task", "land", "--all", "--dry-run"]);
    assert_has(&said, "T-001 would land on main");
    assert_has(&said, "T-002 would go back to an agent: it conflicts with main in same.txt");
    let foretold = project.json(&["task", "land", "--all", "--dry-run"]);
    assert_eq!(state(), before);
    let done = land_all(&project);
    assert_eq!(ids(&foretold, "tasks"), ids(&done, "tasks"));
    assert_eq!(column(&foretold["not_landed"], "reason"), column(&done["not_landed"], "reason"));
}

#[test]
fn a_landing_that_is_killed_at_any_step_is_finished_by_the_next() {
    let die = r#"if rm "$HOME/$1" 2>/dev/null; then until [ -s "$HOME/victim" ]; do sleep 0.01; done; kill -9 $(cat "$HOME/victim"); fi"#;
    let project = project(WRITE, r#"check: [sh, -c, '"$HOME/die" check']"#);
    executable(&project, "../home/die", die);
    for name in ["pre-commit", "post-merge"] {
        hook(&project, name, &format!("\"$HOME/die\" {name}"));
    }
    work(&project, &[&[], &[1]]);
    for step in ["pre-commit", "check", "post-merge"] {
        sh(&project, &format!(r#"rm -f "$HOME/victim"; touch "$HOME/{step}""#));
        let mut landing = project.spawn(&["task", "land", "--all"]);
        project.write("../home/victim", landing.id().to_string());
        assert_eq!(landing.wait().unwrap().code(), None, "it was not killed in {step}");
    }
    project.ok(&["task", "land", "--all"]);
    assert_eq!(
        project.git(&["log", "--format=%(trailers:key=Task,valueonly,separator=)", "-3"]),
        "T-002\nT-001"
    );
    assert_eq!(
        sh(&project, "git status --short; git worktree list | wc -l; git branch"),
        "1\n* main"
    );
}

#[test]
fn status_and_the_board_show_what_is_ready_and_recognise_what_the_user_merged() {
    let project = project(WRITE, "parallel: 1");
    assert_eq!(ids(&work(&project, &[&[], &[], &[2], &[]]), "to_land").len(), 4);
    assert_has(&project.ok(&["status"]), "Ready to land: T-001");
    assert_has(
        &project.read(".context/STATE.md"),
        "Ready to land with `calc task land --all`: T-001, T-002",
    );
    sh(
        &project,
        "git merge -q calc/T-001; git merge -q --squash calc/T-003; git commit -qm Squashed
        echo tidied > T-002.txt; git commit -qam Tidy; rm -r ../project.worktrees/T-004",
    );
    assert_eq!(ids(&project.json(&["status"]), "to_land"), ["T-004"]);
    assert_has(&project.read(".context/STATE.md"), "--all`: T-004\n");

    // The line is no edit when the board is saved.
    project.append(".context/STATE.md", "\n");
    let report = land_all(&project);
    let moved =
        report["tasks"].as_array().unwrap().iter().filter(|task| task["was_there"] == false);
    assert_eq!(moved.map(|task| text(&task["id"])).collect::<Vec<_>>(), ["T-004"]);
    assert_lacks(&project.read(".context/STATE.md"), "eady to land");
    assert_eq!(project.read("T-002.txt"), "tidied\n");
    assert_eq!(project.task("T-004")["landed"]["commit"], project.git(&["rev-parse", "main"]));
    assert_eq!(project.git(&["branch"]), "* main");
    project.ok(&["task", "verify", "T-004"]);
}

#[test]
fn a_dependency_that_was_squashed_and_edited_is_not_merged_again() {
    let project = project("echo $CALC_TASK >> README.md", "");
    work(&project, &[&[]]);
    sh(
        &project,
        "git merge -q --squash calc/T-001; git commit -qm First; perl -pi -e s/T-001/tidied/ README.md; git commit -qam Tidy",
    );
    work(&project, &[&[1]]);
    project.ok(&["task", "land", "--all"]);
    assert_eq!(project.read("README.md"), "A project\ntidied\nT-002\n");
    assert_eq!(runs(&project).len(), 4);
}

#[test]
fn changes_are_requested_with_one_command_before_or_after_landing() {
    let project = project("echo more >> README.md", "");
    work(&project, &[&[]]);
    let finding = ["--severity", "nit", "--location", "a", "--evidence", "b", "--fix", "c"];
    for command in [
        &["review", "reject", "T-001"][..],
        &[&["review", "finding", "T-001"], &finding[..]].concat(),
    ] {
        assert_has(
            &project.fails(command, 3, "wrong_state"),
            "calc task reopen T-001 \"what to change\"",
        );
    }
    for expected in ["+more\n+more\n", " more\n+more\n"] {
        project.ok(&["task", "reopen", "T-001", "Say more"]);
        project.ok(&["orchestrate"]);
        assert_has(&at_home(&project, "T-001.ann.prompt"), "> Say more");
        let diff = project.ok(&["task", "diff", "T-001"]);
        assert!(diff.ends_with(expected), "{diff}");
        project.ok(&["task", "land", "--all"]);
    }
    assert_eq!(project.read("README.md"), "A project\nmore\nmore\nmore\n");
}

#[test]
fn a_diff_shows_unfinished_work_too() {
    let project = project(
        "echo half > part.txt; calc task escalate $CALC_TASK 'Which?'",
        "setup: [touch, .env]",
    );
    work(&project, &[&[], &[1]]);
    project.write("../project.worktrees/T-001/mine.txt", "by hand\n");
    assert_eq!(
        project.json(&["task", "diff", "1"])["files"],
        serde_json::json!(["mine.txt", "part.txt"])
    );
    assert_has(&project.fails(&["task", "diff", "2"], 4, "not_found"), "T-002 has no work");
}
