//! Submitting work: pinning it to a commit, and creating the tasks that will judge it.

use serde::{Deserialize, Serialize};

use super::own_work::{Authorship, LeftOutFile, LeftOutReason};
use super::sensitive::has_secret_name;
use super::verdict::drop_open_stages;
use super::{ReviewLink, stages_of};
use crate::TaskStatus::{Blocked, Doing, Review};
use crate::base::text;
use crate::domain::log::{self, LogKind};
use crate::domain::observation::Activity;
use crate::domain::routing::BYTES_PER_TOKEN;
use crate::domain::task;
use crate::domain::task::edit::{assignee, tag_from};
use crate::domain::task::evidence::short;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::config::Stage;
use crate::kernel::effect::Effect;
use crate::kernel::inspector::MainLine;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{AddTask, Error, ErrorCode, Result, Task};

/// A task remembers this many of the files that its work changed.
const MAX_TOUCHED: usize = 500;
/// A warning names this many files, and counts the rest.
const FILES_NAMED: usize = 20;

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
            /// Files of the author's that would be left out: older than the claim, large, binary,
            /// like a secret, or in a working tree that other agents share.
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
    /// Where the work began, if `base` is that with others' commits added.
    start: Option<String>,
    omitted: Vec<LeftOutFile>,
    /// Files in the review that others' commits changed too.
    mixed: Vec<String>,
    /// How many files changed, since `changed` may be cut short.
    count: u64,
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
        task.check_no_open_children(change, "submitted")?;
        task.unmet.clear();
        let author = task.owner.get_or_insert_with(|| change.actor.clone());
        if author.handle == change.actor.handle {
            *author = change.actor.clone();
        }
        let author = author.clone();
        text::add_new(&mut task.touched, change.paths(&self.files)?);
        text::add_new(&mut task.named, change.paths(&self.files)?);
        let stages = change.observe("stages", || self.stages(change, &task))?;
        let pinned = change.observe("pinned", || self.work(change, &task))?;
        let commits = pinned.base.iter().chain(&pinned.head).chain(&pinned.start).cloned();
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
            left_out: pinned.omitted.clone(),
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
        let mut observed = Activity::of(change).observed;
        if pinned.count > 0 {
            observed = observed.with_files(&pinned.changed);
            observed.file_count = pinned.count;
        }
        // The next round works out afresh what is others'.
        if pinned.start.is_some() || self.base.is_some() || pinned.count == 0 {
            task.base = pinned.start.or(pinned.base);
        }
        text::add_new(&mut task.touched, pinned.changed);
        task.set_status(Review, None);
        task::save_task(change, Topic::TASK_SUBMITTED, &mut task)?;

        let summary = text::optional(self.summary.as_deref()).unwrap_or_default();
        let about: Vec<&TaskRecord> = std::iter::once(&task).chain(&created).collect();
        let mut entry = log::new_entry(change, LogKind::Submit, &about, summary);
        entry.commit = pinned.head;
        entry.observed = observed.stored();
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
        let mut pinned = Pinned::default();
        // All that differs from the orchestrator's base will land, so all of it must be reviewed.
        // The orchestrator itself names the commit, from whichever checkout it was started in.
        let made_in = task.worktree.clone().filter(|_| named_head.is_some());
        let is_fixed = task.work_branch.is_some()
            && made_in.iter().chain(&reader.workspace.worktree()).any(|it| it.starts_with("T-"));
        let named_base = named_base.filter(|_| !is_fixed);
        pinned.base = named_base.clone().or(task.base.clone());
        if let Some(base) = &pinned.base
            && git.resolve(base)?.is_none()
        {
            let message =
                format!("the base of {}, commit {}, no longer exists", task.id(), short(base));
            let hint = "Name the commit that the work starts from with --base REV.";
            return Err(Error::new(ErrorCode::NoEvidence, message, hint));
        }
        let mut authorship = Authorship::of(reader, task)?;
        let (tip, files) = match named_head {
            Some(commit) => {
                authorship.note_withheld()?;
                (Some(commit), Vec::new())
            }
            None => (git.head()?, authorship.uncommitted(git, is_fixed)?),
        };
        pinned.snapshot = !files.is_empty();
        pinned.head = if pinned.snapshot { Some(git.snapshot(&files)?) } else { tip.clone() };
        if let Some(tip) = tip.filter(|_| named_base.is_none()) {
            let main = if is_fixed { MainLine::LandingBranch } else { MainLine::AnyDefault };
            let base = authorship.base(git, pinned.base.as_deref(), &tip, &files, main)?;
            if base != pinned.base {
                pinned.start = std::mem::replace(&mut pinned.base, base);
            }
        }
        let base = pinned.base.as_deref();
        let changed = pinned.head.as_ref().map(|head| git.changed_files(base, head)).transpose()?;
        pinned.changed = changed.unwrap_or_default();
        authorship.note_submodules(&files, &pinned.changed);
        (pinned.omitted, pinned.mixed) = (authorship.left_out, authorship.mixed);
        pinned.omitted.sort_by_key(|file| file.reason);
        pinned.omitted.truncate(MAX_TOUCHED);
        pinned.count = pinned.changed.len() as u64;
        // A conflict may be resolved by keeping the other side, and sub-tasks may have done it all.
        let has_work =
            !pinned.changed.is_empty() || task.conflict.is_some() || task.derived.has_done_children;
        let Some(head) = pinned.head.as_deref().filter(|_| has_work) else {
            return Err(no_change(&pinned));
        };
        pinned.changed.truncate(MAX_TOUCHED);
        pinned.tokens = git.diff(base, head)?.len() as u64 / BYTES_PER_TOKEN;
        Ok(pinned)
    }
}

