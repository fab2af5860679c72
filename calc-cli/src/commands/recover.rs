//! Bringing back uncommitted work.

use calc_core::Result;
use calc_core::internal::{counted, one_line};
use calc_runtime::{CopyState, FileCopy, Recover, Recovered};

use crate::context::Context;
use crate::render::time::local;
use crate::render::{Render, lines, list};

#[derive(Debug, clap::Args)]
pub struct Command {
    /// Files or folders to bring back; what they hold now is saved first
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Bring back this copy from the list, and not the last one that was lost
    #[arg(long = "copy", value_name = "N")]
    copies: Vec<u64>,
    /// Only list every copy that is kept, of PATH if one is given
    #[arg(long, conflicts_with = "copies")]
    all: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut recover = Recover::default();
        (recover.paths, recover.copies, recover.all) = (self.paths, self.copies, self.all);
        context.print(&context.app()?.recover(&recover)?)
    }
}

fn origin(copy: &FileCopy) -> String {
    let task = copy.task.as_ref().map(|task| format!(" for {task}")).unwrap_or_default();
    let author = copy.author.as_deref().unwrap_or("an unknown author");
    one_line(&format!("as {author} left it{task}, saved at {}", local(copy.saved_at)), 200)
}

fn row(copy: &FileCopy) -> String {
    let by = one_line(copy.changed_by.as_deref().unwrap_or("somebody unknown"), 100);
    let state = match copy.state {
        CopyState::Committed => "committed".to_owned(),
        CopyState::Superseded => "followed by a later edit".to_owned(),
        CopyState::Replaced => format!("replaced when {by} recovered the file"),
        CopyState::Overwritten => format!("changed by {by}"),
        CopyState::Discarded => format!("discarded by {by}"),
        CopyState::Deleted => format!("deleted or moved by {by}"),
        _ => "the last version seen".to_owned(),
    };
    format!(
        "{:>4}  {} ({}) {}; {state}",
        copy.copy,
        one_line(&copy.path, 300),
        counted(copy.bytes, "byte"),
        origin(copy)
    )
}

impl Render for Recovered {
    fn render(&self) -> String {
        if self.restored.is_empty() {
            let rows = list(
                self.copies.iter().map(row),
                self.omitted,
                "Nothing that CALC has a copy of was overwritten or discarded.",
            );
            let how = "`calc recover PATH` brings back the last that was lost, and `calc recover --copy N` a particular one.";
            return if self.copies.is_empty() { rows } else { rows + how };
        }
        lines(self.restored.iter().map(|copy| {
            let saved = self.saved.iter().find(|saved| saved.path == copy.path);
            let undo =
                saved.map(|saved| format!(" `calc recover --copy {}` undoes that.", saved.copy));
            format!(
                "Brought back {} {}.{}",
                one_line(&copy.path, 300),
                origin(copy),
                undo.unwrap_or_default()
            )
        }))
    }
}
