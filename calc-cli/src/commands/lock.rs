//! File locks.

use calc_core::{ListLocks, Lock, LockList, Result, Span, Unlock};
use clap::Subcommand;

use super::{Rows, parse};
use crate::context::Context;
use crate::render::{lines, team};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Lock files, folders or globs: all of them or none
    Lock {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<String>,
        /// How long it outlives your last activity [default: 30m]
        #[arg(long, value_name = "DURATION", value_parser = parse::<Span>)]
        ttl: Option<Span>,
        /// Why, for whoever is refused
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// The task that it is for [default: your only task]
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        /// Wait this long for other holders [alone: 5m]
        #[arg(long, value_name = "DURATION", value_parser = parse::<Span>, num_args = 0..=1, default_missing_value = "5m")]
        wait: Option<Span>,
    },
    /// Release locks; with no PATH, all of yours
    Unlock {
        #[arg(value_name = "PATH")]
        paths: Vec<String>,
        /// Break somebody else's lock; for people, not agents
        #[arg(long)]
        force: bool,
    },
    /// List the locks that are held
    Locks(Rows),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Lock { paths, ttl, reason, task, wait } => {
                let mut lock = Lock::new(paths);
                (lock.ttl, lock.reason, lock.task, lock.wait) = (ttl, reason, task, wait);
                context.run_with(lock, |taken| {
                    lines(taken.locks.iter().map(|lease| format!("Locked {}", team::lease(lease))))
                })
            }
            Self::Unlock { paths, force } => {
                context.run_with(Unlock::new().paths(paths).force(force), released)
            }
            Self::Locks(rows) => {
                let mut list = ListLocks::new().all(rows.all);
                list.limit = rows.limit;
                context.run(list)
            }
        }
    }
}

fn released(list: &LockList) -> String {
    match &list.locks[..] {
        [] => "Nothing was unlocked.".to_owned(),
        locks => lines(
            locks.iter().map(|lease| format!("Unlocked {} (was {}'s)", lease.path, lease.holder)),
        ),
    }
}
