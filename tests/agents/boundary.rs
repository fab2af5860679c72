//! Only `calc-runtime/src/agents` may know one agent CLI from another.

use std::path::{Path, PathBuf};

use calc_runtime::AgentCli;

const CHECKED: [&str; 5] =
    ["calc-runtime/src", "calc-cli/src", "calc-py/src", "calc-node/src", "calc-ffi/src"];
/// The adapters, and the demo and the help, whose examples have agents with these names.
const EXEMPT: [&str; 3] =
    ["calc-runtime/src/agents", "calc-cli/src/commands/demo.rs", "calc-cli/src/commands/help.rs"];
/// Parts of messages to the user, on which nothing depends.
const PROSE: [&str; 2] = ["CLAUDE.md, AGENTS.md and GEMINI.md", "which Codex keeps from"];

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter((path.extension() == Some("rs".as_ref())).then(|| path.into())),
    }
}

/// The numbers of the lines that name a CLI, outside comments and the unit tests at a file's end.
/// A `match` on `AgentCli` is among them, since each variant is a CLI's name.
fn lines_naming_a_cli(source: &str) -> Vec<usize> {
    let names_one = |line: &str| {
        let code = PROSE.iter().fold(line.to_owned(), |line, prose| line.replace(prose, ""));
        !line.trim_start().starts_with("//")
            && AgentCli::ALL.iter().any(|cli| code.to_lowercase().contains(cli.as_str()))
    };
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    (1..).zip(code.lines()).filter(|(_, line)| names_one(line)).map(|(number, _)| number).collect()
}

#[test]
fn no_code_outside_the_adapters_names_a_cli() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut found = Vec::new();
    for folder in CHECKED {
        let files = sources(&root.join(folder));
        assert!(!files.is_empty(), "{folder} has no source files");
        for file in files {
            if !EXEMPT.iter().any(|exempt| file.starts_with(root.join(exempt))) {
                let lines = lines_naming_a_cli(&std::fs::read_to_string(&file).unwrap());
                found.extend(lines.iter().map(|line| format!("{}:{line}", file.display())));
            }
        }
    }
    assert!(found.is_empty(), "Ask the CLI's `Adapter` instead of naming it: {found:#?}");
}

#[test]
fn a_variant_a_string_and_a_variable_each_count_as_a_name() {
    let source = r#"/// Such as Codex.
        AgentCli::Gemini => 1,
        if name == "codex" {
        variable("CLAUDE_PROJECT_DIR")
        cli.adapter().name()"#;
    assert_eq!(lines_naming_a_cli(source), [2, 3, 4]);
}
