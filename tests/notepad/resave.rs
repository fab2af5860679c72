//! A file that an editor saved in another way reads like the clean one.

use crate::common::{Sandbox, column};
use crate::histories::{DECISIONS, LOG};
use crate::{imported, sample_text, tasks};

/// The text as editors save it, each with the name of the way.
fn resaves(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 = |unit: fn(u16) -> [u8; 2], text: &str| {
        format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect()
    };
    let indent_with_tabs = |line: &str| {
        let spaces = line.len() - line.trim_start_matches(' ').len();
        format!("{}{}\n", "\t".repeat(spaces.div_ceil(4)), &line[spaces..])
    };
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("BOM", format!("\u{FEFF}{text}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes, &text.replace('\n', "\r\n"))),
        ("UTF-16BE", utf16(u16::to_be_bytes, text)),
        ("tabs", text.lines().map(indent_with_tabs).collect::<String>().into()),
        ("trailing spaces", text.replace('\n', "  \n").into()),
        ("no final newline", text.trim_end().into()),
    ]
}

#[test]
fn a_notepad_reads_the_same_and_is_appended_to_in_its_own_form() {
    let (sandbox, path) = (Sandbox::empty(), "doc/collab/sessions/2026-05-11-retry-policy.md");
    let text = sample_text("notepad/2026-05-11-retry-policy.md");
    sandbox.write(path, &text);
    let clean = sandbox.json(&["notepad", "check"]);
    let shouted = text.replace("Handoff to Claude", "HANDOFF TO CLAUDE").replace("[gem", "[GEM");
    let shouted = shouted.replace("Session:", "SESSION:").replace("Goal", "goal");
    for (way, bytes) in resaves(&text).into_iter().chain([("case", shouted.into())]) {
        sandbox.write(path, &bytes);
        let read = sandbox.json(&["notepad", "check"]);
        for field in ["title", "goal", "entries", "handoff", "handoff_from", "turn"] {
            assert_eq!(read[field], clean[field], "{way}");
        }
        sandbox.by("claude").ok(&["notepad", "append", "Done → ✓", "--handoff", "Read it."]);
        let saved = std::fs::read(sandbox.path(path)).unwrap();
        assert!(saved.starts_with(&bytes), "{way}");
        assert_eq!(saved[bytes.len()..].contains(&b'\r'), bytes.contains(&b'\r'), "{way}");
        let read = sandbox.json(&["notepad", "check"]);
        assert_eq!(read["latest"], "Done → ✓\n\n**→ Handoff:** Read it.", "{way}");
        assert_eq!(read["turn"], "Gemini", "{way}");
    }
}

#[test]
fn a_source_imports_the_same_and_adds_nothing_to_the_clean_one() {
    let export = "task-3 - Export-the-monthly-report.md";
    let beads = r#"{"id": "bd-1", "title": "One", "status": "in_progress", "labels": ["ui"]}
        {"id": "bd-2", "title": "Two", "dependencies": [{"depends_on_id": "bd-1", "type": "blocks"}]}"#;
    let contents = |sandbox: &Sandbox| {
        let list = sandbox.json(&["task", "list"]);
        let rows = list["tasks"].as_array().unwrap().iter();
        let fields = ["title", "body", "status", "owner", "tags", "after", "parent"];
        let mut all: Vec<String> =
            rows.flat_map(|task| fields.map(|field| task[field].to_string())).collect();
        all.extend(column(&sandbox.json(&["log"])["entries"], "summary"));
        all.extend(column(&sandbox.json(&["decisions"])["decisions"], "why"));
        all.join("\n").to_lowercase()
    };
    for (name, text) in [
        ("TODO.md", sample_text("boards/TODO.md")),
        (export, sample_text(&format!("backlog/tasks/{export}"))),
        ("LOG.md", LOG.to_owned()),
        ("DECISIONS.md", DECISIONS.to_owned()),
        ("issues.jsonl", beads.to_owned()),
    ] {
        let (clean, _) = imported(name, &text);
        let expected = contents(&clean);
        for (way, bytes) in resaves(&text).into_iter().chain([("case", text.to_uppercase().into())])
        {
            assert_eq!(contents(&imported(name, &bytes).0), expected, "{name}, {way}");
            clean.write(name, bytes);
            assert_eq!(clean.json(&["import", name])["imported"], 0, "{name}, {way}");
        }
    }
}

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
