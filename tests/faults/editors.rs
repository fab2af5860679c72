//! Views that are saved while commands redraw them.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use calc_core::{AddTask, Checkpoint, ClaimTask, EditTask, ListDecisions, ListTasks};

use crate::common::Sandbox;
use crate::{STATE, open, project, quick_or_long, report};

type Save = fn(&Path, &[u8]);

/// Writes as Vim does, a buffer at a time.
fn in_blocks(mut file: File, bytes: &[u8]) {
    for block in bytes.chunks(8192) {
        file.write_all(block).unwrap();
        thread::yield_now();
    }
}

const WAYS: [(&str, Save); 4] = [
    ("emptying the file", |path, bytes| in_blocks(File::create(path).unwrap(), bytes)),
    ("opening it, then emptying it", |path, bytes| {
        let file = File::options().read(true).write(true).open(path).unwrap();
        thread::sleep(std::time::Duration::from_millis(2));
        file.set_len(0).unwrap();
        in_blocks(file, bytes);
    }),
    ("moving it to a backup", |path, bytes| {
        fs::rename(path, path.with_extension("md~")).unwrap();
        in_blocks(File::create(path).unwrap(), bytes);
    }),
    ("moving a new file over it", |path, bytes| {
        fs::write(path.with_extension("new"), bytes).unwrap();
        fs::rename(path.with_extension("new"), path).unwrap();
    }),
];

fn with_task(board: &str, title: &str) -> String {
    assert!(board.contains("## Queue\n"), "{board}");
    board.replace("## Queue\n", &format!("## Queue\n\n- [ ] {title}\n"))
}

fn titles(sandbox: &Sandbox) -> Vec<String> {
    let tasks = open(sandbox).run(ListTasks::new().all(true)).unwrap().tasks;
    let mut titles: Vec<_> = tasks.into_iter().map(|task| task.title).collect();
    titles.sort();
    titles
}

#[test]
fn no_save_is_lost_or_taken_twice_beside_busy_writers() {
    let saves = quick_or_long(15, 1000);
    for (way, save) in WAYS {
        let (sandbox, is_over) = (project(), AtomicBool::new(false));
        // Long titles make the board several blocks long.
        let mut expected: Vec<_> = (0..40).map(|n| format!("{n} {}", "long".repeat(48))).collect();
        expected.iter().for_each(|title| drop(open(&sandbox).run(AddTask::new(title)).unwrap()));
        thread::scope(|scope| {
            for id in ["1", "2"] {
                let (store, is_over) = (open(&sandbox), &is_over);
                scope.spawn(move || {
                    store.run(ClaimTask::new(id)).unwrap();
                    for round in
                        (0..=u8::MAX).cycle().take_while(|_| !is_over.load(Ordering::Relaxed))
                    {
                        store.run(EditTask::new(id).priority(round % 2)).unwrap();
                        store.run(Checkpoint::new(id, format!("Round {round}"))).unwrap();
                    }
                });
            }
            let editor = scope.spawn(|| {
                for number in 0..saves {
                    let title = format!("Typed {number}");
                    save(&sandbox.path(STATE), with_task(&sandbox.read(STATE), &title).as_bytes());
                    expected.push(title);
                    // As a person would, it sees its edit taken in before it makes the next.
                    open(&sandbox).run(ListTasks::new().limit(0)).unwrap();
                }
            });
            let edited = editor.join();
            is_over.store(true, Ordering::Relaxed);
            edited.unwrap();
        });
        expected.sort();
        assert_eq!(titles(&sandbox), expected, "{way}");
    }
    report(format!("{saves} saves in each of {} ways", WAYS.len()));
}

#[test]
fn a_save_to_a_file_that_was_replaced_after_the_editor_opened_it_is_taken_in() {
    const DECISIONS: &str = ".context/DECISIONS.md";
    let sandbox = project();
    let opened = |view| File::options().write(true).open(sandbox.path(view)).unwrap();
    let board = (opened(STATE), with_task(&sandbox.read(STATE), "Typed"));
    let decisions = (opened(DECISIONS), sandbox.read(DECISIONS) + "\n## Use tabs\n\nWhy: habit\n");
    sandbox.append(DECISIONS, "\n## Use files\n\nWhy: they are simple\n");
    sandbox.add("Added");
    for (file, text) in [board, decisions] {
        file.set_len(0).unwrap();
        in_blocks(file, text.as_bytes());
    }
    assert_eq!(titles(&sandbox), ["Added", "Typed"]);
    assert_eq!(open(&sandbox).run(ListDecisions::new()).unwrap().decisions.len(), 2);
}
