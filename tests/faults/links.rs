//! Links and pipes in the place of the store's own files.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::common::{CALC, Run, Sandbox, assert_has, assert_lacks};
use crate::{JOURNAL, STATE, assert_goes_on, contents, copy, fill, project, quick_or_long};

/// Everything under a folder, each file with its content.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(tree(&path));
        }
        found.insert(path.clone(), fs::read(path).ok());
    }
    found
}

/// Commands that between them write each file of the store. Any may be refused, but none may hang.
fn work(sandbox: &Sandbox) {
    let hook = json!({"hook_event_name": "SessionStart", "session_id": "one", "source": "startup", "cwd": sandbox.dir});
    sandbox.write("../hook.json", hook.to_string());
    let long = "Reasons. ".repeat(1000);
    let commands: [&[&str]; 4] = [
        &["task", "next"],
        &["hook", "claude"],
        &["decide", "Use files", "--why", &long],
        &["doctor", "--fix"],
    ];
    for command in commands {
        let mut calc = sandbox.by("codex").program("timeout");
        calc.args(["60", CALC])
            .args(command)
            .stdin(fs::File::open(sandbox.path("../hook.json")).unwrap());
        let run = Run::of(calc.spawn().unwrap());
        assert!(run.status < 100, "{command:?}: {run:?}");
    }
}

#[test]
fn nothing_is_written_through_a_link_and_no_pipe_is_waited_for() {
    let sandbox = project();
    fill(&sandbox, 4);
    sandbox.append(JOURNAL, "torn");
    work(&sandbox);
    sandbox.append(JOURNAL, "torn again");
    copy(&sandbox, ".context", "../kept");
    let (outside, target) = (sandbox.path("../outside"), sandbox.path("../outside/target"));
    let places: Vec<PathBuf> = tree(&sandbox.path(".context")).into_keys().collect();
    assert!(places.len() > 18, "{places:?}");
    for (number, place) in places.iter().enumerate() {
        let kinds = ["link", "dangling link", "pipe"].into_iter().enumerate();
        let is_due =
            |(kind, _): &(usize, &str)| quick_or_long(*kind == 0 || number % 4 == *kind, true);
        for (_, kind) in kinds.filter(is_due) {
            copy(&sandbox, "../kept", ".context");
            let _ = fs::remove_dir_all(&outside);
            fs::create_dir(&outside).unwrap();
            fs::rename(place, if kind == "link" { target.clone() } else { outside.join("moved") })
                .unwrap();
            match kind {
                "pipe" => assert!(sandbox.program("mkfifo").arg(place).status().unwrap().success()),
                _ => symlink(&target, place).unwrap(),
            }
            let before = tree(&outside);
            work(&sandbox);
            let after = tree(&outside);
            let changed: Vec<_> = (before.keys().chain(after.keys()))
                .filter(|path| before.get(*path) != after.get(*path))
                .collect();
            assert!(changed.is_empty(), "{changed:?}, through a {kind} at {}", place.display());
        }
    }
}

#[test]
fn a_view_that_is_a_link_is_set_aside_unread() {
    let sandbox = project();
    sandbox.add("Kept");
    let before = contents(&sandbox);
    sandbox.write("../private.md", "- [ ] Not for the board\n");
    for view in [STATE, ".context/LOG.md"] {
        fs::remove_file(sandbox.path(view)).unwrap();
        symlink(sandbox.path("../private.md"), sandbox.path(view)).unwrap();
        assert_has(&sandbox.run(&["task", "list"]).ok().stderr, "is a link");
        assert_lacks(&sandbox.read(view), "Not for the board");
    }
    assert_eq!(contents(&sandbox), before);
    assert_goes_on(&sandbox);
}

#[test]
fn the_store_itself_and_its_settings_may_be_links() {
    let sandbox = project();
    sandbox.write("../agents.yaml", "agents:\n  aider: {}\n");
    fs::remove_file(sandbox.path(".context/agents.yaml")).unwrap();
    symlink(sandbox.path("../agents.yaml"), sandbox.path(".context/agents.yaml")).unwrap();
    fs::rename(sandbox.path(".context"), sandbox.path("../elsewhere")).unwrap();
    symlink("../elsewhere", sandbox.path(".context")).unwrap();
    fill(&sandbox, 4);
    sandbox.ok(&["send", "aider", "Hello"]);
    assert_goes_on(&sandbox);

    fs::remove_dir_all(sandbox.path(".context/cache")).unwrap();
    symlink(sandbox.home(), sandbox.path(".context/cache")).unwrap();
    assert_has(&sandbox.run(&["doctor"]).stdout, "cache is a link");
}
