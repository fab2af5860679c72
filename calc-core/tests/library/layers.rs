//! The crate's imports go one way. Every `crate::` and `super::` path in its source is followed.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// A layer may use itself and those before it.
const LAYERS: [&str; 12] = [
    "base", "kernel", "domain", "records", "formats", "query", "catalog", "rewrite", "store", "fs",
    "backend", "disk",
];
/// The layers from this one on may do I/O.
const FIRST_IMPURE: &str = "fs";

fn rank(layer: &str) -> usize {
    let rank = LAYERS.iter().position(|known| *known == layer);
    rank.unwrap_or_else(|| panic!("`{layer}` is not one of the layers"))
}

fn may_use(from: &str, to: &str) -> bool {
    match from {
        "fs" => ["base", "fs"].contains(&to),
        _ => rank(to) <= rank(from),
    }
}

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each file but `lib.rs`, as its module's path and its text.
fn modules() -> Vec<(Vec<String>, String)> {
    let (mut folders, mut modules) = (vec![source()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(source()).unwrap().to_str().unwrap();
            match name.strip_suffix(".rs") {
                None if path.is_dir() => folders.push(path),
                None | Some("lib") => {}
                Some(name) => {
                    let module = name.trim_end_matches("/mod").split('/').map(str::to_owned);
                    modules.push((module.collect(), fs::read_to_string(&path).unwrap()));
                }
            }
        }
    }
    assert!(modules.len() > 100);
    modules
}

/// The words of a text's code, with `::`, and brackets around each group.
fn words(text: &str) -> Vec<String> {
    fn flatten(tokens: TokenStream, words: &mut Vec<String>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => {
                    words.push("{".into());
                    flatten(group.stream(), words);
                    words.push("}".into());
                }
                TokenTree::Punct(_)
                    if token.to_string() == ":" && words.ends_with(&[":".into()]) =>
                {
                    *words.last_mut().unwrap() = "::".into();
                }
                _ => words.push(token.to_string()),
            }
        }
    }
    let mut words = Vec::new();
    flatten(text.parse().unwrap(), &mut words);
    words
}

/// The first name of each path in `a`, or in `{a, b::c}`.
fn first_names(words: &[String]) -> Vec<&str> {
    let (mut depth, mut names) = (0, Vec::new());
    for (place, word) in words.iter().enumerate() {
        match word.as_str() {
            "{" => depth += 1,
            "}" => depth -= 1,
            _ if depth == 0 => return vec![word],
            _ if depth == 1 && ["{", ","].contains(&words[place - 1].as_str()) => {
                names.push(&**word)
            }
            _ => {}
        }
        if depth == 0 {
            break;
        }
    }
    names
}

/// The layer of each name that `lib.rs` offers at the crate's root.
fn root_names() -> HashMap<String, String> {
    let text = fs::read_to_string(source().join("lib.rs")).unwrap();
    let mut layers: HashMap<_, _> = LAYERS.map(|layer| (layer.to_owned(), layer.to_owned())).into();
    layers.insert("for_each_operation".into(), "catalog".into());
    for export in text.split("\npub use ").skip(1) {
        let words = words(export.split(';').next().unwrap());
        let names = words.iter().filter(|word| word.starts_with(char::is_uppercase));
        layers.extend(names.map(|name| (name.clone(), words[0].clone())));
    }
    layers
}

/// What a module does that its layer must not.
fn faults(module: &[String], text: &str, roots: &HashMap<String, String>) -> Vec<String> {
    let (layer, words, mut faults) = (module[0].as_str(), words(text), Vec::new());
    let tests_start = words.windows(3).position(|three| three == ["mod", "tests", "{"]);
    for place in 0..words.len() {
        let rest: Vec<&str> = words[place..].iter().take(8).map(String::as_str).collect();
        let depth = module.len() + usize::from(tests_start.is_some_and(|start| place > start));
        let supers = rest.chunks(2).take_while(|pair| *pair == ["super", "::"]).count();
        let from_root = match rest[..] {
            ["crate", "::", ..] => Some(place + 2),
            _ => (supers >= depth).then_some(place + 2 * supers),
        };
        for name in from_root.map(|start| first_names(&words[start..])).unwrap_or_default() {
            // A macro's variable stands for the operations, whose types are below the catalogue.
            let to = if name == "$" { Some("query") } else { roots.get(name).map(String::as_str) };
            if !to.is_some_and(|to| may_use(layer, to)) {
                faults.push(format!("uses crate::{name}"));
            }
        }
        match rest[..] {
            ["impl", "Reader" | "Change" | "State", ..] if layer != "kernel" => {
                faults.push(format!("adds methods to {}, whose callers need no import", rest[1]));
            }
            ["std", "::", "fs" | "env" | "net" | "process", ..]
                if rank(layer) < rank(FIRST_IMPURE) =>
            {
                faults.push(format!("uses std::{}", rest[2]));
            }
            _ => {}
        }
    }
    faults
}

#[test]
fn no_import_goes_up() {
    let roots = root_names();
    let mut found = Vec::new();
    for (module, text) in modules() {
        let named = |fault| format!("{} {fault}", module.join("::"));
        found.extend(faults(&module, &text, &roots).into_iter().map(named));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn every_way_of_reaching_up_is_noticed() {
    let (module, roots) = (["kernel".to_owned(), "journal".to_owned()], root_names());
    for text in [
        "use crate::domain::task;",
        "use crate::{Error, base::{text, ids}, Task};",
        "use crate::*;",
        "fn f() { crate::store::check(); }",
        "use super::super::domain::task;",
        "macro_rules! m { () => { $crate::Store }; }",
        "fn f() { std::fs::read(\"a\"); }",
    ] {
        assert_eq!(faults(&module, text, &roots).len(), 1, "{text}");
    }
    assert!(
        faults(&module, "use crate::{Error, base::{text}}; use super::state;", &roots).is_empty()
    );
    assert_eq!(faults(&["domain".to_owned()], "impl Change<'_> {}", &roots).len(), 1);
}

#[test]
fn the_top_of_the_crate_can_be_taken_in_at_a_glance() {
    assert!(fs::read_dir(source()).unwrap().count() <= 16);
}
