//! What the output is shown on. Nothing is looked up until something is printed for a person.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::{AutoStream, ColorChoice};
use console::Term;

/// Below this, fitting would leave nothing to read.
const MIN_COLUMNS: usize = 30;

static IS_FOR_PERSON: AtomicBool = AtomicBool::new(false);

/// One of stdout and stderr.
#[derive(Debug)]
pub struct Stream {
    pub has_colour: bool,
    /// `None` for a pipe or a file.
    terminal: Option<Term>,
}

static PLAIN: Stream = Stream { has_colour: false, terminal: None };

/// Lets output follow the user's terminal and time zone. Hooks, MCP and `--json` never call it.
pub fn adapt() {
    IS_FOR_PERSON.store(true, Ordering::Relaxed);
}

pub fn is_adapted() -> bool {
    IS_FOR_PERSON.load(Ordering::Relaxed)
}

pub fn stdout() -> &'static Stream {
    static STREAM: LazyLock<Stream> =
        LazyLock::new(|| Stream::of(Term::stdout(), AutoStream::choice(&std::io::stdout())));
    if is_adapted() { &STREAM } else { &PLAIN }
}

pub fn stderr() -> &'static Stream {
    static STREAM: LazyLock<Stream> =
        LazyLock::new(|| Stream::of(Term::stderr(), AutoStream::choice(&std::io::stderr())));
    if is_adapted() { &STREAM } else { &PLAIN }
}

/// The width of stdout, which help needs before it is known whether to [`adapt`].
pub fn columns_for_help() -> Option<usize> {
    Stream::of(Term::stdout(), ColorChoice::Never).columns()
}

impl Stream {
    fn of(term: Term, choice: ColorChoice) -> Self {
        // Some agent CLIs give their shell a terminal, but a model reads it, and presses no key.
        let is_person = !calc_runtime::is_agents_shell();
        Self {
            has_colour: is_person && choice != ColorChoice::Never,
            terminal: (is_person && term.is_term()).then_some(term),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal.is_some()
    }

    /// The terminal's width now.
    pub fn columns(&self) -> Option<usize> {
        Some(usize::from(self.terminal.as_ref()?.size().1).max(MIN_COLUMNS))
    }

    /// The terminal's height now.
    pub fn rows(&self) -> Option<usize> {
        Some(self.terminal.as_ref()?.size().0.into())
    }
}
