//! What a file was like before an install, so that an uninstall can put it back to the byte.
//!
//! Settings may hold secrets, which the store must not. So only their whitespace is kept.

use serde::{Deserialize, Serialize};

use crate::trust::fingerprint;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Origin {
    Created,
    Changed {
        /// Each run of whitespace, with the number of other characters before it.
        spaces: Vec<(usize, String)>,
        before: String,
        after: String,
    },
}

impl Origin {
    pub fn of(before: Option<&str>, after: &str) -> Self {
        let Some(before) = before else { return Self::Created };
        let (mut spaces, mut others) = (Vec::<(usize, String)>::new(), 0);
        for character in before.chars() {
            match spaces.last_mut() {
                _ if !character.is_whitespace() => others += 1,
                Some((place, run)) if *place == others => run.push(character),
                _ => spaces.push((others, character.into())),
            }
        }
        Self::Changed { spaces, before: fingerprint(&before), after: fingerprint(&after) }
    }

    /// The file's original text, if nobody has edited it since the install. `cleaned` is the present
    /// text without CALC's part.
    pub fn restore(&self, current: &str, cleaned: &str) -> Option<String> {
        let Self::Changed { spaces, before, after } = self else { return None };
        let mut others = cleaned.chars().filter(|character| !character.is_whitespace());
        let (mut text, mut taken) = (String::new(), 0);
        for (place, run) in spaces {
            text.extend(others.by_ref().take(place.saturating_sub(taken)));
            text += run;
            taken = *place;
        }
        let is_blank = *before == fingerprint(&text) && text.trim().is_empty();
        text.extend(others.filter(|_| !is_blank));
        (*after == fingerprint(&current) && *before == fingerprint(&text)).then_some(text)
    }
}
