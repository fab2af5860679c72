//! The `calc` command.

use std::process::ExitCode;

use calc_core::{Error, ErrorKind};

mod commands;
mod context;
mod group_signals;
mod mcp;
mod output;
mod pager;
mod progress;
mod render;
mod terminal;
mod text;

use commands::Cli;
use context::Context;

fn main() -> ExitCode {
    let cli = match Cli::read() {
        Ok(cli) => cli,
        Err(usage) => return report_usage(&usage),
    };
    let context = Context::new(cli.global, cli.command.starts_forwarder());
    if cli.command.is_for_person() && !context.is_json() {
        terminal::adapt();
    }
    calc_runtime::app::log::start(context.folder());
    let result = cli.command.run(&context);
    context.finish();
    match result {
        Ok(()) => context.exit_code(),
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::print_error(&error, context.is_json());
            exit_code(error.kind())
        }
    }
}

fn exit_code(kind: ErrorKind) -> ExitCode {
    ExitCode::from(match kind {
        ErrorKind::Invalid => 2,
        ErrorKind::Refused => 3,
        ErrorKind::NotFound => 4,
        ErrorKind::TimedOut => 5,
        _ => 1,
    })
}

/// Prints help, the version or a usage error. A script that asked for JSON gets its error as JSON.
fn report_usage(usage: &clap::Error) -> ExitCode {
    let wants_json =
        std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    if usage.use_stderr() && wants_json {
        let rendered = usage.render().to_string();
        let cause =
            rendered.split("\nUsage:").next().unwrap_or_default().split("\nFor more").next();
        let message = calc_core::internal::one_line(
            cause.unwrap_or_default().trim_start_matches("error: "),
            600,
        );
        output::print_error(&Error::invalid(message, "Run the command with --help."), true);
    } else if usage.use_stderr() || !page_help(usage) {
        // With nowhere to print, the exit code still says it.
        let _ = usage.print();
    }
    if usage.use_stderr() { exit_code(ErrorKind::Invalid) } else { ExitCode::SUCCESS }
}

/// Returns whether the pager has shown it.
fn page_help(help: &clap::Error) -> bool {
    if help.kind() != clap::error::ErrorKind::DisplayHelp {
        return false;
    }
    terminal::adapt();
    let text = help.render();
    let has_colour = terminal::stdout().has_colour;
    pager::page(&if has_colour { text.ansi().to_string() } else { text.to_string() })
}
