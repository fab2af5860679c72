//! Recognising a shell command that runs tests or checks, and what its exit status says of them.

/// The words that start a check. A report names one of these, and never the command line itself,
/// which belongs to the conversation and stays out of the journal.
const CHECKS: &str = "cargo test,cargo nextest,cargo check,cargo clippy,cargo build,pytest,\
    unittest,tox,nox,mypy,pyright,ruff check,flake8,pylint,manage.py test,npm test,npm t,npm lint,\
    npm check,npm typecheck,npm build,pnpm test,pnpm lint,pnpm check,pnpm typecheck,pnpm build,\
    yarn test,yarn lint,yarn typecheck,yarn build,bun test,deno test,deno check,node --test,jest,\
    vitest,mocha,playwright test,tsc,eslint,go test,go vet,go build,golangci-lint,make test,\
    make check,make lint,just test,just check,just lint,ctest,mvn test,mvn verify,mvnw test,\
    mvnw verify,gradle test,gradle check,gradlew test,gradlew check,dotnet test,swift test,\
    xcodebuild test,rspec,rake test,rails test,rubocop,phpunit,mix test,bazel test,zig test,\
    flutter test,dart test,sbt test,shellcheck,bats,pre-commit";
/// Words that only say how to run the next one.
const RUNNERS: [&str; 21] = [
    "bash", "bundle", "bunx", "do", "env", "exec", "nice", "npx", "pdm", "pipenv", "poetry",
    "python", "python3", "run", "sh", "sudo", "then", "time", "timeout", "uv", "uvx",
];

#[derive(Debug, PartialEq)]
pub(crate) struct FoundCheck {
    /// Such as `cargo test`, with an ellipsis if it had arguments, which may have narrowed it.
    pub name: String,
    /// `None` if the exit status is unknown, or is that of another command in the line.
    pub passed: Option<bool>,
}

/// Each simple command of a line, with the operator after it. A here-document ends the line.
fn split(line: &str) -> Vec<(&str, &str)> {
    let (mut commands, mut start, mut quote, mut skip_to) = (Vec::new(), 0, None, 0);
    let mut end = line.len();
    for (place, c) in line.char_indices() {
        let rest = &line[place..];
        match (c, quote) {
            _ if place < skip_to => {}
            ('\\', None | Some('"')) => skip_to = place + 2,
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) => quote = (c != open).then_some(open),
            ('<', _) if rest.starts_with("<<") => {
                end = place;
                break;
            }
            ('&', _) if line[..place].ends_with('>') || rest.starts_with("&>") => {}
            ('&' | '|' | ';' | '\n', _) => {
                let length = if rest.starts_with("&&") || rest.starts_with("||") { 2 } else { 1 };
                commands.push((&line[start..place], &rest[..length]));
                (start, skip_to) = (place + length, place + length);
            }
            _ => {}
        }
    }
    commands.push((&line[start..end], ""));
    commands.retain(|(command, _)| !command.trim().is_empty());
    commands
}

fn name_of(command: &str) -> Option<String> {
    let words = command.split_whitespace().map(|word| word.trim_matches(['(', ')', '"', '\'']));
    let is_prefix = |word: &&str| {
        RUNNERS.contains(&word.rsplit('/').next().unwrap_or_default())
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let words = words.take_while(|word| !word.contains('>')).skip_while(is_prefix);
    let words: Vec<&str> = words.filter(|word| *word != "run" && !word.starts_with('+')).collect();
    let (path, arguments) = words.split_first()?;
    if arguments
        .iter()
        .any(|word| ["--help", "--version", "--collect-only", "--no-run"].contains(word))
    {
        return None;
    }
    let program = path.rsplit('/').next()?;
    // `npm run test:unit` is a kind of `npm test`.
    let action = arguments.first().and_then(|word| word.split(':').next()).unwrap_or_default();
    let known = CHECKS.split(',').find(|check| match check.split_once(' ') {
        Some(both) => both == (program, action),
        None => *check == program,
    });
    let is_script = path.contains('/') || path.ends_with(".sh") || path.ends_with(".py");
    let mut parts = path.split(['/', '.', '_', '-']);
    let is_test_script = is_script
        && !path.starts_with('/')
        && parts.any(|part| ["test", "tests", "check", "lint"].contains(&part));
    match known {
        Some(check)
            if words.len() > check.split(' ').count() || words[words.len() - 1].contains(':') =>
        {
            Some(format!("{check} …"))
        }
        Some(check) => Some(check.to_owned()),
        None => is_test_script.then(|| "a test script".to_owned()),
    }
}

/// The last check in a command line that ended with this exit status.
pub(crate) fn check_in(line: &str, exit_code: Option<i32>) -> Option<FoundCheck> {
    let commands = split(line);
    let named = commands.iter().enumerate().rev();
    let (place, name) = named.filter_map(|(at, (it, _))| Some((at, name_of(it)?))).next()?;
    let (last, between) = commands[place..].split_last()?;
    let is_kept =
        |operator: &str| operator == "&&" || (operator == "|" && line.contains("pipefail"));
    let is_decisive = last.1 != "&" && between.iter().all(|(_, operator)| is_kept(operator));
    let passed = match exit_code.filter(|_| is_decisive) {
        Some(0) => Some(true),
        // What came after it may be what failed.
        Some(_) if between.iter().all(|(_, operator)| *operator == "|") => Some(false),
        _ => None,
    };
    Some(FoundCheck { name, passed })
}

#[cfg(test)]
mod tests {
    use super::check_in;

    #[test]
    fn a_check_is_named_and_has_a_result_only_if_the_status_is_its_own() {
        for (line, code, name, passed) in [
            ("cargo test", 0, "cargo test", Some(true)),
            ("cd web && CI=1 npm run test:unit 2>&1", 1, "npm test …", Some(false)),
            ("uv run python -m pytest -k refund", 0, "pytest …", Some(true)),
            ("cargo test 2>&1 | tail -5", 0, "cargo test", None),
            ("set -o pipefail; cargo test | tail", 101, "cargo test", Some(false)),
            ("pytest || true", 0, "pytest", None),
            ("pytest; echo done", 0, "pytest", None),
            ("pytest &", 0, "pytest", None),
            ("go test && git commit -m 'a; b'", 0, "go test", Some(true)),
            ("go test && git push", 1, "go test", None),
            ("./scripts/run-tests.sh", 2, "a test script", Some(false)),
        ] {
            let found = check_in(line, Some(code)).unwrap();
            assert_eq!((found.name.as_str(), found.passed), (name, passed), "{line}");
        }
        for line in [
            "cat tests/run",
            "echo 'x; cargo test'",
            "pip install pytest",
            "pytest --version",
            "test -f a",
            "cat > run.sh <<EOF\npytest\nEOF",
        ] {
            assert_eq!(check_in(line, Some(0)), None, "{line}");
        }
    }
}
