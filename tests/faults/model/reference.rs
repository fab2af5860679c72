//! What the rules should come to, said as simply as possible. It shares no code with them.

use std::collections::{BTreeMap, BTreeSet};

pub type Agent = &'static str;
/// What a call returns that matters, or the code of its refusal.
pub type Outcome = Result<Vec<String>, String>;

pub const HUMAN: Agent = "human";

/// Tasks are named by their place, from 0.
#[derive(Debug, Clone)]
pub enum Operation {
    Add { title: String, priority: u8, after: Option<usize> },
    Retitle(usize, String),
    Depend(usize, usize),
    Claim(usize),
    Next,
    Release(usize),
    Block(usize),
    Finish(usize),
    Drop(usize),
    Reopen(usize),
    Lock(Vec<&'static str>),
    Unlock,
    Send(Agent, String),
    Inbox,
    Decide(String),
}

#[derive(Debug, Clone, Default)]
struct Task {
    title: String,
    priority: u8,
    status: &'static str,
    owner: Option<Agent>,
    once_owned_by: BTreeSet<Agent>,
    after: BTreeSet<usize>,
}

#[derive(Debug, Default)]
pub struct Model {
    tasks: Vec<Task>,
    /// Each path's holder, and the task that it ends with.
    locks: BTreeMap<&'static str, (Agent, Option<usize>)>,
    mail: BTreeMap<Agent, Vec<String>>,
    decisions: Vec<String>,
}

pub fn id(task: usize) -> String {
    format!("T-{:03}", task + 1)
}

fn require(holds: bool, refusal: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(refusal.to_owned()) }
}

impl Model {
    fn task(&self, at: usize) -> Result<&Task, String> {
        self.tasks.get(at).ok_or("not_found".to_owned())
    }

    pub fn is_open(&self, at: usize) -> bool {
        self.tasks.get(at).is_some_and(|task| !["done", "dropped"].contains(&task.status))
    }

    pub fn title(&self, at: usize) -> &str {
        &self.tasks[at].title
    }

    fn is_ready(&self, at: usize) -> bool {
        self.tasks[at].status == "todo"
            && !self.tasks[at].after.iter().any(|other| self.is_open(*other))
    }

    fn waits_on(&self, at: usize, other: usize) -> bool {
        at == other || self.tasks[at].after.iter().any(|next| self.waits_on(*next, other))
    }

    fn check_owner(&self, at: usize, agent: Agent) -> Result<(), String> {
        let owner = self.task(at)?.owner;
        require(agent == HUMAN || owner.is_none_or(|owner| owner == agent), "not_yours")
    }

    fn set(&mut self, at: usize, status: &'static str, owner: Option<Agent>) {
        let task = &mut self.tasks[at];
        task.once_owned_by.extend(task.owner);
        (task.status, task.owner) = (status, owner);
    }

    fn end_locks(&mut self, at: usize) {
        self.locks.retain(|_, (_, task)| *task != Some(at));
    }

    /// `None` is a person who edits a view.
    pub fn apply(&mut self, by: Option<Agent>, operation: &Operation) -> Outcome {
        let agent = by.unwrap_or(HUMAN);
        match operation.clone() {
            Operation::Add { title, priority, after } => {
                after.map(|other| self.task(other)).transpose()?;
                let after = after.into_iter().collect();
                self.tasks.push(Task { title, priority, status: "todo", after, ..Task::default() });
                return Ok(vec![id(self.tasks.len() - 1)]);
            }
            Operation::Retitle(at, title) => {
                self.task(at)?;
                self.tasks[at].title = title;
            }
            Operation::Depend(at, other) => {
                self.task(at).and(self.task(other))?;
                require(!self.waits_on(other, at), "cycle")?;
                self.tasks[at].after.insert(other);
            }
            Operation::Claim(at) => {
                let task = self.task(at)?;
                require(task.status != "doing", "taken")?;
                let resumes = task.status == "blocked" && task.owner == Some(agent);
                require(resumes || self.is_ready(at), "wrong_state")?;
                self.set(at, "doing", Some(agent));
            }
            Operation::Next => {
                let ready = (0..self.tasks.len()).filter(|at| self.is_ready(*at));
                let at =
                    ready.min_by_key(|at| self.tasks[*at].priority).ok_or("nothing_available")?;
                self.set(at, "doing", Some(agent));
                return Ok(vec![id(at)]);
            }
            Operation::Release(at) => {
                self.check_owner(at, agent)?;
                require(["doing", "blocked"].contains(&self.tasks[at].status), "wrong_state")?;
                self.set(at, "todo", None);
                self.end_locks(at);
            }
            Operation::Block(at) => {
                self.check_owner(at, agent)?;
                require(self.is_open(at), "wrong_state")?;
                self.tasks[at].status = "blocked";
            }
            Operation::Finish(at) => {
                self.check_owner(at, agent)?;
                let task = &self.tasks[at];
                let gave_it_up = task.owner.is_none() && task.once_owned_by.contains(agent);
                require(self.is_open(at) && (agent == HUMAN || !gave_it_up), "wrong_state")?;
                self.set(at, "done", task.owner.or(by));
                self.end_locks(at);
            }
            Operation::Drop(at) => {
                self.task(at)?;
                require(self.is_open(at), "wrong_state")?;
                self.check_owner(at, agent)?;
                self.tasks[at].status = "dropped";
                self.end_locks(at);
            }
            Operation::Reopen(at) => match (self.task(at)?.status, self.tasks[at].owner) {
                ("todo" | "doing", _) => return Err("wrong_state".to_owned()),
                ("blocked", Some(owner)) if owner == agent => self.set(at, "doing", Some(agent)),
                _ => self.set(at, "todo", None),
            },
            Operation::Lock(paths) => {
                let overlaps = |held: &str| {
                    paths.iter().any(|path| path.starts_with(held) || held.starts_with(path))
                };
                require(
                    self.locks
                        .iter()
                        .all(|(path, (holder, _))| *holder == agent || !overlaps(path)),
                    "locked",
                )?;
                let is_doing = |at: &usize| {
                    (self.tasks[*at].status, self.tasks[*at].owner) == ("doing", Some(agent))
                };
                let doing: Vec<usize> = (0..self.tasks.len()).filter(is_doing).collect();
                let purpose = (doing.len() == 1).then(|| doing[0]);
                self.locks.extend(paths.iter().map(|path| (*path, (agent, purpose))));
            }
            Operation::Unlock => self.locks.retain(|_, (holder, _)| *holder != agent),
            Operation::Send(to, text) => self.mail.entry(to).or_default().push(text),
            Operation::Inbox => return Ok(self.mail.remove(agent).unwrap_or_default()),
            Operation::Decide(title) => self.decisions.push(title),
        }
        Ok(Vec::new())
    }

    /// The whole state, in sorted lines.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> =
            self.decisions.iter().map(|title| format!("decided {title}")).collect();
        lines.extend(self.locks.iter().map(|(path, (holder, _))| format!("{holder} holds {path}")));
        for (at, Task { title, priority, status, owner, after, .. }) in
            self.tasks.iter().enumerate()
        {
            let after: Vec<String> = after.iter().copied().map(id).collect();
            lines.push(format!("{} {title} P{priority} {status} {owner:?} {after:?}", id(at)));
            lines.extend(self.is_ready(at).then(|| format!("{} is ready", id(at))));
        }
        lines.sort();
        lines
    }
}
