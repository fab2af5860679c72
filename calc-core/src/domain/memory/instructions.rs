//! Managed blocks in the files that the agent CLIs read as their instructions.

use crate::kernel::workspace::Workspace;
use crate::{Error, Result};

/// The instruction files, from the top of a checkout.
pub const FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
/// Claude Code reads `AGENTS.md` only while there is no `CLAUDE.md`, unless that imports it.
const IMPORT_AGENTS: &str = "@AGENTS.md\n";

/// A change to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileUpdate {
    /// From the project's root, with symlinks resolved.
    pub path: String,
    /// `None` if there is no such file yet.
    pub before: Option<String>,
    /// What it should hold.
    pub after: String,
}

/// The changes that put `body` in the block `name` of each of `files`, or with `None` remove it.
pub fn plan(
    workspace: &dyn Workspace,
    files: &[&str],
    name: &str,
    body: Option<&str>,
) -> Result<Vec<FileUpdate>> {
    let (mut updates, mut seen, mut has_own_agents_file) = (Vec::new(), Vec::new(), false);
    for &file in files {
        let path = workspace.locate_from_root(file)?.path;
        if seen.contains(&path) {
            continue;
        }
        seen.push(path.clone());
        let before = workspace.read(&path)?.map(String::from_utf8).transpose().map_err(|_| {
            Error::invalid(format!("{file} is not UTF-8"), "Save it as UTF-8. Nothing was changed.")
        })?;
        has_own_agents_file |= file == FILES[0] && before.is_some();
        let fresh = if file == FILES[1] && has_own_agents_file && body.is_some() {
            IMPORT_AGENTS
        } else {
            ""
        };
        let after = with_block(before.as_deref().unwrap_or(fresh), file, name, body)?;
        if after != before.as_deref().unwrap_or_default() {
            updates.push(FileUpdate { path, before, after });
        }
    }
    Ok(updates)
}

/// The text with the block set or removed, and every other byte as it was.
fn with_block(text: &str, file: &str, name: &str, body: Option<&str>) -> Result<String> {
    let (begin, end) = (format!("<!-- calc:{name} begin -->"), format!("<!-- calc:{name} end -->"));
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let block =
        body.map(|body| format!("{begin}\n{}\n{end}\n", body.trim_end()).replace('\n', newline));
    let (mark, text) = text.split_at(if text.starts_with('\u{FEFF}') { 3 } else { 0 });
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let find =
        |marker: &str| lines.iter().position(|line| line.trim().eq_ignore_ascii_case(marker));
    let (before, after) = match (find(&begin), find(&end)) {
        (Some(first), Some(last)) if first < last => {
            (lines[..first].concat(), lines[last + 1..].concat())
        }
        (None, None) if block.is_none() || text.is_empty() => {
            return Ok(format!("{mark}{text}{}", block.unwrap_or_default()));
        }
        (None, None) => (
            format!("{text}{}", newline.repeat(if text.ends_with('\n') { 1 } else { 2 })),
            String::new(),
        ),
        (first, last) => {
            let line = first.or(last).unwrap_or(0) + 1;
            let message = format!("{file}, line {line}: a calc:{name} marker has no partner");
            return Err(Error::invalid(
                message,
                "Remove that line and try again. Nothing was changed.",
            ));
        }
    };
    Ok(match block {
        Some(block) => format!("{mark}{before}{block}{after}"),
        // The blank line that set the block apart goes with it.
        None if before.ends_with(&newline.repeat(2)) => {
            format!("{mark}{}{after}", &before[..before.len() - newline.len()])
        }
        None => format!("{mark}{before}{after}"),
    })
}
