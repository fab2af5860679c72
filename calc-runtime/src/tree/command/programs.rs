//! What the common programs do to the files that they are given.

use super::arguments::Arguments;
use super::words::Word;
use super::{Action, Effect, Filter, Shell};

/// They print the files that they are given.
const VIEWERS: &str = "cat head tail nl less more bat tac";
/// They change no file's content. `calc` keeps its own account, and `apply_patch` has its own hook.
const HARMLESS: &str = ": [ test true false echo printf pwd ls ll tree stat file du df wc grep egrep \
    fgrep rg ag diff cmp comm cut tr paste column fold rev seq jq od hexdump strings basename dirname \
    realpath readlink which type whereis whoami id uname hostname date sleep wait printenv ps pgrep \
    lsof nproc md5sum sha1sum sha256sum shasum cksum mkdir rmdir mktemp set shift exit return break \
    continue calc apply_patch";
/// Formatters, with the options that make each write. With none listed, it writes unless it only checks.
const FORMATTERS: [(&str, &str); 8] = [
    ("rustfmt", ""),
    ("black", ""),
    ("isort", ""),
    ("prettier", "--write -w"),
    ("gofmt", "-w"),
    ("goimports", "-w"),
    ("shfmt", "-w --write"),
    ("clang-format", "-i"),
];
const ONLY_CHECKS: &str = "--check --check-only --diff --emit -c";

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|one| one == name)
}

