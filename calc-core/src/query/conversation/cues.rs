//! The words by which a sentence is taken for an instruction, a dead end or a conclusion.
//!
//! They only decide what is quoted first when not everything fits.

const INSTRUCTION: &[&str] = &[
    "always",
    "never",
    "must",
    "mustn't",
    "don't",
    "do not",
    "avoid",
    "only",
    "no new",
    "not allowed",
    "make sure",
    "be sure",
    "prefer",
    "remember",
    "important",
    "from now on",
    "has to",
    "have to",
    "should not",
    "shouldn't",
    "stick to",
    "stick with",
    "keep",
    "leave",
    "without",
    "instead",
    "stop",
    "必ず",
    "絶対",
    "禁止",
    "ないで",
    "不要",
    "必须",
    "不能",
    "务必",
];
/// These bind for longer than the others, which also turn up in passing requests.
const STANDING: &[&str] =
    &["always", "never", "from now on", "must", "mustn't", "必ず", "絶対", "禁止", "必须", "务必"];
const DEAD_END: &[&str] = &[
    "ruled out",
    "rule out",
    "rules out",
    "ruling out",
    "won't work",
    "will not work",
    "doesn't work",
    "does not work",
    "didn't work",
    "did not work",
    "dead end",
    "not an option",
    "not viable",
    "rejected",
    "rejecting",
    "abandoned",
    "abandoning",
    "gave up",
    "giving up",
    "can't use",
    "cannot use",
    "won't use",
    "not going to",
    "decided against",
    "is out",
    "i tried",
    "we tried",
    "reverted",
    "reverting",
    "dropping",
    "no good",
    "too slow",
    "instead of",
    "rather than",
];
const CONCLUSION: &[&str] = &[
    "decided",
    "decision",
    "we'll use",
    "i'll use",
    "we will use",
    "go with",
    "going with",
    "settled on",
    "conclusion",
    "conclude",
    "recommend",
    "root cause",
    "the cause",
    "turns out",
    "turned out",
    "the fix is",
    "agreed",
    "best option",
    "the answer is",
    "we should",
];

#[derive(Clone, Copy)]
pub(super) enum Cue {
    Instruction,
    StandingInstruction,
    DeadEnd,
    Conclusion,
    Plan,
}

/// A sentence in lower case, with one space around each word.
pub(super) struct Words(String);

impl Words {
    pub fn of(sentence: &str) -> Self {
        let lower = sentence.to_lowercase().replace('’', "'");
        let words = lower
            .split(|c: char| !c.is_alphanumeric() && c != '\'')
            .filter(|word| !word.is_empty());
        Self(words.fold(" ".to_owned(), |spaced, word| spaced + word + " "))
    }

    pub fn have(&self, cue: Cue) -> bool {
        let phrases = match cue {
            Cue::Instruction => INSTRUCTION,
            Cue::StandingInstruction => STANDING,
            Cue::DeadEnd => DEAD_END,
            Cue::Conclusion => CONCLUSION,
            Cue::Plan => {
                return [
                    " plan ",
                    " my plan ",
                    " the plan ",
                    " here's the plan ",
                    " here is the plan ",
                ]
                .iter()
                .any(|start| self.0.starts_with(start));
            }
        };
        phrases.iter().any(|phrase| {
            let is_whole = |(place, _): (usize, &str)| {
                self.0[..place].ends_with(' ') && self.0[place + phrase.len()..].starts_with(' ')
            };
            self.0.match_indices(phrase).any(|found| !phrase.is_ascii() || is_whole(found))
        })
    }
}
