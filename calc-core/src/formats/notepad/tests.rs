use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::compose::{DraftEntry, Fences, gap_after};
use super::document::{Document, Handoff};
use super::roster::Roster;
use super::{marks, paste, relay};

const PIECES: &str = r"(\PC|\n|\n\n|\t|    |> |- |---\n|```|```rust|~~~|<!--|-->|## \[|\]|Claude|, 09:10|—|\n## \[Codex, 10:00\]\n|\*\*|→ |Handoff| to |:|Task:|\| Handle \||\*\*This topic is closed\.\*\*){0,40}";

fn page(text: &str) -> Document {
    Document::parse(text, &Roster::default())
}

fn handoff_of(body: &str) -> Option<(Option<String>, String)> {
    let document = page(&format!("## [Claude, 09:10]\n\n{body}\n"));
    document.latest_handoff().map(|(_, handoff, _)| (handoff.to.clone(), handoff.text.clone()))
}

#[test]
fn headings_are_read_in_every_form() {
    for (line, time, title) in [
        ("## [Claude, 09:10]", Some("09:10"), None),
        ("## [Claude, ~09:10]", Some("~09:10"), None),
        ("## [Claude, 2026-05-11T09:20:00+02:00]", Some("2026-05-11T09:20:00+02:00"), None),
        ("## [Claude, 09:10 — rate limits]", Some("09:10"), Some("rate limits")),
        ("## [Claude, 09:10] - rate limits", Some("09:10"), Some("rate limits")),
        ("## [Claude — rate limits]", None, Some("rate limits")),
        ("## [Claude]", None, None),
        ("### [Claude 09:10]  ", Some("09:10"), None),
        ("##\t[Claude,\t09:10]", Some("09:10"), None),
        ("## Claude, 09:10", Some("09:10"), None),
    ] {
        assert_eq!(marks::heading(line), Some(marks::Heading { handle: "Claude", time, title }));
    }
    for line in ["## [Docs](https://example.com)", "## [1.2.0] - 2026-05-11", "## Plan", "> ## [A]"]
    {
        assert_eq!(marks::heading(line), None, "{line}");
    }
}

#[test]
fn a_heading_without_a_time_needs_a_rule_or_a_known_handle() {
    let document = page("## [Claude, 09:10]\n## [Unreleased]\n## [CLAUDE]\n---\n## [Grok]\n");
    let handles: Vec<_> = document.entries.iter().map(|entry| entry.handle.as_str()).collect();
    assert_eq!(handles, ["Claude", "CLAUDE", "Grok"]);
}

#[test]
fn handoffs_are_read_in_every_form() {
    for (body, to) in [
        ("**→ Handoff:** Do it now.", None),
        ("**-> Handoff:** Do it now.", None),
        ("-> Handoff: Do it now.", None),
        ("→ HANDOFF: Do it\nnow.\n\nThanks.", None),
        ("**→ Handoff**: Do it now.", None),
        ("**→ Handoff:**\n\nDo it now.", None),
        ("→ Handoff to Gemini: Do it now.", Some("Gemini")),
        ("**→ Handoff (Gemini):** Do it now.", Some("Gemini")),
        ("**→ Handoff:** Do it now.\n\n> **→ Handoff:** Stale.", None),
        ("**→ Handoff:** Do it now.\n\n```\n**→ Handoff:** An example.\n```", None),
        ("**→ Handoff:** Do it now.\n\nYour → Handoff: line was unclear.", None),
    ] {
        assert_eq!(handoff_of(body), Some((to.map(Into::into), "Do it now.".into())), "{body}");
    }
    assert_eq!(handoff_of("**→ Handoff:** None. We are done."), None);
    assert_eq!(handoff_of("Handoffs are hard: really."), None);
}

#[test]
fn task_context_and_deliverable_lines_go_with_the_handoff() {
    let document =
        page("## [A, 1:00]\n→ Handoff: Go.\n\n- **Task:** x\nContext: y\n**Deliverable**: z");
    let handoff = document.latest_handoff().unwrap().1;
    assert_eq!(handoff.text, "Go.");
    assert_eq!(handoff.details, ["Task: x", "Context: y", "Deliverable: z"]);
}

#[test]
fn a_fence_left_open_swallows_no_later_entry() {
    let document =
        page("## [A, 1:00]\n```\nx\n\n---\n## [B, 2:00]\n```sh\ny\n```\n→ Handoff: Go.\n");
    assert_eq!((document.entries.len(), document.unclosed), (2, Some(2)));
    assert_eq!(document.latest_handoff().unwrap().1.text, "Go.");
}

#[test]
fn links_follow_the_forge_and_hold_no_credentials() {
    let link = |remote| relay::web_link(remote, "main", "doc/a b.md");
    for (remote, document) in [
        ("git@github.com:o/r.git", "https://github.com/o/r/blob"),
        ("https://me:secret@github.com/o/r", "https://github.com/o/r/blob"),
        ("ssh://git@gitlab.com:2222/o/g/r.git/", "https://gitlab.com/o/g/r/-/blob"),
        ("https://codeberg.org/o/r.git", "https://codeberg.org/o/r/src/branch"),
    ] {
        assert_eq!(link(remote), Some(format!("{document}/main/doc/a%20b.md")));
    }
    for local in ["/srv/r.git", "../r", "file:///srv/r.git", "nas:r.git"] {
        assert_eq!(link(local), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 300, ..Default::default() })]

    #[test]
    fn any_text_is_read_and_entries_point_at_their_headings(text in PIECES) {
        let roster = Roster::parse(&text);
        let lines: Vec<&str> = text.lines().collect();
        for entry in Document::parse(&text, &roster).entries {
            prop_assert!(lines[entry.line - 1].contains(&entry.handle));
        }
        for turn in paste::read(&text, &roster).unwrap_or_default().0 {
            prop_assert!(marks::is_handle(&turn.handle));
        }
    }

    #[test]
    fn any_body_adds_one_entry_with_its_own_handoff(earlier in PIECES, body in PIECES) {
        let handoff = Handoff { text: "Go on.".into(), ..Handoff::default() };
        let turn = DraftEntry { handle: "Me".into(), body, handoff: Some(handoff), ..DraftEntry::default() };
        let after = [Fences::Keep, Fences::Disarm].map(|fences| {
            page(&format!("{earlier}{}{}", gap_after(&earlier), turn.draw("09:00", None, fences)))
        });
        let place = page(&earlier).entries.len();
        let after = after.iter().find(|document| turn.is_last_of(document, place));
        let latest = after.and_then(Document::latest_handoff);
        prop_assert_eq!(latest.map(|(_, handoff, _)| handoff.text.as_str()), Some("Go on."));
    }
}
