//! Random operations by several agents, mixed with hand edits, against a reference model.

mod reference;

use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use calc_core::backend::MemoryBackend;
use calc_core::*;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::common::postgres::Postgres;
use crate::common::{Sandbox, assert_lacks, cases, column};
use crate::{STATE, project, quick_or_long, report};
use reference::{Agent, HUMAN, Model, Operation, Outcome, id};

const AGENTS: [Agent; 4] = ["claude", "codex", "gemini", HUMAN];
/// The world is small, so that agents collide.
const TASKS: usize = 5;
const PATHS: [&str; 4] = ["src", "src/a.rs", "src/b.rs", "docs"];

#[derive(Debug, Clone)]
enum Step {
    Call(Agent, Operation),
    /// With `late`, somebody adds a task between the reading of the view and its saving.
    Edit {
        edit: Operation,
        late: bool,
    },
    /// The handle is opened anew, with neither the index nor the record of what was drawn.
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    use Operation::*;
    let (task, agent, text) = (|| 0..TASKS, || prop::sample::select(&AGENTS[..]), || "Q[a-z]{9}");
    let maybe = |chance| prop::option::weighted(chance, task());
    let operation = prop_oneof![
        4 => (text(), 1..4_u8, maybe(0.3), maybe(0.4)).prop_map(|(title, priority, after, parent)| Add { title, priority, after, parent }),
        3 => (task(), maybe(0.8)).prop_map(|(at, parent)| Nest(at, parent)),
        1 => task().prop_map(AddCriterion),
        1 => (task(), text()).prop_map(|(at, title)| Retitle(at, title)),
        2 => (task(), task()).prop_map(|(at, other)| Depend(at, other)),
        3 => task().prop_map(Claim),
        2 => Just(Next),
        2 => task().prop_map(Release),
        1 => task().prop_map(Block),
        2 => task().prop_map(Finish),
        1 => task().prop_map(Drop),
        2 => task().prop_map(Reopen),
        3 => prop::sample::subsequence(&PATHS[..], 1..3).prop_map(Lock),
        1 => Just(Unlock),
        2 => (agent(), text()).prop_map(|(to, text)| Send(to, text)),
        2 => Just(Inbox),
        1 => text().prop_map(Decide),
    ];
    let edit = prop_oneof![
        (text(), 1..4_u8, maybe(0.4)).prop_map(|(title, priority, parent)| Add {
            title,
            priority,
            after: None,
            parent
        }),
        (task(), text()).prop_map(|(at, title)| Retitle(at, title)),
        task().prop_map(Finish),
        text().prop_map(Decide),
    ];
    prop_oneof![
        20 => (agent(), operation).prop_map(|(agent, operation)| Step::Call(agent, operation)),
        5 => (edit, any::<bool>()).prop_map(|(edit, late)| Step::Edit { edit, late }),
        1 => Just(Step::Restart),
    ]
}

fn call(store: &Store, agent: Agent, operation: &Operation) -> Outcome {
    let (name, input) = match operation {
        Operation::Add { title, priority, after, parent } => (
            "add_task",
            json!({"title": title, "priority": priority, "after": Vec::from_iter(after.map(id)), "parent": parent.map(id)}),
        ),
        Operation::Nest(at, parent) => {
            ("edit_task", json!({"id": id(*at), "parent": parent.map_or("none".to_owned(), id)}))
        }
        Operation::AddCriterion(at) => {
            ("edit_task", json!({"id": id(*at), "add_criteria": ["It works"]}))
        }
        Operation::Retitle(at, title) => ("edit_task", json!({"id": id(*at), "title": title})),
        Operation::Depend(at, other) => {
            ("edit_task", json!({"id": id(*at), "add_after": [id(*other)]}))
        }
        Operation::Claim(at) => ("claim_task", json!({"id": id(*at)})),
        Operation::Next => ("next_task", json!({})),
        Operation::Release(at) => ("release_task", json!({"id": id(*at)})),
        Operation::Block(at) => ("block_task", json!({"id": id(*at), "reason": "Waiting"})),
        Operation::Finish(at) => ("finish_task", json!({"id": id(*at), "no_evidence": "Agreed"})),
        Operation::Drop(at) => ("drop_task", json!({"id": id(*at)})),
        Operation::Reopen(at) => ("reopen_task", json!({"id": id(*at)})),
        Operation::Lock(paths) => ("lock", json!({"paths": paths, "ttl": "1d"})),
        Operation::Unlock => ("unlock", json!({})),
        Operation::Send(to, text) => ("send", json!({"to": to, "text": text})),
        Operation::Inbox => ("inbox", json!({"all": true})),
        Operation::Decide(title) => ("decide", json!({"title": title, "why": "Agreed"})),
    };
    let output = store.acting_as(agent).call(name, input);
    let text = |value: Value| value.as_str().unwrap().to_owned();
    let mut output = output.map_err(|error| text(json!(error.code)))?;
    Ok(match name {
        "add_task" | "next_task" => vec![text(output["id"].take())],
        "inbox" => column(&output["messages"], "text"),
        _ => Vec::new(),
    })
}

