use crate::SETTINGS;
use crate::common::{Sandbox, assert_has};

#[test]
fn a_mistake_is_reported_with_its_line_and_never_stops_a_read() {
    let sandbox = Sandbox::new();
    sandbox.add("Readable");
    let mistakes = [
        ("agents:\n  claude:\n    context_tokens: lots\n", "line 3"),
        ("agents:\n  claude: {}\n settings: x\n", "line 3"),
        ("settings:\n\n  stale_after: a while\n", "line 3"),
        ("agents:\n  a: {}\n  a: {}\n", "line 3"),
        ("agents:\n  a: {}\n  two  spaces: {}\n", "line 3"),
        ("agents:\n  a: {}\n  '@codex': {}\n", "line 3"),
        ("# rules\nrouting:\n  - words: [x]\n", "line 3"),
    ];
    for (yaml, line) in mistakes {
        sandbox.write(SETTINGS, yaml);
        for command in [&["task", "list"][..], &["digest"], &["checkin"]] {
            let run = sandbox.run(command).ok();
            assert_has(&run.stdout, "Readable");
            assert_has(&run.stderr, &format!("agents.yaml, {line}"));
        }
        assert_has(&sandbox.fails(&["route", "anything"], 2, "invalid_config"), line);
        assert_eq!(sandbox.run(&["doctor"]).status, 1);
    }
}

#[test]
fn a_misspelt_key_or_agent_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox
        .write(SETTINGS, "settings:\n  stale_afer: 1h\nrouting:\n  - to: codx\n    words: [x]\n");
    let warnings = sandbox.run(&["status"]).ok().stderr;
    assert_has(&warnings, "line 2: `stale_afer` is not a setting; did you mean `stale_after`?");
    assert_has(&warnings, "line 4: `codx` is not under `agents`");
}

#[test]
fn an_ordinary_resave_or_an_empty_file_reads_cleanly() {
    let sandbox = Sandbox::new();
    let clean = sandbox.read(SETTINGS).replace("  gemini:\n", "  ninth:\n  gemini:\n");
    let tabs = clean.replace("\n    ", "\n\t");
    let spelt = clean.replace(": 200000", ":\u{A0}'200,000'").replace("1000000", "1M");
    for saved in [
        spelt,
        format!("\u{FEFF}{}", clean.replace('\n', "  \r\n")),
        tabs,
        clean.trim_end().to_owned(),
    ] {
        sandbox.write(SETTINGS, saved);
        assert_eq!(sandbox.run(&["send", "ninth", "Hello"]).ok().stderr, "");
    }
    for saved in ["", "# nothing yet\n", "agents:\nsettings:\n"] {
        sandbox.write(SETTINGS, saved);
        assert_eq!(sandbox.run(&["send", "codex", "Hello"]).ok().stderr, "");
    }
}

#[test]
fn the_cached_settings_are_never_stale_and_keep_nothing_that_was_removed() {
    const CACHED: &str = ".context/cache/settings";
    let sandbox = Sandbox::new();
    let roster = |name: &str| {
        sandbox.write(SETTINGS, format!("agents:\n  {name}:\n"));
        assert_has(&sandbox.ok(&["agent", "list"]), name);
    };
    ["ann", "bob"].into_iter().for_each(roster);
    let sound = sandbox.read(CACHED);
    assert_has(&sound, "bob");
    for spoilt in [&sound.replace("bob", "eve"), &sound[..sound.len() / 2], "\0\u{FFFD}", ""] {
        sandbox.write(CACHED, spoilt);
        assert_has(&sandbox.ok(&["agent", "list"]), "bob");
        assert_eq!(sandbox.read(CACHED), sound);
    }
    sandbox.write(SETTINGS, "agnets:\n");
    for _ in 0..2 {
        assert_has(&sandbox.run(&["agent", "list"]).stderr, "did you mean `agents`");
    }
    assert!(!sandbox.path(CACHED).exists());
}
