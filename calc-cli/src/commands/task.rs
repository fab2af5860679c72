//! `calc task`.

use calc_core::{
    AddTask, AnswerTask, BlockTask, Checkpoint, ClaimTask, CommentOnTask, DropTask, EditTask,
    Error, ErrorCode, EscalateTask, FinishTask, HandOverTask, ListTasks, NextTask, ReleaseTask,
    ReopenTask, Result, ShowTask, SubmitTask, Task, TaskStatus, VerifyTask,
};
use calc_runtime::app::Runnable;
use clap::{Args, Subcommand};

use super::{Rows, When, parse};
use crate::context::Context;
use crate::render::subtasks;
use crate::render::task::{Row, of_rows, outcome, verification};
use crate::text::{Text, read_optional};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a task to the queue
    Add(Add),
    /// List tasks: open ones first, then the latest closed
    List(List),
    /// Show a task with its notes, findings and log
    Show { id: String },
    /// Take a task
    Claim {
        id: String,
        /// Take it although it is meant for another agent or waits on other tasks
        #[arg(long)]
        force: bool,
    },
    /// Take the best ready task
    Next {
        /// Consider only tasks with this tag
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
    },
    /// Record where the work stands, so that anyone could resume it
    Checkpoint {
        #[command(flatten)]
        arguments: TaskAndText,
        /// A file changed so far
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
    },
    /// Pin the work to a commit and ask for its review
    Submit {
        id: String,
        #[command(flatten)]
        work: Submission,
    },
    /// Finish a task without a review, with evidence
    Done(Done),
    /// Check a done task's evidence again; exits 3 if it no longer holds
    Verify { id: String },
    /// Show a task's work as a patch
    Diff { id: String },
    /// Bring finished work to your branch, if it merges and passes the check there
    Land(super::land::Land),
    /// Change a task's definition, or reassign it
    Edit(Edit),
    /// Add a remark to anybody's task
    Comment(TaskAndText),
    /// Put a claimed task back in the queue
    Release(TaskAndReason),
    /// Pass a task, with its checkpoint and locks, to another agent
    Handover {
        #[command(flatten)]
        task: TaskAndReason,
        /// Who takes it [default: the next best agent]
        #[arg(long, value_name = "AGENT")]
        to: Option<String>,
        /// Give its present owner no work until TIME, or for a length of time
        #[arg(long, visible_alias = "until", value_name = "TIME")]
        unavailable_until: Option<When>,
    },
    /// Mark a task as held up, saying by what
    Block(TaskAndReason),
    /// Move a task to Needs Human, saying what is needed
    Escalate(TaskAndReason),
    /// Answer a task in Needs Human
    Answer(TaskAndText),
    /// Ask for changes to finished work, or bring back a task that is dropped, blocked or waiting
    #[command(visible_alias = "request-changes")]
    Reopen(TaskAndReason),
    /// Give a task up, with its open sub-tasks
    Drop(TaskAndReason),
}

#[derive(Debug, Args)]
pub struct TaskAndText {
    id: String,
    #[arg(allow_hyphen_values = true)]
    text: Text,
}

// The reason may be given by position or as `--reason`.
#[derive(Debug, Args)]
pub struct TaskAndReason {
    id: String,
    /// Why
    #[arg(allow_hyphen_values = true)]
    reason: Option<Text>,
    #[arg(
        long = "reason",
        alias = "why",
        hide = true,
        conflicts_with = "reason",
        allow_hyphen_values = true
    )]
    flagged: Option<Text>,
}

impl TaskAndReason {
    /// Refuses a reason that is only an id, since a second task was surely meant.
    fn read(self) -> Result<(String, String)> {
        let Some(second) = self.reason.as_ref().and_then(Text::as_task_ids) else {
            return self.read_any();
        };
        let message = format!("`{second}` looks like a second task, so nothing was changed");
        let hint =
            format!("Name one task at a time. If it is the reason, write `--reason '{second}'`.");
        Err(Error::invalid(message, hint))
    }

    fn read_any(self) -> Result<(String, String)> {
        Ok((self.id, read_optional(self.reason.or(self.flagged))?.unwrap_or_default()))
    }
}

