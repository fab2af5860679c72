//! Submitting work: pinning it to a commit, and creating the tasks that will judge it.

use serde::{Deserialize, Serialize};

use super::verdict::drop_open_stages;
use super::{ReviewLink, stages_of};
use crate::TaskStatus::{Blocked, Doing, NeedsHuman, Review};
use crate::base::text;
use crate::domain::lock::LockRecord;
use crate::domain::log::{self, LogKind};
use crate::domain::routing::BYTES_PER_TOKEN;
use crate::domain::task;
use crate::domain::task::edit::{assignee, tag_from};
use crate::domain::task::evidence::short;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::config::Stage;
use crate::kernel::effect::Effect;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::scope::Scope;
use crate::kernel::topics::Topic;
use crate::kernel::workspace::Repository;
use crate::{AddTask, Error, ErrorCode, Result, Task};

/// A task remembers this many of the files that its work changed.
const MAX_TOUCHED: usize = 500;

input! {
    /// Pins a task's work to a commit and creates its review, in one transaction.
    ///
    /// # Errors
    /// - `not_found`: there is no such task.
    /// - `not_yours`: somebody else has the task, and the caller is not a person.
    /// - `wrong_state`: it is neither in progress nor blocked, or it is itself a review.
    /// - `no_evidence`: `commit` or the base commit does not exist.
    /// - `no_change`: nothing differs from the base commit.
    /// - `own_work`: `to` names the author.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `nothing_available`: routing found no agent that can take it.
    /// - `invalid_config`: `agents.yaml` has a mistake.
    /// - `invalid_input`: a path is not valid.
    pub struct SubmitTask {
        required {
            /// The task.
            id: String,
        }
        texts {
            /// The commit that holds the work. The default is the work as it stands, committed or not.
            commit,
            /// The commit to compare with. The default is the one checked out at the claim.
            base,
            /// The author's account. A reviewer sees it only after a first finding or verdict.
            summary,
            /// The agent that should review it. The default is anyone but the author.
            to,
        }
        lists {
            /// In a working tree shared with other agents, further files that are the author's.
            files,
        }
    }

    /// Asks for a review of work that has no task: adds one, claims it and submits it.
    ///
    /// # Errors
    /// - `invalid_input`: the title is blank, or a tag or a path is not valid.
    /// - `no_evidence`: `commit` or the base commit does not exist.
    /// - `no_change`: nothing differs from the base commit.
    /// - `own_work`: `to` names the author.
    /// - `unknown_agent`: `to` is not a known agent or handle.
    /// - `nothing_available`: routing found no agent that can take it.
    /// - `invalid_config`: `agents.yaml` has a mistake.
    pub struct RequestReview {
        required {
            /// What the work is.
            title: String,
        }
        texts {
            /// What it should achieve.
            body,
            /// The commit to review. The default is the uncommitted work.
            commit,
            /// The commit to compare with. The default is the parent of the one reviewed.
            base,
            /// The author's account. A reviewer sees it only after a first finding or verdict.
            summary,
            /// The agent that should review it. The default is anyone but the author.
            to,
        }
        lists {
            /// Tags, which may bring further stages.
            tags,
            /// In a working tree shared with other agents, the files that are the author's.
            files,
        }
    }
}

/// The work, as the repository holds it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Pinned {
    base: Option<String>,
    head: Option<String>,
    snapshot: bool,
    changed: Vec<String>,
    /// Uncommitted files that were taken to be another agent's.
    left_out: Vec<String>,
    tokens: u64,
}

