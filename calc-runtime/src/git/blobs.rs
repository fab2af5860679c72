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
    with_objects(git(), |read| {
        let (mut commit, mut seen) = ("", HashSet::new());
        for line in log.lines().filter(|line| !line.is_empty()) {
            let blob =
                line.strip_prefix(':').map(|change| change.split(' ').nth(3).unwrap_or_default());
            let is_found = match blob {
                None => {
                    commit = line.split(' ').next().unwrap_or_default();
                    is_wanted(&line.as_bytes()[commit.len()..])
                }
                Some(blob) => seen.insert(blob) && is_wanted(&read(blob)?),
            };
            if is_found {
                return Ok(Some(commit.to_owned()));
            }
        }
        Ok(None)
    })
}

/// Each ref under `prefix` whose commit has a file that `is_wanted` accepts, with that file.
pub(crate) fn refs_with(
    git: impl Fn() -> Command,
    prefix: &str,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Vec<(String, String)>> {
    let run = |arguments: &[&str]| Project::run_git(git().args(arguments), b"");
    let glob = format!("--glob={prefix}");
    let objects = run(&["rev-list", "--objects", "--no-walk", "--filter=blob:limit=64m", &glob])?;
    let wanted = with_objects(git(), |read| {
        let mut wanted = HashSet::new();
        for (object, _) in objects.lines().filter_map(|line| line.split_once(' ')) {
            wanted.extend(is_wanted(&read(object)?).then_some(object));
        }
        Ok(wanted)
    })?;
    let mut found = Vec::new();
    let refs = run(&["for-each-ref", "--format=%(refname)", prefix])?;
    for name in refs.lines().filter(|_| !wanted.is_empty()) {
        let files = run(&["ls-tree", "-r", "-z", name])?;
        let mut files = files.split('\0').filter_map(|entry| entry.split_once('\t'));
        let file =
            files.find(|(about, _)| about.rsplit(' ').next().is_some_and(|it| wanted.contains(it)));
        found.extend(file.map(|(_, path)| (name.to_owned(), path.to_owned())));
    }
    Ok(found)
}

/// Gives `work` a function that reads an object, through one `git cat-file` for all of them.
fn with_objects<T>(
    mut git: Command,
    work: impl FnOnce(&mut dyn FnMut(&str) -> io::Result<Vec<u8>>) -> io::Result<T>,
) -> Result<T> {
    let run = || {
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut reader = git.spawn()?;
        let (Some(mut asked), Some(answers)) = (reader.stdin.take(), reader.stdout.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let mut answers = BufReader::new(answers);
        let done = work(&mut |object| {
            writeln!(asked, "{object}")?;
            read_object(&mut answers)
        });
        drop((asked, answers));
        reader.wait().and(done)
    };
    run().map_err(|cause| {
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
