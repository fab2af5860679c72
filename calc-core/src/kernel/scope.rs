//! Whether two paths, folders or globs could name the same file. When unsure, the answer is yes.

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::kernel::workspace::{PathKind, Place};

const GLOB_CHARACTERS: [char; 6] = ['*', '?', '[', ']', '{', '}'];
const ANY_DEPTH: &str = "**";

/// The files that a lock covers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Scope {
    pub path: String,
    /// The path's glob characters are wildcards, not part of a name such as `[id].tsx`.
    glob: bool,
    /// It covers everything beneath what it names.
    folder: bool,
}

impl Scope {
    /// Exactly this path, and what is beneath it if its name looks like a folder's.
    pub fn literal(path: &str) -> Self {
        Self { glob: false, ..Self::guessed(path) }
    }

    /// The scope of a path, judged from its text alone.
    pub fn guessed(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path);
        let has_extension = name.trim_start_matches('.').contains('.');
        Self { path: path.to_owned(), glob: path.contains(GLOB_CHARACTERS), folder: !has_extension }
    }

    pub fn of(place: &Place, typed: &str) -> Self {
        let guessed = Self::guessed(&place.path);
        match place.kind {
            PathKind::Missing => Self { folder: guessed.folder || typed.ends_with('/'), ..guessed },
            kind => Self { glob: false, folder: kind == PathKind::Folder, ..guessed },
        }
    }

    /// The deepest folder or file that holds everything in the scope.
    pub fn fixed_start(&self) -> String {
        let is_fixed = |name: &&str| !self.glob || !name.contains(GLOB_CHARACTERS);
        let names: Vec<&str> = self.path.split('/').take_while(is_fixed).collect();
        if names.is_empty() { ".".to_owned() } else { names.join("/") }
    }

    pub fn covers(&self, file: &str) -> bool {
        self.overlaps(&Self { path: file.to_owned(), glob: false, folder: false }, false)
    }

    /// Of two scopes that overlap, whether this one is the whole or a part of `other`.
    pub fn is_within(&self, other: &Self) -> bool {
        let (own, others) = (folded(&self.path, true), folded(&other.path, true));
        let is_matched_file = other.glob && !self.glob && !self.folder;
        is_matched_file || others == "." || own == others || own.starts_with(&(others + "/"))
    }

    pub fn overlaps(&self, other: &Self, ignore_case: bool) -> bool {
        let [one_path, other_path] = [self, other].map(|scope| folded(&scope.path, ignore_case));
        // A file and a path beneath it cannot both exist, so the shorter one is a folder after all.
        let is_literal = !self.glob && !other.glob;
        intersect(&self.steps(&one_path, is_literal), &other.steps(&other_path, is_literal))
    }

    fn steps<'a>(&self, path: &'a str, as_folder: bool) -> Vec<Step<'a>> {
        let mut steps = Vec::new();
        for name in path.split('/').filter(|name| *name != ".") {
            let is_pattern = self.glob && name.contains(GLOB_CHARACTERS);
            // Braces that hold a slash, as in `{a/b,c}`, could reach any depth.
            if is_pattern && name.matches('{').count() != name.matches('}').count() {
                steps.push(Step::AnyDepth);
                return steps;
            }
            if is_pattern && name.contains(ANY_DEPTH) {
                steps.push(Step::AnyDepth);
            }
            match name {
                ANY_DEPTH if is_pattern => {}
                _ if is_pattern => steps.push(Step::Pattern(name)),
                _ => steps.push(Step::Name(name)),
            }
        }
        if self.folder || as_folder {
            steps.push(Step::AnyDepth);
        }
        steps
    }
}

/// The first of the paths in `one` that could name a file that one in `other` does.
pub fn shared_path<'a>(one: &'a [String], other: &[String]) -> Option<&'a String> {
    let others: Vec<Scope> = other.iter().map(|path| Scope::guessed(path)).collect();
    one.iter().find(|path| others.iter().any(|other| other.overlaps(&Scope::guessed(path), true)))
}

