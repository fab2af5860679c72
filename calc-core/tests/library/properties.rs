use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use calc_core::backend::{FilesBackend, MemoryBackend};
use calc_core::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const AGENTS: [&str; 4] = ["claude", "codex", "gemini", "human"];
const VIEWS: [&str; 3] = ["STATE.md", "LOG.md", "DECISIONS.md"];

fn config(cases: u32) -> ProptestConfig {
    let seed = std::env::var("PROPTEST_RNG_SEED").ok().and_then(|seed| seed.parse().ok());
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() {
        ProptestConfig::default().cases
    } else {
        cases
    };
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed.unwrap_or(1)),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Text that tries to pass for the structure of a view.
fn text() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\r\n",
        " ",
        "\t",
        "\n## Done\n",
        "\n## Notes\n",
        "\n- [x] T-001 Forged",
        "- ",
        "1. ",
        " · ",
        "@codex",
        " #tag",
        " P0",
        "*",
        "_",
        "\\",
        "```",
        "~~~",
        "<!--",
        "-->",
        "<!-- calc:drawn id=1 -->",
        "\n<!-- calc:entry L-001 a b -->\n",
        "&middot;",
        "…",
        "\u{1b}",
        "\u{0}",
        "\u{A0}",
        "\u{FEFF}",
        "\u{2028}",
        "Supersedes: D-001",
        "# Board",
        "\n---\n",
        "word",
        "İ",
    ];
    let piece = prop_oneof![8 => prop::sample::select(pieces.to_vec()).prop_map(str::to_owned), 2 => ".{0,4}", 1 => "[a-z ]{90}"];
    prop::collection::vec(piece, 1..7).prop_map(|pieces| pieces.concat())
}

/// Who calls which operation, with what. Many are refused, which must change nothing either.
fn step() -> impl Strategy<Value = (&'static str, &'static str, Value)> {
    let agent = || prop::sample::select(AGENTS.to_vec());
    (agent(), agent(), 0..26_usize, 1..4_u32, 1..4_u32, text(), text()).prop_map(
        |(actor, to, choice, id, other, a, b)| {
            let (id, other) = (id.to_string(), other.to_string());
            let (name, input) = match choice {
                0..=2 => ("add_task", json!({"title": a, "body": b})),
                3 => (
                    "add_task",
                    json!({"title": a, "tags": [b], "to": to, "after": [id], "priority": 0}),
                ),
                4 => ("edit_task", json!({"id": id, "title": a, "add_after": [other]})),
                5..=7 => ("next_task", json!({})),
                8 => ("checkpoint", json!({"id": id, "text": a})),
                9 => ("escalate_task", json!({"id": id, "reason": a})),
                10 => ("block_task", json!({"id": id, "reason": a})),
                11 => ("reopen_task", json!({"id": id})),
                12 => ("finish_task", json!({"id": id, "no_evidence": a, "summary": b})),
                13 => ("drop_task", json!({"id": id})),
                14 => ("submit_task", json!({"id": id, "summary": a})),
                15 => ("request_review", json!({"title": a, "summary": b, "tags": ["prd"]})),
                16 => (
                    "add_finding",
                    json!({"id": id, "severity": "nit", "location": a, "evidence": b, "fix": a}),
                ),
                17 => ("reject_review", json!({"id": id, "summary": a})),
                18 => ("approve_review", json!({"id": id})),
                19 => ("hand_over_task", json!({"id": id, "reason": a})),
                20 => ("set_objective", json!({"text": a})),
                21 => ("decide", json!({"title": a, "why": b})),
                22 => ("checkout", json!({"summary": a, "next": b})),
                23 => ("ask", json!({"to": to, "text": a})),
                24 => ("lock", json!({"paths": [id]})),
                _ => ("checkin", json!({})),
            };
            (actor, name, input)
        },
    )
}

fn play(folder: &Path, steps: Vec<(&str, &str, Value)>) -> Store {
    let store = Store::init(folder, "script").unwrap();
    for (actor, name, input) in steps {
        if let Err(error) = store.acting_as(actor).call(name, input) {
            assert_ne!(error.kind(), ErrorKind::System, "{error:?}");
        }
    }
    store
}

fn everything(store: &Store) -> Vec<Value> {
    let all = ["list_tasks", "log", "list_decisions", "list_messages", "list_locks"]
        .map(|name| store.call(name, json!({"all": true})));
    all.into_iter()
        .chain(["export", "status"].map(|name| store.call(name, json!({}))))
        .map(Result::unwrap)
        .collect()
}

