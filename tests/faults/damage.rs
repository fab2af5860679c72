//! Files that were cut short or garbled while no command ran.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use calc_core::backend::{Backend, FilesBackend, Position};
use calc_core::{AddTask, Decide, Doctor, ErrorCode, FinishTask, ListTasks, Search, Store};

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

const PAGE: usize = 4096;

fn cached(sandbox: &Sandbox, name: &str) -> PathBuf {
    let mut files = fs::read_dir(sandbox.path(".context/cache")).unwrap().flatten();
    let is_wanted = |file: &str| file.starts_with(name) && file.ends_with(".sqlite");
    files.find(|file| is_wanted(file.file_name().to_str().unwrap())).unwrap().path()
}

#[test]
fn an_index_that_is_gone_cut_or_filled_with_garbage_changes_no_answer() {
    let (sandbox, mut dice) = (project(), Dice::new());
    fill(&sandbox, 12);
    let (expected, path) = (contents(&sandbox), cached(&sandbox, "index"));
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
fn a_flipped_bit_in_either_index_gives_no_wrong_answer_and_no_wrong_write() {
    let (sandbox, mut dice) = (project(), Dice::new());
    let tasks: String = (1..=40).map(|number| format!("- [ ] Original {number}\n")).collect();
    sandbox.write("TODO.md", tasks);
    sandbox.ok(&["import", "TODO.md"]);
    let answers = || {
        let found = open(&sandbox).run(Search::new("original").limit(50)).unwrap().results;
        (contents(&sandbox), found.into_iter().map(|hit| hit.id).collect::<Vec<_>>())
    };
    let expected = answers();
    assert_eq!(expected.1.len(), 40);
    copy(&sandbox, ".context", "../kept");
    let flips = quick_or_long(60, 3000);
    for flip in 0..flips {
        copy(&sandbox, "../kept", ".context");
        let path = cached(&sandbox, if flip % 3 == 2 { "search" } else { "index" });
        let mut bytes = fs::read(&path).unwrap();
        // Half of the flips are in the first bytes of a page, which say where its rows are.
        let page = dice.below(bytes.len() / PAGE) * PAGE;
        bytes[page + dice.below(if flip % 2 == 0 { PAGE } else { 128 })] ^= 1 << dice.below(8);
        fs::write(&path, bytes).unwrap();
        if dice.below(2) == 0 {
            assert_eq!(answers(), expected, "flip {flip}");
        }
        assert_eq!(open(&sandbox).run(AddTask::new("Next")).unwrap().id, "T-041", "flip {flip}");
        assert_eq!(open(&sandbox).run(ListTasks::new()).unwrap().tasks.len(), 41, "flip {flip}");
    }
    report(format!("{flips} bits flipped in the indexes"));
}

#[test]
fn a_record_that_took_anothers_id_is_noticed_and_both_are_given_back() {
    let [sandbox, other] = [project(), project()];
    for (sandbox, title) in [(&sandbox, "First"), (&other, "Second")] {
        open(sandbox).run(AddTask::new(title)).unwrap();
        open(sandbox).run(Decide::new(title, "It is simple")).unwrap();
    }
    for step in ["claim", "submit"] {
        other.by("codex").ok(&["task", step, "T-001"]);
    }
    // What a release with a damaged index wrote: sound transactions that give out used numbers.
    let [journal, other] = [&sandbox, &other].map(|it| FilesBackend::open(it.path(".context")));
    let (journal, start) = (journal.unwrap(), Position::start());
    let entries: Vec<_> =
        other.unwrap().read(&start, 99).unwrap().into_iter().map(|it| it.0).collect();
    let (_, head) = journal.read(&start, 99).unwrap().pop().unwrap();
    journal.append(&head, &entries).unwrap().unwrap();
    assert_has(&sandbox.run(&["task", "list"]).stderr, "two records have the id D-001");
    assert!(!open(&sandbox).run(Doctor::new()).unwrap().ok);
    let health = open(&sandbox).run(Doctor::new().fix(true)).unwrap();
    assert_has(&format!("{health:?}"), "the later T-001 is now T-002");
    for (id, title) in [("T-001", "First"), ("T-002", "Second")] {
        assert_eq!(sandbox.task(id)["title"], title);
        assert_has(&sandbox.read(".context/DECISIONS.md"), title);
    }
    assert_eq!(sandbox.task("T-002-R")["review_of"], "T-002");
    assert_eq!(sandbox.run(&["task", "list"]).stderr, "");
    assert_goes_on(&sandbox);
}

#[test]
fn a_rebuild_that_is_stuck_holds_nobody_up_for_ever() {
    let sandbox = project();
    // Enough for a rebuild to wait for its turn.
    for _ in 0..3 {
        open(&sandbox).run(AddTask::new("Long").body("x".repeat(1 << 19))).unwrap();
    }
    let index = cached(&sandbox, "index");
    fs::remove_file(&index).unwrap();
    let stuck = File::create(index.with_extension("lock")).unwrap();
    stuck.lock().unwrap();
    let store =
        Store::builder("codex").lock_wait(Duration::from_millis(50)).open(&sandbox.dir).unwrap();
    assert_eq!(store.run(AddTask::new("Next")).unwrap().id, "T-004");
    assert!(!index.exists());
}
