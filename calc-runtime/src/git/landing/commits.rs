//! The commits by which a task's work reaches the user's branch. They are made anew as the user.

use std::process::Stdio;
use std::time::Duration;

use calc_core::internal::one_line;
use calc_core::{Result, Task};

use super::user::{self, MergeStyle, User};
use crate::check::Checker;
use crate::git::command::{Git, Merge};
use crate::git::work::{TASK_TRAILER, Work};
use crate::git::worktree::{Worktree, is_task_branch};

/// The author of the commits that CALC makes for an agent.
const CALC_EMAIL: &str = "calc@localhost";
/// Work of more commits than this lands as one, since the hooks run for each.
const MAX_REPLAYED: usize = 50;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Planned {
    tree: String,
    message: String,
    /// Its parents after the first.
    merged: Vec<String>,
}

#[derive(Debug)]
pub(super) enum Plan {
    /// The work is on a branch of the user's own, which is simply ahead.
    FastForward,
    Commits(Vec<Planned>),
}

/// Why git made no commit.
#[derive(Debug)]
pub(super) enum Rejection {
    /// The pre-commit hook refuses the work itself.
    Content(String),
    /// The message, the signing, or a hook that refuses everything.
    Other(String),
}

pub(super) struct Committer<'a> {
    pub git: &'a Git,
    pub user: &'a User,
    pub task: &'a Task,
    pub agents: Vec<String>,
    pub tip: &'a str,
    /// The result of merging the work into `tip`.
    pub tree: &'a str,
    pub style: MergeStyle,
}

/// The same message with a subject in the Conventional Commits form, unless it has one.
fn conventional(message: &str, task: &Task) -> Option<String> {
    let first = message.split_whitespace().next()?;
    let kind = first.strip_suffix(':').map(|kind| kind.trim_end_matches('!').split('(').next());
    if kind.flatten().is_some_and(|kind| kind.chars().all(|c| c.is_ascii_lowercase())) {
        return None;
    }
    let first = first.to_lowercase();
    let kind = task.tags.iter().chain([&first]).find_map(|word| match word.as_str() {
        "fix" | "bug" => Some("fix"),
        "docs" | "doc" | "document" | "prd" => Some("docs"),
        "test" | "tests" => Some("test"),
        "refactor" => Some("refactor"),
        "chore" | "merge" => Some("chore"),
        _ => None,
    });
    let (subject, body) = message.split_once('\n').unwrap_or((message, ""));
    let mut letters = subject.trim_end_matches('.').chars();
    let subject: String = letters.next()?.to_lowercase().chain(letters).collect();
    Some(format!("{}: {subject}\n{body}", kind.unwrap_or("feat")))
}