impl SubmitTask {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let task = change.find::<TaskRecord>(&self.id)?;
        self.submit(change, task)
    }

    fn submit(&self, change: &mut Change, mut task: TaskRecord) -> Result<Task> {
        let id = task.id();
        if task.pair.is_some() {
            let hint = format!("Use `calc review approve {id}` or `calc review reject {id}`.");
            return Err(Error::new(
                ErrorCode::WrongState,
                format!("{id} is itself a review"),
                hint,
            ));
        }
        task::check_report(change, &task, &[Doing, Blocked], "submitted", self.summary.as_deref())?;
        let author = task.owner.get_or_insert_with(|| change.actor.clone());
        if author.handle == change.actor.handle {
            *author = change.actor.clone();
        }
        let author = author.clone();
        text::add_new(&mut task.touched, change.paths(&self.files)?);
        let stages = change.observe("stages", || self.stages(change, &task))?;
        let pinned = change.observe("pinned", || self.work(change, &task))?;
        let commits = pinned.base.iter().chain(&pinned.head).cloned();
        change.effects.extend(commits.map(|commit| Effect::Pin { commit }));
        warn_of_gaps(change, &task, &pinned)?;

        drop_open_stages(change, &task, &format!("{id} was submitted again"))?;
        task.round += 1;
        task.stages.clear();
        let pair = ReviewLink {
            of: task.uid.clone(),
            author,
            base: pinned.base.clone(),
            head: pinned.head.clone(),
            snapshot: pinned.snapshot,
            ..ReviewLink::default()
        };
        let mut created: Vec<TaskRecord> = Vec::new();
        for stage in &stages {
            let mut paired = paired_task(change, &task, stage, &pair, &created)?;
            paired.tokens = Some(pinned.tokens);
            task.stages.push(paired.uid.clone());
            created.push(paired);
        }
        for paired in &mut created {
            task::save_task(change, Topic::REVIEW_REQUESTED, paired)?;
        }
        task.base = pinned.base;
        text::add_new(&mut task.touched, pinned.changed);
        task.set_status(Review, None);
        task::save_task(change, Topic::TASK_SUBMITTED, &mut task)?;

        let summary = text::optional(self.summary.as_deref()).unwrap_or_default();
        let about: Vec<&TaskRecord> = std::iter::once(&task).chain(&created).collect();
        let mut entry = log::new_entry(change, LogKind::Submit, &about, summary);
        entry.commit = pinned.head;
        entry.to = created[0].assignee.clone();
        log::add_entry(change, entry)?;
        task.view(change)
    }

    /// The review, then each further stage that the task's tags call for.
    fn stages(&self, reader: &Reader, task: &TaskRecord) -> Result<Vec<Stage>> {
        let (when, tag, title) = (String::new(), "review".into(), Some("Review".into()));
        let mut stages = vec![Stage { when, tag, title, to: self.to.clone() }];
        for stage in &reader.sound_config()?.stages {
            let mut stage = Stage { tag: tag_from(&stage.tag)?, ..stage.clone() };
            let is_new = stages.iter().all(|other| other.tag != stage.tag);
            if is_new && task.tags.contains(&tag_from(&stage.when)?) {
                // A configured reviewer is ignored when it is the author.
                let author = task.owner.as_ref().unwrap_or(&reader.actor);
                stage.to.take_if(|to| author.agent.eq_ignore_ascii_case(to));
                stages.push(stage);
            }
        }
        Ok(stages)
    }

    /// The commits to review, and what differs between them.
    fn work(&self, reader: &Reader, task: &TaskRecord) -> Result<Pinned> {
        let proven =
            |named: &Option<String>| named.as_ref().map(|name| task::proven_commit(reader, name));
        let (named_head, named_base) =
            (proven(&self.commit).transpose()?, proven(&self.base).transpose()?);
        let Some(git) = reader.workspace.repository() else {
            return Ok(Pinned::default());
        };
        let mut pinned = match named_head {
            Some(_) => Pinned { head: named_head, ..Pinned::default() },
            None => pin_as_it_stands(reader, git, task)?,
        };
        // All that differs from the orchestrator's base will land, so all of it must be reviewed.
        let is_fixed = task.work_branch.is_some()
            && reader.workspace.worktree().is_some_and(|name| name.starts_with("T-"));
        pinned.base = named_base.filter(|_| !is_fixed).or(task.base.clone());
        if let Some(base) = &pinned.base
            && git.resolve(base)?.is_none()
        {
            let message =
                format!("the base of {}, commit {}, no longer exists", task.id(), short(base));
            let hint = "Name the commit that the work starts from with --base REV.";
            return Err(Error::new(ErrorCode::NoEvidence, message, hint));
        }
        let base = pinned.base.as_deref();
        let changed = pinned.head.as_ref().map(|head| git.changed_files(base, head)).transpose()?;
        pinned.changed = changed.unwrap_or_default();
        // A conflict may be resolved by keeping the other side.
        let has_work = !pinned.changed.is_empty() || task.conflict.is_some();
        let Some(head) = pinned.head.as_deref().filter(|_| has_work) else {
            return Err(no_change(&pinned));
        };
        pinned.changed.truncate(MAX_TOUCHED);
        pinned.tokens = git.diff(base, head)?.len() as u64 / BYTES_PER_TOKEN;
        Ok(pinned)
    }
}

fn no_change(pinned: &Pinned) -> Error {
    let since = pinned.base.as_deref().map_or("the project began", short);
    let hint = match pinned.left_out.first() {
        Some(file) => {
            format!("Other agents share this working tree. If {file} is yours, add --file.")
        }
        None => {
            "Do the work first. If it was committed earlier, name its start with --base REV.".into()
        }
    };
    Error::new(ErrorCode::NoChange, format!("nothing has changed since {since}"), hint)
}

fn pin_as_it_stands(reader: &Reader, git: &dyn Repository, task: &TaskRecord) -> Result<Pinned> {
    let uncommitted = git.uncommitted()?;
    let (mine, left_out): (Vec<String>, _) = match claims_on_tree(reader, task)? {
        None => (uncommitted, Vec::new()),
        Some((own, others)) => uncommitted.into_iter().partition(|file| {
            let is_in = |scopes: &[Scope]| scopes.iter().any(|scope| scope.covers(file));
            if own.is_empty() { !is_in(&others) } else { is_in(&own) }
        }),
    };
    let snapshot = !mine.is_empty();
    let head = if snapshot { Some(git.snapshot(&mine)?) } else { git.head()? };
    Ok(Pinned { head, snapshot, left_out, ..Pinned::default() })
}

