//! The work in progress in a checkout, for those who are asked about it.

use super::own_work::LeftOutFile;
use super::sensitive;
use crate::kernel::workspace::Workspace;
use crate::{Error, ErrorCode, Result};

/// A checkout's work, as two commits.
#[derive(Debug, Clone)]
pub struct Changes {
    /// What the work builds on; none for a project's first work.
    pub base: Option<String>,
    /// Holds the checkout as it stands, but for `left_out`.
    pub commit: Option<String>,
    /// Uncommitted files that look like secrets, or are large or binary.
    pub left_out: Vec<LeftOutFile>,
}

impl Changes {
    /// Without a `base`, the work is what is uncommitted. If no tracked file has changed, it is
    /// also the commits that the branch adds to the project's main line.
    pub fn of(checkout: &dyn Workspace, base: Option<&str>) -> Result<Self> {
        let Some((git, inspector)) = checkout.repository().zip(checkout.inspector()) else {
            let hint = "Name the files with --file.";
            return Err(Error::new(ErrorCode::NotFound, "the project is not in git", hint));
        };
        let (head, uncommitted) = (git.head()?, git.uncommitted()?);
        let untracked: std::collections::HashSet<_> = inspector.untracked()?.into_iter().collect();
        let base = match (base, &head) {
            (Some(base), _) => Some(git.resolve(base)?.ok_or_else(|| {
                let message = format!("there is no commit {:?}", crate::base::text::clip(base, 80));
                Error::new(ErrorCode::NotFound, message, "Name a branch, a tag or a commit.")
            })?),
            (None, Some(head)) if uncommitted.iter().all(|file| untracked.contains(file)) => {
                inspector.fork_point(head)?.or(Some(head.clone()))
            }
            (None, head) => head.clone(),
        };
        let (mut files, mut left_out) = (Vec::new(), Vec::new());
        for path in uncommitted {
            match sensitive::reason_to_name(checkout, inspector, head.as_deref(), &path)? {
                Some(reason) => left_out.push(LeftOutFile { path, reason }),
                None => files.push(path),
            }
        }
        let commit = if files.is_empty() { head } else { Some(git.snapshot(&files)?) };
        Ok(Self { base, commit, left_out })
    }
}
