//! The default charter, and recognising one that nobody has edited.

/// The `CHARTER.md` that a new store starts with.
pub(crate) const CHARTER: &str = include_str!("CHARTER.md");
/// The default of earlier versions, which their stores still hold.
const FORMER: &str = include_str!("CHARTER-former.md");

/// Whether the text is the former default, whatever its spacing and line endings.
pub(crate) fn is_former_default(text: &str) -> bool {
    text.split_whitespace().eq(FORMER.split_whitespace())
}
