//! Ids: the short ones that people type, and the unique ones that the journal uses.

use std::hash::{BuildHasher, RandomState};

use crate::Timestamp;

/// The globally unique id of a transaction, or of a record (`<transaction>.<kind><n>`).
pub(crate) type Uid = String;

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

/// A new transaction id: the time, so that neighbours sort together, then 80 random bits.
pub(crate) fn transaction_id(now: Timestamp) -> Uid {
    const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    // The standard hasher is seeded by the system. A forked child shares its seed, hence the pid.
    let random = || RandomState::new().hash_one((now, std::process::id()));
    let noise = (u128::from(random()) << 16) ^ u128::from(random());
    let bits = (u128::from(now.unix_millis().unsigned_abs()) << 80) | noise;
    let digit = |place: u32| char::from(DIGITS[(bits >> (5 * place)) as usize & 31]);
    (0..26).rev().map(digit).collect()
}

/// Before an id, says that the caller knows who has it now.
pub(crate) const KNOWINGLY: &str = "new:";

/// The id without the word by which a caller insists on it.
pub(crate) fn unguarded(typed: &str) -> &str {
    typed.trim().strip_prefix(KNOWINGLY).unwrap_or(typed)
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