impl Shell<'_> {
    pub(super) fn run(&mut self, words: &[Word]) {
        let Some((program, rest)) = words.split_first() else { return };
        // A path to a program of the project's own says nothing of what that does.
        let is_system =
            |(folder, _): &(&str, &str)| folder.starts_with('/') && folder.ends_with("bin");
        let name = program
            .as_str()
            .rsplit_once('/')
            .filter(is_system)
            .map_or(program.as_str(), |(_, name)| name);
        let read = |valued| Arguments::read(rest, valued);
        match name {
            _ if is_among(name, HARMLESS) => {}
            _ if is_among(name, VIEWERS) => {
                self.act_on_files(Action::Read, &read("-n -c").operands)
            }
            _ if rest.iter().any(|word| is_among(word.as_str(), "--help --version")) => {}
            "cd" | "pushd" => {
                let paths = read("")
                    .operands
                    .first()
                    .filter(|to| to.as_str() != "-")
                    .and_then(|to| self.paths(to));
                self.folder = paths.and_then(|paths| paths.into_iter().next());
            }
            "popd" => self.folder = None,
            "export" | "local" | "declare" | "unset" | "read" => {
                for word in read("").operands {
                    let (name, value) = word
                        .as_str()
                        .split_once('=')
                        .map_or((word.as_str(), None), |(name, value)| {
                            (name, Some(value.to_owned()))
                        });
                    if word.text.is_none() {
                        self.variables.clear();
                    }
                    self.assign(name, value);
                }
            }
            "command" if read("").has("-v -V") => {}
            "sudo" | "env" | "command" | "exec" | "nohup" | "nice" | "time" | "npx" => {
                self.run_wrapped(rest)
            }
            "timeout" if rest.first().is_some_and(|limit| !limit.as_str().starts_with('-')) => {
                self.run(&rest[1..])
            }
            "sh" | "bash" | "zsh" | "dash" => {
                match read("-c -o").value("-c").and_then(|script| script.text.as_ref()) {
                    Some(script) => self.script(script),
                    None => self.unknown(),
                }
            }
            "xargs" => {
                let options =
                    rest.iter().take_while(|word| is_among(word.as_str(), "-0 -r -n1")).count();
                self.run(&[&rest[options..], &[Word::UNKNOWN]].concat());
            }
            "git" => self.in_subshell(|shell| shell.git(rest)),
            "rm" | "unlink" => match read("") {
                asking if asking.has("-i --interactive") => self.unknown(),
                all if all.has("-r -R --recursive") => {
                    all.operands.iter().for_each(|word| self.act(Action::Remove, word))
                }
                files => self.act_on_files(Action::Remove, &files.operands),
            },
            "mv" | "cp" => self.copy(&read("-t --target-directory -S --suffix"), name == "mv"),
            "tee" => {
                let tee = read("");
                self.act_on_files(
                    if tee.has("-a --append") { Action::Edit } else { Action::Replace },
                    &tee.operands,
                );
            }
            "truncate" => {
                self.act_on_files(Action::Replace, &read("-s --size -r --reference").operands)
            }
            "dd" => {
                for word in rest {
                    match word.text.as_ref().map(|text| text.strip_prefix("of=")) {
                        Some(Some(path)) => self.act(Action::Replace, &Word::plain(path)),
                        Some(None) => {}
                        None => self.unknown(),
                    }
                }
            }
            "sed" | "gsed" => self.sed(read("-e --expression -f --file -l -i? -I?")),
            "perl" => {
                let perl = read("-e -E -i? -M? -m? -I? -F?");
                if perl.has("-i") && perl.has("-e -E") {
                    self.act_on_files(Action::Edit, &perl.operands);
                }
                self.unknown();
            }
            "awk" => {
                let awk = read("-F -v");
                let is_plain = |script: &Word| {
                    script.text.as_ref().is_some_and(|script| {
                        !script.contains(['>', '|']) && !script.contains("system")
                    })
                };
                if awk.has("-f -i") || !awk.operands.first().is_some_and(is_plain) {
                    self.unknown();
                }
            }
            "sort" => read("-o --output -k -t")
                .value("-o --output")
                .into_iter()
                .for_each(|file| self.act(Action::Edit, file)),
            "uniq" if read("-f -s -w").operands.len() < 2 => {}
            "find" => self.find(rest),
            _ => {
                let formatter = FORMATTERS.iter().find(|(known, _)| *known == name);
                let given = read("--config --config-path --ignore-path --exclude");
                if formatter.is_some_and(|(_, writes)| {
                    if writes.is_empty() { !given.has(ONLY_CHECKS) } else { given.has(writes) }
                }) {
                    self.act_on_files(Action::Edit, &given.operands);
                }
                if is_among(name, "eval source .") {
                    self.variables.clear();
                }
                self.unknown();
            }
        }
    }

    /// Runs what follows a program such as `env`. An option of that program could mean anything.
    fn run_wrapped(&mut self, words: &[Word]) {
        let settings = words.iter().map_while(|word| word.as_str().split_once('='));
        let count = settings
            .take_while(|(name, _)| !name.starts_with('-'))
            .map(|(name, _)| self.assign(name, None))
            .count();
        self.run(&words[count..]);
    }

    /// Like `act`, for a program that does nothing to a folder.
    fn act_on_files(&mut self, action: Action, words: &[Word]) {
        let earlier = self.effects.len();
        words.iter().for_each(|word| self.act(action, word));
        let mut added = self.effects.split_off(earlier);
        added.retain(|effect| effect.action != action || !self.disk.is_folder(&effect.path));
        self.effects.extend(added);
    }

    fn sed(&mut self, mut sed: Arguments) {
        // BSD's `-i` takes its empty suffix as a word of its own.
        sed.operands.retain(|word| word.text.as_deref() != Some(""));
        let script = usize::from(!sed.has("-e --expression -f --file"));
        let action = if sed.has("-i -I --in-place") { Action::Edit } else { Action::Read };
        self.act_on_files(action, sed.operands.get(script..).unwrap_or_default());
    }

    pub(super) fn copy(&mut self, given: &Arguments, is_move: bool) {
        let (target, sources) =
            match (given.value("-t --target-directory"), given.operands.split_last()) {
                (Some(folder), _) => (folder, &given.operands[..]),
                (None, Some(split)) => split,
                (None, None) => return,
            };
        let Some(target) = self.paths(target).and_then(|mut paths| paths.pop()) else {
            return self.unknown();
        };
        if given.has("-n --no-clobber -i --interactive -u --update -T --parents") {
            return self.unknown();
        }
        for source in sources {
            if is_move {
                self.act(Action::Edit, source);
            }
            if !self.disk.is_folder(&target) {
                self.add(Effect::new(Action::Replace, target.clone()));
                continue;
            }
            let Some(paths) = self.paths(source) else { return self.unknown() };
            for path in paths {
                match path.file_name().map(|name| target.join(name)) {
                    // Copying a folder onto another replaces only the files that both have.
                    Some(to) if !self.disk.is_folder(&to) && !source.as_str().ends_with('.') => {
                        self.add(Effect::new(Action::Replace, to));
                    }
                    _ => self.unknown(),
                }
            }
        }
    }

    fn find(&mut self, words: &[Word]) {
        let is_action = |word: &Word| {
            is_among(word.as_str(), "-delete -exec -execdir -ok -okdir -fprint -fprintf -fls")
        };
        let Some(place) = words.iter().position(is_action) else { return };
        let folders =
            words.iter().take_while(|word| !word.as_str().starts_with(['-', '!', '('])).count();
        let tests: Vec<&str> = words[folders..place].iter().map(Word::as_str).collect();
        // Which files any other test picks is not known.
        let name = match tests[..] {
            [] | ["-type", "f"] => Some("*"),
            ["-name", name] | ["-type", "f", "-name", name] | ["-name", name, "-type", "f"] => {
                Some(name)
            }
            _ => None,
        };
        let (earlier, found) = (self.effects.len(), Word::plain("/{}"));
        let command = &words[place + 1..];
        let end = command.iter().position(|word| is_among(word.as_str(), "; +"));
        match (words[place].as_str(), end) {
            ("-delete", _) if command.is_empty() => self.act(Action::Remove, &found),
            ("-exec", Some(end)) if end + 1 == command.len() => {
                let fill = |word: &Word| match word.as_str() {
                    "{}" => found.clone(),
                    text if text.contains("{}") => Word::UNKNOWN,
                    _ => word.clone(),
                };
                self.run(&command[..end].iter().map(fill).collect::<Vec<_>>());
            }
            _ => self.unknown(),
        }
        let folders: Option<Vec<_>> =
            words[..folders].iter().map(|word| self.paths(word)).collect();
        for effect in self.effects.split_off(earlier) {
            match (name, &folders) {
                _ if effect.path.as_os_str() != found.as_str() => self.add(effect),
                _ if effect.action == Action::Read => {}
                (Some(name), Some(folders)) if !folders.is_empty() => {
                    for path in folders.concat() {
                        self.add(Effect {
                            path,
                            filter: Some(Filter::Name(name.to_owned())),
                            ..effect
                        });
                    }
                }
                _ => self.unknown(),
            }
        }
    }
}
