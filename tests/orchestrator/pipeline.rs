use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::team::{DILIGENT, at_home, ids, runs, team};

#[test]
fn work_goes_through_review_stress_test_and_rework_and_then_lands() {
    let critic = r#"case $CALC_TASK in
      T-001-R) calc review finding T-001-R --severity major --location T-001.txt --evidence "No limits" --fix "Add them"
               calc review reject T-001-R --summary "Too thin" ;;
      *) calc review approve "$CALC_TASK" ;; esac"#;
    let project = team(&[("ann", DILIGENT), ("bob", critic)], "");
    project.ok(&["objective", "Ship billing"]);
    project.ok(&[
        "task",
        "add",
        "Draft $(touch pwned)",
        "--tag",
        "prd",
        "--body",
        "# Cover refunds",
    ]);
    let head = project.git(&["rev-parse", "HEAD"]);
    assert_has(&project.fails(&["task", "land", "T-001"], 3, "wrong_state"), "not done");

    let run = project.run(&["--json", "orchestrate"]).ok();
    assert_eq!(
        (ids(&run.json(), "done"), &run.json()["ending"]),
        (vec!["T-001".into()], &"finished".into())
    );
    assert_has(&run.stderr, "T-001: start ann");
    let tasks: Vec<_> =
        runs(&project).iter().map(|run| run.split(' ').next().unwrap().to_owned()).collect();
    assert_eq!(tasks, ["T-001", "T-001-R", "T-001-S", "T-001", "T-001-R2", "T-001-S2"]);
    for part in ["Ship billing", "> # Cover refunds", "No limits", "Too thin"] {
        assert_has(&at_home(&project, "T-001.ann.prompt"), part);
    }
    assert_lacks(&at_home(&project, "T-001-R.bob.prompt"), "Wrote it.");
    let log = project.json(&["log", "--task", "T-001"]);
    let submits = log["entries"].as_array().unwrap().iter().filter(|it| it["kind"] == "submit");
    assert_eq!(submits.map(|it| &it["branch"]).collect::<Vec<_>>(), ["calc/T-001"; 2]);
    let output = project.ok(&["runs", "--task", "T-001"]).lines().nth(1).unwrap().trim().to_owned();
    assert_eq!(project.read(&format!("{output}/stdout.log")), "Wrote it.\n");
    assert_eq!(
        (project.git(&["rev-parse", "HEAD"]), project.git(&["status", "--short"])),
        (head, String::new())
    );

    assert_eq!(project.json(&["task", "land", "t1"])["branch"], "main");
    assert_eq!(project.read("T-001.txt"), "ann\nann\n");
    assert_eq!(project.git(&["ls-files"]), "README.md\nT-001.txt");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(project.git(&["branch", "--list", "calc/*"]), "");
    project.ok(&["task", "land", "T-001"]);
}

#[test]
fn a_worktree_has_its_dependencies_and_its_set_up_but_commits_only_the_work() {
    let agent = format!("ls > \"$HOME/$CALC_TASK.saw\"\n{DILIGENT}");
    let project = team(
        &[("ann", &agent), ("bob", &agent)],
        "setup: [touch, prepared], check: [touch, checked]",
    );
    for after in [&[][..], &[], &["--after", "1", "--after", "2"]] {
        project.ok(&[&["task", "add", "Part"], after].concat());
    }
    project.ok(&["orchestrate"]);
    assert_eq!(at_home(&project, "T-003.saw"), "README.md\nT-001.txt\nT-002.txt\nprepared\n");
    let diff = project.json(&["review", "show", "T-003"])["diff"].to_string();
    assert_eq!(diff.matches("diff --git").count(), 1, "{diff}");
    assert_eq!(ids(&project.json(&["task", "land", "--all"]), "tasks").len(), 3);
    assert_eq!(project.git(&["ls-files"]), "README.md\nT-001.txt\nT-002.txt\nT-003.txt");
}

