//! Finding the files that a text says its author wrote. When in doubt, it is not a claim.
//!
//! The rules read English. `tests/samples/replies` measures them.

use super::sentences::sentences;
use crate::base::text;
use crate::kernel::workspace::Workspace;

/// Each name costs a search of the project.
const MAX_CHECKED: usize = 40;
const MAX_MISSING: usize = 5;
/// A longer sentence is data, and reading it would take time that grows with its square.
const MAX_WORDS: usize = 200;

// Each list is words with spaces between them.
/// Verbs whose object may be a file, or something that was put in one.
const WRITING: &str = "created wrote written added saved generated implemented documented \
    drafted extracted exported put stored placed";
/// Verbs that make a claim only about their direct object.
const CHANGING: &str = "updated edited modified rewrote rewritten changed fixed";
const AUTHORS: &str = "i we i've we've";
const ADVERBS: &str = "have also just now then successfully already finally went gone ahead and";
const DETERMINERS: &str = "a an the new file files both called named following";
/// What may follow a file's name. Before any other word, the name may describe that word.
const FOLLOWERS: &str = "with and for which so that next covering containing from as at in to \
    file instead because";
const PLACES: &str = "in to into as at";
/// An object with one of these is not something that was put in a file.
const NOT_CONTENT: &str = "that which where when if for of so from on like than and but not link \
    links reference references path import imports support route task note mention check default \
    fallback pointer redirect option flag logging output entry rule pattern";
/// Before the verb, these make it a condition, a denial or somebody else's word.
const HEDGES: &str = "if once when unless whether would could should might said says claimed \
    mentioned thought earlier previously initially first originally temporarily no nothing";
/// Anywhere in the sentence, these put the file out of this checkout.
const ELSEWHERE: &str = "container ssh server remote vm branch worktree stash temporary scratch \
    throwaway temp gist bucket repo repository";
const REMOVING: &str = "deleted removed renamed moved reverted discarded cleaned undid dropped";
const EXTENSIONS: &str = "adoc bash bat c cc cfg cjs conf cpp cs css csv dart ex exs go gradle \
    graphql h hpp hs htm html ini ipynb java jpg js json jsonl jsx kt lock lua md mdx mjs pdf php \
    png proto ps1 py rb rs rst scala scss sh sql svelte svg swift tex tf toml ts tsv tsx txt vue \
    xml yaml yml zig";
const WHOLE_NAMES: &str = "Dockerfile Makefile Justfile Gemfile Procfile LICENSE";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

struct Word<'a> {
    /// In lower case, without markup or punctuation.
    plain: String,
    file: Option<&'a str>,
    /// The punctuation that follows it.
    mark: Option<char>,
}

impl Word<'_> {
    fn is(&self, list: &str) -> bool {
        is_in(list, &self.plain)
    }
}

/// The path in a word, without any line number, if the word can only be the name of one file.
fn file_in(word: &str) -> Option<&str> {
    let path = word.split([':', '#']).next()?;
    let name = path.rsplit('/').next()?;
    let is_path = !word.contains("://")
        && !path.contains(['*', '{', '<', '$', '@', '=', '"', '\\', '?', '…'])
        && !path.contains("...")
        && !path.starts_with(['~', '-'])
        && path.len() < 300
        && path.split(' ').next().is_some_and(|start| start == path || start.contains('/'));
    let has_extension = name
        .rsplit_once('.')
        .is_some_and(|(stem, extension)| !stem.is_empty() && is_in(EXTENSIONS, extension));
    // Such as Node.js.
    let is_product = path == name && name.ends_with(".js") && name.starts_with(char::is_uppercase);
    let is_known = is_in(WHOLE_NAMES, name) || name.starts_with(".env") || name == ".gitignore";
    (is_path && (has_extension || is_known) && !is_product).then_some(path)
}

fn words(sentence: &str) -> Vec<Word<'_>> {
    let (mut words, mut rest) = (Vec::<Word>::new(), sentence.trim());
    while !rest.is_empty() && words.len() < MAX_WORDS {
        let opened = rest.trim_start_matches(['*', '(']);
        // Code is one word, and a link stands for its target.
        let code = opened.strip_prefix('`').and_then(|code| code.split_once('`'));
        let link = opened.strip_prefix('[').and_then(|link| link.split_once("]("));
        let (inside, after) = code.or(link.and_then(|(_, to)| to.split_once(')'))).unzip();
        let start = after.unwrap_or(rest);
        let (raw, next) = start.split_once(char::is_whitespace).unwrap_or((start, ""));
        let bare = raw.trim_end_matches(|c: char| !c.is_alphanumeric());
        let mark = raw[bare.len()..].chars().find(|c| ",;:.!?)—".contains(*c));
        let word = inside.unwrap_or(bare.trim_start_matches(['*', '(', '"', '\'', '“']));
        rest = next.trim_start();
        if word.contains(char::is_alphabetic) {
            let plain = word.to_lowercase().replace('’', "'");
            words.push(Word { plain, file: file_in(word), mark });
        } else if let Some(last) = words.last_mut().filter(|_| word.is_empty()) {
            last.mark = last.mark.or(Some('—'));
        }
    }
    words
}

