//! Moving a store to the database and back, and joining one.

use calc_core::{AddTask, ErrorCode, ListTasks, Store};

use crate::common::postgres::until;
use crate::common::{Sandbox, assert_has};
use crate::machines::library;
use crate::relay::{AtCommit, Relay};

fn contents(machine: &Sandbox) -> [String; 3] {
    [machine.ok(&["export"]), machine.ok(&["events", "--all"]), machine.ok(&["--json", "locks"])]
}

#[test]
fn a_store_goes_there_and_back_whole_and_each_place_that_it_leaves_is_sealed() {
    let server = server!();
    let here = Sandbox::new();
    here.append(".context/agents.yaml", "# ours\n");
    here.by("claude").ok(&["lock", "a.rs"]);
    here.ok(&["decide", "Use tabs", "--why", "habit"]);
    // More than one segment, and entries that are larger than one answer of the server.
    let on_files = Store::open(&here.dir, "human").unwrap();
    for _ in 0..3 {
        on_files.run(AddTask::new("Large").body("x".repeat(1_000_000))).unwrap();
    }
    here.add("Small");
    assert!(here.path(".context/journal/000002.jsonl").exists());
    let before = contents(&here);

    here.ok(&["migrate", &server.url()]);
    assert_eq!(on_files.run(AddTask::new("Late")).unwrap_err().code, ErrorCode::Sealed);
    until("it stops reading", || on_files.run(ListTasks::new()).is_err());
    let there = server.another_machine();
    assert!(contents(&here) == before && contents(&there) == before);
    assert_has(&there.read(".context/agents.yaml"), "# ours");

    there.add("From there");
    let (before, on_server) = (contents(&there), library(&here, &server.url(), "human"));
    assert_has(&here.ok(&["migrate", "files"]), "is sealed");
    assert!(contents(&here) == before);
    assert_eq!(on_server.run(AddTask::new("Late")).unwrap_err().code, ErrorCode::Sealed);
    there.fails(&["task", "add", "Late"], 1, "sealed");
    there.fails(&["migrate"], 1, "sealed");
    Sandbox::new().fails(&["join", &server.url()], 1, "sealed");
    assert_has(&there.run(&["status"]).ok().stderr, "sealed");
    assert_eq!(here.add("On files again"), "T-006");
    assert_has(&here.ok(&["migrate", "files"]), "already");

    here.ok(&["migrate", &server.url()]);
    assert_eq!(there.add("Carrying on"), "T-007");
}

#[test]
fn a_move_that_is_interrupted_at_any_commit_is_finished_by_repeating_it() {
    let server = server!();
    let relay = Relay::to(&server);
    let faults = [AtCommit::Stall, AtCommit::LoseRequest, AtCommit::LoseAnswer];
    for (commit, fault) in [0, 1].into_iter().flat_map(|commit| faults.map(|fault| (commit, fault)))
    {
        let here = Sandbox::empty().with_variable("CALC_DATABASE_URL", &relay.url());
        here.ok(&["init"]);
        let (name, mut titles) = (format!("{commit} {fault:?}"), vec!["First"]);
        here.add("First");
        for (command, commit) in
            [(&["migrate", "--project", &name][..], commit), (&["migrate", "files"], 0)]
        {
            relay.at_commit(commit, fault);
            let mut moving = here.spawn(command);
            until("it strikes", || relay.has_struck());
            if fault == AtCommit::Stall {
                moving.kill().unwrap();
            }
            assert!(!moving.wait().unwrap().success());
            let open =
                format!("SELECT count(*) FROM calc.projects WHERE name = '{name}' AND NOT sealed");
            let is_on_files = here.read(".context/store.json").contains("files");
            assert!(!is_on_files || server.sql(&open) == "0", "both places take writes");
            let meanwhile = here.run(&["--json", "task", "add", "Meanwhile"]);
            match meanwhile.status {
                0 => titles.push("Meanwhile"),
                _ => assert_has(&meanwhile.stdout, "run it again"),
            }
            here.ok(command);
            here.add("After");
            titles.push("After");
            assert_eq!(here.all_tasks("title"), titles, "{name}");
        }
    }
}

#[test]
fn a_sealed_project_is_not_overwritten_by_a_store_that_lacks_its_work() {
    let server = server!();
    let here = server.first_machine();
    here.add("Precious");
    here.ok(&["migrate", "files"]);
    Sandbox::new().fails(&["migrate", &server.url()], 3, "refused");
    assert_eq!(server.sql("SELECT count(*) FROM calc.journal"), "1");
}

#[test]
fn joining_keeps_the_board_and_the_settings_that_were_there() {
    let server = server!();
    let (here, there) = (server.first_machine(), Sandbox::new());
    here.add("Shared");
    there.add("Mine");
    there.ok(&["decide", "My own rule", "--why", "habit"]);
    there.append(".context/agents.yaml", "# mine\n");
    assert_has(&there.ok(&["join", &server.url()]), "Yours is kept");
    assert_eq!(there.all_tasks("title"), ["Shared"]);
    assert!(!there.read(".context/DECISIONS.md").contains("My own rule"));
    there.ok(&["import", ".context/set-aside/before-join-1.jsonl"]);
    assert_eq!(here.all_tasks("title"), ["Shared", "Mine"]);

    here.append(".context/CHARTER.md", "Be brief.\n");
    here.ok(&["migrate"]);
    there.ok(&["join"]);
    assert_has(&there.read(".context/CHARTER.md"), "Be brief.");
}

#[test]
fn a_team_whose_server_is_gone_carries_on_from_a_copy() {
    let server = server!();
    let here = server.first_machine();
    here.add("Kept");
    server.stop();
    here.fails(&["migrate", "files"], 1, "unreachable");
    here.ok(&["migrate", "files", "--force"]);
    assert_eq!(here.add("New"), "T-2001");
    assert_eq!(here.all_tasks("title"), ["Kept", "New"]);
}

#[test]
fn a_bad_url_changes_nothing() {
    let here = Sandbox::new();
    for url in ["", "mysql://127.0.0.1/db", "postgres://[", "postgres://127.0.0.1/db?sslmode=maybe"]
    {
        here.fails(&["migrate", url], 2, "invalid_input");
    }
    here.fails(&["join"], 2, "invalid_input");
    assert_eq!(here.add("On files"), "T-001");
}

#[test]
fn the_tables_of_a_release_still_open() {
    let server = server!();
    server.sql(include_str!("../compat/postgres-1.sql"));
    let machine = Sandbox::repository().with_variable("CALC_DATABASE_URL", &server.url());
    machine.ok(&["join", "--project", "shop"]);
    assert_eq!(machine.task("T-001")["owner"], "claude");
    assert_has(&machine.read(".context/DECISIONS.md"), "Use commas");
    assert_eq!(machine.read(".context/CHARTER.md"), "Work in small steps.\n");
    assert_eq!(machine.add("Later work"), "T-002");
}