/// The files known to be the author's, and those known to be others', if others work in this tree.
fn claims_on_tree(reader: &Reader, task: &TaskRecord) -> Result<Option<(Vec<Scope>, Vec<Scope>)>> {
    let (author, here) = (task.owner.as_ref().unwrap_or(&reader.actor), reader.worktree()?);
    let scopes_of = |task: &TaskRecord| -> Vec<Scope> {
        let named = task.files.iter().map(|file| Scope::guessed(file));
        named.chain(task.touched.iter().map(|file| Scope::literal(file))).collect()
    };
    let (mut own, mut others, mut is_shared) = (scopes_of(task), Vec::new(), false);
    for other in [Doing, Review, Blocked, NeedsHuman]
        .into_iter()
        .flat_map(|status| task::tasks_with_status(reader, status))
    {
        let other = other?;
        let is_anothers = other.owner.is_some() && !other.is_owned_by(author);
        if is_anothers && other.pair.is_none() && other.worktree == here {
            is_shared = true;
            others.extend(scopes_of(&other));
        }
    }
    for lease in reader.all::<LockRecord>()? {
        if lease.holder.handle == author.handle {
            own.push(lease.scope);
        } else if lease.is_live(reader.now) && lease.worktree == here {
            is_shared = true;
            others.push(lease.scope);
        }
    }
    Ok(is_shared.then_some((own, others)))
}

fn warn_of_gaps(reader: &Reader, task: &TaskRecord, pinned: &Pinned) -> Result<()> {
    if !pinned.left_out.is_empty() {
        let files = pinned.left_out.join(", ");
        let files = text::clip(&files, 400);
        reader
            .warn(format!("other agents share this working tree, so these were left out: {files}"));
    }
    let (Some(head), Some(git)) = (&pinned.head, reader.workspace.repository()) else {
        reader.warn("there is no git repository here, so the review has no pinned commit or diff");
        return Ok(());
    };
    if let Some(earlier) = stages_of(reader, task)?.first()
        && let Some(earlier_head) = earlier.pair.as_ref().and_then(|pair| pair.head.as_deref())
        && reader.observe("same as before", || {
            Ok(git.changed_files(Some(earlier_head), head).is_ok_and(|files| files.is_empty()))
        })?
    {
        reader.warn(format!("nothing has changed since {}", earlier.id()));
    }
    Ok(())
}

fn paired_task(
    change: &mut Change,
    task: &TaskRecord,
    stage: &Stage,
    pair: &ReviewLink,
    siblings: &[TaskRecord],
) -> Result<TaskRecord> {
    let name = stage.title.as_ref().unwrap_or(&stage.tag);
    let at = pair
        .head
        .as_deref()
        .map_or(format!("of {}", task.id()), |head| format!("@ {}", short(head)));
    let mut paired = task::new_task(change, format!("{name} {at}"))?;
    let round = if task.round > 1 { task.round.to_string() } else { String::new() };
    // The shortest prefix of the tag that no other stage of this round has.
    let letters = stage.tag.chars().filter(char::is_ascii_alphabetic).chain(std::iter::repeat('X'));
    let mut suffixes =
        (1..).map(|count| letters.clone().take(count).collect::<String>().to_uppercase() + &round);
    let suffix = suffixes.find(|suffix| siblings.iter().all(|sibling| sibling.suffix != *suffix));
    (paired.number, paired.suffix) = (task.number, suffix.unwrap_or_default());
    paired.body = format!("{name} of: {}", text::one_line(&task.title, 200));
    paired.tags = vec![stage.tag.clone()];
    paired.priority = task.priority;
    paired.pair = Some(pair.clone());
    if let Some(to) = &stage.to {
        paired.assignee = assignee(change, &paired, to)?;
    }
    Ok(paired)
}

impl RequestReview {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Task> {
        let mut add = AddTask::new(&self.title).tags(&self.tags).files(&self.files);
        add.body = self.body.clone();
        let mut task = add.add(change)?;
        task::give_task(change, &mut task, change.actor.clone())?;
        if let Some(commit) = &self.commit {
            let commit = task::proven_commit(change, commit)?;
            let parent =
                || change.workspace.repository().map_or(Ok(None), |git| git.parent(&commit));
            task.base = change.observe("parent", parent)?;
        }
        let mut submit = SubmitTask::new(task.id());
        (submit.commit, submit.base) = (self.commit.clone(), self.base.clone());
        (submit.summary, submit.to) = (self.summary.clone(), self.to.clone());
        submit.submit(change, task)
    }
}
