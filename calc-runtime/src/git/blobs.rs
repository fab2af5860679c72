//! Looking through every version of every file in a git history.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use calc_core::{Error, ErrorCode, Project, Result};

/// The oldest commit of `revisions` whose subject, or a file that it changed, `is_wanted` accepts.
pub(crate) fn first_commit_with(
    git: impl Fn() -> Command,
    revisions: &[&str],
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Option<String>> {
    let listing =
        ["log", "--reverse", "--raw", "--root", "--no-abbrev", "--no-renames", "--format=%H %s"];
    let log = Project::run_git(
        git().args(listing).args(["--no-show-signature", "--no-color"]).args(revisions).arg("--"),
        b"",
    )?;
    let search = || -> io::Result<Option<String>> {
        let mut reader = git();
        reader.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut reader = reader.spawn()?;
        let (Some(mut asked), Some(answers)) = (reader.stdin.take(), reader.stdout.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (mut answers, mut seen) = (BufReader::new(answers), HashSet::new());
        let (mut commit, mut found) = ("", false);
        for line in log.lines().filter(|line| !line.is_empty()) {
            let blob =
                line.strip_prefix(':').map(|change| change.split(' ').nth(3).unwrap_or_default());
            found = match blob {
                None => {
                    commit = line.split(' ').next().unwrap_or_default();
                    is_wanted(&line.as_bytes()[commit.len()..])
                }
                Some(blob) if seen.insert(blob) => {
                    writeln!(asked, "{blob}")?;
                    is_wanted(&read_object(&mut answers)?)
                }
                Some(_) => false,
            };
            if found {
                break;
            }
        }
        drop(asked);
        reader.wait()?;
        Ok(found.then(|| commit.to_owned()))
    };
    search().map_err(|cause| {
        let message = format!("could not read the history with git: {cause}");
        Error::new(ErrorCode::System, message, "Check the repository with `git fsck`.")
            .caused_by(cause)
    })
}

/// One answer of `git cat-file --batch`. A deleted file is missing, and reads as empty.
fn read_object(answers: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut header, mut bytes) = (String::new(), Vec::new());
    if answers.read_line(&mut header)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    if let Some(size) = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok()) {
        answers.take(size + 1).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
