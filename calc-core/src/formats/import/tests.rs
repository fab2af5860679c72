use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::labels::split_time;
use super::{ImportFormat, source};
use crate::{ErrorCode, Import, Result, Store, Workspace};

const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n",
    "\n\n",
    " ",
    "  ",
    "\t",
    "- ",
    "\n- [ ] ",
    "\n  * [x] ",
    "1. ",
    "[",
    "]",
    "(",
    ")",
    "\n# ",
    "\n## ",
    "\n### ",
    "---",
    "```",
    "~~",
    "**",
    "__",
    "> ",
    "<!--",
    "-->",
    "|",
    "\\",
    "\n| Task | Status |\n|-|-|\n",
    "Status:",
    "Done",
    "Objective",
    "S-4",
    "D1",
    "D2",
    "@codex",
    "#tag",
    "P1",
    "✅",
    "결제",
    "İ",
    "\u{A0}",
    "\u{2003}",
    "\u{B}",
    "2026-05-30",
    "-190410",
    "T09:10",
    "3 May",
    "supersedes ",
    "after ",
    ":",
    ",",
    "\"",
    ">-",
    "---\nid: 1\nstatus: ",
    "\ntitle: ",
    "\ndependencies: ",
    "word",
    "[a](b)",
    "[a]: b",
    "===",
];

fn any_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        12 => select(PIECES).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

/// A project in which every file has this text.
#[derive(Debug)]
struct Everywhere(String);

impl Workspace for Everywhere {
    fn read_named(&self, _: &str, _: usize) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.0.clone().into()))
    }
}

#[test]
fn dates_are_read_in_every_spelling_and_leave_the_title() {
    for (typed, time) in [
        ("2026-02-03 Title", "2026-02-03T00:00:00Z"),
        ("[2026-07-25-190410] Title", "2026-07-25T19:04:10Z"),
        ("2026/2/3 14:30 — Title", "2026-02-03T14:30:00Z"),
        ("Title (2026-02-03T14:30:05.123+02:00)", "2026-02-03T12:30:05Z"),
        ("Feb 3, 2026: Title", "2026-02-03T00:00:00Z"),
        ("3 February 2026 - Title", "2026-02-03T00:00:00Z"),
    ] {
        assert_eq!(split_time(typed), Some((time.parse().unwrap(), "Title".into())), "{typed}");
    }
    for unclear in ["03/02/2026", "2026-13-01", "version 1.2.3"] {
        assert_eq!(split_time(unclear), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 400, ..Default::default() })]

    #[test]
    fn any_text_imports_once_or_is_refused_as_invalid(text in any_text()) {
        let bridge = serde_json::json!({"messages": [{"content": text, "to": text}], "task_queue": [text]});
        let files = ["TODO.md", "LOG.md", "DECISIONS.md", "task-1 - A.md", "other.md", "a.json"];
        for (file, text) in files.map(|file| (file, text.clone())).into_iter().chain([("b.json", bridge.to_string())]) {
            let store = Store::builder("human").workspace(Everywhere(text));
            let store = store.with_backend(crate::backend::MemoryBackend::new());
            match store.run(Import::new(file)) {
                Ok(_) => prop_assert_eq!(store.run(Import::new(file))?.imported, 0),
                Err(error) => prop_assert_eq!(error.code, ErrorCode::InvalidInput),
            }
        }
    }

    #[test]
    fn a_boxed_line_after_any_text_is_imported_or_reported(text in any_text()) {
        let text = format!("{text}\n\n- [ ] Needle\n");
        let last = text.lines().count();
        if let Ok(source::Source::Foreign(draft)) = source::file("a", &text, Some(ImportFormat::Board)) {
            let is_skipped = |warning: &String| {
                let mut numbers = crate::base::text::words(warning).filter_map(|word| word.parse::<usize>().ok());
                warning.contains("skipped") && numbers.next().zip(numbers.next()).is_some_and(|(first, count)| first + count > last)
            };
            let mut texts = draft.tasks.iter().flat_map(|task| [&task.title, &task.body]);
            let is_kept = texts.any(|text| text.contains("Needle")) || draft.objective.is_some();
            prop_assert!(is_kept || draft.report.warnings.iter().any(is_skipped));
        }
    }
}
