//! Participants that can read the notepad but not write it.

use crate::common::{Sandbox, assert_has, assert_lacks};
use crate::topics::{TOPIC, started};

const ENTRY: &str = "## [ChatGPT, 23:59]\n\nUse jitter.\n\n**→ Handoff to Claude:** Add it.";

#[test]
fn an_entry_is_found_however_the_chat_window_gave_it() {
    let margin = |margin: &str| ENTRY.lines().map(|line| format!("{margin}{line}\n")).collect();
    for block in [
        ENTRY.to_owned(),
        format!("Sure! Here it is:\n\n```markdown\n---\n\n{ENTRY}\n```\n\nAnything else?"),
        format!("markdown\nCopy code\n{ENTRY}\n\nAnything else?"),
        ENTRY.replace("## ", "").replace("**", ""),
        ENTRY.replace(' ', "\u{A0}").replace('\n', "\u{200B}\r\n"),
        ENTRY.replace("23:59", "HH:MM"),
        margin("    "),
        margin("> "),
    ] {
        let sandbox = started(Sandbox::empty()).by("human");
        let before = sandbox.read(TOPIC);
        assert_has(&sandbox.run_with_input(&["notepad", "paste"], &block).ok().stdout, "relayed");
        let entry = "\n---\n\n## [ChatGPT, 09:10]\n\n*Relayed by Human.*\n\nUse jitter.\n\n\
                     **→ Handoff to Claude:** Add it.\n";
        assert_eq!(sandbox.read(TOPIC), before + entry, "{block}");
    }
}

#[test]
fn code_inside_the_wrapping_fence_is_kept_and_echoed_entries_are_not_repeated() {
    let sandbox = started(Sandbox::empty());
    sandbox.ok(&["notepad", "append", "First.", "--handoff", "Go."]);
    let entry = ENTRY.replace("Use jitter.", "```\nsleep 1\n```");
    let block = format!("```\n## [Claude, 09:10]\nFirst.\n\n→ Handoff: Go.\n\n---\n{entry}\n```");
    assert_eq!(sandbox.json(&["notepad", "paste", &block])["number"], 2);
    assert_has(&sandbox.read(TOPIC), "\n\n```\nsleep 1\n```\n\n**→ Handoff to Claude");
}

#[test]
fn a_block_that_is_cut_repeated_or_doubled_is_refused() {
    let sandbox = started(Sandbox::empty());
    sandbox.ok(&["notepad", "paste", ENTRY]);
    let before = sandbox.read(TOPIC);
    let two = format!("{}\n\n{}", ENTRY.replace("Use", "Try"), ENTRY.replace("Use", "No"));
    for (block, status, code, cause) in [
        (ENTRY, 3, "refused", "already in"),
        ("Use jitter.", 2, "invalid_input", "no heading"),
        ("## [ChatGPT, 10:00]\nUse jit", 2, "invalid_input", "cut short"),
        (&two, 2, "invalid_input", "more than one"),
    ] {
        assert_has(&sandbox.fails(&["notepad", "paste", block], status, code), cause);
    }
    assert_eq!(sandbox.read(TOPIC), before);
    sandbox.ok(&["notepad", "paste", "## [ChatGPT, 10:00]\nAgreed.", "--handoff", "none"]);
    assert!(sandbox.json(&["notepad", "check"])["handoff"].is_null());
}

#[test]
fn a_read_only_participant_gets_a_link_and_a_form() {
    let sandbox = started(Sandbox::repository());
    sandbox.append("doc/collab/PROTOCOL.md", "| ChatGPT | In a browser, read-only |\n");
    let append =
        |to| sandbox.run(&["notepad", "append", "Hi.", "--to", to, "--handoff", "Go."]).ok();
    assert_has(&append("chatgpt").stderr, "no remote");
    sandbox.git(&["remote", "add", "origin", "https://me:secret@example.com/team/shop.git"]);
    let run = append("chatgpt");
    assert_has(&run.stdout, &format!("https://example.com/team/shop/blob/main/{TOPIC}"));
    assert_has(&run.stderr, "commit and push");
    assert_has(&sandbox.fails(&["notepad", "paste", &run.stdout], 2, "invalid_input"), "the form");
    assert_lacks(&append("codex").stdout, "https://");
}
