//! The deliberate differences between the front ends.

/// What a front end does besides running operations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Policy {
    /// The front end's name in the log.
    pub(super) name: &'static str,
    pub(super) waking: Waking,
    /// Whether the digest, the check-in and the status include this machine's panes and bus.
    pub(super) shows_machine: bool,
    /// Whether long reads are left to a background process.
    pub(super) is_hurried: bool,
}

/// How idle agents are woken after a write that may have given them something to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Waking {
    /// Before [`App::finish`](super::App::finish) returns.
    Now,
    /// On a thread that nobody waits for.
    InBackground,
    /// By leaving a request for the worker that the hooks start.
    ByRequest,
    Never,
}

impl Policy {
    /// The `calc` command and the orchestrator.
    pub const COMMAND: Self =
        Self { name: "command", waking: Waking::Now, shows_machine: true, is_hurried: false };

    /// The MCP tools are approved in advance, so they never type into a pane.
    pub const MCP: Self =
        Self { name: "mcp", waking: Waking::ByRequest, shows_machine: true, is_hurried: false };

    /// Waking takes seconds, and a hook holds its user up.
    pub const HOOK: Self =
        Self { name: "hook", waking: Waking::ByRequest, shows_machine: true, is_hurried: true };

    /// The bus and the board answer at once.
    pub const SERVER: Self = Self {
        name: "server",
        waking: Waking::InBackground,
        shows_machine: true,
        is_hurried: false,
    };

    /// The bindings look at no pane and type into none, unless their caller asks for just that.
    pub const LIBRARY: Self =
        Self { name: "library", waking: Waking::Never, shows_machine: false, is_hurried: false };
}
