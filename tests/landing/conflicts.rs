//! A conflict is work for an agent.

use crate::common::assert_has;
use crate::support::*;
use crate::team::{at_home, ids, runs};

#[test]
fn a_conflict_between_dependencies_is_resolved_once_and_reviewed() {
    let script =
        format!("{RESOLVE}\n{WRITE}; [ $CALC_TASK = T-003 ] || echo $CALC_TASK > README.md");
    let project = project(&script, "");
    project.ok(&["task", "add", "Greet", "--body", "In French"]);
    project.ok(&["task", "add", "Thank", "--body", "In Welsh"]);
    assert_eq!(ids(&work(&project, &[&[1, 2]]), "to_land"), ["T-001", "T-002", "T-003"]);
    let prompt = at_home(&project, "T-002.ann.prompt");
    for part in [
        "> In Welsh",
        "conflicts with T-001 in README.md",
        "T-001 was asked this:\n\n> Greet\n> \n> In French",
    ] {
        assert_has(&prompt, part);
    }
    assert_has(&at_home(&project, "T-002-R2.bob.prompt"), "sent back");
    assert_eq!(ids(&project.json(&["task", "land", "--all"]), "tasks").len(), 3);
    assert_eq!(
        (project.read("README.md"), at_home(&project, "resolved")),
        ("T-002\nT-001\n".into(), "T-002\n".into())
    );
}

#[test]
fn dependencies_that_fail_together_are_mended_before_the_next_task_starts() {
    let script = "case $CALC_TASK in
          T-002) if [ -e T-001.flag ]; then mv T-002.flag mended; else touch T-002.flag; fi ;;
          T-001) touch T-001.flag ;;
          *) touch $CALC_TASK.txt ;;
        esac";
    let project = project(script, "check: [sh, -c, '! ls T-001.flag T-002.flag']");
    work(&project, &[&[], &[], &[], &[1, 2, 3]]);
    project.ok(&["task", "land", "--all"]);
    assert_eq!(files(&project), "README.md T-001.flag T-003.txt T-004.txt mended");
    assert_eq!(runs(&project).iter().filter(|run| run.contains("-R2 ")).count(), 1);
}

#[test]
fn a_person_is_asked_when_the_attempts_run_out_and_the_answer_makes_progress() {
    let script = r#"case $prompt in
          *"Keep main's"*) git checkout -q --theirs README.md ;;
          *"sent back"*) git merge --abort; calc task done T-001 --commit HEAD; echo Too hard ;;
          *) echo agent > README.md ;;
        esac"#;
    let project = project(script, "");
    work(&project, &[&[]]);
    project.commit("README.md", "user\n");
    assert_has(&project.fails(&["task", "land", "1"], 3, "refused"), "calc orchestrate");
    assert_eq!(project.git(&["status", "--short"]), "");
    assert_has(
        &project.read(".context/STATE.md"),
        "sent back: it conflicts with main in README.md",
    );
    assert_eq!(ids(&project.json(&["orchestrate"]), "needs_human"), ["T-001"]);
    project.ok(&["task", "answer", "T-001", "Keep main's"]);
    project.ok(&["orchestrate"]);
    assert_eq!(project.json(&["task", "land", "1"])["was_there"], true);
    assert_eq!(project.read("README.md"), "user\n");
}

#[test]
fn a_conflict_without_markers_is_settled_only_by_a_choice() {
    let script = r#"case $prompt in
          *"Keep it"*) git add README.md ;;
          *"sent back"*) ;;
          *) echo agent > README.md ;;
        esac"#;
    let project = project(script, "");
    work(&project, &[&[]]);
    sh(&project, "git rm -q README.md; git commit -qm Remove");
    land_all(&project);
    project.ok(&["orchestrate"]);
    assert_has(text(&project.task("T-001")["reason"]), "unresolved in README.md");
    project.ok(&["task", "answer", "T-001", "Keep it"]);
    project.ok(&["orchestrate"]);
    project.ok(&["task", "land", "1"]);
    assert_eq!(project.read("README.md"), "agent\n");
}

#[test]
fn work_that_keeps_coming_back_goes_to_a_person() {
    let project = project("echo again >> b.txt", "land: true");
    hook(&project, "pre-commit", "test ! -e b.txt");
    assert_eq!(ids(&work(&project, &[&[]]), "needs_human"), ["T-001"]);
    assert_has(text(&project.task("T-001")["reason"]), "after 2 reworks");
}

#[test]
fn eight_dependent_tasks_land_on_a_moving_main_with_no_step_by_a_person() {
    // The two that change one line wait for each other, and the user commits while they work.
    let script = format!(
        r#"{RESOLVE}
        {WRITE}; touch "$HOME/$CALC_TASK.started"
        case $CALC_TASK in T-00[23])
          echo $CALC_TASK > README.md
          until [ -e "$HOME/T-002.started" -a -e "$HOME/T-003.started" -a -e "$HOME/moved" ]; do sleep 0.05; done ;;
        esac"#
    );
    let project =
        project(&script, "land: true, check: [sh, -c, '! grep -r \"^<<<<<<<\" README.md']");
    std::thread::scope(|scope| {
        let tasks: [&[u32]; 8] = [&[], &[1], &[1], &[2], &[3], &[4, 5], &[6], &[6, 7]];
        let project = &project;
        let orchestrator = scope.spawn(move || work(project, &tasks));
        crate::team::eventually("both start", || {
            ["T-002", "T-003"]
                .iter()
                .all(|id| project.home().join(format!("{id}.started")).exists())
        });
        project.commit("user.txt", "meanwhile\n");
        project.write("../home/moved", "");
        let report = orchestrator.join().unwrap();
        assert_eq!(ids(&report, "done").len(), 8, "{report}");
        assert_eq!((ids(&report, "to_land"), ids(&report, "needs_human")), (vec![], vec![]));
    });
    assert_eq!(files(&project).matches(".txt").count(), 9);
    assert_eq!(sh(&project, "sort README.md"), "T-002\nT-003");
    assert_eq!(at_home(&project, "resolved").lines().count(), 1);
    assert_eq!(project.git(&["rev-list", "--count", "main"]), "10");
    assert_eq!(
        sh(&project, "git status --short; git worktree list | wc -l; git branch"),
        "1\n* main"
    );
}
