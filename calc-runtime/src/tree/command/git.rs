//! What git's subcommands do to uncommitted work.

use std::path::{Path, PathBuf};

use super::arguments::Arguments;
use super::words::Word;
use super::{Action, Effect, Files, Filter, Shell};

/// They change neither a file nor the index.
const HARMLESS: &str = "status diff log show blame grep ls-files ls-tree ls-remote rev-parse rev-list \
    cat-file describe shortlog reflog branch tag remote config fetch push merge-base show-ref \
    for-each-ref check-ignore diff-tree name-rev help version";
/// The options that take a value, in the subcommands that are read here.
const VALUED: &str = "--message --file --author --date --source --orphan --exclude --fixup --squash \
    --trailer --cleanup --template --reuse-message --reedit-message";
const ASKS_OR_READS_A_LIST: &str = "-p --patch --interactive --pathspec-from-file";

impl Shell<'_> {
    pub(super) fn git(&mut self, mut words: &[Word]) {
        let (subcommand, rest) = loop {
            let Some((first, rest)) = words.split_first() else { return };
            words = match (first.as_str(), rest) {
                ("-C", [folder, rest @ ..]) => {
                    self.folder = self.path(folder.as_str());
                    rest
                }
                ("-c", [_, rest @ ..]) | ("--no-pager" | "-P" | "--no-optional-locks", rest) => {
                    rest
                }
                other => break other,
            };
        };
        let read = |short: &str| Arguments::read(rest, &format!("{short} {VALUED}"));
        let first = rest.first().map_or("", Word::as_str);
        if HARMLESS.split(' ').any(|name| name == subcommand)
            || matches!((subcommand, first), ("stash" | "worktree", "list") | ("stash", "show"))
        {
            return;
        }
        self.has_other_repository |= matches!(subcommand, "init" | "clone");
        let Some(top) = self.top().filter(|_| !read("-m").has(ASKS_OR_READS_A_LIST)) else {
            return self.unknown();
        };
        let earlier = self.effects.len();
        match subcommand {
            "add" | "stage" => return self.git_add(&read(""), top),
            "commit" => self.git_commit(&read("-m -F -C -c -t -S? -u?"), top),
            "checkout" => self.git_checkout(&read("-b -B"), top),
            "switch" if read("-c -C").has("-f --force --discard-changes") => self.discard_all(top),
            "reset" if read("").has("--hard") => self.discard_all(top),
            "reset" => self.has_unstaged = true,
            "restore" => match read("-s") {
                index if index.has("-S --staged") && !index.has("-W --worktree") => {
                    self.has_unstaged = true
                }
                given => self.restore(&given.operands, given.has("-s --source")),
            },
            "stash" => self.git_stash(read("-m"), top),
            "clean" => self.git_clean(&read("-e")),
            "rm" => match read("") {
                given if given.has("--cached -n --dry-run") => self.has_unstaged = true,
                given if given.has("-f --force") => {
                    self.on_pathspecs(Action::Remove, &given.operands)
                }
                // Without force, git keeps a file that has changes.
                given => self.on_pathspecs(Action::Edit, &given.operands),
            },
            "mv" => self.copy(&read(""), true),
            _ => {}
        }
        let added = &self.effects[earlier..];
        let is_discard = |effect: &Effect| matches!(effect.action, Action::Discard(_));
        // Hooks, filters and a change of branch may write any file.
        if added.is_empty() || !added.iter().all(is_discard) {
            self.unknown();
        }
    }

    /// The top of the checkout that git would work in, if that is plain.
    fn top(&self) -> Option<PathBuf> {
        let folder = self.folder.as_ref().filter(|folder| self.disk.is_folder(folder))?;
        let mut above = (0..folder.components().count()).map(|up| folder.join("../".repeat(up)));
        above
            .find(|folder| self.disk.exists(&folder.join(".git")))
            .filter(|_| !self.has_other_repository)
    }

    fn on_pathspecs(&mut self, action: Action, words: &[Word]) {
        // Such as `:!tests`, which takes files out of what the other words name.
        let is_magic = |word: &Word| word.as_str().starts_with(':') && word.as_str() != ":/";
        if words.iter().any(is_magic) {
            return self.unknown();
        }
        for word in words {
            let text = word.as_str();
            let is_for_git =
                text.contains(['*', '?']) && !word.is_glob() && !text.starts_with(['/', '.']);
            match (self.folder.clone(), self.top()) {
                (_, Some(top)) if text == ":/" => self.add(Effect::new(action, top)),
                (Some(path), _) if is_for_git => {
                    self.add(Effect { action, path, filter: Some(Filter::Path(text.to_owned())) });
                }
                _ => self.act(action, word),
            }
        }
    }

    /// Acts on the paths that are named, or on `whole` if there are none.
    fn on_pathspecs_or(&mut self, action: Action, words: &[Word], whole: PathBuf) {
        match words {
            [] => self.add(Effect::new(action, whole)),
            words => self.on_pathspecs(action, words),
        }
    }

    fn discard_all(&mut self, top: PathBuf) {
        self.add(Effect::new(Action::Discard(Files::Tracked), top));
    }

    /// With another commit as its source, it also changes files that had no uncommitted work.
    fn restore(&mut self, words: &[Word], has_source: bool) {
        self.on_pathspecs(Action::Discard(Files::Tracked), words);
        let is_file = |path: &Path| self.disk.exists(path) && !self.disk.is_folder(path);
        let files = words
            .iter()
            .filter_map(|word| self.path(word.as_str()))
            .filter(|path| has_source && is_file(path));
        let edits: Vec<Effect> = files.map(|path| Effect::new(Action::Edit, path)).collect();
        self.effects.extend(edits);
        if has_source {
            self.unknown();
        }
    }

    fn git_add(&mut self, given: &Arguments, top: PathBuf) {
        let files = if given.has("-u --update") { Files::Tracked } else { Files::All };
        if given.has("-i -e --edit -N --intent-to-add") {
            self.unknown();
        } else if !given.has("-n --dry-run")
            && (given.has("-A --all -u --update") || !given.operands.is_empty())
        {
            self.on_pathspecs_or(Action::Commit(files), &given.operands, top);
        }
    }

    fn git_commit(&mut self, given: &Arguments, top: PathBuf) {
        if given.has("--dry-run --short --porcelain") {
            return;
        }
        // A word that is unknown may be a path, which would leave the rest of the index out.
        self.on_pathspecs(Action::Commit(Files::Tracked), &given.operands);
        let takes_index =
            given.has("-i --include") || (given.operands.is_empty() && !given.has("-o --only"));
        if given.has("-a --all") {
            self.add(Effect::new(Action::Commit(Files::Tracked), top));
        } else if takes_index && !self.has_unstaged {
            self.add(Effect::new(Action::Commit(Files::Staged), top));
        }
    }

    fn git_checkout(&mut self, given: &Arguments, top: PathBuf) {
        let operands = &given.operands[..];
        // A lone word may be a branch, even if a folder has the same name.
        let is_path = |word: &Word| {
            let text = word.as_str();
            let is_file = |path: PathBuf| self.disk.exists(&path) && !self.disk.is_folder(&path);
            text.starts_with(['.', ':'])
                || text.ends_with('/')
                || text.contains('*')
                || self.path(text).is_some_and(is_file)
        };
        let revisions = given
            .before_dashes
            .unwrap_or_else(|| usize::from(operands.first().is_some_and(|first| !is_path(first))));
        match operands.split_at(revisions) {
            (_, []) if given.has("-f --force") => self.discard_all(top),
            _ if given.has("-b -B --orphan") => {}
            (source, paths) => {
                self.restore(paths, source.iter().any(|source| source.as_str() != "HEAD"))
            }
        }
    }

    fn git_stash(&mut self, mut given: Arguments, top: PathBuf) {
        match given.operands.first().filter(|_| given.before_dashes != Some(0)).map(Word::as_str) {
            None => {}
            Some("push") => drop(given.operands.remove(0)),
            Some("save") => given.operands.clear(),
            Some(_) => return,
        }
        let files = match () {
            () if given.has("-S --staged") => Files::Staged,
            () if given.has("-u --include-untracked -a --all") => Files::All,
            () => Files::Tracked,
        };
        self.on_pathspecs_or(Action::Discard(files), &given.operands, top);
    }

    fn git_clean(&mut self, given: &Arguments) {
        let is_plain = given.has("-f --force") && !given.has("-n --dry-run -X -i -e --exclude");
        if let Some(folder) = self.folder.clone().filter(|_| is_plain) {
            self.on_pathspecs_or(Action::Discard(Files::Untracked), &given.operands, folder);
        }
    }
}