#[derive(Debug, Args)]
pub struct Add {
    #[arg(allow_hyphen_values = true)]
    title: Text,
    /// The details
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<Text>,
    /// A tag; repeat it for more
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// A task that must close first
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// The task that it is a part of
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// What must be true before it counts as done; repeat it for more
    #[arg(long = "criterion", value_name = "TEXT", allow_hyphen_values = true)]
    criteria: Vec<String>,
    /// The agent that it is meant for, or `auto`
    #[arg(long, value_name = "AGENT")]
    to: Option<String>,
    /// From 0, the most urgent, to 4 [default: 2]
    #[arg(long, value_name = "0-4")]
    priority: Option<u8>,
    /// A file that it concerns
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// How many tokens it means reading [default: estimated from its files]
    #[arg(long, value_name = "N")]
    tokens: Option<u64>,
}

#[derive(Debug, Args)]
pub struct List {
    /// todo, doing, review, blocked, needs_human, done or dropped
    #[arg(long, value_parser = parse::<TaskStatus>)]
    status: Option<TaskStatus>,
    /// Only those that can be claimed now
    #[arg(long)]
    ready: bool,
    /// Only those with this tag
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only those that this agent owns or is assigned
    #[arg(long, value_name = "AGENT")]
    owner: Option<String>,
    /// Only those that come after this task
    #[arg(long, value_name = "ID")]
    after: Option<String>,
    /// Only the sub-tasks of this task; with --tree, all that is under it
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Only those that are neither done nor dropped
    #[arg(long)]
    open: bool,
    /// Show sub-tasks under their parents
    #[arg(long)]
    tree: bool,
    /// Include reviews, as --ready, --owner, --tag, an open --status and --json do
    #[arg(long)]
    reviews: bool,
    #[command(flatten)]
    rows: Rows,
}

// What is put up for review.
#[derive(Debug, Args)]
pub struct Submission {
    /// The commit that holds the work [default: the work as it stands]
    #[arg(long, value_name = "REV")]
    pub commit: Option<String>,
    /// The commit to compare with [default: where the work started]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Your account, which the reviewer sees only after a first finding or verdict
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub summary: Option<Text>,
    /// Who should review it [default: anyone but you]
    #[arg(long, value_name = "AGENT")]
    pub to: Option<String>,
    /// A file of yours that would be left out: old, large, binary, secret or in a shared tree
    #[arg(long = "file", value_name = "PATH")]
    pub files: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Done {
    id: String,
    /// The commit that holds the work
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// A file that was written; its size and hash are recorded
    #[arg(long, value_name = "PATH")]
    wrote: Vec<String>,
    /// Why there is no commit or file to show; the board displays it
    #[arg(long, alias = "reason", value_name = "REASON", allow_hyphen_values = true)]
    no_evidence: Option<Text>,
    /// What was done, for the log
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<Text>,
}

#[derive(Debug, Args)]
pub struct Edit {
    id: String,
    /// A new title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<Text>,
    /// New details
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<Text>,
    /// A new assignee: an agent, `auto` or `anyone`
    #[arg(long, value_name = "AGENT")]
    to: Option<String>,
    /// A new priority
    #[arg(long, value_name = "0-4")]
    priority: Option<u8>,
    /// Add a tag
    #[arg(long, value_name = "TAG")]
    tag: Vec<String>,
    /// Remove a tag
    #[arg(long, value_name = "TAG")]
    not_tag: Vec<String>,
    /// Add a task that must close first
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// Stop waiting for a task
    #[arg(long, value_name = "ID")]
    not_after: Vec<String>,
    /// Add a file
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// Remove a file
    #[arg(long, value_name = "PATH")]
    not_file: Vec<String>,
    /// A new parent, or `none`
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Add a criterion
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    criterion: Vec<String>,
    /// Remove a criterion, by its number or its text
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    not_criterion: Vec<String>,
}

/// Runs an operation that changes a task, and says where that leaves it.
pub fn change(context: &Context, operation: impl Runnable<Output = Task>) -> Result<()> {
    context.run_with(operation, outcome)
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Add(add) => change(context, add.read()?),
            Self::List(List {
                status,
                ready,
                tags,
                owner,
                after,
                parent,
                open,
                tree,
                reviews,
                rows,
            }) => {
                // An open review is somebody's work, so whoever asks for that is shown it.
                let seeks_work =
                    ready || owner.is_some() || status.is_some_and(|it| !it.is_closed());
                let has_reviews = reviews || seeks_work || !tags.is_empty() || context.is_json();
                let mut list = ListTasks::new()
                    .without_reviews(!has_reviews)
                    .ready(ready)
                    .tags(tags)
                    .all(rows.all);
                (list.status, list.owner, list.limit) = (status, owner, rows.limit);
                (list.after, list.parent, list.open, list.tree) = (after, parent, open, tree);
                if tree {
                    context.run_with(list, subtasks::tree)
                } else if context.is_json() {
                    context.run(list)
                } else {
                    let (rows, omitted) = context.app()?.task_rows(&list, Row::of)?;
                    context.print_with(&(), |()| of_rows(rows, omitted))
                }
            }
            Self::Show { id } => context.run(ShowTask::new(id)),
            Self::Claim { id, force } => context.run(ClaimTask::new(id).force(force)),
            Self::Next { tags } => context.run(NextTask::new().tags(tags)),
            Self::Checkpoint { arguments, files } => {
                change(context, Checkpoint::new(arguments.id, arguments.text.read()?).files(files))
            }
            Self::Submit { id, work } => {
                let mut submit = SubmitTask::new(id).files(work.files);
                (submit.commit, submit.base, submit.to) = (work.commit, work.base, work.to);
                submit.summary = read_optional(work.summary)?;
                change(context, submit)
            }
            Self::Done(done) => {
                let mut finish = FinishTask::new(done.id).wrote(done.wrote);
                (finish.commit, finish.no_evidence) =
                    (done.commit, read_optional(done.no_evidence)?);
                finish.summary = read_optional(done.summary)?;
                change(context, finish)
            }
            Self::Verify { id } => verify(context, id),
            Self::Diff { id } => {
                let diff =
                    calc_runtime::DiffTask::new(id).run(context.store()?, context.folder())?;
                context.paged().print(&diff)
            }
            Self::Land(land) => land.run(context),
            Self::Edit(edit) => change(context, edit.read()?),
            Self::Comment(arguments) => {
                change(context, CommentOnTask::new(arguments.id, arguments.text.read()?))
            }
            Self::Answer(arguments) => {
                change(context, AnswerTask::new(arguments.id, arguments.text.read()?))
            }
            Self::Handover { task, to, unavailable_until } => {
                let mut handover =
                    task.read().map(|(id, why)| HandOverTask::new(id).reason(why))?;
                handover.to = to;
                handover.unavailable_until =
                    unavailable_until.map(|when| when.ahead(context)).transpose()?;
                change(context, handover)
            }
            Self::Release(task) => {
                change(context, task.read().map(|(id, why)| ReleaseTask::new(id).note(why))?)
            }
            Self::Block(task) => {
                change(context, task.read_any().map(|(id, why)| BlockTask::new(id, why))?)
            }
            Self::Escalate(task) => {
                change(context, task.read().map(|(id, why)| EscalateTask::new(id, why))?)
            }
            Self::Reopen(task) => {
                change(context, task.read().map(|(id, why)| ReopenTask::new(id).reason(why))?)
            }
            Self::Drop(task) => {
                change(context, task.read().map(|(id, why)| DropTask::new(id).reason(why))?)
            }
        }
    }
}