fn no_change(pinned: &Pinned) -> Error {
    let since = pinned.start.as_ref().or(pinned.base.as_ref());
    let since = since.map_or("the project began", |commit| short(commit));
    let hint = match omissions(pinned).collect::<Vec<_>>().join(" ") {
        none if none.is_empty() => {
            "Do the work first. If it was committed earlier, name its start with --base REV.".into()
        }
        omissions => format!("Some files did change, but {omissions}"),
    };
    Error::new(ErrorCode::NoChange, format!("nothing has changed since {since}"), hint)
}

fn some_of<'a>(files: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = files.len().saturating_sub(FILES_NAMED);
    let names: Vec<_> = files.take(FILES_NAMED).map(|file| text::one_line(file, 200)).collect();
    names.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// A sentence or two for each reason that files were left out.
fn omissions(pinned: &Pinned) -> impl Iterator<Item = String> {
    pinned.omitted.chunk_by(|one, other| one.reason == other.reason).map(|files| {
        let (reason, names): (LeftOutReason, _) =
            (files[0].reason, some_of(files.iter().map(|file| &file.path)));
        format!("{}, so these were left out: {names}. {}", reason.explanation(), reason.remedy())
    })
}

fn warn_of_gaps(reader: &Reader, task: &TaskRecord, pinned: &Pinned) -> Result<()> {
    omissions(pinned).for_each(|omission| reader.warn(omission));
    if !pinned.mixed.is_empty() {
        let files = some_of(pinned.mixed.iter());
        reader.warn(format!(
            "others committed to these files too, and the review shows that: {files}"
        ));
    }
    let is_unasked = |file: &&String| has_secret_name(file) && !task.named.contains(file);
    let secrets: Vec<_> = pinned.changed.iter().filter(is_unasked).collect();
    if !secrets.is_empty() {
        let files = some_of(secrets.into_iter());
        reader.warn(format!("these look like secrets, but are part of the work's commit, so the review has them: {files}"));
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
        // The work was done before this claim.
        task.claimed_at = None;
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
