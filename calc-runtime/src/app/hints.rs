//! Wording a hint for a caller that is not the command line.
//!
//! Hints are written for the command line: commands in backticks, flags as `--name`, and each
//! suggestion in a sentence of its own or after ", or". That is enough to reword any of them.

/// How a front end names what a hint mentions.
pub trait Vocabulary {
    /// The argument of the failed call that a flag stands for, if the caller can give it.
    fn argument(&self, flag: &str) -> Option<String>;

    /// The way to run the command with these words after `calc`, unless that is the shell.
    fn command(&self, _words: &str) -> Option<String> {
        None
    }
}

/// The hint in the caller's terms, without the suggestions that it cannot follow.
pub fn reword(hint: &str, vocabulary: &dyn Vocabulary) -> String {
    let sentence = |sentence: &str| {
        let body = sentence.trim_end().trim_end_matches('.');
        let mut suggestions =
            body.split(", or ").map(|suggestion| reword_suggestion(suggestion, vocabulary));
        // The later ones read as part of the first.
        let kept: Vec<String> =
            [suggestions.next()??].into_iter().chain(suggestions.flatten()).collect();
        Some(kept.join(", or ") + &sentence[body.len()..])
    };
    hint.split_inclusive(". ").filter_map(sentence).collect::<String>().trim_end().to_owned()
}

fn reword_suggestion(suggestion: &str, vocabulary: &dyn Vocabulary) -> Option<String> {
    let mut reworded = String::new();
    for (place, piece) in suggestion.split('`').enumerate() {
        let command = piece.strip_prefix("calc ").and_then(|words| vocabulary.command(words));
        reworded += &match (place % 2, command) {
            (0, _) => reword_flags(piece, vocabulary)?,
            (_, Some(command)) => command,
            (_, None) => format!("`{piece}`"),
        };
    }
    Some(reworded)
}

fn reword_flags(prose: &str, vocabulary: &dyn Vocabulary) -> Option<String> {
    let mut pieces = prose.split(" --");
    let mut reworded = pieces.next()?.to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '-');
        let argument = vocabulary.argument(&piece[..piece.len() - rest.len()].replace('-', "_"))?;
        let after_placeholder = rest
            .strip_prefix(' ')
            .map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_uppercase()));
        let rest = after_placeholder.filter(|after| after.len() + 2 < rest.len()).unwrap_or(rest);
        reworded += &format!(" `{argument}`{rest}");
    }
    Some(reworded)
}

/// The bindings take every flag as an argument, and name their caller when they open the store.
pub(crate) struct Bindings;

impl Vocabulary for Bindings {
    fn argument(&self, flag: &str) -> Option<String> {
        match flag {
            "as" => None,
            "file" | "tag" => Some(format!("{flag}s")),
            _ => Some(flag.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_become_arguments_and_the_rest_stays() {
        for (hint, reworded) in [
            (
                "Add --commit REV or --wrote PATH, or say why with --no-evidence REASON.",
                "Add `commit` or `wrote`, or say why with `no_evidence`.",
            ),
            ("Carry on with it. A second worker needs a name: --as NAME.", "Carry on with it."),
            (
                "Run `calc doctor --fix`. Then try again.",
                "Run `calc doctor --fix`. Then try again.",
            ),
        ] {
            assert_eq!(reword(hint, &Bindings), reworded);
        }
    }
}
