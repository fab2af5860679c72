//! The tests that every backend passes, for use in your own test suite.
//!
//! ```
//! use calc_core::backend::{MemoryBackend, conformance};
//!
//! conformance::check(|| {
//!     let journal = MemoryBackend::new();
//!     move || journal.clone()
//! });
//! ```

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use crate::kernel::backend::{Backend, Entry, Position};
use crate::{AddTask, ClaimTask, ErrorCode, ListTasks, Store};

const RACERS: usize = 8;

/// Runs every case, and panics at the first thing that does not hold.
///
/// `new_journal` makes an empty journal and returns a function that opens one more connection to it.
pub fn check<B, Open>(new_journal: impl Fn() -> Open)
where
    B: Backend + 'static,
    Open: Fn() -> B,
{
    entries_come_back_whole_and_in_order(new_journal());
    a_stale_head_changes_nothing(new_journal());
    one_racer_wins(new_journal());
    a_replaced_tail_voids_its_positions(new_journal());
    a_position_from_another_journal_is_refused(new_journal(), new_journal());
    a_wait_ends_at_a_change_or_on_time(new_journal());
    stores_share_one_board(new_journal());
}

fn entry(text: &str) -> Entry {
    Entry::new(serde_json::json!({ "id": text }).to_string())
}

fn append(backend: &impl Backend, head: &Position, entries: &[Entry]) -> Position {
    let appended = backend.append(head, entries).expect("append works");
    appended.expect("an append at the head is accepted")
}

fn read_all(backend: &impl Backend, from: &Position) -> (Vec<Entry>, Position) {
    let (mut entries, mut position) = (Vec::new(), from.clone());
    loop {
        let page = backend.read(&position, 2).expect("read works");
        assert!(page.len() <= 2, "read returns at most `limit` entries");
        let Some((_, last)) = page.last() else {
            return (entries, position);
        };
        position = last.clone();
        entries.extend(page.into_iter().map(|(entry, _)| entry));
    }
}

fn assert_history_changed(backend: &impl Backend, position: &Position) {
    let code = backend.read(position, 1).map_err(|error| error.code);
    assert_eq!(code, Err(ErrorCode::HistoryChanged), "at {position:?}");
}

fn entries_come_back_whole_and_in_order<B: Backend>(open: impl Fn() -> B) {
    let (writer, start) = (open(), Position::start());
    assert_eq!(read_all(&writer, &start), (Vec::new(), start.clone()));
    let entries = [
        entry("plain"),
        Entry::new(r#"{"id": "spacing and key order are kept",  "a": 1.50}"#),
        entry("\u{0}\n\"'\\ 日本語 🦀"),
        entry(&"large ".repeat(400_000)),
        entry("last"),
    ];
    let middle = append(&writer, &start, &entries[..1]);
    let head = append(&writer, &middle, &entries[1..]);
    assert!(read_all(&open(), &start) == (entries.to_vec(), head.clone()));
    assert!(read_all(&open(), &middle).0 == entries[1..]);
    assert_eq!(append(&writer, &head, &[]), head, "an empty batch");
}

fn a_stale_head_changes_nothing<B: Backend>(open: impl Fn() -> B) {
    let (first, second, start) = (open(), open(), Position::start());
    let stale = append(&first, &start, &[entry("a")]);
    let head = append(&first, &stale, &[entry("b")]);
    for position in [&start, &stale] {
        assert_eq!(second.append(position, &[entry("c")]), Ok(None));
        assert_eq!(second.replace_tail(&start, position, &[]), Ok(None));
    }
    let expected = (vec![entry("a"), entry("b")], head);
    assert_eq!(read_all(&second, &start), expected);
}

fn one_racer_wins<B: Backend>(open: impl Fn() -> B) {
    let handles: Vec<B> = (0..RACERS).map(|_| open()).collect();
    let mut head = Position::start();
    for round in 0..10 {
        let barrier = Barrier::new(RACERS);
        let race = |racer: usize| {
            barrier.wait();
            let batch = [0, 1].map(|part| entry(&format!("{round}.{racer}.{part}")));
            let won = handles[racer].append(&head, &batch).expect("append works");
            won.map(|head| (batch.to_vec(), head))
        };
        let winners: Vec<_> = thread::scope(|scope| {
            let racers: Vec<_> = (0..RACERS).map(|n| scope.spawn(move || race(n))).collect();
            let results = racers.into_iter().map(|racer| racer.join());
            results.filter_map(|won| won.expect("no panic")).collect()
        });
        assert_eq!(winners, [read_all(&handles[0], &head)], "one winner");
        head = winners[0].1.clone();
    }
}

fn a_replaced_tail_voids_its_positions<B: Backend>(open: impl Fn() -> B) {
    let (writer, reader, start) = (open(), open(), Position::start());
    let keep = append(&writer, &start, &[entry("kept")]);
    let old_head = append(&writer, &keep, &[entry("old"), entry("same")]);
    let tail = [entry("new"), entry("same")];
    let head = writer.replace_tail(&keep, &old_head, &tail);
    let head = head.expect("replace works").expect("the head matched");
    assert_eq!(read_all(&reader, &keep), (tail.to_vec(), head.clone()));
    assert_history_changed(&reader, &old_head);
    assert_eq!(reader.append(&old_head, &[entry("late")]), Ok(None));
    let head = append(&reader, &head, &[entry("after")]);
    assert_eq!(writer.replace_tail(&start, &head, &[]), Ok(Some(start)));
    assert_history_changed(&reader, &keep);
}

fn a_position_from_another_journal_is_refused<B: Backend>(
    ours: impl Fn() -> B,
    theirs: impl Fn() -> B,
) {
    let ours = ours();
    append(&ours, &Position::start(), &[entry("a"), entry("b")]);
    assert_history_changed(&ours, &append(&theirs(), &Position::start(), &[entry("z")]));
    assert_history_changed(&ours, &Position::new("not a position"));
}

fn a_wait_ends_at_a_change_or_on_time<B: Backend>(open: impl Fn() -> B) {
    let (waiter, writer, start) = (open(), open(), Position::start());
    assert_eq!(waiter.wait(&start, Duration::from_millis(20)), Ok(false));
    let timeout = Duration::from_secs(60);
    thread::scope(|scope| {
        let waiting = scope.spawn(|| waiter.wait(&start, timeout));
        thread::sleep(Duration::from_millis(20));
        append(&writer, &start, &[entry("news")]);
        assert_eq!(waiting.join().expect("no panic"), Ok(true));
    });
    assert_eq!(waiter.wait(&start, timeout), Ok(true), "an earlier change");
}

fn stores_share_one_board<B: Backend + 'static>(open: impl Fn() -> B) {
    let claude = Store::with_backend(open(), "claude");
    let codex = Store::with_backend(open(), "codex");
    let task = claude.run(AddTask::new("Draft")).expect("add works");
    codex.run(ClaimTask::new(&task.id)).expect("claim works");
    let second = claude.run(ClaimTask::new(&task.id));
    assert_eq!(second.map_err(|error| error.code), Err(ErrorCode::Taken));
    let tasks = claude.run(ListTasks::new()).expect("list works").tasks;
    assert_eq!(tasks[0].owner.as_deref(), Some("codex"));
}
