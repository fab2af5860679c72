//! Three clones work offline and sync in any order.

use std::collections::{BTreeMap, BTreeSet};

use calc_core::backend::MemoryBackend;
use calc_core::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::common::{Sandbox, cases};
use crate::{clone_of, first_clone};

const AGENTS: [&str; 3] = ["claude", "codex", "human"];
/// A small world makes the clones collide.
const IDS: u8 = 3;

#[derive(Debug, Clone)]
enum Step {
    Act { clone: usize, agent: usize, action: usize, ids: (u8, u8) },
    Sync(usize),
}

fn actions(id: &str, other: &str, words: &str) -> Vec<(&'static str, Value)> {
    let said = |field: &str| json!({ "id": id, field: words });
    vec![
        ("add_task", json!({ "title": words })),
        ("add_task", json!({ "title": words, "after": [id] })),
        ("edit_task", json!({ "id": id, "add_after": [other] })),
        ("add_task", json!({ "title": words, "parent": id })),
        ("edit_task", json!({ "id": id, "parent": other })),
        ("edit_task", json!({ "id": other, "parent": id })),
        ("edit_task", json!({ "id": id, "parent": "none" })),
        ("edit_task", json!({ "id": id, "add_criteria": [words] })),
        ("edit_task", said("title")),
        ("edit_task", json!({ "id": id, "to": "codex" })),
        ("next_task", json!({})),
        ("claim_task", json!({ "id": id })),
        ("release_task", said("note")),
        ("checkpoint", said("text")),
        ("comment_on_task", said("text")),
        ("block_task", said("reason")),
        ("escalate_task", said("reason")),
        ("answer_task", said("text")),
        ("reopen_task", said("reason")),
        ("drop_task", said("reason")),
        ("hand_over_task", json!({ "id": id, "to": "claude" })),
        ("finish_task", said("no_evidence")),
        ("submit_task", said("summary")),
        ("request_review", json!({ "title": words })),
        (
            "add_finding",
            json!({ "id": id, "severity": "nit", "location": "a", "evidence": words, "fix": "b" }),
        ),
        ("approve_review", said("summary")),
        ("reject_review", said("summary")),
        ("checkin", json!({})),
        ("checkout", json!({ "summary": words, "decisions": [words] })),
        ("decide", json!({ "title": words, "why": "a", "supersedes": id })),
        ("ask", json!({ "to": "codex", "text": words, "task": id })),
        ("reply", said("text")),
        ("remember", json!({ "kind": "skill", "text": words })),
        ("set_objective", json!({ "text": words })),
        ("lock", json!({ "paths": [id] })),
    ]
}

fn steps(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Step>> {
    let act = (0..3_usize, 0..AGENTS.len(), 0..actions("", "", "").len(), (1..=IDS, 1..=IDS))
        .prop_map(|(clone, agent, action, ids)| Step::Act { clone, agent, action, ids });
    prop::collection::vec(prop_oneof![8 => act, 1 => (0..3_usize).prop_map(Step::Sync)], count)
}

/// Each record of a store, by kind and uid.
fn records(store: &Store) -> BTreeMap<(String, String), Value> {
    let text = store.run(Export::new()).unwrap().text;
    let record = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        let name = |value: &Value| value.as_str().unwrap().to_owned();
        ((name(&line["kind"]), name(&line["record"]["uid"])), line["record"].clone())
    };
    text.lines().skip(1).map(record).collect()
}

fn locks(store: &Store) -> Vec<String> {
    store.run(ListLocks::new()).unwrap().locks.into_iter().map(|lock| lock.path).collect()
}

fn play(clones: &[Store; 3], sync: impl Fn(usize), steps: &[Step]) {
    (0..2).for_each(|_| drop(clones[0].run(AddTask::new("Shared")).unwrap()));
    (0..3).for_each(&sync);
    let (mut made, mut links) = (BTreeSet::new(), BTreeSet::new());
    let last_round = [0, 1, 2, 0, 1].map(Step::Sync);
    for (number, step) in steps.iter().chain(&last_round).enumerate() {
        let words = format!("Step {number}");
        match *step {
            Step::Sync(clone) => {
                // A review exists only if its submission holds.
                let must_last = |((kind, _), record): &((String, String), Value)| {
                    kind != "finding" && record.get("pair").is_none()
                };
                made.extend(
                    records(&clones[clone]).into_iter().filter(must_last).map(|(key, _)| key),
                );
                let held = locks(&clones[clone]);
                sync(clone);
                assert_eq!(locks(&clones[clone]), held);
            }
            Step::Act { clone, agent, action, ids: (id, other) } => {
                let (name, input) =
                    actions(&id.to_string(), &other.to_string(), &words).remove(action);
                match clones[clone].acting_as(AGENTS[agent]).call(name, input) {
                    Err(error) => assert_ne!(error.kind(), ErrorKind::System, "{name}: {error}"),
                    Ok(task) if name == "add_task" && task["after"] != json!([]) => {
                        let added = records(&clones[clone])
                            .into_iter()
                            .find(|(_, record)| record["title"] == words);
                        links.extend(added.map(|(key, task)| (key, task["after"][0].to_string())));
                    }
                    Ok(_) => {}
                }
            }
        }
    }

    let board = records(&clones[0]);
    clones.iter().for_each(|clone| assert_eq!(records(clone), board));
    made.iter().for_each(|key| assert!(board.contains_key(key), "{key:?} was lost"));
    links.iter().for_each(|(task, after)| assert_eq!(board[task]["after"][0].to_string(), *after));
    check_board(&clones[0], &board);
}

