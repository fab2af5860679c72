//! What the rules should come to, said as simply as possible. It shares no code with them.

use std::collections::{BTreeMap, BTreeSet};

pub type Agent = &'static str;
/// What a call returns that matters, or the code of its refusal.
pub type Outcome = Result<Vec<String>, String>;

pub const HUMAN: Agent = "human";

/// Tasks are named by their place, from 0.
#[derive(Debug, Clone)]
pub enum Operation {
    Add { title: String, priority: u8, after: Option<usize>, parent: Option<usize> },
    Nest(usize, Option<usize>),
    AddCriterion(usize),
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
    parent: Option<usize>,
    has_criterion: bool,
    closed_with_children: bool,
    /// It was reopened when its sub-tasks were over.
    kept_open: bool,
}

#[derive(Debug, Clone, Default)]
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

    fn children(&self, at: usize) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(move |child| self.tasks[*child].parent == Some(at))
    }

    pub fn has_open_children(&self, at: usize) -> bool {
        self.children(at).any(|child| self.is_open(child))
    }

    fn has_only_finished_children(&self, at: usize) -> bool {
        !self.has_open_children(at) && self.children(at).any(|it| self.tasks[it].status == "done")
    }

    /// What it comes after, but for its own sub-tasks.
    fn dependencies(&self, at: usize) -> impl Iterator<Item = usize> {
        self.tasks[at].after.iter().copied().filter(move |it| self.tasks[*it].parent != Some(at))
    }

    fn is_held(&self, at: usize) -> bool {
        let parent = self.tasks[at].parent.filter(|parent| self.is_open(*parent));
        self.dependencies(at).any(|other| self.is_open(other))
            || parent.is_some_and(|it| self.tasks[it].status == "blocked" || self.is_held(it))
    }

    fn is_ready(&self, at: usize) -> bool {
        self.tasks[at].status == "todo" && !self.is_held(at) && !self.has_open_children(at)
    }

    /// Whether all tasks could be done from scratch: each starts after its parent starts and its
    /// dependencies end, and ends after its sub-tasks do.
    fn can_be_finished(&self) -> bool {
        let (mut started, mut ended) = (BTreeSet::new(), BTreeSet::new());
        for at in (0..self.tasks.len()).cycle().take(2 * self.tasks.len().pow(2)) {
            if self.tasks[at].parent.is_none_or(|parent| started.contains(&parent))
                && self.dependencies(at).all(|other| ended.contains(&other))
            {
                started.insert(at);
                if self.children(at).all(|child| ended.contains(&child)) {
                    ended.insert(at);
                }
            }
        }
        ended.len() == self.tasks.len()
    }

    fn check_parent(&self, parent: usize, is_child_open: bool) -> Result<(), String> {
        let takes_children = self.task(parent)?.closed_with_children || self.is_open(parent);
        require(takes_children || !is_child_open, "wrong_state")
    }

    /// Closes parents with their last sub-task, and opens them with the next.
    fn follow_children(&mut self) {
        for at in (0..self.tasks.len()).cycle().take(self.tasks.len().pow(2)) {
            let has_open_children = self.has_open_children(at);
            self.tasks[at].kept_open &= !has_open_children && self.is_open(at);
            let task = self.tasks[at].clone();
            if task.closed_with_children && (has_open_children || task.has_criterion) {
                self.set(at, "todo", None);
            } else if ["todo", "doing"].contains(&task.status)
                && self.has_only_finished_children(at)
                && !(task.has_criterion || task.kept_open)
            {
                self.set(at, "done", task.owner);
                self.tasks[at].closed_with_children = true;
                self.end_locks(at);
            }
        }
    }

    fn drop_tree(&mut self, at: usize, agent: Agent) -> Result<(), String> {
        self.check_owner(at, agent)?;
        self.tasks[at].status = "dropped";
        self.end_locks(at);
        let open: Vec<usize> = self.children(at).filter(|child| self.is_open(*child)).collect();
        open.into_iter().try_for_each(|child| self.drop_tree(child, agent))
    }

    fn check_owner(&self, at: usize, agent: Agent) -> Result<(), String> {
        let owner = self.task(at)?.owner;
        require(agent == HUMAN || owner.is_none_or(|owner| owner == agent), "not_yours")
    }

    fn set(&mut self, at: usize, status: &'static str, owner: Option<Agent>) {
        let task = &mut self.tasks[at];
        task.once_owned_by.extend(task.owner);
        (task.status, task.owner, task.closed_with_children) = (status, owner, false);
    }

    fn end_locks(&mut self, at: usize) {
        self.locks.retain(|_, (_, task)| *task != Some(at));
    }

    /// `None` is a person who edits a view.
    pub fn apply(&mut self, by: Option<Agent>, operation: &Operation) -> Outcome {
        let mut next = self.clone();
        let output = next.step(by, operation)?;
        require(next.can_be_finished(), "cycle")?;
        next.follow_children();
        *self = next;
        Ok(output)
    }

    fn step(&mut self, by: Option<Agent>, operation: &Operation) -> Outcome {
        let agent = by.unwrap_or(HUMAN);
        match operation.clone() {
            Operation::Add { title, priority, after, parent } => {
                after.map(|other| self.task(other)).transpose()?;
                parent.map(|parent| self.check_parent(parent, true)).transpose()?;
                let (status, after) = ("todo", after.into_iter().collect());
                self.tasks.push(Task { title, priority, status, after, parent, ..Task::default() });
                return Ok(vec![id(self.tasks.len() - 1)]);
            }
            Operation::Retitle(at, title) => {
                self.task(at)?;
                self.tasks[at].title = title;
            }
            Operation::Depend(at, other) => {
                self.task(at).and(self.task(other))?;
                self.tasks[at].after.insert(other);
            }
            Operation::Nest(at, parent) => {
                if self.task(at)?.parent != parent {
                    parent.map(|it| self.check_parent(it, self.is_open(at))).transpose()?;
                }
                self.tasks[at].parent = parent;
            }
            Operation::AddCriterion(at) => {
                self.task(at)?;
                self.tasks[at].has_criterion = true;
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
                require(!self.has_open_children(at), "wrong_state")?;
                self.set(at, "done", task.owner.or(by));
                self.end_locks(at);
            }
            Operation::Drop(at) => {
                self.task(at)?;
                require(self.is_open(at), "wrong_state")?;
                self.drop_tree(at, agent)?;
            }
            Operation::Reopen(at) => match (self.task(at)?.status, self.tasks[at].owner) {
                ("todo" | "doing", _) => return Err("wrong_state".to_owned()),
                ("blocked", Some(owner)) if owner == agent => self.set(at, "doing", Some(agent)),
                (status, _) => {
                    self.tasks[at].kept_open |=
                        status != "blocked" && self.has_only_finished_children(at);
                    self.set(at, "todo", None);
                }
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
        for (at, Task { title, priority, status, owner, after, parent, .. }) in
            self.tasks.iter().enumerate()
        {
            let after: Vec<String> = after.iter().copied().map(id).collect();
            lines.push(format!("{} {title} P{priority} {status} {owner:?} {after:?}", id(at)));
            lines.extend(parent.map(|parent| format!("{} is in {}", id(at), id(parent))));
            lines.extend(self.is_ready(at).then(|| format!("{} is ready", id(at))));
        }
        lines.sort();
        lines
    }
}
