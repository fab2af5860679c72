//! Taking each task of the queue through its merge, its commits and its check.

use std::fs::File;
use std::time::{Duration, Instant};

use calc_core::internal::{FileLock, one_line, own};
use calc_core::{
    Error, ErrorCode, ListRuns, OrchestratorConfig, Project, RecordLanding, Repository, Result,
    RunOutcome, SendBackTask, ShowTask, Store, SurveyWork, Task, TaskStatus,
};

use super::commits::{Committer, Plan, Rejection};
use super::user::{IS_LANDING, MergeStyle, User};
use super::{Branch, LandTasks, Landing, LandingReport, NotLanded, tidy};
use crate::check::{Checker, Failure, require_approval};
use crate::git::command::{GITLINK, Git, Merge, listed};
use crate::git::queue::{self, Entry, Standing, missing_commit};
use crate::git::work::Work;
use crate::git::worktree::{self, Scratch, Worktree, submodules};
use crate::supervise::RunFolder;

const LOCK: &str = "local/landing.lock";
/// Long enough for the git of a killed landing to finish its checkout.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// How often a task's landing starts again because the branch moved during its check.
const ATTEMPTS: usize = 3;

pub(crate) struct Lander<'a> {
    pub store: &'a Store,
    pub project: &'a Project,
    pub settings: &'a OrchestratorConfig,
    pub branch: &'a Branch,
    pub options: &'a LandTasks,
    pub progress: &'a dyn Fn(&str),
}

/// Why a task did not land.
enum Obstacle {
    /// It is work for an agent.
    Rework { reason: String, files: Vec<String> },
    /// The task stays ready to land.
    Held(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Held(error)
    }
}

fn rework<T>(reason: String, files: Vec<String>) -> Result<T, Obstacle> {
    Err(Obstacle::Rework { reason, files })
}

fn held<T>(
    code: ErrorCode,
    message: impl Into<String>,
    hint: impl Into<String>,
) -> Result<T, Obstacle> {
    Err(Error::new(code, message, hint).into())
}

/// One pass through the queue.
struct Pass<'a> {
    lander: &'a Lander<'a>,
    git: Git,
    user: User,
    /// `None` in a dry run.
    lock: Option<File>,
    /// In a dry run, where the branch would be by now.
    imagined_tip: Option<String>,
    /// A commit of the branch that was checked by itself, and whether it passed.
    verdict: Option<(String, bool)>,
    report: LandingReport,
}

