//! Sub-tasks under the orchestrator, and tasks that share files.

use crate::common::{assert_has, assert_lacks};
use crate::team::{DILIGENT, at_home, ids, runs, team};

#[test]
fn work_reaches_tasks_through_their_parents_and_a_parents_criteria_are_checked() {
    let agent = format!(
        "ls > \"$HOME/$CALC_TASK.saw\"\n[ $CALC_TASK = T-002 ] && echo Checked. && exit\n{DILIGENT}"
    );
    let project = team(&[("ann", &agent), ("bob", &agent)], "");
    for words in [
        &["Base"][..],
        &["Login", "--after", "1", "--body", "By email", "--criterion", "It locks"],
        &["Form", "--parent", "2"],
        &["Button", "--parent", "3", "--criterion", "It is blue"],
        &["Docs", "--after", "3"],
    ] {
        project.ok(&[&["task", "add"], words].concat());
    }
    let run = project.run(&["--json", "orchestrate"]).ok();
    assert_eq!(ids(&run.json(), "done").len(), 5, "{}", run.stderr);
    assert!(runs(&project).iter().all(|run| run.ends_with("finished") && !run.contains("T-003")));
    for (task, work) in [("T-004", "T-001.txt"), ("T-005", "T-004.txt"), ("T-002", "T-004.txt")] {
        assert_has(&at_home(&project, &format!("{task}.saw")), work);
    }
    let prompt =
        |id: &str| ["ann", "bob"].map(|it| at_home(&project, &format!("{id}.{it}.prompt")));
    for part in ["> By email", "> 1. It is blue", "T-001 (done):\n> Base\n> \n> Wrote it."] {
        assert_has(&prompt("T-004").concat(), part);
    }
    assert_has(&prompt("T-002-R").concat(), "> 1. It locks");
    assert_lacks(&prompt("T-002-R").concat(), "Checked.");

    project.ok(&["task", "land", "T-003"]);
    assert_eq!(project.git(&["ls-files"]), "README.md\nT-001.txt\nT-004.txt");
    project.ok(&["task", "land", "--all"]);
    assert_eq!(project.git(&["log", "--format=%s"]), "Docs\nButton\nBase\nWrite README.md");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn two_tasks_on_the_same_files_never_run_at_once() {
    let project = team(&[("ann", DILIGENT), ("bob", DILIGENT)], "max_attempts: 1");
    for file in ["src/a.rs", "src", "docs/*.md", "docs/a.md", "src/b.rs", "held.txt", "held.txt"] {
        project.ok(&["task", "add", "Work", "--file", file]);
    }
    let person = project.by("cy").with_variable("CALC_SESSION", "one");
    person.ok(&["checkin"]);
    person.ok(&["task", "claim", "6"]);
    let plan = project.ok(&["orchestrate", "--dry-run"]);
    for line in [
        "T-001: start",
        "T-003: start",
        "T-005: start",
        "T-002: T-001 is being worked on, and also concerns src",
        "T-004: T-003 is being worked on, and also concerns docs/a.md",
        "T-007: T-006 is being worked on, and also concerns held.txt",
    ] {
        assert_has(&plan, line);
    }
    let report = project.json(&["orchestrate"]);
    assert_eq!(ids(&report, "done").len(), 5);
    let run = |id: &str| {
        let runs = report["runs"].as_array().unwrap();
        let run = runs.iter().find(|run| run["task"] == id).unwrap();
        ["started_at", "ended_at"]
            .map(|time| run[time].as_str().unwrap().parse::<calc_core::Timestamp>().unwrap())
    };
    for (first, second) in [("T-001", "T-002"), ("T-005", "T-002"), ("T-003", "T-004")] {
        assert!(run(first)[1] <= run(second)[0], "{first} and {second}");
    }
}

#[test]
fn a_plan_is_read_before_it_lands_and_an_outdated_copy_is_not_accepted() {
    let planner = format!(
        "[ $CALC_TASK = T-001 ] && echo \"- [ ] Step $(cat PRD.plan.md | wc -l)\" >> PRD.plan.md && exit\n{DILIGENT}"
    );
    let project = team(&[("ann", &planner), ("bob", &planner)], "").by("human");
    project.write("PRD.md", "# Refunds\n");
    project.ok(&["plan", "PRD.md"]);
    assert_has(&project.ok(&["orchestrate"]), "Plans to accept");
    assert_has(&project.ok(&["plan", "show", "1"]), "`calc task land T-001` and edit PRD.plan.md");
    project.ok(&["task", "land", "1"]);

    project.ok(&["task", "reopen", "1", "Add a step"]);
    project.ok(&["orchestrate"]);
    let refusal = project.fails(&["plan", "accept", "1"], 2, "invalid_input");
    assert_has(&refusal, "is not the plan that was approved last");
    project.ok(&["task", "land", "1"]);
    assert_has(&project.ok(&["plan", "accept", "1"]), "Queued 2 tasks under T-004 Build PRD.md");
}
