//! Long output, in the user's pager.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use calc_core::Result;

use crate::render::style;
use crate::{output, terminal};

/// The shell's statuses for a program that cannot be run, and one that is not there.
const NOT_STARTED: [i32; 2] = [126, 127];

/// Shows text in `$PAGER` if it is taller than the terminal, and otherwise prints it.
pub fn show(text: &str) -> Result<()> {
    if terminal::stdout().is_terminal() && page(&style::escaped(text)) {
        return Ok(());
    }
    output::print(text)
}

/// Gives the pager text that is fit for a terminal. Returns false if it is left to be printed.
pub fn page(text: &str) -> bool {
    let is_tall = terminal::stdout().rows().is_some_and(|rows| text.lines().count() >= rows);
    let pager = std::env::var("PAGER").unwrap_or_else(|_| "less".to_owned());
    is_tall && !pager.trim().is_empty() && run(&pager, text).unwrap_or(false)
}

fn run(pager: &str, text: &str) -> std::io::Result<bool> {
    drop(crate::progress::erase());
    // Ctrl-C is the pager's. Ending first would leave it and the shell to fight over the terminal.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::<AtomicBool>::default())?;
    let mut command = Command::new("sh");
    command.args(["-c", &format!("trap : INT; {pager}")]).stdin(Stdio::piped());
    // Without -R, less shows colours as escapes.
    let options = std::env::var("LESS").map_or_else(|_| "-FRX".to_owned(), |own| own + " -R");
    let mut child = command.env("LESS", options).spawn()?;
    if let Some(mut pipe) = child.stdin.take() {
        // The reader may quit before the end.
        let _ = pipe.write_all(text.as_bytes());
    }
    Ok(!child.wait()?.code().is_some_and(|code| NOT_STARTED.contains(&code)))
}
