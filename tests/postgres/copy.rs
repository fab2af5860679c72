//! A machine's local copy, which is disposable.

use std::fs;

use crate::common::{Sandbox, assert_has};

const SEGMENT: &str = ".context/journal/000001.jsonl";

#[test]
fn a_damaged_or_deleted_copy_is_fetched_again() {
    let server = server!();
    let here = server.first_machine();
    let titles = ["One", "Two", "Three"];
    assert_eq!(titles.map(|title| here.add(title))[2], "T-003");
    here.by("claude").ok(&["lock", "a.rs"]);
    let whole = here.read(SEGMENT);
    let harms: [&dyn Fn(); 5] = [
        &|| here.write(SEGMENT, &whole[..whole.len() - 7]),
        &|| here.replace(SEGMENT, "Two", "Too"),
        &|| here.write(SEGMENT, ""),
        &|| fs::remove_dir_all(here.path(".context/journal")).unwrap(),
        &|| {
            fs::remove_dir_all(here.path(".context")).unwrap();
            assert_has(&here.ok(&["init"]), "none of it was lost");
        },
    ];
    for harm in harms {
        harm();
        assert_eq!(here.all_tasks("title"), titles);
        assert_eq!(here.read(SEGMENT), whole);
    }
}

#[test]
fn a_store_that_lost_its_marker_does_not_fall_back_to_files() {
    let server = server!();
    let here = server.first_machine();
    fs::remove_file(here.path(".context/store.json")).unwrap();
    here.add("Still shared");
    here.ok(&["init"]);
    assert_has(&here.read(".context/store.json"), "postgres");
    assert_eq!(server.another_machine().all_tasks("title"), ["Still shared"]);
}

#[test]
fn a_copy_that_cannot_be_written_is_read_past() {
    let server = server!();
    let (here, there) = (server.first_machine(), server.another_machine());
    there.add("News");
    let lock = fs::File::open(here.path(".context/lock")).unwrap();
    lock.lock().unwrap();
    let store = calc_core::Store::builder("human").database_url(server.url());
    let store = store.lock_wait(std::time::Duration::from_secs(1)).open(&here.dir).unwrap();
    assert_eq!(store.run(calc_core::ShowTask::new("1")).unwrap().title, "News");
    assert_eq!((store.is_stale(), here.read(SEGMENT).as_str()), (false, ""));
}

#[test]
fn what_a_server_lost_is_set_aside_not_erased() {
    let server = server!();
    let here = server.first_machine();
    here.add("Backed up");
    let head = server.sql("SELECT head FROM calc.projects");
    here.add("After the backup");
    server.sql(&format!(
        "UPDATE calc.projects SET head = '{head}';
         DELETE FROM calc.journal WHERE place = (SELECT max(place) FROM calc.journal)"
    ));
    let warning = here.run(&["status"]).ok().stderr;
    assert_has(&warning, "the server lacks 1 transaction");
    assert_has(&here.read(warning.trim_end().rsplit(' ').next().unwrap()), "After the backup");
    assert_eq!(here.all_tasks("title"), ["Backed up"]);
}

#[test]
fn a_namesake_in_another_database_is_not_taken_for_the_project() {
    let server = server!();
    let here = server.first_machine();
    here.add("Ours");
    let other = server.url_of("template1");
    Sandbox::new().ok(&["migrate", &other]);
    let misled = here.with_variable("CALC_DATABASE_URL", &other);
    assert_has(&misled.fails(&["task", "add", "Astray"], 1, "unreachable"), "is another one");
    for command in ["join", "migrate"] {
        misled.fails(&[command], 3, "refused");
    }
    misled.fails(&["migrate", "files"], 1, "unreachable");
    assert_eq!(misled.all_tasks("title"), ["Ours"]);
}

#[test]
fn a_redacted_secret_leaves_the_server_and_each_machines_copy_index_and_views() {
    const SECRET: &str = "sk-live-4f9a1c77e2b04d";
    let holders = |machine: &Sandbox| {
        let grep = machine.program("grep").args(["-rl", SECRET, ".context"]).spawn().unwrap();
        crate::common::Run::of(grep).stdout
    };
    let server = server!();
    let (here, there) = (server.first_machine(), server.another_machine());
    here.add(&format!("Rotate {SECRET}"));
    here.ok(&["decide", "Use the key", "--why", SECRET]);
    // Enough for the index to be saved.
    here.ok(&["task", "add", "Long", "--body", &"word ".repeat(4000)]);
    there.ok(&["status"]);
    for file in ["journal/", "cache/", "STATE.md", "DECISIONS.md"] {
        assert_has(&holders(&there), file);
    }
    assert_eq!(here.json(&["redact", "--text", SECRET])["pushed"], true);
    let rows = format!("SELECT count(*) FROM calc.journal WHERE position('{SECRET}' IN entry) > 0");
    assert_eq!(server.sql(&rows), "0");
    assert_eq!(there.run(&["status"]).ok().stderr, "");
    assert_eq!([holders(&here), holders(&there)], ["", ""]);
    assert_eq!(there.add("Carrying on"), "T-003");
}