fn lines(store: &Store) -> Vec<String> {
    let mut lines = Vec::new();
    for Task { id, title, priority, status, owner, mut after, parent, .. } in
        store.run(ListTasks::new().all(true)).unwrap().tasks
    {
        after.sort();
        lines.push(format!("{id} {title} P{priority} {status} {owner:?} {after:?}"));
        lines.extend(parent.map(|parent| format!("{id} is in {parent}")));
    }
    let ready = store.run(ListTasks::new().ready(true)).unwrap().tasks;
    lines.extend(ready.iter().map(|task| format!("{} is ready", task.id)));
    let locks = store.run(ListLocks::new()).unwrap().locks;
    lines.extend(locks.iter().map(|lock| format!("{} holds {}", lock.holder, lock.path)));
    let decisions = store.run(ListDecisions::new().all(true)).unwrap().decisions;
    lines.extend(decisions.iter().map(|decision| format!("decided {}", decision.title)));
    lines.sort();
    lines
}

/// A clock that is set forward or back at every look, by up to an hour.
fn builder() -> StoreBuilder {
    let looks = AtomicI64::new(0);
    let minute = move || looks.fetch_add(37, Ordering::Relaxed) % 60;
    Store::builder("script")
        .clock(move || Timestamp::from_unix_millis(1_775_000_000_000 + minute() * 60_000))
}

/// One handle on the store, with its folder if it has one.
struct Seat {
    store: Store,
    folder: Option<Sandbox>,
    url: Option<String>,
}

impl Seat {
    fn in_folder(folder: Sandbox, url: Option<String>) -> Self {
        let builder = url.iter().fold(builder(), |builder, url| builder.database_url(url));
        Self { store: builder.open(&folder.dir).unwrap(), folder: Some(folder), url }
    }

    /// The view that makes this edit, and its text with the edit made.
    fn typed(&self, model: &Model, edit: &Operation) -> Option<(&'static str, String)> {
        let folder = self.folder.as_ref()?;
        let board = folder.read(STATE);
        Some(match edit {
            Operation::Add { title, priority, parent: Some(parent), .. } => {
                let start = format!("- [ ] {} ", id(*parent));
                let line = board.lines().find(|line| line.contains(&start)).unwrap();
                let indent = line.split('-').next().unwrap();
                (
                    STATE,
                    board.replace(line, &format!("{line}\n{indent}  - [ ] {title} · P{priority}")),
                )
            }
            Operation::Add { title, priority, .. } => (
                STATE,
                board.replace("## Queue\n", &format!("## Queue\n- [ ] {title} · P{priority}\n")),
            ),
            Operation::Retitle(at, title) => {
                let line = |title| format!("{} {title}", id(*at));
                (STATE, board.replace(&line(model.title(*at)), &line(title)))
            }
            Operation::Finish(at) => {
                (STATE, board.replace(&format!("[ ] {}", id(*at)), &format!("[x] {}", id(*at))))
            }
            Operation::Decide(title) => {
                let view = ".context/DECISIONS.md";
                (view, format!("{}\n## {title}\n\nAgreed\n", folder.read(view)))
            }
            _ => unreachable!("not an edit"),
        })
    }
}

