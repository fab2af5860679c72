//! Picking from a failed program's output the lines that say what went wrong.

use std::collections::BTreeSet;

use super::text::{clip, printable};

/// How many lines after a telling one, and at the very end, are kept if there is room.
const CONTEXT_LINES: usize = 3;
const MAX_LINES: usize = 30;
const MAX_LINE_BYTES: usize = 300;
const SIGNS: [&str; 17] = [
    "error",
    "fail",
    "panic",
    "assert",
    "exception",
    "traceback",
    "fatal",
    "denied",
    "not found",
    "cannot",
    "expected",
    "no such",
    "not ok",
    "✗",
    "✕",
    "✖",
    "●",
];

/// The telling lines of `output`, in order and with their indentation, in at most `max_bytes`.
/// Without any such line, its end.
pub fn telling_lines(output: &str, max_bytes: usize) -> String {
    let shown = output.lines().map(|line| as_shown(line, MAX_LINE_BYTES.min(max_bytes / 3)));
    let lines: Vec<String> = shown.filter(|line| !is_progress(line)).collect();
    let telling: Vec<usize> = (0..lines.len()).filter(|place| is_telling(&lines[*place])).collect();
    // The first complaint is the cause and the last the summary. The line after each often has the detail.
    let from_both_ends = telling
        .iter()
        .zip(telling.iter().rev())
        .flat_map(|(first, last)| [*first, *last, first + 1]);
    let end =
        (0..lines.len()).rev().take(if telling.is_empty() { MAX_LINES } else { CONTEXT_LINES });
    let context = telling.iter().flat_map(|place| *place..=place + CONTEXT_LINES);
    let (mut chosen, mut room) = (BTreeSet::new(), max_bytes);
    for place in from_both_ends.chain(end).chain(context) {
        let Some(line) = lines.get(place).filter(|_| !chosen.contains(&place)) else { continue };
        match room.checked_sub(line.len() + 1) {
            Some(left) if chosen.len() < MAX_LINES => room = left,
            _ => break,
        }
        chosen.insert(place);
    }
    chosen.into_iter().map(|place| lines[place].as_str()).collect::<Vec<_>>().join("\n")
}

/// A line as it stays on a screen, without its colours and with its long rules shortened.
fn as_shown(line: &str, max_bytes: usize) -> String {
    // A progress bar redraws its line.
    let line = line.trim_end().rsplit('\r').next().unwrap_or_default();
    let mut pieces = line.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    plain.extend(pieces.filter_map(|piece| Some(piece.split_once(char::is_alphabetic)?.1)));
    let mut shown = String::new();
    for c in plain.chars().take(4 * max_bytes) {
        if !(c == '=' && shown.ends_with("===") || c == '_' && shown.ends_with("___")) {
            shown.push(c);
        }
    }
    clip(&printable(&shown), max_bytes).to_string()
}

fn is_progress(line: &str) -> bool {
    let text = line.trim_matches([' ', '=']);
    let starts = ["ok ", "✓", "✔", "Compiling ", "Downloaded "];
    let ends = ["%]", "... ok", "... ignored"];
    !text.contains(char::is_alphabetic)
        || text.len() >= 3 && text.chars().all(|c| ".FEsSxX".contains(c))
        || line.starts_with('=')
            && ["FAILURES", "ERRORS", "short test summary info"].contains(&text)
        || starts.iter().any(|start| text.starts_with(start))
        || ends.iter().any(|end| text.ends_with(end))
        || text.split([' ', ':']).any(|word| matches!(word, "PASS" | "PASSED"))
}

fn is_telling(line: &str) -> bool {
    let lower = line.to_lowercase();
    ["E ", "> ", "___ "].iter().any(|start| line.starts_with(start))
        || SIGNS.iter().any(|sign| lower.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::telling_lines;

    #[test]
    fn a_failure_is_told_without_progress_or_colour() {
        let dots = format!("{} [ 40%]\n", ".".repeat(70)).repeat(60);
        let log = format!(
            "===== test session starts =====\ncollected 900 items\n{dots}tests/test_pay.py ..F. [100%]\n\
             ====== FAILURES ======\n______ test_refund ______\n\n    def test_refund():\n\
             >       assert refund(5) == 5\n\x1b[31mE       assert 4 == 5\x1b[0m\n\n\
             tests/test_pay.py:9: AssertionError\n====== 1 failed, 899 passed in 2s ======\n"
        );
        let expected = "___ test_refund ___\n    def test_refund():\n>       assert refund(5) == 5\n\
                        E       assert 4 == 5\ntests/test_pay.py:9: AssertionError\n\
                        === 1 failed, 899 passed in 2s ===";
        assert_eq!(telling_lines(&log, 4000), expected);
    }

    #[test]
    fn an_early_error_outlasts_a_long_tail() {
        let log = format!("error: no such table\n  at db.rs:4\n{}", "cleaning up\n".repeat(500));
        assert!(telling_lines(&log, 4000).starts_with("error: no such table\n  at db.rs:4\n"));
        assert_eq!(telling_lines(&"line\n".repeat(500), 4000).lines().count(), 30);
    }
}