impl Lander<'_> {
    pub fn land(&self, ids: &[String]) -> Result<LandingReport> {
        let dry_run = self.options.dry_run;
        let lock = (!dry_run).then(|| self.take_lock()).transpose()?;
        let tip = self.branch.tip()?;
        let entries = queue::in_order(self.store, self.project, &tip, ids)?;
        let mut report =
            LandingReport { branch: self.branch.name.clone(), dry_run, ..Default::default() };
        if entries.iter().any(|entry| matches!(entry.standing, Standing::Pending(_))) {
            match require_approval(self.project, self.settings) {
                Err(error) if dry_run => report.warnings.push(format!("{error}. {}", error.hint)),
                approval => approval?,
            }
        }
        let (git, user) = (Git::at(self.project.root()), self.branch.user()?);
        let imagined_tip = dry_run.then_some(tip);
        let mut pass = Pass { lander: self, git, user, lock, imagined_tip, verdict: None, report };
        if !dry_run {
            worktree::clear_remains(self.project)?;
        }
        let mut lacking = Vec::new();
        for entry in &entries {
            let is_asked = ids.contains(&entry.task.id) || entry.task.to_land;
            if !pass.take(entry, is_asked, &lacking)? {
                lacking.push(entry.task.id.clone());
            }
        }
        let mut report = pass.report;
        if self.options.all && !dry_run {
            let seen: Vec<_> = entries
                .iter()
                .filter(|it| ids.contains(&it.task.id) || it.task.to_land)
                .map(|it| &it.task.id)
                .collect();
            report.warnings.extend(tidy::earlier_landings(self.store, self.project, &seen)?);
        }
        Ok(report)
    }

    fn take_lock(&self) -> Result<File> {
        let (path, started) = (self.project.required_store()?.join(LOCK), Instant::now());
        own::create_folder(&path.with_file_name(""))?;
        loop {
            if let Some(lock) = FileLock::try_take_for_child(&path)? {
                return Ok(lock);
            }
            let is_in_its_hook = crate::caller::variable(IS_LANDING).is_some();
            if is_in_its_hook || started.elapsed() > LOCK_TIMEOUT || self.store.is_interrupted() {
                let hint = "Try again once it has ended.";
                return Err(Error::new(ErrorCode::Taken, "another landing is under way", hint));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Pass<'_> {
    /// Deals with one task. Returns whether the tasks that come after it may land.
    fn take(&mut self, entry: &Entry, is_asked: bool, lacking: &[String]) -> Result<bool> {
        let (task, awaited) = (&entry.task, entry.needs.iter().find(|id| lacking.contains(id)));
        let outcome = match (&entry.standing, awaited) {
            (Standing::Open, _) => return Ok(false),
            (Standing::NoWork, _) => return Ok(awaited.is_none()),
            (Standing::Present { .. }, _) if !is_asked => return Ok(true),
            (Standing::Present { work, at }, _) => {
                self.check_finished(task).and_then(|()| Ok(self.finish(task, work, at, true)?))
            }
            (Standing::Missing(commit), _) => Err(missing_commit(&task.id, commit).into()),
            (Standing::Pending(_), Some(other)) => {
                let message = format!("it comes after {other}, which has not landed");
                held(ErrorCode::WrongState, message, format!("It can land once {other} has."))
            }
            (Standing::Pending(work), None) => self.land(task, work),
        };
        let id = task.id.clone();
        self.report.not_landed.push(match outcome {
            Ok(()) => return Ok(true),
            Err(Obstacle::Held(Error { code, message, hint, .. })) => {
                NotLanded { id, sent_back: false, code, reason: message, hint }
            }
            Err(Obstacle::Rework { reason, files }) => {
                let hint = self.send_back(entry, &reason, files);
                let sent_back = hint.is_ok();
                let hint =
                    hint.unwrap_or_else(|error| format!("It could not be sent back: {error}."));
                NotLanded { id, sent_back, code: ErrorCode::Refused, reason, hint }
            }
        });
        Ok(false)
    }

    /// Returns the next step.
    fn send_back(&self, entry: &Entry, reason: &str, files: Vec<String>) -> Result<String> {
        let (Lander { store, branch, .. }, id) = (self.lander, &entry.task.id);
        let Some(work) = entry.work().filter(|_| !self.report.dry_run) else {
            return Ok("It would go back to an agent.".to_owned());
        };
        let task = store
            .run(SendBackTask::new(id, &work.commit, reason).branch(&branch.name).files(files))?;
        Ok(match task.status {
            TaskStatus::NeedsHuman => {
                format!("Agents have tried enough. Say how to go on: `calc task answer {id} TEXT`.")
            }
            _ => "It is back in the queue. `calc orchestrate` gives it to an agent.".to_owned(),
        })
    }

    /// Refuses a task that is no longer as it was approved, or that an agent may still change.
    fn check_finished(&self, task: &Task) -> Result<(), Obstacle> {
        let (store, id) = (self.lander.store, &task.id);
        let now = store.run(ShowTask::new(id))?;
        if store.is_interrupted() {
            held(ErrorCode::Interrupted, "the landing was stopped", "Land again.")
        } else if (now.status, &now.commit) != (task.status, &task.commit)
            || now.evidence.map(|it| it.commit) != task.evidence.clone().map(|it| it.commit)
        {
            held(
                ErrorCode::WrongState,
                "it was reopened meanwhile",
                "Land it once it is done again.",
            )
        } else if store.run(SurveyWork::new())?.running.iter().any(|open| open.task.id == *id) {
            held(
                ErrorCode::WrongState,
                "an agent is still running on it",
                "Wait for it, or run `calc stop`.",
            )
        } else {
            Ok(())
        }
    }

    fn land(&mut self, task: &Task, work: &Work) -> Result<(), Obstacle> {
        let branch = self.lander.branch;
        for _ in 0..ATTEMPTS {
            self.check_finished(task)?;
            let tip = self.imagined_tip.clone().map_or_else(|| branch.tip(), Ok)?;
            let tree = self.merge(work, &tip)?;
            if tree == self.git.tree_of(&tip)? {
                return Ok(self.finish(task, work, &tip, true)?);
            }
            branch.check_movable(&branch.tip()?, &tree)?;
            if self.report.dry_run {
                self.imagined_tip =
                    Some(self.git.commit_tree(&tree, &[&tip, &work.commit], "Dry run")?);
                return Ok(self.finish(task, work, &tip, false)?);
            }
            let commit = self.commit_and_check(task, work, &tip, &tree)?;
            self.check_finished(task)?;
            self.copy_submodule_commits(task, &tip, &commit)?;
            if let Some(lock) = &self.lock
                && branch.advance(&self.user, &tip, &commit, lock)?
            {
                self.verdict = Some((commit.clone(), true));
                return Ok(self.finish(task, work, &commit, false)?);
            }
        }
        held(
            ErrorCode::Busy,
            format!("{} kept moving during the check", branch.name),
            "Land again.",
        )
    }

    /// The tree that the branch would have.
    fn merge(&self, work: &Work, tip: &str) -> Result<String, Obstacle> {
        let (git, branch) = (&self.git, &self.lander.branch.name);
        let tree = match work.apply_to(git, tip)? {
            Merge::Tree(tree) => tree,
            Merge::Conflicts(files) => {
                return rework(format!("it conflicts with {branch} in {}", listed(&files)), files);
            }
        };
        let marked = git.new_conflict_markers(tip, &tree)?;
        if !marked.is_empty() {
            return rework(format!("it leaves conflict markers in {}", listed(&marked)), marked);
        }
        let links = git.differences(tip, &tree)?.into_iter().filter(|it| it.new_mode == GITLINK);
        let mut links: Vec<_> = links.map(|link| link.path).collect();
        links.retain(|path| !submodules::registered(git, &tree).contains(path));
        if !links.is_empty() {
            let reason = format!(
                "it commits {} as a link to another repository, without the files. \
                 Commit the files themselves, or make it a submodule",
                listed(&links)
            );
            return rework(reason, links);
        }
        Ok(tree)
    }

    /// Returns the commit that the branch may move to.
    fn commit_and_check(
        &mut self,
        task: &Task,
        work: &Work,
        tip: &str,
        tree: &str,
    ) -> Result<String, Obstacle> {
        let Lander { store, project, settings, branch, options, progress } = self.lander;
        let (id, name) = (&task.id, &branch.name);
        let folder = RunFolder::of(&project.required_store()?, &format!("landing-{id}"));
        // A killed landing may have left its check running.
        folder.end_orphans(project);
        let (variables, is_cancelled) =
            (vec![("CALC_TASK", id.clone())], || store.is_interrupted());
        let checker =
            Checker { project, settings, folder: &folder, variables, is_cancelled: &is_cancelled };
        let style = if options.squash { MergeStyle::Squash } else { self.user.style };
        let (git, user, agents) = (&self.git, &self.user, authors(store, task)?);
        let committer = Committer { git, user, task, agents, tip, tree, style };
        let plan = committer.plan(work)?;
        if !settings.check.is_empty() {
            progress(&format!("{id}: checking it on {name}"));
        }
        let author = Worktree::find(project, task)?;
        let head = if matches!(plan, Plan::FastForward) { &work.commit } else { tip };
        let Scratch { worktree: scratch, .. } = &checker.scratch(head, tree, author.as_ref())?;
        let mut failure = checker.set_up(scratch)?;
        if let (None, Plan::Commits(planned)) = (&failure, &plan) {
            match committer.make(planned, scratch, &checker)? {
                None => {}
                Some(_) if is_cancelled() => {
                    return held(ErrorCode::Interrupted, "the landing was stopped", "Land again.");
                }
                Some(Rejection::Content(said)) => {
                    return rework(format!("the pre-commit hook refuses it:\n{said}"), Vec::new());
                }
                Some(Rejection::Other(said)) => {
                    let hint = format!(
                        "If a hook refuses the message, change it with `calc task edit {id} --title TEXT`. \
                         Otherwise see that `git commit` works for you. Then land again."
                    );
                    return held(
                        ErrorCode::Refused,
                        format!("git refuses to commit it:\n{said}"),
                        hint,
                    );
                }
            }
        }
        let commit = scratch.head()?;
        if failure.is_none() {
            failure = checker.check(scratch)?;
        }
        author
            .iter()
            .chain(&Worktree::of_reviews(project, task)?)
            .try_for_each(|it| it.learn_from(scratch))?;
        self.report.warnings.extend(folder.survivors().map(|note| format!("{id}: {note}")));
        match failure {
            None => Ok(commit),
            Some(Failure::Cancelled(text)) => held(ErrorCode::Interrupted, text, "Land again."),
            Some(failure) if self.passes_by_itself(tip, &checker)? => {
                rework(format!("merged with {name}, {}", failure.into_text()), Vec::new())
            }
            Some(failure) => {
                let message =
                    format!("{name} fails without it too, and with it {}", failure.into_text());
                let hint = format!(
                    "Mend {name}, and land again. The output is in {}.",
                    folder.0.display()
                );
                held(ErrorCode::Refused, message, hint)
            }
        }
    }

    /// Approved work is not sent back for a fault of the branch, or of this machine.
    fn passes_by_itself(&mut self, tip: &str, checker: &Checker) -> Result<bool> {
        if let Some((_, passed)) = self.verdict.as_ref().filter(|(checked, _)| checked == tip) {
            return Ok(*passed);
        }
        let folder = RunFolder(checker.folder.0.with_file_name("landing-branch"));
        let checker = Checker { folder: &folder, variables: checker.variables.clone(), ..*checker };
        let Scratch { worktree, .. } = &checker.scratch(tip, tip, None)?;
        let passed = checker.set_up(worktree)?.is_none() && checker.check(worktree)?.is_none();
        self.verdict = Some((tip.to_owned(), passed));
        Ok(passed)
    }

    fn copy_submodule_commits(&mut self, task: &Task, tip: &str, commit: &str) -> Result<()> {
        let project = self.lander.project;
        let Some(author) = Worktree::find(project, task)? else { return Ok(()) };
        for link in self.git.differences(tip, commit)?.iter().filter(|it| it.new_mode == GITLINK) {
            let (id, path) = (&task.id, one_line(&link.path, 200));
            let is_local =
                submodules::copy_commit(&author.path, project.checkout(), &link.path, &link.new)?;
            let push =
                if is_local { ", and push that commit before you push this branch" } else { "" };
            self.report.warnings.push(format!(
                "{id} moves the submodule {path} to {}. Run `git submodule update`{push}.",
                &link.new[..7]
            ));
        }
        Ok(())
    }

    /// Records that the branch has the work since the commit `at`, and clears up after the task.
    fn finish(&mut self, task: &Task, work: &Work, at: &str, was_there: bool) -> Result<()> {
        let Lander { store, project, branch, .. } = self.lander;
        let (mut task, dry_run) = (task.clone(), self.report.dry_run);
        if !dry_run {
            project.pin(&work.commit)?;
            task = store.run(RecordLanding::new(&task.id, &branch.name, at, &work.commit))?;
        }
        let kept =
            tidy::after_landing(project, &task, &work.commit, dry_run, &mut self.report.warnings);
        let (kept_worktree, kept_because) = kept.unzip();
        let branch = branch.name.clone();
        self.report.tasks.push(Landing { task, branch, was_there, kept_worktree, kept_because });
        Ok(())
    }
}

/// The agents whose work it is, in the order that they did it.
fn authors(store: &Store, task: &Task) -> Result<Vec<String>> {
    let runs = store.run(ListRuns::new().task(&task.id).all(true))?.runs;
    let finished = runs.into_iter().rev().filter(|run| run.outcome == Some(RunOutcome::Finished));
    let (mut agents, handles): (Vec<_>, Vec<_>) =
        finished.map(|run| (run.agent, run.handle)).unzip();
    agents.extend(task.owner.clone().filter(|owner| !handles.contains(owner)));
    Ok(agents)
}
