//! The `capture` section of `agents.yaml`.

use serde::{Deserialize, Serialize};

use crate::Span;

/// Whether conversations are recorded, and for how long they are kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CaptureConfig {
    pub enabled: bool,
    pub keep: Span,
    pub max_megabytes: u32,
    /// Journal each session's recap, for other machines.
    pub share: bool,
}

impl Default for CaptureConfig {
    fn default() -> Self {
        Self { enabled: true, keep: Span::hours(90 * 24), max_megabytes: 200, share: false }
    }
}

impl CaptureConfig {
    pub fn max_bytes(&self) -> u64 {
        u64::from(self.max_megabytes) * 1_000_000
    }
}