/// The form in which paths are compared. On macOS, `é` names the same file whether it is written
/// as one character or as a letter and an accent.
fn folded(path: &str, ignore_case: bool) -> String {
    let composed = if path.is_ascii() { path.to_owned() } else { path.nfc().collect() };
    if ignore_case { composed.to_lowercase() } else { composed }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step<'a> {
    Name(&'a str),
    Pattern(&'a str),
    AnyDepth,
}

/// Whether some path matches both sequences.
fn intersect(one: &[Step], other: &[Step]) -> bool {
    // `reached[i][j]`: some start of a path matches the first `i` and the first `j` steps.
    let mut reached = vec![vec![false; other.len() + 2]; one.len() + 2];
    reached[0][0] = true;
    for i in 0..=one.len() {
        for j in 0..=other.len() {
            match (one.get(i), other.get(j)) {
                _ if !reached[i][j] => {}
                (Some(Step::AnyDepth), _) | (_, Some(Step::AnyDepth)) => {
                    reached[i + 1][j] = true;
                    reached[i][j + 1] = true;
                }
                (Some(one), Some(other)) if share_a_name(*one, *other) => {
                    reached[i + 1][j + 1] = true
                }
                _ => {}
            }
        }
    }
    reached[one.len()][other.len()]
}

fn share_a_name(one: Step, other: Step) -> bool {
    match (one, other) {
        (Step::Name(name), Step::Pattern(pattern)) | (Step::Pattern(pattern), Step::Name(name)) => {
            let matches = || {
                let glob = GlobBuilder::new(pattern).empty_alternates(true).build();
                glob.map_or(true, |glob| glob.compile_matcher().is_match(name))
            };
            name == pattern || (ends_agree(pattern, name) && matches())
        }
        (Step::Pattern(one), Step::Pattern(other)) => ends_agree(one, other),
        _ => one == other,
    }
}

/// Whether two patterns may match one name. They cannot if their literal prefixes or suffixes
/// differ.
fn ends_agree<'a>(one: &'a str, other: &'a str) -> bool {
    let start = |pattern: &'a str| pattern.split(GLOB_CHARACTERS).next().unwrap_or_default();
    let end = |pattern: &'a str| pattern.rsplit(GLOB_CHARACTERS).next().unwrap_or_default();
    (start(one).starts_with(start(other)) || start(other).starts_with(start(one)))
        && (end(one).ends_with(end(other)) || end(other).ends_with(end(one)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn overlap(one: &str, other: &str) -> bool {
        Scope::guessed(one).overlaps(&Scope::guessed(other), false)
    }

    #[test]
    fn what_could_share_a_file_overlaps() {
        let pairs = [
            (".", "a.rs"),
            ("src", "src/a/b.rs"),
            ("v1.2", "v1.2/notes.md"),
            ("src/*", "src/a/b.rs"),
            ("src", "**/*.rs"),
            ("src/*.rs", "src/main.*"),
            ("src/**/*.rs", "**/test_*"),
            ("{src/a,lib}/*.rs", "src/a/b.rs"),
            ("src/**.rs", "src/a/b.rs"),
            ("app/[id]/page.tsx", "app/[id]/page.tsx"),
        ];
        for (one, other) in pairs {
            assert!(overlap(one, other) && overlap(other, one), "{one} and {other}");
        }
    }

    #[test]
    fn what_cannot_share_a_file_does_not() {
        let pairs = [
            ("src", "src2"),
            ("a.rs", "A.rs"),
            ("src/*.rs", "src/a/b.rs"),
            ("src/*.rs", "src/*.md"),
            ("**/*.rs", "**/*.md"),
            ("**/*.rs", "README.md"),
            ("src/**", "docs/**"),
        ];
        for (one, other) in pairs {
            assert!(!overlap(one, other) && !overlap(other, one), "{one} and {other}");
        }
    }

    #[test]
    fn letter_case_is_ignored_where_the_filesystem_ignores_it() {
        assert!(Scope::guessed("SRC/*.RS").overlaps(&Scope::guessed("src/a.rs"), true));
    }

    proptest! {
        #[test]
        fn globs_that_match_one_file_always_overlap(
            globs in prop::collection::vec(r"((a|b|\*|\*\*|\?|a\*|\{a,b\})/){0,2}(a|\*|\[ab\])\.(x|\*)", 2),
            file in "([ab]/){0,3}[ab]\\.x",
        ) {
            let matches = |glob: &String| {
                let glob = GlobBuilder::new(glob).literal_separator(true).build().unwrap();
                glob.compile_matcher().is_match(&file)
            };
            for glob in globs.iter().filter(|glob| matches(glob)) {
                prop_assert!(Scope::guessed(glob).covers(&file));
            }
            prop_assert!(!globs.iter().all(matches) || overlap(&globs[0], &globs[1]));
        }
    }
}
