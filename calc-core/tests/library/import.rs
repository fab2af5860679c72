//! Importing text that is made of the pieces that boards are made of, in any order.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use calc_core::backend::MemoryBackend;
use calc_core::*;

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
    "\n- [ ] 1. ",
    "\n- [-]* 1.1 ",
    "\n- [ ] T001 [P] ",
    "\n## Phase 1\n",
    "\n## Next\n",
    "\n  - After: 1",
    "\n  Criteria:\n",
    "Summary,Status\n",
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

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 400, ..Default::default() })]

    #[test]
    fn any_text_imports_once_or_is_refused_as_invalid(text in any_text()) {
        let bridge = serde_json::json!({"messages": [{"content": text, "to": text}], "task_queue": [text]});
        let files = ["TODO.md", "LOG.md", "DECISIONS.md", "task-1 - A.md", "other.md", "a.json"];
        for (file, text) in files.map(|file| (file, text.clone())).into_iter().chain([("b.json", bridge.to_string())]) {
            let store = Store::builder("human").workspace(Everywhere(text));
            let store = store.with_backend(MemoryBackend::new());
            match store.run(Import::new(file)) {
                Ok(_) => prop_assert_eq!(store.run(Import::new(file))?.imported, 0),
                Err(error) => prop_assert_eq!(error.code, ErrorCode::InvalidInput),
            }
        }
    }

    #[test]
    fn any_text_in_any_format_imports_once_and_then_has_nothing_to_update(
        text in any_text(),
        format in select(ImportFormat::ALL),
    ) {
        let store = Store::builder("human").workspace(Everywhere(text)).with_backend(MemoryBackend::new());
        let import = Import::new("a").format(format);
        match store.run(import.clone()) {
            Ok(_) => {
                let again = store.run(import.update(true))?;
                prop_assert_eq!((again.imported, again.updated), (0, 0));
            }
            Err(error) => prop_assert_eq!(error.code, ErrorCode::InvalidInput),
        }
    }

    #[test]
    fn a_boxed_line_after_any_text_is_imported_or_reported(text in any_text()) {
        let text = format!("{text}\n\n- [ ] Needle\n");
        let last = text.lines().count();
        let store = Store::builder("human").workspace(Everywhere(text)).with_backend(MemoryBackend::new());
        if let Ok(report) = store.run(Import::new("a").format(ImportFormat::Board)) {
            let is_skipped = |warning: &String| {
                let mut numbers = warning.split(|c: char| !c.is_alphanumeric()).filter_map(|word| word.parse::<usize>().ok());
                warning.contains("skipped") && numbers.next().zip(numbers.next()).is_some_and(|(first, count)| first + count > last)
            };
            let is_kept = store.run(Export::new())?.text.contains("Needle");
            prop_assert!(is_kept || report.warnings.iter().any(is_skipped));
        }
    }
}