/// The files that the words start with, as in "the new `a.rs`, `b.rs` and `c.rs`".
fn listed<'a>(words: &[Word<'a>], verb: &str) -> Vec<&'a str> {
    let mut files = Vec::new();
    for (place, word) in words.iter().enumerate() {
        let Some(file) = word.file else {
            if word.is(DETERMINERS) || (word.is("and") && !files.is_empty()) {
                continue;
            }
            break;
        };
        files.push(file);
        match words.get(place + 1).filter(|_| word.mark.is_none()) {
            // "Added `a.log` to the ignore list" adds a name, not a file.
            Some(next) if verb == "added" && next.is("to as in") => return Vec::new(),
            Some(next) if !next.is(FOLLOWERS) => return Vec::new(),
            None if word.mark != Some(',') => break,
            _ => {}
        }
    }
    files
}

/// The files that a verb's object names, or that it was put in.
fn objects<'a>(verb: &str, after: &[Word<'a>]) -> Vec<&'a str> {
    let direct = listed(after, verb);
    if !direct.is_empty() || !is_in(WRITING, verb) {
        return direct;
    }
    for (place, word) in after.iter().enumerate().take(7) {
        if word.file.is_some() || word.is(NOT_CONTENT) {
            break;
        } else if word.is(PLACES) || word.mark == Some(',') {
            return listed(&after[place + 1..], "");
        } else if word.mark.is_some() {
            break;
        }
    }
    Vec::new()
}

fn claimed_in<'a>(words: &[Word<'a>]) -> Vec<&'a str> {
    let (mut files, mut is_about_author) = (Vec::new(), false);
    for (place, word) in words.iter().enumerate() {
        if word.is(HEDGES) {
            break;
        }
        let (before, after) = (&words[..place], &words[place + 1..]);
        if word.is(WRITING) || word.is(CHANGING) {
            let subject = before.iter().rev().find(|word| !word.is(ADVERBS));
            let is_continued = is_about_author && before.last().is_some_and(|it| it.is("and then"));
            let is_passive = subject
                .is_some_and(|it| it.is("been") || (place == 1 && !it.is("you")))
                && !before.iter().any(|it| it.is("not never hasn't haven't will"));
            if subject.is_none_or(|it| it.is(AUTHORS)) || is_continued {
                files.extend(objects(&word.plain, after));
                is_about_author = true;
            } else if is_passive && after.first().is_some_and(|it| it.is("to")) {
                files.extend(objects(&word.plain, after));
            } else if let [file, has, been] = before
                && has.is("has")
                && been.is("been")
                && word.is("created written saved generated updated")
            {
                files.extend(file.file);
            }
        }
        is_about_author |= word.is(AUTHORS);
    }
    files
}

/// Whether a line such as "Files created:" says that the files after it were written.
fn is_heading_of_written(words: &[Word]) -> bool {
    let says_written = |word: &Word| word.is("created added written wrote new");
    let is_plain = |word: &Word| word.is(DETERMINERS) || word.is(AUTHORS) || word.is("these have");
    words.iter().any(says_written)
        && words.iter().any(|word| word.is("file files created"))
        && words.iter().all(|word| says_written(word) || is_plain(word))
}

/// Whether the words take back a file named before them, as "then deleted it" does.
fn takes_back(words: &[Word], file: &str) -> bool {
    let name = file.rsplit('/').next();
    let is_meant = |word: &Word| {
        word.is("it them both up") || word.file.is_some_and(|it| it.rsplit('/').next() == name)
    };
    let mut removals = words.iter().enumerate().filter(|(_, word)| word.is(REMOVING));
    removals
        .any(|(at, _)| words[at.saturating_sub(3)..words.len().min(at + 4)].iter().any(is_meant))
}

/// The files that a reply or a summary says its author wrote, as they are spelt there.
pub(crate) fn claimed_files(reply: &str) -> Vec<&str> {
    let (mut files, mut is_code, mut is_list_of_written) = (Vec::new(), false, false);
    let mut is_plan = false;
    for line in reply.lines().map(str::trim).filter(|line| !line.is_empty()) {
        is_code ^= line.starts_with("```") || line.starts_with("~~~");
        if is_code || line.starts_with('>') {
            continue;
        }
        let (all, is_item) =
            (words(line), line.starts_with(|c: char| "-*•|".contains(c) || c.is_numeric()));
        if !is_item || line.starts_with("**") {
            is_list_of_written = is_heading_of_written(&all);
            let is_heading = line.starts_with('#') || line.trim_end_matches('*').ends_with(':');
            is_plan = is_heading && all.iter().any(|it| it.is("plan proposed will would next"));
        }
        if is_plan {
            continue;
        }
        match &all[..] {
            [first, ..] if is_item && is_list_of_written => files.extend(first.file),
            [first, state, ..] if is_item && state.is("created new") && state.mark.is_some() => {
                files.extend(first.file);
            }
            [first, state] if is_item && state.is("created added new") => files.extend(first.file),
            [new, file, name, ..] if new.is("new") && file.is("file") => files.extend(name.file),
            _ => {}
        }
        for sentence in sentences(line) {
            let words = words(sentence);
            if !sentence.ends_with('?') && !words.iter().any(|word| word.is(ELSEWHERE)) {
                files.extend(claimed_in(&words));
            }
            files.retain(|file| !takes_back(&words, file));
            files.truncate(MAX_CHECKED);
        }
    }
    let mut unique = Vec::new();
    text::add_new(&mut unique, files);
    unique
}

/// The files that `reply` says its author wrote, and that the project does not have.
pub fn missing_files(workspace: &dyn Workspace, reply: &str) -> Vec<String> {
    let Some(inspector) = workspace.inspector() else { return Vec::new() };
    let missing = claimed_files(reply).into_iter().filter(|file| inspector.lacks(file));
    missing.take(MAX_MISSING).map(|file| text::one_line(file, 300)).collect()
}
