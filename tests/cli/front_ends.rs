//! No front end bypasses `calc_runtime::app`, which alone does what must follow an operation.

use std::path::{Path, PathBuf};

const FRONT_ENDS: [&str; 8] = [
    "calc-cli/src",
    "calc-runtime/src/bus/board",
    "calc-runtime/src/bus/events.rs",
    "calc-runtime/src/bus/hub.rs",
    "calc-runtime/src/bus/socket",
    "calc-runtime/src/bus/writer.rs",
    "calc-runtime/src/embed",
    "calc-runtime/src/hook",
];

/// What no front end may contain, with white space, `()` and `?` removed.
const STORE_CALLS: [&str; 4] = ["store.run(", "store.call(", "store.publish_together(", ":&Store"];

/// What only `app` may contain, and the files that may have it besides.
const APP_JOBS: [(&str, &[&str]); 12] = [
    ("store.deliver(", &[]),
    (".while_delivering(", &[]),
    ("MarkDelivered::new(", &[]),
    (".on_commit(", &[]),
    (".digest_section", &[]),
    ("store.run(BuildDigest", &[]),
    ("store.run(CheckIn", &[]),
    ("history.snapshot(", &[]),
    ("::snapshot_handoff(", &[]),
    ("panes.wake", &[]),
    ("panes.inject(", &[]),
    ("forward_in_background(", &["calc-runtime/src/bus/forward.rs"]),
];

fn rust_files(path: &Path) -> Vec<PathBuf> {
    assert!(path.exists(), "{} has moved", path.display());
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|ending| ending == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// The code without its comments, and with `context.store()?` shortened to `context.store`.
fn compact(source: &str) -> String {
    let lines = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.flat_map(str::split_whitespace).collect::<String>().replace("()", "").replace('?', "")
}

fn bypasses(file: &str, source: &str) -> Vec<&'static str> {
    // The bindings ask the store for its error about an unknown operation.
    let code = compact(source).replace("store.call(name,serde_json::Value::Null)", "");
    let is_front_end = FRONT_ENDS.iter().any(|folder| file.starts_with(folder));
    let calls = STORE_CALLS.into_iter().filter(|_| is_front_end);
    let jobs = APP_JOBS.into_iter().filter(|(_, allowed)| !allowed.contains(&file));
    calls.chain(jobs.map(|(job, _)| job)).filter(|pattern| code.contains(pattern)).collect()
}

#[test]
fn operations_and_what_follows_them_go_through_the_application_layer() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    FRONT_ENDS.iter().for_each(|path| assert!(!rust_files(&root.join(path)).is_empty()));
    let mut found = Vec::new();
    for folder in ["calc-cli", "calc-runtime", "calc-py", "calc-node", "calc-ffi"] {
        for path in rust_files(&root.join(folder).join("src")) {
            let file = path.strip_prefix(root).unwrap().to_str().unwrap();
            if !file.starts_with("calc-runtime/src/app/") {
                let source = std::fs::read_to_string(&path).unwrap();
                found.extend(bypasses(file, &source).iter().map(|code| format!("{file}: {code}")));
            }
        }
    }
    assert!(found.is_empty(), "use `calc_runtime::app::App` for these: {found:#?}");
}

#[test]
fn a_bypass_is_found_however_it_is_laid_out() {
    let source = "context\n    .store()?\n    .run(DropTask::new(id))";
    assert_eq!(bypasses("calc-cli/src/commands/task.rs", source), ["store.run("]);
    assert_eq!(bypasses("calc-runtime/src/launch.rs", "app.panes()?.wake()"), ["panes.wake"]);
}