#[test]
fn named_tasks_limit_it_to_them_their_parts_and_their_reviews() {
    let project = team(&[("ann", DILIGENT), ("bob", DILIGENT)], "");
    let child = |id: &str, parent: &str| {
        let link = format!(
            r#"{{"issue_id": "{id}", "depends_on_id": "{parent}", "type": "parent-child"}}"#
        );
        format!(r#"{{"id": "{id}", "title": "Part", "status": "open", "dependencies": [{link}]}}"#)
    };
    let epic = r#"{"id": "bd-1", "title": "Epic", "status": "open"}"#;
    project.write(
        "../issues.jsonl",
        [epic, &child("bd-2", "bd-1"), &child("bd-3", "bd-2")].join("\n"),
    );
    project.ok(&["import", "../issues.jsonl"]);
    project.add("Another");
    project.ok(&["task", "add", "Later", "--after", "T-004"]);
    project.fails(&["orchestrate", "--task", "T-099"], 4, "not_found");
    let report = project.json(&["orchestrate", "--task", "bd-1", "--task", "5"]);
    let mut done = ids(&report, "done");
    done.sort();
    assert_eq!(done, ["T-001", "T-002", "T-003"]);
    assert_eq!(report["holds"][0]["reason"], "it waits for T-004, which --task leaves out");
    // Only the innermost task is run and reviewed. Its parents close with it.
    assert_eq!(runs(&project).len(), 2);
}

#[test]
fn a_dry_run_prints_the_plan_and_once_takes_one_step() {
    let project = team(&[("ann", DILIGENT), ("bob", DILIGENT)], "parallel: 2");
    for title in ["One", "Two", "Three"] {
        project.add(title);
    }
    project.ok(&["task", "add", "Sign the contract", "--to", "human"]);
    let journal = project.read(".context/journal/000001.jsonl");
    let plan = project.ok(&["orchestrate", "--dry-run"]);
    assert_has(&plan, "T-001: start ann\nT-002: start bob\n");
    assert_has(&plan, "T-003: every worker is busy\n  T-004: it is meant for a person");
    assert_eq!(project.read(".context/journal/000001.jsonl"), journal);
    assert_eq!(project.json(&["orchestrate", "--once"])["ending"], "once");
    assert_eq!(runs(&project), ["T-001 ann finished", "T-002 bob finished"]);
}

#[test]
fn nothing_is_spent_on_a_command_that_is_unapproved_or_missing() {
    let project = team(&[("ann", DILIGENT)], "");
    project.add("One");
    project.replace(".context/agents.yaml", "[bash, ", "[bash, -e, ");
    assert_has(&project.fails(&["orchestrate"], 4, "nothing_available"), "calc trust");
    project.replace(".context/agents.yaml", "[bash, ", "[no-such-agent, ");
    project.ok(&["trust", "--yes"]);
    assert_has(&project.fails(&["orchestrate"], 4, "nothing_available"), "no-such-agent");
    project.replace(".context/agents.yaml", "orchestrator: {}", "orchestrator: {check: [make]}");
    assert_has(&project.fails(&["orchestrate"], 3, "refused"), "orchestrator.check");
    project.replace(".context/agents.yaml", "check: [make]", "parallel: many");
    assert_has(&project.fails(&["orchestrate"], 2, "invalid_config"), "line 6");
    assert_eq!(runs(&project), [""; 0]);

    let bare = Sandbox::empty();
    bare.ok(&["init"]);
    bare.add("One");
    assert_has(&bare.fails(&["orchestrate"], 4, "nothing_available"), "needs a commit");
    assert_has(&bare.run(&["orchestrate"]).stderr, "hint: Make the project's first commit");
}

#[test]
fn a_team_of_one_vendor_reviews_in_another_session_only_if_allowed() {
    let project = team(&[("ann", DILIGENT)], "");
    project.add("One");
    assert_eq!(project.json(&["orchestrate"])["holds"][0]["task"], "T-001-R");
    project.append(".context/agents.yaml", "settings: {reviewer: another_session}\n");
    assert_eq!(ids(&project.json(&["orchestrate"]), "done"), ["T-001"]);
}

#[test]
fn a_run_gets_the_recap_of_its_worktree_and_not_that_of_the_main_checkout() {
    let hook = |event: &str| format!("echo '{event}' | calc hook claude >/dev/null");
    let stop =
        r#"{"hook_event_name":"Stop","session_id":"run","last_assistant_message":"Tables next."}"#;
    let project = team(&[("ann", &format!("{}; exit 1", hook(stop))), ("bob", DILIGENT)], "");
    let prompt =
        r#"{"hook_event_name":"UserPromptSubmit","session_id":"a","prompt":"Fix the logo"}"#;
    project.run_with_input(&["hook", "claude"], prompt).ok();
    assert_has(&project.ok(&["digest"]), "Fix the logo");
    project.add("Migrate");
    project.ok(&["orchestrate", "--once"]);
    project.ok(&["orchestrate", "--once"]);
    assert_lacks(&at_home(&project, "T-001.ann.prompt"), "Fix the logo");
    let retry = at_home(&project, "T-001.bob.prompt");
    assert_has(&retry, "Latest session here: S-002");
    assert_has(&retry, "Tables next.");
}
