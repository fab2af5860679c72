//! What an agent is told when it checks in: the digest, and the charter the first time.

use super::digest::{self, BuildDigest};
use crate::Result;
use crate::base::text;
use crate::domain::session::checkin::{Arrival, Briefing, CheckIn};
use crate::kernel::reader::Reader;

/// `recap` is passed to [`BuildDigest::answer`].
pub(crate) fn briefing(
    reader: &Reader,
    input: &CheckIn,
    arrival: Arrival,
    charter: &str,
    recap: Option<String>,
) -> Result<Briefing> {
    let Arrival { handle, has_charter } = arrival;
    let budget = digest::budget(reader, input.budget)?;
    let charter = text::printable(if has_charter { charter.trim() } else { "" });
    let charter = match charter.len() {
        0 => String::new(),
        length if length <= budget / 3 => format!("\n{charter}\n"),
        _ => format!("\n{}\nThe rest is in CHARTER.md.\n", text::clip(&charter, budget / 3)),
    };
    let left = budget.saturating_sub(charter.len()).max(1);
    let digest = BuildDigest::new().budget(left as u32).answer(reader, recap)?;
    let text = digest::within(&(digest.text + &charter), budget);
    Ok(Briefing { handle, text, has_charter })
}
