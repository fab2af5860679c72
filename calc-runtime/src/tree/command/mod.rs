//! What a shell command plainly does to which paths. Whatever is not plain is `Action::Unknown`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brush_parser::ParserOptions;
use brush_parser::ast::{
    AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, CompoundList, IoFileRedirectKind as Kind, IoFileRedirectTarget, IoRedirect,
    Pipeline, RedirectList, SimpleCommand,
};
use serde::{Deserialize, Serialize};

mod arguments;
mod git;
mod programs;
mod words;

use words::Word;

const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// The parser recurses and backtracks, so a long or deeply nested script is left unread.
const MAX_TOKENS: usize = 2000;
const MAX_NESTING: usize = 8;
/// The most simple commands that are followed, counting each round of a loop.
const MAX_STEPS: usize = 2000;

/// Which of the uncommitted files under a path a git command takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Files {
    All,
    Tracked,
    Untracked,
    Staged,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Read,
    /// Changes or moves it, building on what it holds.
    Edit,
    /// Writes over what it holds.
    Replace,
    Remove,
    Discard(Files),
    /// Stages or commits.
    Commit(Files),
    /// May change anything. The path is the folder that it runs in.
    Unknown,
}

/// Narrows a folder down to some of the files beneath it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Filter {
    /// A glob for the path from that folder, in which `*` also matches `/`.
    Path(String),
    /// A glob for the file's name.
    Name(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Effect {
    pub action: Action,
    /// A file, or a folder with all that is beneath it.
    pub path: PathBuf,
    pub filter: Option<Filter>,
}

impl Effect {
    pub fn new(action: Action, path: PathBuf) -> Self {
        Self { action, path, filter: None }
    }
}

/// The facts about files that a command's meaning depends on.
pub(crate) trait Disk {
    fn is_folder(&self, path: &Path) -> bool;
    fn exists(&self, path: &Path) -> bool;
    /// The paths that an absolute shell glob matches.
    fn expand(&self, pattern: &str) -> Vec<PathBuf>;
}

/// The effects of `script` when it is run in `folder`.
pub(crate) fn effects(script: &str, folder: &Path, disk: &dyn Disk) -> Vec<Effect> {
    let mut shell = Shell {
        disk,
        start: folder,
        folder: Some(folder.to_owned()),
        variables: BTreeMap::new(),
        effects: Vec::new(),
        depth: 0,
        steps: 0,
        has_other_repository: false,
        has_unstaged: false,
    };
    shell.script(script);
    shell.effects
}

/// Follows a script as if every branch of it ran.
struct Shell<'a> {
    disk: &'a dyn Disk,
    start: &'a Path,
    /// `None` after a `cd` to a place that cannot be told.
    folder: Option<PathBuf>,
    variables: BTreeMap<String, String>,
    effects: Vec<Effect>,
    depth: usize,
    steps: usize,
    /// The script has made or chosen a repository, so later git commands may not be about this one.
    has_other_repository: bool,
    /// The script has taken something out of the index, so what a commit would hold is not known.
    has_unstaged: bool,
}

/// Whether brackets go too deep. Each step is 1 for one that opens, and -1 for one that closes.
fn is_too_deep(mut steps: impl Iterator<Item = isize>) -> bool {
    let mut depth = 0_usize;
    steps.any(|step| {
        depth = depth.saturating_add_signed(step);
        depth > MAX_NESTING
    })
}

fn is_nested_deeply(word: &str) -> bool {
    is_too_deep(
        word.bytes()
            .map(|byte| isize::from(b"({".contains(&byte)) - isize::from(b")}".contains(&byte))),
    )
}

fn parse(script: &str) -> Option<Vec<CompoundList>> {
    let expansions = script.as_bytes().windows(2).map(|pair| match pair {
        [b'$', b'(' | b'{' | b'['] => 1,
        [_, b')' | b'}' | b']'] => -1,
        _ => 0,
    });
    if script.len() > MAX_SCRIPT_BYTES || is_too_deep(expansions) {
        return None;
    }
    let options = ParserOptions::default();
    let tokens = brush_parser::uncached_tokenize_str(script, &options.tokenizer_options()).ok()?;
    let blocks = tokens.iter().map(|token| match token.to_str() {
        "(" | "{" | "if" | "do" | "case" => 1,
        ")" | "}" | "fi" | "done" | "esac" => -1,
        _ => 0,
    });
    if tokens.len() > MAX_TOKENS || is_too_deep(blocks) {
        return None;
    }
    Some(brush_parser::parse_tokens(&tokens, &options).ok()?.complete_commands)
}

