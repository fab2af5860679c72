//! Files that were cut short or garbled while no command ran.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use calc_core::{AddTask, Decide, Doctor, ErrorCode, FinishTask, ListTasks, Store};

use crate::common::{Sandbox, assert_has};
use crate::{
    Dice, JOURNAL, assert_goes_on, contents, copy, fill, open, project, quick_or_long, report,
};

/// Every place in a long run. In CI, those at both ends and some between.
fn places(range: std::ops::Range<usize>, between: usize) -> Vec<usize> {
    let mut dice = Dice::new();
    let is_wanted = |at: &usize| {
        *at < range.start + 2
            || *at + 3 >= range.end
            || dice.below(range.len()) < quick_or_long(between, usize::MAX)
    };
    range.clone().filter(is_wanted).collect()
}

fn set_aside(sandbox: &Sandbox) -> Vec<u8> {
    let files = fs::read_dir(sandbox.path(".context/set-aside")).into_iter().flatten();
    files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_journal_cut_at_any_byte_of_its_last_transaction_has_all_of_it_or_none() {
    let sandbox = project();
    fill(&sandbox, 4);
    let (before, start) = (contents(&sandbox), sandbox.read(JOURNAL).len());
    // A crash in the middle of a write leaves the views as they were before it.
    copy(&sandbox, ".context", "../kept");
    open(&sandbox).run(FinishTask::new("2").no_evidence("Agreed — in chat")).unwrap();
    let (after, journal) = (contents(&sandbox), fs::read(sandbox.path(JOURNAL)).unwrap());
    let cuts = places(start..journal.len() + 1, 25);
    for cut in &cuts {
        copy(&sandbox, "../kept", ".context");
        sandbox.write(JOURNAL, &journal[..*cut]);
        if cut + 1 >= journal.len() {
            assert_eq!(contents(&sandbox), after);
        } else {
            assert_eq!(contents(&sandbox), before, "cut at {cut}");
            assert_eq!(set_aside(&sandbox), journal[start..*cut]);
        }
        assert_goes_on(&sandbox);
    }
    report(format!("a journal cut at {} places", cuts.len()));
}

#[test]
fn a_flipped_bit_is_never_believed_and_costs_one_transaction_at_most() {
    let (sandbox, mut dice, titles) = (project(), Dice::new(), ["First", "Second", "Third"]);
    titles.iter().for_each(|title| drop(sandbox.add(title)));
    copy(&sandbox, ".context", "../kept");
    let journal = fs::read(sandbox.path(JOURNAL)).unwrap();
    let mut flips = places(0..journal.len(), 25);
    flips.extend((0..journal.len()).filter(|at| journal[*at] == b'\n').flat_map(|at| [at - 4, at]));
    for at in &flips {
        copy(&sandbox, "../kept", ".context");
        let mut flipped = journal.clone();
        flipped[*at] ^= 1 << dice.below(8);
        sandbox.write(JOURNAL, &flipped);
        let store = open(&sandbox);
        match store.run(ListTasks::new()) {
            Ok(_) => assert_has(&store.take_warnings().concat(), "set-aside"),
            Err(error) => {
                assert_eq!(error.code, ErrorCode::Damaged);
                assert!(store.run(Doctor::new().fix(true)).unwrap().ok);
            }
        }
        let line = journal[..*at].iter().filter(|byte| **byte == b'\n').count();
        let mut found: Vec<_> =
            store.run(ListTasks::new()).unwrap().tasks.into_iter().map(|task| task.title).collect();
        let mut others = titles.to_vec();
        let hit = others.remove(line);
        // A line whose only fault is its line end can be kept.
        found.retain(|title| title != hit || journal[*at] != b'\n');
        assert_eq!(found, others, "flipped at {at}");
        assert!(set_aside(&sandbox).contains(&flipped[*at]));
        assert_goes_on(&sandbox);
    }
    report(format!("a bit flipped at {} places", flips.len()));
}

#[test]
fn half_an_entry_at_the_end_of_a_view_is_not_taken_for_a_hand_edit() {
    const DECISIONS: &str = ".context/DECISIONS.md";
    const DRAWN: &str = ".context/local/views.json";
    let sandbox = project();
    let (drawn, start) = (sandbox.read(DRAWN), sandbox.read(DECISIONS).len());
    open(&sandbox).run(Decide::new("Use files", "They are simple — and plain")).unwrap();
    let (expected, view) = (contents(&sandbox), sandbox.read(DECISIONS));
    for cut in places(start..view.len(), 40) {
        sandbox.write(DRAWN, &drawn);
        sandbox.write(DECISIONS, &view.as_bytes()[..cut]);
        assert_eq!(contents(&sandbox), expected, "cut at {cut}");
        assert_eq!(sandbox.read(DECISIONS), view);
    }
}

fn index_of(sandbox: &Sandbox) -> PathBuf {
    let files =
        fs::read_dir(sandbox.path(".context/cache")).unwrap().map(|file| file.unwrap().path());
    files.into_iter().find(|file| file.extension().is_some_and(|end| end == "sqlite")).unwrap()
}

#[test]
fn an_index_that_is_gone_cut_or_filled_with_garbage_changes_no_answer() {
    const PAGE: usize = 4096;
    let (sandbox, mut dice) = (project(), Dice::new());
    fill(&sandbox, 12);
    let (expected, path) = (contents(&sandbox), index_of(&sandbox));
    copy(&sandbox, ".context", "../kept");
    let index = fs::read(&path).unwrap();
    let noise: Vec<u8> = index.iter().map(|_| dice.below(256) as u8).collect();
    let mut ruins = vec![None, Some(Vec::new()), Some(noise.clone())];
    for start in (0..index.len()).step_by(PAGE * quick_or_long(3, 1)) {
        let with =
            |page: &[u8]| Some([&index[..start], &page[..PAGE], &index[start + PAGE..]].concat());
        ruins.extend([
            with(&noise[start..]),
            with(&[0; PAGE]),
            Some(index[..start + 100].to_vec()),
        ]);
    }
    for (number, ruin) in ruins.iter().enumerate() {
        copy(&sandbox, "../kept", ".context");
        match ruin {
            Some(bytes) => fs::write(&path, bytes).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }
        assert_eq!(contents(&sandbox), expected, "ruin {number}");
        assert_goes_on(&sandbox);
    }
    report(format!("an index ruined in {} ways", ruins.len()));
}

#[test]
fn a_rebuild_that_is_stuck_holds_nobody_up_for_ever() {
    let sandbox = project();
    // Enough for a rebuild to wait for its turn.
    for _ in 0..3 {
        open(&sandbox).run(AddTask::new("Long").body("x".repeat(1 << 19))).unwrap();
    }
    let index = index_of(&sandbox);
    fs::remove_file(&index).unwrap();
    let stuck = File::create(index.with_extension("lock")).unwrap();
    stuck.lock().unwrap();
    let store =
        Store::builder("codex").lock_wait(Duration::from_millis(50)).open(&sandbox.dir).unwrap();
    assert_eq!(store.run(AddTask::new("Next")).unwrap().id, "T-004");
    assert!(!index.exists());
}
