//! Moving the store to PostgreSQL and back, and joining one that is there.

use calc_core::internal::Moved;
use calc_core::{Error, Result};
use calc_runtime::Migration;
use clap::{Args, Subcommand};

use crate::context::Context;
use crate::progress::during;
use crate::render::lines;
use crate::text::{Text, read_optional};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Move the whole store to PostgreSQL, for agents on many machines, or back to files
    Migrate {
        /// A postgres:// URL, `-` to read one from stdin, or `files` [default: $CALC_DATABASE_URL]
        #[arg(value_name = "URL")]
        to: Option<Text>,
        #[command(flatten)]
        options: Options,
        /// With `files`: carry on from this machine's copy, since the server is gone for good
        #[arg(long)]
        force: bool,
    },
    /// Use the board that another machine moved to PostgreSQL
    Join {
        /// A postgres:// URL, or `-` to read one from stdin [default: $CALC_DATABASE_URL]
        url: Option<Text>,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(Debug, Args)]
pub struct Options {
    /// The project's name in the database [default: the name of its folder]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Save the URL in your config folder even though CALC_DATABASE_URL has it
    #[arg(long)]
    save: bool,
}

impl Options {
    fn migration(self, context: &Context, url: Option<String>) -> Migration<'_> {
        let (start, actor) = (context.folder(), context.actor());
        Migration { start, actor, url, name: self.project, save: self.save }
    }
}

fn place(moved: &Moved) -> String {
    let [project, server] =
        [&moved.project, &moved.server].map(|part| part.as_deref().unwrap_or_default());
    format!("the project {project:?} in PostgreSQL at {server}")
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (moved, headline) = match self {
            Self::Migrate { to, options, force } => match read_optional(to)? {
                Some(to) if to == "files" => {
                    let migration = options.migration(context, None);
                    let moved = during("moving the store", || migration.to_files(force))?;
                    let headline = match (moved.changed, &moved.server) {
                        (false, _) => "The store is in files already.".to_owned(),
                        (true, None) => "The store is in files.".to_owned(),
                        (true, Some(_)) => {
                            format!("The store is in files, and {} is sealed.", place(&moved))
                        }
                    };
                    (moved, headline)
                }
                _ if force => {
                    return Err(Error::invalid("--force goes with `files` alone", "Leave it out."));
                }
                url => {
                    let migration = options.migration(context, url);
                    let moved = during("moving the store", || migration.to_database())?;
                    let next = match moved.changed {
                        true => {
                            "On each other machine, run `calc join URL --project NAME` in its clone."
                        }
                        false => "`calc join` now gives this machine's agents.yaml and CHARTER.md.",
                    };
                    let headline = format!("The store is {}.\n{next}", place(&moved));
                    (moved, headline)
                }
            },
            Self::Join { url, options } => {
                let migration = options.migration(context, read_optional(url)?);
                let moved = during("copying the store", || migration.join())?;
                let headline = format!("The store is {}.", place(&moved));
                (moved, headline)
            }
        };
        context.print_with(&moved, |moved| format!("{headline}\n{}", lines(&moved.notes)))
    }
}
