//! Writing to the terminal. Nothing that reaches it holds a control character, but for our colours.

use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use calc_core::internal::printable;
use calc_core::{Error, ErrorCode, Result};
use rustix::fs::{OFlags, fcntl_getfl, fstat, stat};

use crate::render::style::{self, Tone};
use crate::render::time::localised;
use crate::{progress, terminal};

/// Set once stdout is known to have no reader.
static HAS_NO_READER: AtomicBool = AtomicBool::new(false);

/// Writes text to stdout, whole and flushed.
pub fn print(text: &str) -> Result<()> {
    let text = style::escaped(text);
    let newline = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    print_exactly(&format!("{text}{newline}"))
}

/// Draws lines over the last ones from the top left, which does not flicker as clearing would.
pub fn replace_screen(lines: &[String]) -> Result<()> {
    let lines: Vec<_> =
        lines.iter().map(|line| format!("\x1b[K{}", style::escaped(line))).collect();
    print_exactly(&format!("\x1b[H{}\x1b[J", lines.join("\n")))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(|cause| {
        Error::new(
            ErrorCode::System,
            format!("the result is not valid JSON: {cause}"),
            "Leave out --json.",
        )
    })?;
    print_json_text(&(json + "\n"))
}

/// JSON escapes only some of the characters that a terminal acts on. This escapes the rest.
pub fn print_json_text(json: &str) -> Result<()> {
    if printable(json) == json {
        return print_exactly(json);
    }
    let escape = |c: char| match printable(c.encode_utf8(&mut [0; 4])) {
        std::borrow::Cow::Borrowed(_) => c.to_string(),
        std::borrow::Cow::Owned(_) => format!("\\u{:04x}", u32::from(c)),
    };
    print_exactly(&json.chars().map(escape).collect::<String>())
}

fn print_exactly(text: &str) -> Result<()> {
    let _erased = progress::erase();
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|cause| {
        match cause.kind() {
            ErrorKind::BrokenPipe => no_reader(),
            _ => Error::io("write to", "stdout".as_ref(), &cause),
        }
    })
}

fn no_reader() -> Error {
    HAS_NO_READER.store(true, Ordering::Relaxed);
    Error::new(ErrorCode::Interrupted, "nothing reads stdout", "")
}

/// Whether the process was started with stdout closed. Rust's runtime then opens `/dev/null` in its
/// place, for reading and writing, whereas a shell's `>/dev/null` opens it only for writing.
pub fn is_stdout_closed() -> bool {
    let stdout = std::io::stdout();
    let is_null = fstat(&stdout)
        .ok()
        .zip(stat("/dev/null").ok())
        .is_some_and(|(ours, null)| (ours.st_dev, ours.st_ino) == (null.st_dev, null.st_ino));
    is_null && fcntl_getfl(&stdout).is_ok_and(|flags| flags & OFlags::RWMODE == OFlags::RDWR)
}

/// Called before printing mail. A closed stdout fails as a closed pipe does, so the mail stays queued.
pub fn require_reader() -> Result<()> {
    if is_stdout_closed() {
        tell("warning", "stdout is closed, so the mail stays queued");
        return Err(no_reader());
    }
    Ok(())
}

/// Whether the error only means that the reader, such as `head`, has seen enough.
pub fn is_closed_pipe(error: &Error) -> bool {
    error.code == ErrorCode::Interrupted && HAS_NO_READER.load(Ordering::Relaxed)
}

/// The label for one of the store's warnings.
pub fn label_of(warning: &str) -> &'static str {
    if calc_core::internal::is_good_news(warning) { "note" } else { "warning" }
}

/// Writes one of the store's warnings to stderr.
pub fn warn(warning: &str) {
    tell(label_of(warning), warning);
}

/// Writes a line to stderr. If that fails there is nowhere left to say so.
pub fn tell(label: &str, text: &str) {
    let style = match label {
        _ if !terminal::stderr().has_colour => Tone::Plain.style(),
        "error" => Tone::Bad.style().bold(),
        "warning" => Tone::Attention.style().bold(),
        "hint" | "note" => Tone::Id.style(),
        _ => Tone::Faint.style(),
    };
    let _erased = progress::erase();
    let _ = writeln!(std::io::stderr(), "{style}{label}:{style:#} {}", printable(&localised(text)));
}

pub fn print_error(error: &Error, as_json: bool) {
    if !as_json || print_json(&serde_json::json!({ "error": error })).is_err() {
        tell("error", &error.message);
        tell("hint", &error.hint);
    }
}

/// Asks the person at the terminal for one line. The end of input is an empty answer.
pub fn ask(question: &str) -> String {
    let _erased = progress::erase();
    let _ = write!(std::io::stderr(), "{} ", printable(question));
    let mut answer = String::new();
    let _ = std::io::stdin().read_line(&mut answer);
    answer.trim().to_owned()
}

/// Asks the person at the terminal a question whose answer is no unless they type yes.
pub fn agrees(question: &str) -> bool {
    matches!(ask(&format!("{question} [y/N]")).to_lowercase().as_str(), "y" | "yes")
}
