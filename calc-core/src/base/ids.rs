//! Ids: the short ones that people type, and the unique ones that the journal uses.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

macro_rules! id_types {
    ($($(#[$meta:meta])* $name:ident;)+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub(crate) struct $name(String);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    )+};
}

id_types! {
    /// The globally unique id of a transaction: a ULID, in lower case.
    TransactionId;
    /// The globally unique id of a record, by which others refer to it. Unlike the display id that
    /// people type, it survives a sync.
    Uid;
}

impl TransactionId {
    pub fn new(now: Timestamp) -> Self {
        // Random bytes come from the system, since an in-process generator would repeat after a
        // fork.
        let mut random = [0; 16];
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        let millis = now.unix_millis().unsigned_abs();
        let id = ulid::Ulid::from_parts(millis, u128::from_le_bytes(random));
        Self(id.to_string().to_ascii_lowercase())
    }
}

impl Uid {
    /// The uid of the `count`th record of a kind that a transaction creates.
    pub fn new(transaction: &TransactionId, kind: &str, count: u64) -> Self {
        Self(format!("{transaction}.{kind}{count}"))
    }

    /// The uid of an imported record, derived from its content so that every import gives the same
    /// one.
    pub fn of_content(parts: &[&str]) -> Self {
        Self(super::text::content_key(parts))
    }

    /// Wraps a uid that was read from storage.
    pub fn stored(text: impl Into<String>) -> Self {
        Self(text.into())
    }
}

/// `T-007`.
pub(crate) fn display(prefix: char, number: u64) -> String {
    format!("{prefix}-{number:03}")
}

/// The display id that `typed` stands for: `t7`, `7` and `T-007` agree, as do `7r2` and `T-007-R2`.
pub(crate) fn canonical(prefix: char, typed: &str) -> Option<String> {
    let typed = typed.trim().to_ascii_uppercase();
    let rest = typed.trim_start_matches('#');
    let rest = match rest.strip_prefix(prefix) {
        Some(rest) => rest.strip_prefix(['-', '_']).unwrap_or(rest),
        None => rest,
    };
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let id = display(prefix, rest[..digits].parse().ok()?);
    let suffix = rest[digits..].trim_start_matches('-');
    let round = suffix.trim_start_matches(|c: char| c.is_ascii_uppercase());
    let stage = &suffix[..suffix.len() - round.len()];
    match (stage, round) {
        ("", "") => Some(id),
        ("", _) => None,
        (_, "" | "1") => Some(format!("{id}-{stage}")),
        _ => Some(format!("{id}-{stage}{}", round.parse::<u32>().ok()?)),
    }
}

/// Whether an id is spelt as CALC's own are, `T-007` or `7`, and so never means an imported one.
pub(crate) fn is_own_spelling(prefix: char, typed: &str) -> bool {
    let typed = typed.trim().to_ascii_uppercase();
    typed.starts_with(|c: char| c.is_ascii_digit()) || typed.starts_with(&format!("{prefix}-"))
}

/// A prefix on an id that skips the check for ids which a sync has renumbered.
pub(crate) const SKIP_CHECK_PREFIX: &str = "new:";

/// The id without its `new:` prefix.
pub(crate) fn unguarded(typed: &str) -> &str {
    typed.trim().strip_prefix(SKIP_CHECK_PREFIX).unwrap_or(typed)
}

#[cfg(test)]
mod tests {
    use super::canonical;

    #[test]
    fn spellings_of_one_id_agree() {
        for typed in ["T-007", "t7", "7", " t-7 ", "#7", "0007"] {
            assert_eq!(canonical('T', typed).as_deref(), Some("T-007"), "{typed}");
        }
        for typed in ["T-007-R", "7r", "t7-r1"] {
            assert_eq!(canonical('T', typed).as_deref(), Some("T-007-R"), "{typed}");
        }
        assert_eq!(canonical('T', "7r2").as_deref(), Some("T-007-R2"));
        for typed in ["", "T", "D-007", "7-7", "7r2x", "-7", "é"] {
            assert_eq!(canonical('T', typed), None, "{typed}");
        }
    }
}