impl Add {
    fn read(self) -> Result<AddTask> {
        let mut add =
            AddTask::new(self.title.read()?).tags(self.tags).after(self.after).files(self.files);
        (add.body, add.to) = (read_optional(self.body)?, self.to);
        (add.priority, add.tokens) = (self.priority, self.tokens);
        (add.parent, add.criteria) = (self.parent, self.criteria);
        Ok(add)
    }
}

impl Edit {
    fn read(self) -> Result<EditTask> {
        let mut edit = EditTask::new(self.id);
        (edit.title, edit.body) = (read_optional(self.title)?, read_optional(self.body)?);
        (edit.to, edit.priority) = (self.to, self.priority);
        (edit.add_tags, edit.remove_tags) = (self.tag, self.not_tag);
        (edit.add_after, edit.remove_after) = (self.after, self.not_after);
        (edit.add_files, edit.remove_files) = (self.file, self.not_file);
        (edit.add_criteria, edit.remove_criteria) = (self.criterion, self.not_criterion);
        edit.parent = self.parent;
        Ok(edit)
    }
}

fn verify(context: &Context, id: String) -> Result<()> {
    let task = context.app()?.run(VerifyTask::new(id))?;
    if task.evidence.as_ref().is_none_or(|evidence| evidence.problems.is_empty()) {
        return context.print_with(&task, verification);
    }
    let message = format!("the evidence for {} no longer holds", task.id);
    let hint =
        format!("If the work is gone, `calc task reopen {}` puts it back in the queue.", task.id);
    context.print_failed(&task, verification, &Error::new(ErrorCode::NoEvidence, message, hint))
}
