//! Who is acting.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 128;

/// The name of a person at a terminal.
pub const HUMAN: &str = "human";
/// The name under which edits to the markdown views are recorded.
pub(crate) const HAND_EDIT: &str = "hand-edit";

/// The name that a caller acts under. It keeps cooperating agents apart; it is not authentication.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Actor {
    pub(crate) name: String,
    pub(crate) session: Option<String>,
}

impl Actor {
    /// An agent (`claude`), one of its handles (`claude-2`), or any other name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), session: None }
    }

    /// Acts as one session of the agent. The store gives each live session a handle of its own.
    #[must_use]
    pub fn in_session(mut self, session: impl Into<String>) -> Self {
        self.session = Some(session.into());
        self
    }

    /// The name as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The session, if one was given.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }
}

impl From<&str> for Actor {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Actor {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

/// An actor as the store knows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub agent: String,
    pub handle: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

impl Identity {
    /// The identity whose agent and handle are both `name`, with no session.
    pub fn named(name: &str) -> Self {
        Self { agent: name.to_owned(), handle: name.to_owned(), session: None }
    }

    /// A person may act on anybody's task.
    pub fn is_person(&self) -> bool {
        self.agent == HUMAN || self.agent == HAND_EDIT
    }

    /// Whether something addressed to `name` is for this actor.
    pub fn answers_to(&self, name: &str) -> bool {
        self.agent == name || self.handle == name
    }
}

/// The name without a leading `@`, if it can be shown on one line.
pub(crate) fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim().trim_start_matches('@');
    if name.is_empty() || crate::base::text::one_line(name, MAX_NAME_BYTES) != name {
        return Err(Error::invalid(
            format!("{:?} cannot be a name", crate::base::text::clip(name, 80)),
            format!("Use up to {MAX_NAME_BYTES} printable characters on one line, such as codex."),
        ));
    }
    Ok(name)
}