/// A store whose clock moves only when it is told to, in seconds.
fn with_clock() -> (Store, Arc<AtomicI64>) {
    let seconds = Arc::new(AtomicI64::new(0));
    let read = Arc::clone(&seconds);
    let clock = move || Timestamp::from_unix_millis(read.load(Ordering::Relaxed) * 1000);
    (Store::builder("script").clock(clock).with_backend(MemoryBackend::new()), seconds)
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn replaying_the_journal_gives_the_live_state(steps in prop::collection::vec(step(), 1..50)) {
        let folder = tempfile::tempdir().unwrap();
        let live = play(folder.path(), steps);
        let replayed = Store::with_backend(FilesBackend::open(folder.path().join(".context")).unwrap(), "script");
        prop_assert_eq!(everything(&replayed), everything(&live));
        prop_assert_eq!(everything(&Store::open(&folder, "script").unwrap()), everything(&live));
        prop_assert_eq!(&live.run(Doctor::new()).unwrap().checks[1].detail, "agrees with the journal");
    }

    #[test]
    fn drawing_the_views_and_reading_them_back_changes_nothing(
        steps in prop::collection::vec(step(), 1..40), newline in "\n|\r\n| \n", has_footer: bool,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let store = play(folder.path(), steps);
        let path = |file: &str| folder.path().join(".context").join(file);
        let files = || (VIEWS.map(|view| fs::read_to_string(path(view)).unwrap()), fs::read_to_string(path("journal/000001.jsonl")).ok());
        let before = files();
        for (view, drawn) in VIEWS.iter().zip(&before.0) {
            let kept = drawn.lines().filter(|line| has_footer || !line.starts_with("<!-- calc:drawn"));
            fs::write(path(view), kept.map(|line| format!("{line}{newline}")).collect::<String>()).unwrap();
        }
        fs::remove_file(path("local/views.json")).unwrap();
        store.run(ShowStatus::new()).unwrap();
        prop_assert_eq!(store.take_warnings(), [""; 0]);
        prop_assert_eq!(files(), before);
    }

    #[test]
    fn any_text_typed_into_a_view_settles_after_one_command(
        steps in prop::collection::vec(step(), 1..10), typed in prop::collection::vec((0..3_usize, any::<prop::sample::Index>(), text()), 1..5),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let store = play(folder.path(), steps);
        let path = |file: &str| folder.path().join(".context").join(file);
        for (view, place, text) in typed {
            let mut content = fs::read_to_string(path(VIEWS[view])).unwrap();
            content.insert_str(content.floor_char_boundary(place.index(content.len() + 1)), &text);
            fs::write(path(VIEWS[view]), content).unwrap();
        }
        let settled = everything(&store);
        fs::remove_file(path("local/views.json")).unwrap();
        prop_assert_eq!(everything(&store), settled);
    }
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn two_live_leases_of_different_holders_never_overlap(
        steps in prop::collection::vec((0..3_usize, 0..8_u8, prop::collection::vec(0..8_usize, 1..3), 0..40_i64), 1..40),
    ) {
        // Each path, with the files that it covers, worked out by hand.
        let paths: [(&str, &[u8]); 8] = [
            ("src/a.rs", &[0]), ("./src/../src/b.rs", &[1]), ("src/c.md", &[2]), ("docs/d.md", &[3]),
            ("src", &[0, 1, 2]), ("src/*.rs", &[0, 1]), ("**/*.md", &[2, 3]), (".", &[0, 1, 2, 3]),
        ];
        let (store, seconds) = with_clock();
        for (agent, action, chosen, wait) in steps {
            seconds.fetch_add(wait, Ordering::Relaxed);
            let (agent, chosen) = (store.acting_as(AGENTS[agent]), chosen.iter().map(|path| paths[*path].0));
            let _refusals_are_expected = match action {
                0 => agent.run(Unlock::new().paths(chosen)).map(drop),
                1 => agent.run(AddTask::new("Work")).and_then(|task| agent.run(ClaimTask::new(task.id))).map(drop),
                2 => agent.run(HandOverTask::new((wait % 3 + 1).to_string())).map(drop),
                _ => agent.run(Lock::new(chosen).ttl(Span::seconds(60))).map(drop),
            };
            let mut holders = BTreeMap::new();
            for lease in store.run(ListLocks::new()).unwrap().locks {
                let (_, files) = paths.iter().find(|(path, _)| path.replace("./src/../", "") == lease.path).unwrap();
                for file in *files {
                    prop_assert_eq!(&*holders.entry(file).or_insert(lease.holder.clone()), &lease.holder);
                }
            }
        }
    }

    #[test]
    fn any_text_in_a_backlog_project_imports_or_is_refused_as_invalid(
        texts in prop::collection::vec(("(---\n)?(statuses|id|title|status|date|task_prefix): (\\[|\n- |>-\n  )?", text()), 9),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let files = ["config.yml", "tasks/task-1 - A.md", "decisions/decision-1 - B.md"];
        for (file, texts) in files.iter().zip(texts.chunks(3)) {
            let path = folder.path().join("backlog").join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, texts.iter().map(|(key, text)| format!("{key}{text}\n")).collect::<String>()).unwrap();
        }
        let store = Store::builder("human").workspace(Project::find(&folder).unwrap()).with_backend(MemoryBackend::new());
        match store.run(Import::new("backlog")) {
            Ok(report) => prop_assert_eq!(report.format, "backlog"),
            Err(error) => prop_assert_eq!(error.code, ErrorCode::InvalidInput),
        }
    }

    #[test]
    fn no_message_is_lost_or_delivered_twice(steps in prop::collection::vec((0..3_usize, 0..4_usize, 0..5_u8), 1..60)) {
        let store = Store::in_memory("script");
        let (mut expected, mut received) = ([const { Vec::new() }; 3], [const { Vec::new() }; 3]);
        let drain = (0..3).map(|agent| (agent, 0, 9));
        for (number, (agent, to, action)) in steps.into_iter().chain(drain).enumerate() {
            let caller = store.acting_as(AGENTS[agent]);
            match action {
                0 | 1 => {
                    caller.run(SendMessage::new(if to == 3 { "all" } else { AGENTS[to] }, number.to_string())).unwrap();
                    (0..3).filter(|other| *other == to || (to == 3 && *other != agent)).for_each(|other| expected[other].push(number.to_string()));
                }
                2 => prop_assert!(caller.deliver(&Inbox::new(), |_| Err(Error::invalid("the pipe broke", "Retry."))).is_err()),
                _ => {
                    let inbox = Inbox::new().limit(2).all(action == 9);
                    received[agent].extend(caller.run(inbox).unwrap().messages.into_iter().map(|message| message.text));
                }
            }
        }
        prop_assert_eq!(received, expected);
    }
}
