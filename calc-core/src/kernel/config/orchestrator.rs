//! The `orchestrator` and `panes` sections of `agents.yaml`.

use serde::{Deserialize, Serialize};

use crate::Span;
use crate::kernel::config::or_default;

/// How the orchestrator works, and where it stops.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct OrchestratorConfig {
    /// The most runs at one time.
    pub parallel: u32,
    /// Failed runs in a row after which a task goes to a person.
    pub max_attempts: u32,
    /// Rejected reviews after which a task goes to a person.
    pub max_rounds: u32,
    /// The most runs in one budget.
    pub max_runs: u64,
    /// The most tokens, as the agents report them, in one budget.
    pub max_tokens: Option<u64>,
    /// How long an agent, the set-up or the check may take.
    pub timeout: Span,
    /// The pause before an agent tries a task again. It doubles with each failure.
    pub backoff: Span,
    /// How long a usage limit is taken to last when its notice does not say.
    pub limit_lasts: Span,
    /// The argument list that prepares a new worktree.
    #[serde(deserialize_with = "or_default")]
    pub setup: Vec<String>,
    /// The argument list that must succeed before work is submitted.
    #[serde(deserialize_with = "or_default")]
    pub check: Vec<String>,
    /// Whether approved work lands as it arrives.
    pub land: bool,
    /// The branch that it lands on. The default is the one that the orchestrator is started on.
    pub land_on: Option<String>,
}

impl Default for OrchestratorConfig {
    fn default() -> Self {
        Self {
            parallel: 3,
            max_attempts: 4,
            max_rounds: 3,
            max_runs: 200,
            max_tokens: None,
            timeout: Span::minutes(30),
            backoff: Span::seconds(30),
            limit_lasts: Span::hours(1),
            setup: Vec::new(),
            check: Vec::new(),
            land: false,
            land_on: None,
        }
    }
}

/// How agents' terminal panes are treated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PaneConfig {
    /// How long a pane may work with no new output before it is `stuck`.
    pub stuck_after: Span,
    /// Whether an idle agent is woken for mail and for tasks that are meant for it.
    pub wake: bool,
}

impl Default for PaneConfig {
    fn default() -> Self {
        Self { stuck_after: Span::minutes(3), wake: true }
    }
}