impl Shell<'_> {
    fn unknown(&mut self) {
        let folder = self.folder.as_deref().unwrap_or(self.start).to_owned();
        self.add(Effect::new(Action::Unknown, folder));
    }

    fn add(&mut self, effect: Effect) {
        if !effect.path.starts_with("/dev") && self.effects.last() != Some(&effect) {
            self.effects.push(effect);
        }
    }

    fn path(&self, text: &str) -> Option<PathBuf> {
        match Path::new(text) {
            _ if text.is_empty() => None,
            path if path.is_absolute() => Some(path.to_owned()),
            path => Some(self.folder.as_ref()?.join(path)),
        }
    }

    /// Notes an action on each path that a word stands for.
    fn act(&mut self, action: Action, word: &Word) {
        match self.paths(word) {
            Some(paths) => paths.into_iter().for_each(|path| self.add(Effect::new(action, path))),
            None if action == Action::Read => {}
            None => self.unknown(),
        }
    }

    /// Runs `work` so that its `cd` and its variables do not outlast it.
    fn in_subshell(&mut self, work: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_NESTING {
            return self.unknown();
        }
        let saved = (self.folder.clone(), self.variables.clone(), self.depth);
        self.depth += 1;
        work(self);
        (self.folder, self.variables, self.depth) = saved;
    }

    fn script(&mut self, script: &str) {
        self.in_subshell(|shell| match parse(script) {
            Some(lists) => lists.iter().for_each(|list| shell.list(list)),
            None => shell.unknown(),
        });
    }

    fn list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            let earlier = self.effects.len();
            self.pipeline(&item.0.first);
            item.0
                .additional
                .iter()
                .for_each(|(AndOr::And(next) | AndOr::Or(next))| self.pipeline(next));
            if !item.0.additional.is_empty() && is_test(&item.0.first) {
                self.doubt_overwrites(earlier);
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        match &pipeline.seq[..] {
            [only] => self.command(only),
            many => many.iter().for_each(|one| self.in_subshell(|shell| shell.command(one))),
        }
    }

    /// A write that follows a test is often there to create a file only if it is missing.
    fn doubt_overwrites(&mut self, earlier: usize) {
        if self.effects.extract_if(earlier.., |effect| effect.action == Action::Replace).count() > 0
        {
            self.unknown();
        }
    }

    fn command(&mut self, command: &Command) {
        self.steps += 1;
        match command {
            _ if self.steps > MAX_STEPS => self.unknown(),
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref());
                self.compound(compound);
            }
            Command::ExtendedTest(test, redirects) => {
                self.unknown_if_substituting(&test.to_string());
                self.redirects(redirects.as_ref());
            }
            // It may take the name of a program, so its calls cannot be told from that program's.
            Command::Function(_) => self.unknown(),
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => {
                self.in_subshell(|shell| shell.list(&subshell.list))
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition);
                self.branch(&clause.then);
                for other in clause.elses.iter().flatten() {
                    other.condition.iter().for_each(|condition| self.list(condition));
                    self.branch(&other.body);
                }
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.branch(&clause.1.list);
            }
            // A test in the body may skip any of the values, so then none of them is plain.
            CompoundCommand::ForClause(clause) => {
                let words: Vec<Word> = clause
                    .values
                    .iter()
                    .flatten()
                    .flat_map(|word| self.words(&word.value))
                    .collect();
                let values: Vec<Option<String>> = match is_unconditional(&clause.body.list) {
                    true => words.iter().flat_map(|word| self.values(word)).collect(),
                    false => vec![None],
                };
                for value in values {
                    self.assign(&clause.variable_name, value);
                    self.list(&clause.body.list);
                }
            }
            _ => self.unknown(),
        }
    }

    /// Follows a list that may not run, after which whatever it set is unknown.
    fn branch(&mut self, list: &CompoundList) {
        let (folder, variables) = (self.folder.clone(), self.variables.clone());
        let earlier = self.effects.len();
        self.list(list);
        self.doubt_overwrites(earlier);
        self.folder.take_if(|now| Some(&*now) != folder.as_ref());
        self.variables.retain(|name, value| variables.get(name) == Some(value));
    }

    fn assign(&mut self, name: &str, value: Option<String>) {
        self.has_other_repository |= ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].contains(&name);
        match value {
            Some(value) => self.variables.insert(name.to_owned(), value),
            None => self.variables.remove(name),
        };
    }

    fn simple(&mut self, command: &SimpleCommand) {
        let mut words = Vec::new();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            let Item::AssignmentWord(assignment, _) = item else {
                self.item(item, &mut words);
                continue;
            };
            let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
                &assignment.name;
            let value = match &assignment.value {
                AssignmentValue::Scalar(value) => self.word(&value.value).text,
                AssignmentValue::Array(_) => None,
            };
            // Before a program's name, it is set for that program alone.
            self.assign(
                name,
                value.filter(|_| command.word_or_name.is_none() && !assignment.append),
            );
        }
        words.extend(command.word_or_name.iter().flat_map(|name| self.words(&name.value)));
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut words);
        }
        self.run(&words);
    }

    fn item(&mut self, item: &Item, words: &mut Vec<Word>) {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect),
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                words.extend(self.words(&word.value))
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.in_subshell(|shell| shell.list(&subshell.list));
                words.push(Word::plain("/dev/fd/63"));
            }
        }
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>) {
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        let (action, target) = match redirect {
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(target)) => match kind {
                Kind::Write | Kind::Clobber => (Action::Replace, target),
                Kind::Append | Kind::ReadAndWrite => (Action::Edit, target),
                _ => (Action::Read, target),
            },
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                return self.in_subshell(|shell| shell.list(&subshell.list));
            }
            IoRedirect::File(..) => return,
            IoRedirect::OutputAndError(target, true) => (Action::Edit, target),
            IoRedirect::OutputAndError(target, false) => (Action::Replace, target),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                return self.unknown_if_substituting(&document.doc.value);
            }
            IoRedirect::HereDocument(..) => return,
            IoRedirect::HereString(_, text) => return drop(self.word(&text.value)),
        };
        let target = self.word(&target.value);
        self.act(action, &target);
    }

    fn unknown_if_substituting(&mut self, text: &str) {
        if text.contains("$(") || text.contains('`') {
            self.unknown();
        }
    }
}

fn is_test(pipeline: &Pipeline) -> bool {
    match pipeline.seq.first() {
        Some(Command::Simple(command)) => {
            command.word_or_name.as_ref().is_some_and(|name| matches!(&*name.value, "[" | "test"))
        }
        other => matches!(other, Some(Command::ExtendedTest(..))),
    }
}

fn is_unconditional(list: &CompoundList) -> bool {
    list.0.iter().all(|item| {
        item.0.additional.is_empty()
            && item.0.first.seq.iter().all(|command| matches!(command, Command::Simple(_)))
    })
}
