//! Several machines on one board.

use std::sync::Barrier;
use std::thread;

use calc_core::{AddTask, Store};
use serde_json::json;

use crate::common::postgres::{PASSWORD, Postgres, until};
use crate::common::{Run, Sandbox, assert_has, assert_lacks, column};

/// A folder outside git, which is quicker to set up than a clone.
pub fn joined(url: &str) -> Sandbox {
    let machine = Sandbox::empty().with_variable("CALC_DATABASE_URL", url);
    machine.ok(&["join"]);
    machine
}

pub fn library(machine: &Sandbox, url: &str, agent: &str) -> Store {
    Store::builder(agent).database_url(url).open(&machine.dir).unwrap()
}

pub fn hook(machine: &Sandbox, mut event: serde_json::Value) -> Run {
    (event["session_id"], event["cwd"]) = (json!(machine.home()), json!(machine.dir));
    machine.run_with_input(&["hook", "claude"], event.to_string()).ok()
}

pub fn edit(machine: &Sandbox, file: &str) -> Run {
    let input = json!({ "file_path": machine.path(file) });
    hook(
        machine,
        json!({"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": input}),
    )
}

#[test]
fn sixteen_folders_give_one_winner_for_a_claim_and_for_a_lease() {
    let server = server!();
    let first = server.first_machine();
    let machines: Vec<_> =
        (0..16).map(|n| joined(&server.url()).by(&format!("agent{n}"))).collect();
    for round in 0..3 {
        let (task, file) = (first.add("Contested"), format!("file{round}.rs"));
        for (command, code) in
            [(&["task", "claim", &task][..], "taken"), (&["lock", &file], "locked")]
        {
            let racers =
                machines.iter().map(|machine| machine.spawn(&[&["--json"], command].concat()));
            let runs: Vec<Run> = racers.collect::<Vec<_>>().into_iter().map(Run::of).collect();
            let winners: Vec<usize> = (0..16).filter(|n| runs[*n].status == 0).collect();
            let refused = runs.iter().filter(|run| run.json()["error"]["code"] == code).count();
            assert_eq!((winners.len(), refused), (1, 15), "{runs:?}");
            let holder = match code {
                "taken" => first.task(&task)["owner"].as_str().unwrap().to_owned(),
                _ => {
                    let locks = &first.json(&["locks"])["locks"];
                    let at = column(locks, "path").iter().position(|path| *path == file).unwrap();
                    column(locks, "holder").remove(at)
                }
            };
            assert_eq!(holder, format!("agent{}", winners[0]));
        }
    }
}

#[test]
fn under_contention_every_write_succeeds_with_or_without_a_pooler() {
    const CLIENTS: usize = 16;
    const EACH: usize = 12;
    let server = server!();
    let Some(pooler) = server.pooler() else { return };
    let first = server.first_machine();
    let start = Barrier::new(CLIENTS);
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            let url = Postgres::url_at(if client % 2 == 0 { server.port } else { pooler.port });
            let (machine, start) = (joined(&url), &start);
            scope.spawn(move || {
                let store = library(&machine, &url, "claude");
                start.wait();
                for _ in 0..EACH {
                    store.run(AddTask::new(client.to_string())).unwrap();
                }
            });
        }
    });
    let titles = first.all_tasks("title");
    for client in 0..CLIENTS {
        assert_eq!(titles.iter().filter(|title| **title == client.to_string()).count(), EACH);
    }
}

#[test]
fn leases_go_by_the_servers_clock() {
    let server = server!();
    let (here, there) = (server.first_machine(), server.another_machine());
    let slow = here.by("claude").with_variable("CALC_NOW", "2001-01-01T00:00:00Z");
    let expiry = slow.json(&["lock", "a.rs", "--ttl", "1h"])["locks"][0]["expires_at"].clone();
    let left = format!("SELECT '{}'::timestamptz - now()", expiry.as_str().unwrap());
    assert!(server.sql(&left).starts_with("00:5"));
    let fast = there.by("codex").with_variable("CALC_NOW", "2101-01-01T00:00:00Z");
    fast.fails(&["lock", "a.rs"], 3, "locked");
    slow.ok(&["lock", "b.rs", "--ttl", "1s"]);
    fast.ok(&["lock", "b.rs", "--wait", "60s"]);
}

