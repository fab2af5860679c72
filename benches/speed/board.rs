//! The tasks that every tool is given, and each tool's way to take them in.

use serde_json::{Value, json};

use crate::common::Sandbox;
use crate::measure::Call;

/// Each task has a 200-byte body, three in ten are closed, and every fourth waits on the one before.
#[derive(Clone, Copy)]
pub struct Task(pub usize);

pub fn tasks(count: usize) -> impl Iterator<Item = Task> {
    (1..=count).map(Task)
}

pub fn body() -> String {
    "word ".repeat(40)
}

impl Task {
    pub fn title(self) -> String {
        format!("Task number {}", self.0)
    }

    pub fn is_closed(self) -> bool {
        self.0 % 10 < 3
    }

    pub fn after(self) -> Option<Self> {
        self.0.is_multiple_of(4).then(|| Self(self.0 - 1))
    }

    pub fn is_ready(self) -> bool {
        !self.is_closed() && self.after().is_none_or(Self::is_closed)
    }
}

fn json_lines(count: usize, line: impl Fn(Task) -> Value) -> String {
    tasks(count).map(|task| format!("{}\n", line(task))).collect()
}

/// A tracker with the tasks in it.
pub struct Tracker {
    pub add: Call,
    pub ready: Call,
    pub claim: Box<dyn Fn(Task) -> Call>,
}

pub fn calc(count: usize) -> Tracker {
    let id = |task: Task| format!("b-{}", task.0);
    let issue = |task: Task| {
        let waits =
            task.after().map(|other| json!([{"depends_on_id": id(other), "type": "blocks"}]));
        let status = if task.is_closed() { "closed" } else { "open" };
        json!({"id": id(task), "title": task.title(), "description": body(), "status": status, "dependencies": waits})
    };
    let place = Sandbox::new().by("codex");
    place.write("issues.jsonl", json_lines(count, issue));
    place.ok(&["import", "issues.jsonl"]);
    let task = Call::new(&place, &["calc", "task"]);
    Tracker {
        add: task.with(&["add", "One more"]),
        ready: task.with(&["list", "--ready", "--all"]),
        claim: Box::new(move |wanted| task.with(&["claim", &id(wanted)])),
    }
}

pub fn taskwarrior(count: usize) -> Tracker {
    const THEN: &str = "20260101T000000Z";
    let uuid = |task: Task| format!("00000000-0000-4000-8000-{:012}", task.0);
    let line = |task: Task| {
        let mut line = json!({"uuid": uuid(task), "description": task.title(), "body": body(), "status": "pending", "entry": THEN});
        if task.is_closed() {
            (line["status"], line["end"]) = ("completed".into(), THEN.into());
        }
        task.after().into_iter().for_each(|other| line["depends"] = json!([uuid(other)]));
        line
    };
    let place = Sandbox::repository();
    let settings = "data.location=~/.task\nconfirmation=off\nnews.version=2.6.0\nuda.owner.type=string\nuda.body.type=string\n";
    place.write("../home/.taskrc", settings);
    place.write("in.json", json_lines(count, line));
    let task = Call::new(&place, &["task"]);
    task.with(&["import", "in.json"]).ok();
    // It numbers only the open tasks, and finds one by number faster than by uuid.
    let number =
        |wanted: Task| tasks(wanted.0).filter(|task| !task.is_closed()).count().to_string();
    Tracker {
        add: task.with(&["add", "One more"]),
        ready: task.with(&["ready"]),
        claim: Box::new(move |wanted| task.with(&[&number(wanted), "-ACTIVE", "start", "owner:a"])),
    }
}

pub fn backlog(count: usize) -> Tracker {
    let place = Sandbox::repository();
    let backlog = Call::new(&place, &["backlog"]);
    backlog.with(&["init", "bench", "--defaults", "--agent-instructions", "claude"]).ok();
    backlog.with(&["config", "set", "remoteOperations", "false"]).ok();
    let id = |task: Task| format!("TASK-{}", task.0);
    for task in tasks(count) {
        let status = if task.is_closed() { "Done" } else { "To Do" };
        let (title, after) = (task.title(), task.after().map(id).unwrap_or_default());
        let text = format!(
            "---\nid: {}\ntitle: {title}\nstatus: {status}\ncreated_date: '2026-01-01'\ndependencies: [{after}]\n---\n\n## Description\n\n{}\n",
            id(task),
            body()
        );
        place.write(&format!("backlog/tasks/task-{} - Task.md", task.0), text);
    }
    let task = backlog.with(&["task"]);
    Tracker {
        add: task.with(&["create", "One more", "--plain"]),
        ready: task.with(&["list", "--ready", "--plain"]),
        claim: Box::new(move |wanted| {
            task.with(&["edit", &id(wanted), "-s", "In Progress", "-a", "@a", "--plain"])
        }),
    }
}
