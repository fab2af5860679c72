//! The daily commands at 80 columns, with and without colour.
//!
//! After a deliberate change, run these with `INSTA_UPDATE=always` and read the diff.

use serde_json::json;

use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::hook;
use crate::screen::Screen;
use crate::stage::Tmux;

/// A morning's work, in which every kind of row appears. It is seen at 20:00 in Tokyo.
fn morning() -> Sandbox {
    let mut project = Sandbox::empty().with_variable("TZ", "JST-9");
    for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
        project = project.with_variable(name, "2026-04-02T05:00:00Z");
    }
    project.git(&["init", "-q", "-b", "main"]);
    project.commit("price.py", "def price(cents):\n    return cents / 100\n");
    let run = |who: &str, time: &str, words: &[&str]| project.by(who).at(time).ok(words);
    run("human", "06:00", &["init"]);
    run("human", "06:00", &["objective", "Take payments in euros by Friday"]);
    let long = "Move the invoices of every customer to the new schema without any downtime";
    for title in ["Round prices", "請求書を毎月の終わりに作って、お客様に送る 🧾", long, "Refunds"]
    {
        run("human", "06:00", &["task", "add", title]);
    }
    run("human", "06:00", &["task", "add", "Write the docs", "--after", "3", "--tag", "docs"]);
    run("human", "06:00", &["task", "add", "Rotate the keys", "--priority", "0", "--to", "codex"]);
    run("gemini", "06:30", &["task", "claim", "3"]);
    run("claude", "08:00", &["task", "claim", "1"]);
    project.write("price.py", "def price(cents):\n    return round(cents / 100, 2)\n");
    run("claude", "08:30", &["task", "submit", "1", "--file", "price.py"]);
    run("codex", "09:00", &["review", "approve", "T-001-R"]);
    run("codex", "09:30", &["task", "claim", "4"]);
    let question = "Should a refund go back to the card, or become credit on the account?";
    run("codex", "09:55", &["task", "escalate", "4", question]);
    run("claude", "10:30", &["task", "claim", "2"]);
    run("codex", "10:48", &["ask", "human", "May I add a dependency?"]);
    run("claude", "10:50", &["lock", "invoice.py", "--task", "2"]);
    hook(&project.at("10:57"), "PermissionRequest", json!({}));
    project.by("human").at("11:00")
}

#[test]
fn the_daily_commands_at_80_columns() {
    let Some(tmux) = Tmux::start(&morning()) else { return };
    let commands = [
        ("status", "calc"),
        ("since", "calc --since 15:00"),
        ("list", "calc task list"),
        ("show", "calc task show 4"),
        ("diff", "calc task diff 1"),
        ("error", "calc task drop 5 6"),
    ];
    for (name, command) in commands {
        let (coloured, plain) =
            (Screen::of(&tmux, command), format!("export NO_COLOR=1; {command}"));
        let plain = Screen::of(&tmux, &plain);
        assert!(!plain.overflows(), "{command} does not fit:\n{}", plain.text());
        assert_eq!(coloured.text(), plain.tagged(), "only the colour differs");
        insta::assert_snapshot!(format!("{name}-plain"), plain.tagged(), command);
        insta::assert_snapshot!(format!("{name}-colour"), coloured.tagged(), command);
    }
}

#[test]
fn help_fits_and_starts_with_the_daily_commands() {
    let Some(tmux) = Tmux::start(&Sandbox::empty()) else { return };
    for command in ["calc --help", "calc task list --help", "calc import -h"] {
        assert!(!Screen::of(&tmux, command).overflows(), "{command} does not fit");
    }
    let narrow = Screen::of(&tmux, "stty cols 50; calc -h").text();
    assert!(narrow.lines().all(|line| line.chars().count() <= 50), "{narrow}");
    let first_group = |script| {
        let help = Screen::of(&tmux, script).tagged();
        help.split("\n\n").take(3).collect::<Vec<_>>().join("\n\n")
    };
    insta::assert_snapshot!("help-plain", first_group("NO_COLOR=1 calc --help"));
    insta::assert_snapshot!("help-colour", first_group("calc --help"));
    assert_has(&tmux.project.ok(&["up", "--help"]), "Examples:\n  calc up claude codex");
}

#[test]
fn pipes_json_and_agents_get_plain_whole_text() {
    let project = Sandbox::new();
    let title = "A title that is far too long for a terminal of eighty columns to hold in one row";
    project.add(title);
    let piped = project.ok(&["task", "list"]);
    assert_eq!(piped, format!("T-001    todo    P2 {title}\n"));

    let forced = project.with_variable("CLICOLOR_FORCE", "1");
    assert_has(&forced.ok(&["task", "list"]), "\x1b[36mT-001\x1b[0m");
    assert_has(&forced.ok(&["task", "list"]), title);
    assert_eq!(forced.with_variable("NO_COLOR", "1").ok(&["task", "list"]), piped);
    assert_eq!(forced.json(&["task", "list"]), project.json(&["task", "list"]));

    let Some(tmux) = Tmux::start(&project) else { return };
    let agents = Screen::of(&tmux, "GEMINI_CLI=1 calc task list");
    assert_eq!(agents.tagged().replace('\n', ""), piped.trim_end());
}

#[test]
fn stored_text_cannot_colour_or_drive_the_terminal() {
    let project = Sandbox::new().with_variable("CLICOLOR_FORCE", "1");
    let text = "a\x1b[35mb\x1b]0;title\x07c\u{1}00000000000000003d";
    project.ok(&["objective", text]);
    project.ok(&["task", "add", text, "--body", text]);
    project.by("codex").ok(&["ask", "human", text]);
    for command in [&["objective"][..], &["status"], &["task", "list"], &["task", "show", "1"]] {
        let shown = project.ok(command);
        assert_has(&shown, "a\u{FFFD}[35mb\u{FFFD}]0;title\u{FFFD}c\u{FFFD}00000000000000003d");
        assert_lacks(&shown, "\u{1}");
    }
}

#[test]
fn a_tall_diff_goes_to_the_pager() {
    let project = Sandbox::new();
    project.add("Count");
    project.by("codex").ok(&["task", "claim", "1"]);
    project.write("numbers", (1..=60).map(|number| format!("n{number}\n")).collect::<String>());
    project.by("codex").ok(&["task", "submit", "1", "--file", "numbers"]);
    let Some(tmux) = Tmux::start(&project) else { return };

    let screen = Screen::start(&tmux, 24, "PAGER='tee ../paged | wc -l' calc review show T-001-R");
    screen.ends();
    assert_lacks(&screen.text(), "n60");
    assert_has(&project.read("../paged"), "\x1b[32m+n60\x1b[0m");

    let screen = Screen::start(&tmux, 24, "PAGER=no-such-pager calc task diff 1");
    screen.ends();
    assert_has(&screen.tagged(), "«green|+n60»");

    let screen = Screen::start(&tmux, 24, "PAGER='cat > ../unused' calc task diff 1 | tail -n 1");
    screen.shows("+n60");
    assert!(!project.path("../unused").exists());
}
