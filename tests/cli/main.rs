//! The `calc` binary, used as people and agents use it.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod board_edits;
mod board_nesting;
mod bridge;
mod demo;
mod digest;
mod durability;
mod events;
mod evidence;
mod front_ends;
mod git;
mod ledgers;
mod locks;
mod memory;
mod messages;
mod moves;
mod needs;
mod plans;
mod races;
mod reassigning;
mod resave;
mod review;
mod review_contents;
mod routing;
mod sessions;
mod settings;
mod subtasks;
mod tasks;

const STATE: &str = ".context/STATE.md";
const LOG: &str = ".context/LOG.md";
const DECISIONS: &str = ".context/DECISIONS.md";
const SETTINGS: &str = ".context/agents.yaml";
const JOURNAL: &str = ".context/journal/000001.jsonl";

#[test]
fn every_file_here_is_a_module() {
    let listed = include_str!("main.rs");
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap().replace(".rs", "");
        assert!(name == "main" || listed.contains(&format!("mod {name};")), "{name} is left out");
    }
}