/// What holds for any board that one store could have come to alone.
fn check_board(store: &Store, board: &BTreeMap<(String, String), Value>) {
    let mut ids = BTreeSet::new();
    let find = |uid: &Value| &board[&("task".to_owned(), uid.as_str().unwrap().to_owned())];
    let tasks_in = |record: &Value, field: &str| {
        record[field].as_array().into_iter().flatten().map(find).collect::<Vec<_>>()
    };
    let is_open = |task: &&Value| task["status"] != "done" && task["status"] != "dropped";
    for ((kind, uid), record) in board {
        let id = format!("{kind} {} {}", record["number"], record["suffix"]);
        assert!(
            record["number"].as_u64().unwrap_or(0) == 0 || ids.insert(id.clone()),
            "two have {id}"
        );
        if kind == "handoff" && record["number"].as_u64().unwrap_or(0) == 0 {
            let is_in_review = |task: &&Value| task["status"] == "review";
            assert!(
                tasks_in(record, "tasks").iter().any(is_in_review),
                "{uid} is held back for ever"
            );
        }
        if kind == "task" {
            let children = || board.values().filter(|child| child["parent"] == *uid);
            let has_open_children = children().any(|child| is_open(&child));
            let is_blocked = |task: &Value| {
                tasks_in(task, "after").iter().any(|it| is_open(it) && it["parent"] != task["uid"])
            };
            let parent = |task: &&Value| task.get("parent").filter(|it| it.is_string()).map(find);
            let parents = std::iter::successors(parent(&record), parent).take(board.len());
            let is_held = parents.take_while(is_open).any(|parent| {
                is_blocked(parent)
                    || ["blocked", "needs_human"].iter().any(|it| parent["status"] == *it)
            });
            let waits = is_blocked(record) || is_held || has_open_children;
            assert_eq!(record["waiting"] == true, waits, "{record}");
            assert!(record["closed_with_children"] != true || !has_open_children, "{record}");
            let has_own_work = ["criteria", "round", "kept_open"].iter().any(|field| {
                ![Value::Null, json!([]), json!(0), json!(false)].contains(&record[field])
            });
            let is_over = !has_open_children && children().any(|child| child["status"] == "done");
            assert!(record["status"] != "todo" || has_own_work || !is_over, "{record}");
            assert!(
                record["status"] != "review" || tasks_in(record, "stages").iter().any(is_open),
                "{record}"
            );
            assert!(record["status"] != "doing" || record["owner"].is_object(), "{record}");
        }
    }
    // A task starts after its parent starts and its dependencies end, and ends after its sub-tasks.
    let mut waiting: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for task in store.run(ListTasks::new().all(true)).unwrap().tasks {
        let (start, end) = (|id: &String| format!("start {id}"), |id: &String| format!("end {id}"));
        let after = task.after.iter().filter(|id| !task.children.contains(id));
        waiting
            .insert(start(&task.id), after.map(end).chain(task.parent.iter().map(start)).collect());
        waiting.insert(
            end(&task.id),
            task.children.iter().map(end).chain([start(&task.id)]).collect(),
        );
    }
    while let Some(free) = waiting
        .iter()
        .find(|(_, after)| !after.iter().any(|id| waiting.contains_key(id)))
        .map(|(id, _)| id.clone())
    {
        waiting.remove(&free);
    }
    assert!(waiting.is_empty(), "a cycle: {waiting:?}");
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn three_journals_end_as_one_that_lacks_nothing(steps in steps(10..70)) {
        let (clones, remote) = ([(); 3].map(|()| Store::in_memory("script")), MemoryBackend::new());
        play(&clones, |clone| drop(clones[clone].merge_with(&remote).unwrap()), &steps);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: cases(40).cases.div_ceil(20), ..cases(1) })]

    #[test]
    fn three_clones_of_a_git_remote_end_with_one_board(steps in steps(40..70)) {
        let first = first_clone();
        let folders = [clone_of(&first, "b"), clone_of(&first, "c"), first];
        folders.iter().for_each(|folder| folder.write("work.txt", "Something to review"));
        let clones = folders.each_ref().map(|folder| Store::open(&folder.dir, "script").unwrap());
        play(&clones, |clone| drop(folders[clone].ok(&["sync"])), &steps);
        let views = |folder: &Sandbox| {
            let board = folder.read(crate::STATE);
            [board.split("<!-- calc:drawn").next().unwrap(), &folder.read(crate::LOG), &folder.read(".context/DECISIONS.md")].concat()
        };
        for folder in &folders {
            prop_assert_eq!(views(folder), views(&folders[0]));
            folder.ok(&["doctor"]);
        }
    }
}
