//! What a rule asks to have done outside the journal. The store does it in step with the commit.

/// A change to the project's files or refs. A trial run, a refusal and a sync's replay make none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Keeps a commit from being collected. It is done before the append, since the journal must
    /// never name a commit that may vanish, and a pin that nothing names does no harm.
    Pin { commit: String },
    /// Replaces a file. It is done after the append, so that a failed write changes no file. The
    /// rule must ask for it again when it is repeated, so that a retry repairs a failure here.
    WriteFile { path: String, text: String },
}
