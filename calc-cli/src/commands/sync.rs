//! Sharing the store through git, and taking a secret back out of it.

use calc_core::Result;
use calc_core::internal::{counted, one_line};
use calc_runtime::{Redact, Redacted, SyncStore, Synced};
use clap::{ArgGroup, Subcommand};

use crate::context::Context;
use crate::progress;
use crate::render::{Render, lines, section};
use crate::text::{Text, read_optional};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Exchange the store with other clones, through the remote's calc-context branch
    Sync {
        /// The remote [default: the one last synced with, or origin]
        #[arg(long, value_name = "NAME")]
        remote: Option<String>,
        /// Take in what the remote has, and send nothing
        #[arg(long)]
        no_push: bool,
    },
    /// Remove a pasted secret from the store and its snapshots, for good
    #[command(group(ArgGroup::new("what").required(true).multiple(true)))]
    Redact {
        /// The record whose texts are all to go, such as M-004, T-007, D-002 or L-012
        #[arg(group = "what")]
        id: Option<String>,
        /// Remove only this, wherever it is; `-` reads it from stdin, out of the shell's history
        #[arg(long, group = "what", allow_hyphen_values = true)]
        text: Option<Text>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (store, start) = (context.store()?, context.folder());
        match self {
            Self::Sync { remote, no_push } => {
                let mut sync = SyncStore::default();
                (sync.remote, sync.no_push) = (remote, no_push);
                context.print(&sync.run(store, start)?)
            }
            Self::Redact { id, text } => {
                let mut redact = Redact::default();
                (redact.id, redact.text) = (id, read_optional(text)?);
                context.print(&progress::during("redacting", || redact.run(store, start))?)
            }
        }
    }
}

impl Render for Synced {
    fn render(&self) -> String {
        let (remote, received) = (&self.remote, counted(self.received, "transaction"));
        let headline = match (self.received, self.pushed) {
            (0, false) if self.updated.is_empty() => {
                format!("Nothing new on {remote}, and nothing sent.\n")
            }
            _ => format!("Synced with {remote}: {received} received, {} sent.\n", self.sent),
        };
        // Nearly every sync moves entries of the log, whose ids few ever use.
        let (entries, others): (Vec<_>, Vec<_>) =
            self.renumbered.iter().partition(|moved| moved.from.starts_with('L'));
        let entries = (!entries.is_empty())
            .then(|| format!("{} in the log", counted(entries.len() as u64, "id")));
        let renumbered = others
            .into_iter()
            .map(|moved| {
                let title = one_line(moved.title.as_deref().unwrap_or_default(), 80);
                format!("{} is now {}  {title}", moved.from, moved.to).trim_end().to_owned()
            })
            .chain(entries);
        let concerns = self.concerns.iter().map(|concern| {
            format!(
                "{}  {} ({})",
                concern.id,
                one_line(&concern.text, 200),
                one_line(&concern.reason, 200)
            )
        });
        headline
            + &section("Renumbered, because another clone used the id first", renumbered)
            + &section("No longer holds, and is under Needs Human", concerns)
            + &section("Settings that changed", self.updated.iter().cloned())
    }
}

impl Render for Redacted {
    fn render(&self) -> String {
        let mut places = Vec::new();
        places.extend((self.transactions > 0).then(|| counted(self.transactions, "transaction")));
        places.extend((self.snapshots > 0).then(|| counted(self.snapshots, "snapshot")));
        places.extend(self.files.iter().cloned());
        let headline = match places.join(", ") {
            nowhere if nowhere.is_empty() => "It is not in the store or its snapshots.".to_owned(),
            places => format!("Removed from {places}."),
        };
        let unpushed =
            "It was never pushed. An agent or a bus sink that was shown it still has it.";
        let unpushed = (!self.pushed && !places.is_empty()).then(|| unpushed.to_owned());
        lines([headline].iter().chain(&unpushed).chain(&self.notes))
    }
}
