//! The value of a shell word, as far as it can be told without running anything.

use std::path::PathBuf;

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, WordPiece,
    WordPieceWithSource,
};
use glob::Pattern;

use super::{Shell, is_nested_deeply};

const MAX_ALTERNATIVES: usize = 100;

#[derive(Debug, Clone)]
pub(super) struct Word {
    /// Without its quotes. `None` if only running the command would tell.
    pub text: Option<String>,
    /// The same as a glob, if it has wildcards outside quotes.
    pattern: Option<String>,
}

impl Word {
    pub const UNKNOWN: Self = Self { text: None, pattern: None };

    pub fn plain(text: &str) -> Self {
        Self { text: Some(text.to_owned()), pattern: None }
    }

    /// Its text, or nothing if that is unknown.
    pub fn as_str(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    pub fn is_glob(&self) -> bool {
        self.pattern.is_some()
    }
}

#[derive(Default)]
struct Parts {
    text: String,
    pattern: String,
    has_wildcards: bool,
    is_unknown: bool,
}

impl Parts {
    fn push(&mut self, text: &str, is_quoted: bool) {
        self.text += text;
        self.pattern += &if is_quoted { Pattern::escape(text) } else { text.replace("**", "*") };
        self.has_wildcards |= !is_quoted && text.contains(['*', '?', '[']);
    }
}

/// The texts that `a{b,c}` stands for. `None` for a range, or for too many.
fn alternatives(parts: &[BraceExpressionOrText]) -> Option<Vec<String>> {
    parts.iter().try_fold(vec![String::new()], |starts, part| {
        let mut ends = Vec::new();
        match part {
            BraceExpressionOrText::Text(text) => ends.push(text.clone()),
            BraceExpressionOrText::Expr(members) => {
                for member in members {
                    let BraceExpressionMember::Child(parts) = member else { return None };
                    ends.extend(alternatives(parts)?);
                }
            }
        }
        let joined =
            starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
        (starts.len() * ends.len() <= MAX_ALTERNATIVES).then(|| joined.collect())
    })
}

impl Shell<'_> {
    /// The words that one word of the script becomes once its braces are expanded.
    pub(super) fn words(&mut self, source: &str) -> Vec<Word> {
        let has_braces = source.contains('{') && !is_nested_deeply(source);
        let parsed =
            has_braces.then(|| word::parse_brace_expansions(source, &ParserOptions::default()));
        match parsed.and_then(|parsed| parsed.ok()?).map(|parts| alternatives(&parts)) {
            None => vec![self.word(source)],
            Some(Some(sources)) => sources.iter().map(|source| self.word(source)).collect(),
            Some(None) => vec![Word::UNKNOWN],
        }
    }

    pub(super) fn word(&mut self, source: &str) -> Word {
        let is_readable = !source.contains('$') || !is_nested_deeply(source);
        let pieces = is_readable.then(|| word::parse(source, &ParserOptions::default()).ok());
        let Some(pieces) = pieces.flatten() else {
            self.unknown_if_substituting(source);
            return Word::UNKNOWN;
        };
        let mut parts = Parts::default();
        self.add_pieces(source, &pieces, false, &mut parts);
        match parts {
            Parts { is_unknown: true, .. } => Word::UNKNOWN,
            Parts { text, pattern, has_wildcards, .. } => {
                Word { text: Some(text), pattern: has_wildcards.then_some(pattern) }
            }
        }
    }

    fn add_pieces(
        &mut self,
        source: &str,
        pieces: &[WordPieceWithSource],
        is_quoted: bool,
        parts: &mut Parts,
    ) {
        for WordPieceWithSource { piece, .. } in pieces {
            match piece {
                WordPiece::Text(text) => parts.push(text, is_quoted),
                WordPiece::SingleQuotedText(text) => parts.push(text, true),
                WordPiece::EscapeSequence(text) => {
                    parts.push(text.get(1..).unwrap_or_default(), true)
                }
                WordPiece::DoubleQuotedSequence(inner) => {
                    self.add_pieces(source, inner, true, parts)
                }
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(name),
                    indirect: false,
                }) => match self.variables.get(name) {
                    Some(value) if is_quoted || !value.contains(char::is_whitespace) => {
                        parts.push(value, is_quoted);
                    }
                    _ => parts.is_unknown = true,
                },
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.script(script);
                    parts.is_unknown = true;
                }
                _ => {
                    self.unknown_if_substituting(source);
                    parts.is_unknown = true;
                }
            }
        }
    }

    /// The paths that a word names, if they can be told.
    pub(super) fn paths(&self, word: &Word) -> Option<Vec<PathBuf>> {
        let literal = self.path(word.text.as_ref()?)?;
        let matches = match &word.pattern {
            None => Vec::new(),
            Some(pattern) if pattern.starts_with('/') => self.disk.expand(pattern),
            Some(pattern) => {
                let folder = Pattern::escape(self.folder.as_ref()?.to_str()?);
                self.disk.expand(&format!("{folder}/{pattern}"))
            }
        };
        // A glob that matches nothing is passed on as it is.
        Some(if matches.is_empty() { vec![literal] } else { matches })
    }

    /// What a loop's variable is set to for this word.
    pub(super) fn values(&self, word: &Word) -> Vec<Option<String>> {
        let Some(paths) = word.is_glob().then(|| self.paths(word)) else {
            return vec![word.text.clone()];
        };
        let folder = self.folder.as_ref().filter(|_| !word.as_str().starts_with('/'));
        let value = |path: &PathBuf| {
            folder
                .map_or(Some(&**path), |folder| path.strip_prefix(folder).ok())?
                .to_str()
                .map(Into::into)
        };
        paths.map_or(vec![None], |paths| paths.iter().map(value).collect())
    }
}