fn play(mut seats: Vec<Seat>, steps: Vec<(usize, Step)>) {
    let mut model = Model::default();
    for (seat, step) in steps {
        let (at, other) = (seat % seats.len(), (seat + 1) % seats.len());
        match step {
            Step::Call(agent, Operation::Send(to, _)) if agent == to => continue,
            Step::Call(agent, operation) => {
                let outcome = call(&seats[at].store, agent, &operation);
                assert_eq!(outcome, model.apply(Some(agent), &operation), "{agent}: {operation:?}");
            }
            Step::Edit {
                edit:
                    Operation::Retitle(task, _)
                    | Operation::Finish(task)
                    | Operation::Add { parent: Some(task), .. },
                ..
            } if !model.is_open(task) => continue,
            Step::Edit { edit: Operation::Finish(task), .. } if model.has_open_children(task) => {
                continue;
            }
            Step::Edit { edit, late } => {
                seats[at].store.run(ShowObjective::new()).unwrap();
                let typed = seats[at].typed(&model, &edit);
                if late {
                    let add = Operation::Add {
                        title: "Meanwhile".to_owned(),
                        priority: 2,
                        after: None,
                        parent: None,
                    };
                    assert_eq!(
                        call(&seats[other].store, "codex", &add),
                        model.apply(Some("codex"), &add)
                    );
                }
                match typed.zip(seats[at].folder.as_ref()) {
                    Some(((view, text), folder)) => folder.write(view, text),
                    // Without views, the edit is made as the operation that it stands for.
                    None => drop(call(&seats[at].store, "hand-edit", &edit).unwrap()),
                }
                model.apply(None, &edit).unwrap();
            }
            Step::Restart => {
                let Some(folder) = seats[at].folder.clone() else { continue };
                let _ = std::fs::remove_dir_all(folder.path(".context/cache"));
                let _ = std::fs::remove_file(folder.path(".context/local/views.json"));
                seats[at] = Seat::in_folder(folder, seats[at].url.take());
            }
        }
        assert_eq!(lines(&seats[at].store), model.lines());
    }
    for Seat { store, .. } in &seats {
        assert_eq!(lines(store), model.lines());
        assert_eq!(store.run(ShowStatus::new()).unwrap().concerns, []);
        assert_lacks(&format!("{:?}", store.run(Doctor::new()).unwrap()), "did not agree");
    }
}

fn check(backend: &str, count: u32, seats: impl Fn() -> Vec<Seat>) {
    let (steps, taken) = (prop::collection::vec((0..2_usize, step()), 20..60), AtomicUsize::new(0));
    let config = proptest::test_runner::Config { max_shrink_time: 20_000, ..cases(count) };
    let outcome = TestRunner::new(config).run(&steps, |steps| {
        taken.fetch_add(steps.len(), Ordering::Relaxed);
        play(seats(), steps);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    report(format!("the model on {backend}: {} steps", taken.into_inner()));
}

#[test]
fn memory_agrees_with_the_model() {
    check("memory", quick_or_long(30, 500), || {
        vec![Seat { store: builder().with_backend(MemoryBackend::new()), folder: None, url: None }]
    });
}

#[test]
fn two_handles_on_files_agree_with_the_model() {
    check("files", quick_or_long(8, 100), || {
        let folder = project();
        vec![Seat::in_folder(folder.clone(), None), Seat::in_folder(folder, None)]
    });
}

#[test]
fn two_machines_on_postgresql_agree_with_the_model() {
    let Some(server) = Postgres::start() else { return };
    let projects = AtomicUsize::new(0);
    check("PostgreSQL", quick_or_long(4, 40), || {
        let name = format!("model-{}", projects.fetch_add(1, Ordering::Relaxed));
        let machine = |command| {
            let machine = project().with_variable("CALC_DATABASE_URL", &server.url());
            machine.ok(&[command, "--project", &name]);
            Seat::in_folder(machine, Some(server.url()))
        };
        vec![machine("migrate"), machine("join")]
    });
}
