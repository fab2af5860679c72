//! `--help`: the commands in groups, with the daily ones first, and an example of each.

use clap::CommandFactory;
use clap::builder::StyledStr;

use super::Cli;
use crate::render::style::{Tone, wrap};
use crate::terminal;

const NAME_COLUMNS: usize = 15;
const PIPE_COLUMNS: usize = 80;
const MOST_COLUMNS: usize = 100;

/// A command's first example gives its group and its place, and is shown in `calc --help`. Its own
/// help shows them all.
const GROUPS: &[(&str, &[&str])] = &[
    (
        "Every day",
        &[
            "status --since 9:00",
            "status --all-projects",
            "up claude codex",
            "task add 'Add a login page' --to codex",
            "task list --ready",
            "task answer 7 'Use euros'",
            "task diff 7",
            "task land --all",
            "review request 'Faster search' --to gemini",
            "review show T-007-R",
            "review reject T-007-R --summary 'The empty case is not tested'",
            "inbox",
            "reply M-004 'Yes, go ahead'",
            "send codex 'The schema has changed'",
            "consult codex gemini 'Is this safe?' --diff",
            "search 'rate limit'",
        ],
    ),
    (
        "Setting up",
        &[
            "install claude codex",
            "doctor --fix",
            "objective 'Ship version 2 of billing'",
            "import TODO.md --dry-run",
            "trust",
            "notify",
            "demo",
            "init",
            "uninstall --check",
            "completions zsh",
            "man --out man",
        ],
    ),
    (
        "Running agents",
        &[
            "run codex --take-over claude",
            "run claude --failover",
            "plan docs/PRD.md",
            "plan show 7",
            "plan accept 7",
            "orchestrate --until 17:00",
            "stop",
            "runs --task 7",
            "agent list",
            "agent set codex --unavailable-until 5pm",
            "pane list",
            "pane inject codex 'Stop: the branch is wrong'",
            "route 'Fix the Dockerfile'",
        ],
    ),
    (
        "Looking back",
        &[
            "session list",
            "session show S-003",
            "log --task 7",
            "digest --day yesterday",
            "usage --since 7d",
            "recover",
            "decisions",
            "memory list",
            "message list",
            "events --since 9:00",
        ],
    ),
    (
        "What agents do themselves",
        &[
            "checkin",
            "checkout --summary 'Wrote the parser' --next 'Test it'",
            "ask gemini 'Is the cache safe to drop?' --wait 5m",
            "discover 'The tests need a database'",
            "lock src/billing.rs",
            "unlock src/billing.rs",
            "locks",
            "decide 'Use SQLite' --why 'It needs no server'",
            "remember rule 'Run the formatter before a commit'",
            "promote K-002",
            "notepad new 'Retry policy' --goal 'Agree on one'",
        ],
    ),
    (
        "Sharing and keeping the store",
        &[
            "serve",
            "sync --remote origin",
            "migrate postgres://localhost/calc",
            "join postgres://localhost/calc --project shop",
            "export",
            "redact M-004",
            "dismiss H-001",
        ],
    ),
    (
        "For programs",
        &[r#"publish deploy.done '{"ok": true}'"#, "bus status", "mcp", "hook claude"],
    ),
];

fn name_in(example: &str) -> &str {
    example.split(' ').next().unwrap_or_default()
}

fn examples() -> impl Iterator<Item = &'static str> {
    GROUPS.iter().flat_map(|(_, examples)| examples.iter().copied())
}

/// The whole parser, in which each command's help ends with its examples.
pub fn with_examples() -> clap::Command {
    Cli::command().mut_subcommands(|command| {
        let heading = *command.get_styles().get_header();
        let own = examples().filter(|example| name_in(example) == command.get_name());
        let own: String = own.map(|example| format!("\n  calc {example}")).collect();
        if own.is_empty() {
            return command;
        }
        command.after_help(format!("{heading}Examples:{heading:#}{own}"))
    })
}

fn listing(cli: &clap::Command, has_examples: bool, columns: usize) -> String {
    let (heading, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let (faint, margin) = (Tone::Faint.style(), format!("\n{:NAME_COLUMNS$}", ""));
    let mut text = String::new();
    for (group, examples) in GROUPS {
        text += &format!("{heading}{group}:{heading:#}\n");
        for of_one in examples.chunk_by(|one, next| name_in(one) == name_in(next)) {
            let name = name_in(of_one[0]);
            let about = cli.find_subcommand(name).and_then(clap::Command::get_about);
            let about = about.map(StyledStr::to_string).unwrap_or_default();
            let about = wrap(&about, columns - NAME_COLUMNS).join(&margin);
            text += &format!("  {literal}{name:<0$}{literal:#}{about}", NAME_COLUMNS - 2);
            if has_examples {
                text += &format!("{margin}{faint}$ calc {}{faint:#}", of_one[0]);
            }
            text += "\n";
        }
        text += "\n";
    }
    text
}

/// The whole parser, with grouped help. `-h` leaves out the examples.
pub fn command() -> clap::Command {
    let columns = terminal::columns_for_help().map(|columns| columns.min(MOST_COLUMNS));
    // A width of 0 leaves lines whole.
    let cli = with_examples().term_width(columns.unwrap_or(0));
    let heading = *cli.get_styles().get_header();
    let has_examples = !std::env::args_os().any(|word| word == "-h");
    let listing = listing(&cli, has_examples, columns.unwrap_or(PIPE_COLUMNS));
    cli.override_usage("calc [OPTIONS] [COMMAND]").help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{heading}Options of every command:{heading:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut grouped: Vec<_> = examples().map(name_in).collect();
        grouped.dedup();
        grouped.sort_unstable();
        let cli = Cli::command();
        let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
        let mut all: Vec<_> = shown.map(clap::Command::get_name).collect();
        all.sort_unstable();
        assert_eq!(grouped, all, "give a new command an example in GROUPS");
    }

    #[test]
    fn every_example_parses() {
        let faults = examples().filter_map(|example| {
            // Every second piece is in quotes.
            let words = example.split('\'').enumerate().flat_map(|(place, piece)| {
                if place % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() }
            });
            let parsed = Cli::command().try_get_matches_from(["calc"].into_iter().chain(words));
            Some(format!("{example}: {}", parsed.err()?))
        });
        assert_eq!(faults.collect::<String>(), "");
    }
}
