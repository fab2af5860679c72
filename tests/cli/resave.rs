//! The store's own files read the same however an editor saved them.

use crate::common::Sandbox;
use crate::common::samples::{resaves, tasks};

#[test]
fn the_stores_own_board_takes_one_edit_and_no_other() {
    const BOARD: &str = ".context/STATE.md";
    let sandbox = Sandbox::new();
    sandbox.ok(&["objective", "Ship it"]);
    sandbox.add("First");
    for round in 0..9 {
        let title = format!("Task {round}");
        sandbox.add(&title);
        let mut expected = tasks(&sandbox);
        *expected.last_mut().unwrap() = format!("done: {title}");
        let id = format!("T-{:03}", round + 2);
        let text = sandbox.read(BOARD).replace(&format!("[ ] {id}"), &format!("[x] {id}"));
        let recased = text.replace("[x] T-", "[X] t-").replace("## Queue", "## QUEUE");
        let (way, bytes) =
            resaves(&text).into_iter().nth(round).unwrap_or(("case", recased.into()));
        sandbox.write(BOARD, bytes);
        assert_eq!(tasks(&sandbox), expected, "{way}");
        assert_eq!(sandbox.json(&["objective"])["text"], "Ship it", "{way}");
    }
}

#[test]
fn the_roster_reads_the_same_or_its_fault_is_named() {
    const ROSTER: &str = ".context/agents.yaml";
    let text = "agents:\n    local:\n        about: Mine\nrouting:\n    - name: cakes\n      to: local\n      words: [cake]\n";
    let sandbox = Sandbox::new();
    let recased = [text.replace("agents:", "Agents:"), text.replace("to: local", "to: LOCAL")];
    for (way, bytes) in resaves(text).into_iter().chain(recased.map(|text| ("case", text.into()))) {
        sandbox.write(ROSTER, bytes);
        let run = sandbox.run(&["--json", "route", "Bake a cake"]);
        let is_named = format!("{}{}", run.stdout, run.stderr).contains("agents.yaml, line");
        let may_differ = ["tabs", "case"].contains(&way);
        assert!(run.json()["agent"] == "local" || (may_differ && is_named), "{way}: {run:?}");
    }
}
