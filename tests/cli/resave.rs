//! The store's own files read the same however an editor saved them.

use crate::common::samples::{FORMER_CHARTER, resaves, tasks};
use crate::common::{Sandbox, assert_has, assert_lacks};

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

const CHARTER: &str = ".context/CHARTER.md";

#[test]
fn the_former_default_charter_is_replaced_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let current = sandbox.read(CHARTER);
    assert!(current.len() < FORMER_CHARTER.len() * 2 / 3);
    for (way, bytes) in
        resaves(FORMER_CHARTER).into_iter().chain([("as is", FORMER_CHARTER.into())])
    {
        sandbox.write(CHARTER, bytes);
        let briefing = sandbox.ok(&["checkin", "--charter"]);
        assert!(briefing.contains(current.trim()), "{way}: {briefing}");
        assert_lacks(&briefing, "is lost");
        assert_eq!(sandbox.read(CHARTER), current, "{way}");
    }
}

#[test]
fn an_edited_or_linked_charter_is_never_rewritten() {
    let sandbox = Sandbox::new();
    let edited = FORMER_CHARTER.replace("Ask when stuck", "Ask early");
    sandbox.write(CHARTER, &edited);
    assert_has(&sandbox.ok(&["checkin"]), "Ask early");
    assert_eq!(sandbox.read(CHARTER), edited);

    sandbox.write("team-charter.md", FORMER_CHARTER);
    std::fs::remove_file(sandbox.path(CHARTER)).unwrap();
    std::os::unix::fs::symlink("../team-charter.md", sandbox.path(CHARTER)).unwrap();
    assert_lacks(&sandbox.ok(&["checkin", "--charter"]), "is lost");
    assert_eq!(sandbox.read(CHARTER), FORMER_CHARTER);
}
