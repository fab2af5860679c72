use serde_json::Value;

use crate::common::{Sandbox, assert_has};
use crate::stage::{HERE, sample};

#[track_caller]
fn read(project: &Sandbox, cli: &str, title: &str, screen: impl AsRef<[u8]>) -> Value {
    project
        .run_with_input(&["--json", "pane", "classify", cli, "--title", title], screen)
        .ok()
        .json()
}

/// A sample with a line put in just above the first that holds `marker`.
fn with_line_above(name: &str, marker: &str, line: &str) -> String {
    let screen = sample(name);
    let start = screen[..screen.find(marker).unwrap()].rfind('\n').unwrap();
    format!("{}\n{line}{}", &screen[..start], &screen[start..])
}

#[test]
fn every_recorded_screen_is_read_as_its_name_says() {
    let (project, mut count) = (Sandbox::empty(), 0);
    for cli in ["claude", "codex", "gemini"] {
        let titles = sample(&format!("{cli}/titles.tsv"));
        for file in std::fs::read_dir(format!("{HERE}/../samples/panes/{cli}")).unwrap() {
            let file = file.unwrap().file_name().into_string().unwrap();
            let name = file.split('.').next().unwrap();
            let state = match name.split('-').next().unwrap() {
                "titles" => continue,
                "permission" | "trust" => "waiting",
                _ if name == "idle-with-draft" => "drafting",
                state => state,
            };
            let row = titles.lines().find(|row| row.starts_with(&format!("{name}\t"))).unwrap();
            let screen = sample(&format!("{cli}/{file}"));
            for title in [row.split('\t').nth(1).unwrap(), ""] {
                let reading = read(&project, cli, title, &screen);
                assert_eq!(reading["state"], state, "{cli}/{file}");
                assert_eq!(reading["limit"], Value::Null, "{cli}/{file}");
            }
            let resaved = format!("\u{feff}{}", screen.replace('\n', "  \r\n"));
            assert_eq!(read(&project, cli, "", resaved)["state"], state, "{cli}/{file}");
            count += 1;
        }
    }
    assert_eq!(count, 34);
}

#[test]
fn an_old_spinner_or_a_quoted_dialog_above_a_fresh_prompt_is_idle() {
    let project = Sandbox::empty();
    for (cli, answer, old) in [
        (
            "claude",
            "● Handoff written",
            "✻ Swirling… (esc to interrupt)\n Do you want to proceed?\n ❯ 1. Yes",
        ),
        ("codex", "• Handoff written", "• Working (4s • esc to interrupt)\n› 1. Yes, proceed (y)"),
        ("gemini", "✦ Finished", " ⠧ Thinking... (esc to cancel, 3s)\n│ ● 1. Allow once │\n╰───╯"),
    ] {
        let screen = with_line_above(&format!("{cli}/idle-after-turn.txt"), answer, old);
        assert_eq!(read(&project, cli, "", screen)["state"], "idle", "{cli}");
    }
}

#[test]
fn a_strange_screen_is_unknown_and_a_prompt_under_a_dead_cli_is_exited() {
    let project = Sandbox::empty();
    for cli in ["claude", "codex", "gemini"] {
        for strange in ["", "Welcome to something new\n> ", "\u{1b}[", "a pager\n:"] {
            assert_eq!(read(&project, cli, "", strange)["state"], "unknown", "{cli}: {strange:?}");
        }
        for left in ["idle-fresh", "working", "permission-command"] {
            let screen = sample(&format!("{cli}/{left}.txt")) + "\nuser@host:~/project$ ";
            assert_eq!(read(&project, cli, "✦ Working", screen)["state"], "exited", "{cli}/{left}");
        }
    }
    assert_has(&project.fails(&["pane", "classify", "codx"], 2, "invalid_input"), "codex");
}

#[test]
fn a_dim_hint_is_no_draft_but_a_second_line_is() {
    let project = Sandbox::empty();
    let with = |input: &str| format!("────────────\n❯ {input}\n────────────\n  ? for shortcuts");
    assert_eq!(
        read(&project, "claude", "", with("\u{1b}[7mr\u{1b}[0;2mun the tests\u{1b}[0m"))["state"],
        "idle"
    );
    assert_eq!(
        read(&project, "claude", "", with("\u{1b}[38;2;2;2;2mrun the tests"))["state"],
        "drafting"
    );
    assert_eq!(read(&project, "claude", "", with("\n  second line"))["draft"], "second line");
}

#[test]
fn a_usage_limit_is_noticed_only_while_it_is_the_last_word() {
    let project = Sandbox::empty();
    for (cli, below, notice) in [
        ("claude", "stop hook problem", "  ⎿  You've hit your session limit · resets 3pm"),
        ("codex", "────", "■ You’ve hit your usage limit. Try again at 3:10 PM."),
        (
            "gemini",
            "? for shortcuts",
            "✕ [API Error: You have exhausted your daily quota on this model.]",
        ),
    ] {
        let name = format!("{cli}/idle-after-turn.txt");
        let reading = read(&project, cli, "", with_line_above(&name, below, notice));
        assert_eq!(reading["state"], "idle");
        assert!(reading["limit"].is_string(), "{cli}");
        let old = with_line_above(&name, below, &format!("{notice}{}", "\nMore work.".repeat(4)));
        assert_eq!(read(&project, cli, "", old)["limit"], Value::Null, "{cli}");
    }
}

#[test]
fn a_user_can_replace_a_rule_and_add_a_cli() {
    let project = Sandbox::new();
    let rules = "# Ours\nclaude:\n\tinput: '^>>(?<text>.*)\\z'\nmine:\n\tworking: ['busy\\z']\n";
    let utf16 = [0xfeff].into_iter().chain(rules.encode_utf16()).flat_map(u16::to_le_bytes);
    for saved in [rules.into(), rules.replace('\n', "\r\n").into_bytes(), utf16.collect()] {
        project.write(".context/screens.yaml", saved);
        assert_eq!(read(&project, "claude", "", ">> hello")["draft"], "hello");
        assert_eq!(read(&project, "mine", "", "busy")["state"], "working");
    }
    assert_eq!(
        read(&project, "claude", "", sample("claude/permission-edit.txt"))["state"],
        "waiting"
    );
    for sound in [String::new(), "# nothing yet\n".into(), project.ok(&["pane", "rules"])] {
        project.write(".context/screens.yaml", sound);
        assert_eq!(read(&project, "codex", "", sample("codex/working.txt"))["state"], "working");
    }
    for broken in ["claude:\n  working: ['(']\n", "claude:\n  wroking: []\n"] {
        project.write(".context/screens.yaml", broken);
        assert_has(
            &project.fails(&["pane", "classify", "claude"], 2, "invalid_config"),
            "screens.yaml, line 2",
        );
    }
}