#[test]
fn views_hand_edits_mail_and_cursors_cross_machines() {
    let server = server!();
    let (here, there) = (server.first_machine(), server.another_machine());
    let cursor = here.json(&["events"])["cursor"].as_str().unwrap().to_owned();
    here.add("Draft the PRD");
    here.by("claude").ok(&["decide", "Use tabs", "--why", "habit"]);
    there.ok(&["status"]);
    assert_has(&there.read(".context/DECISIONS.md"), "Use tabs");
    there.replace(".context/STATE.md", "Draft the PRD", "Draft the whole PRD");
    there.ok(&["status"]);
    assert_eq!(here.all_tasks("title"), ["Draft the whole PRD"]);
    assert_has(&here.read(".context/STATE.md"), "Draft the whole PRD");
    assert_has(&there.ok(&["events", "--after", &cursor]), "task.");

    let waiting = there.by("codex").spawn(&["inbox", "--wait", "90s"]);
    let listeners = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'";
    until("it listens", || server.sql(listeners) == "1");
    server.restart();
    here.by("claude").ok(&["send", "codex", "Over to you"]);
    assert_has(&Run::of(waiting).ok().stdout, "Over to you");
    assert_has(&there.ok(&["doctor"]), "in PostgreSQL at 127.0.0.1");
}

#[test]
fn hooks_give_each_machines_session_its_own_handle_and_guard_its_edits() {
    let server = server!();
    let (here, there) = (server.first_machine(), server.another_machine());
    let start = json!({"hook_event_name": "SessionStart", "source": "startup"});
    assert_has(&hook(&here, start.clone()).stdout, "checked in as claude.");
    assert_has(&hook(&there, start).stdout, "checked in as claude-2.");
    assert_eq!(edit(&here, "README.md").stdout, "");
    assert_has(&edit(&there, "README.md").stdout, "CALC refused this edit");
}

#[test]
fn mcp_finds_the_saved_url_with_no_environment() {
    let server = server!();
    let here = Sandbox::new();
    let elsewhere = here.with_variable("XDG_CONFIG_HOME", here.path("../config").to_str().unwrap());
    let said = elsewhere.run_with_input(&["migrate", "-"], server.url() + "\n").ok();
    assert_lacks(&format!("{said:?}"), PASSWORD);
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "codex", "version": "1"}});
    let add = json!({"name": "task", "arguments": {"action": "add", "title": "By MCP"}});
    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": add}),
    ];
    let input: String = requests.iter().map(|request| format!("{request}\n")).collect();
    assert_has(&here.run_with_input(&["mcp"], input).stdout, "T-001");
    assert_eq!(server.another_machine().all_tasks("title"), ["By MCP"]);

    let saved =
        here.home().join(".config/calc/databases").read_dir().unwrap().next().unwrap().unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&saved.metadata().unwrap()) & 0o777, 0o600);
    let found = Run::of(here.program("grep").args(["-rl", PASSWORD, "."]).spawn().unwrap());
    assert_eq!((found.status, found.stdout.as_str()), (1, ""));

    // A file that a person wrote, in an editor on Windows.
    std::fs::remove_file(saved.path()).unwrap();
    elsewhere
        .write("../config/calc/database-url", format!("\u{FEFF}# work\r\n {} \r\n", server.url()));
    assert_eq!(elsewhere.add("By the usual URL"), "T-002");
}

#[test]
fn projects_in_one_database_keep_apart() {
    let server = server!();
    let (first, second) = (server.first_machine(), Sandbox::new());
    first.add("First's");
    second.add("Second's");
    assert_has(&second.fails(&["migrate", &server.url()], 3, "refused"), "--project");
    second.ok(&["migrate", &server.url(), "--project", "it's \"other\""]);
    second.by("codex").ok(&["lock", "a.rs"]);
    first.by("claude").ok(&["lock", "a.rs"]);
    assert_eq!([first.all_tasks("title"), second.all_tasks("title")], [["First's"], ["Second's"]]);
    let unknown = Sandbox::new().fails(&["join", &server.url(), "--project", "x"], 4, "not_found");
    assert_has(&unknown, "it's \"other\", project");
}