impl Committer<'_> {
    fn title(&self) -> String {
        one_line(&self.task.title, 200)
    }

    fn whole(&self, merged: Vec<String>) -> Planned {
        Planned { tree: self.tree.to_owned(), message: self.title(), merged }
    }

    /// Whether a branch or a tag of the user's has the commit.
    fn is_users(&self, commit: &str) -> Result<bool> {
        let holders = ["for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit];
        let holders = self
            .git
            .lines(&[&holders[..], &["refs/heads", "refs/remotes", "refs/tags"]].concat())?;
        Ok(holders.iter().any(|name| !is_task_branch(name)))
    }

    pub fn plan(&self, work: &Work) -> Result<Plan> {
        let (git, style) = (self.git, self.style);
        if style == MergeStyle::Squash {
            return Ok(Plan::Commits(vec![self.whole(Vec::new())]));
        }
        let mut range = vec![work.commit.as_str(), "--not", self.tip];
        range.extend(work.bases.iter().map(String::as_str));
        let log = ["log", "-z", "--reverse", "--first-parent", "--format=%H%n%P%n%ae%n%B"];
        let entries = git.names(&[&log[..], &range, &["--"]].concat())?;
        let fields = entries.iter().map(|entry| entry.splitn(4, '\n').collect::<Vec<_>>());
        let own: Vec<[&str; 4]> = fields.filter_map(|fields| fields.try_into().ok()).collect();

        // History that the user already has is merged, not copied.
        let may_merge = |commit: &str| -> Result<bool> {
            let by_calc =
                ["rev-list", "-1", &format!("--author={CALC_EMAIL}"), commit, "--not", self.tip];
            Ok(!git.contains(self.tip, commit)?
                && self.is_users(commit)?
                && git.run(&by_calc)?.is_empty())
        };
        if self.task.work_branch.is_none() && may_merge(&work.commit)? {
            if style != MergeStyle::Always && git.contains(&work.commit, self.tip)? {
                return Ok(Plan::FastForward);
            } else if style != MergeStyle::Never {
                return Ok(Plan::Commits(vec![self.whole(vec![work.commit.clone()])]));
            }
        }
        let merged: Vec<_> =
            own.iter().flat_map(|[_, parents, ..]| parents.split(' ').skip(1)).collect();
        if !merged.is_empty() || own.len() > MAX_REPLAYED {
            let mut kept = Vec::new();
            for commit in merged.into_iter().filter(|_| style != MergeStyle::Never) {
                kept.extend(may_merge(commit)?.then(|| commit.to_owned()));
            }
            return Ok(Plan::Commits(vec![self.whole(kept)]));
        }
        Ok(Plan::Commits(self.replay(work, &own)?.unwrap_or_else(|| vec![self.whole(Vec::new())])))
    }

    /// The agent's own commits on top of the branch, if each applies by itself.
    fn replay(&self, work: &Work, own: &[[&str; 4]]) -> Result<Option<Vec<Planned>>> {
        let (mut planned, start) = (Vec::<Planned>::new(), self.git.tree_of(self.tip)?);
        for [commit, _, author, message] in own {
            let step = Work { commit: (*commit).to_owned(), bases: work.bases.clone() };
            let Merge::Tree(tree) = step.apply_to(self.git, self.tip)? else { return Ok(None) };
            let is_unnamed = *author == CALC_EMAIL || message.trim().is_empty();
            let message = if is_unnamed { self.title() } else { message.trim().to_owned() };
            planned.pop_if(|last| last.message == message);
            if tree != *planned.last().map_or(&start, |last| &last.tree) {
                planned.push(Planned { tree, message, merged: Vec::new() });
            }
        }
        Ok(planned.last().is_some_and(|last| last.tree == self.tree).then_some(planned))
    }

    /// Makes the commits in `scratch`, which has the merged files and is set up.
    pub fn make(
        &self,
        planned: &[Planned],
        scratch: &Worktree,
        checker: &Checker,
    ) -> Result<Option<Rejection>> {
        let ignoring = scratch.ignoring_made_files()?;
        let git = |arguments: &[&str]| {
            // A hook must see what is staged, not what an earlier try of it left.
            scratch.discard_unstaged()?;
            let mut git = self.user.git(&scratch.path);
            git.envs(ignoring.iter().map(|value| ("GIT_CONFIG_PARAMETERS", value)));
            let longest = Duration::from(checker.settings.timeout);
            user::run(git.args(arguments).stdin(Stdio::null()), |took| {
                took > longest || (checker.is_cancelled)()
            })
        };
        let mut failure = self.make_each(planned, scratch, checker, &git)?;
        let whole = self.whole(planned.iter().flat_map(|commit| commit.merged.clone()).collect());
        if failure.is_some() && planned != std::slice::from_ref(&whole) {
            // The hooks may refuse only a step on the way, or the agent's wording.
            self.start_again(scratch, self.tree)?;
            failure = self.make_each(&[whole], scratch, checker, &git)?;
        }
        let Some(failure) = failure else { return scratch.discard_unstaged().map(|()| None) };
        let pre_commit = |tree: &str| {
            self.start_again(scratch, tree)?;
            git(&["hook", "run", "--ignore-missing", "pre-commit"])
        };
        Ok(Some(match pre_commit(self.tree)? {
            Some(said) if pre_commit(self.tip)?.is_none() => Rejection::Content(said),
            _ => Rejection::Other(failure),
        }))
    }

    fn start_again(&self, scratch: &Worktree, tree: &str) -> Result<()> {
        scratch.git.run(&["merge", "--quit"])?;
        scratch.git.run(&["update-ref", "--no-deref", "HEAD", self.tip])?;
        self.stage(scratch, tree)
    }

    fn stage(&self, scratch: &Worktree, tree: &str) -> Result<()> {
        match scratch.git.ask(&["diff-index", "--cached", "--quiet", tree, "--"])?.0 {
            true => Ok(()),
            false => scratch.check_out(tree),
        }
    }

    fn make_each(
        &self,
        planned: &[Planned],
        scratch: &Worktree,
        checker: &Checker,
        git: &dyn Fn(&[&str]) -> Result<Option<String>>,
    ) -> Result<Option<String>> {
        let commit = |planned: &Planned| -> Result<Option<String>> {
            self.stage(scratch, &planned.tree)?;
            if !planned.merged.is_empty() {
                scratch.write_marker("MERGE_HEAD", &(planned.merged.join("\n") + "\n"))?;
                scratch.write_marker("MERGE_MODE", "no-ff")?;
                if let Some(said) = git(&["hook", "run", "--ignore-missing", "pre-merge-commit"])? {
                    return Ok(Some(said));
                }
            }
            let mut first_failure = None;
            let other_form = conventional(&planned.message, self.task);
            for message in [planned.message.clone()].into_iter().chain(other_form) {
                let file = checker.folder.write("message", &self.with_trailers(&message)?)?;
                let file = format!("--file={}", file.display());
                match git(&["commit", "--quiet", "--cleanup=whitespace", &file])? {
                    None => return Ok(None),
                    failure => first_failure = first_failure.or(failure),
                }
            }
            Ok(first_failure)
        };
        for planned in planned {
            if let Some(failure) = commit(planned)? {
                return Ok(Some(failure));
            }
        }
        if self.style != MergeStyle::Always || planned.iter().any(|it| !it.merged.is_empty()) {
            return Ok(None);
        }
        let head = scratch.head()?;
        scratch.git.run(&["update-ref", "--no-deref", "HEAD", self.tip])?;
        let message = format!("Merge {}: {}", self.task.id, self.title());
        commit(&Planned { tree: head.clone(), message, merged: vec![head] })
    }

    fn with_trailers(&self, message: &str) -> Result<String> {
        let approvers = self.task.evidence.iter().flat_map(|evidence| &evidence.approved_by);
        let trailers = [(TASK_TRAILER, &self.task.id)]
            .into_iter()
            .chain(self.agents.iter().map(|agent| ("Agent", agent)))
            .chain(approvers.map(|agent| ("Approved-by-agent", agent)));
        let trailers: Vec<_> = trailers
            .map(|(name, value)| format!("--trailer={name}: {}", one_line(value, 80)))
            .collect();
        let mut arguments =
            vec!["interpret-trailers", "--no-divider", "--if-exists=addIfDifferent"];
        arguments.extend(trailers.iter().map(String::as_str));
        // Hidden from git, which would take a subject that starts with `#` for a comment.
        let (subject, body) = message.split_once('\n').unwrap_or((message, ""));
        let text = self.git.feed(&arguments, &format!("subject\n{}\n", body.trim_end()))?;
        Ok(format!("{subject}{}\n", text.strip_prefix("subject").unwrap_or(&text)))
    }
}
