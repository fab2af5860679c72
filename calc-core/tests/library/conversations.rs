//! Recording and reading conversations in a store in memory.

use calc_core::*;

fn session(store: &Store, agent: &str, id: &str) -> Store {
    store.acting_as(Actor::new(agent).in_session(id))
}

fn recap(store: &Store) -> String {
    store.run(ShowSession::new("S-001")).unwrap().recap.unwrap()
}

#[test]
fn a_recap_has_its_parts_in_order() {
    let store = Store::in_memory("human");
    let record = |turn: RecordTurn| session(&store, "aider", "one").run(turn).unwrap();
    record(RecordTurn::new().prompt("Speed up the import").plan("Profile\nBatch the writes"));
    record(RecordTurn::new().reply("Threads won't work, since the driver is not safe in them."));
    record(RecordTurn::new().files(["src/import.rs", "../outside.txt"]));
    record(
        RecordTurn::new().command("make test").exit_code(2).output("....\n  FAILED: rows differ\n"),
    );
    record(RecordTurn::new().command("make lint").exit_code(1).output("error: too long"));
    record(RecordTurn::new().command("make lint").exit_code(0).output("all of this is dropped"));
    record(
        RecordTurn::new().reply("Batching halves the time.").tokens(900).ended(SessionState::Limit),
    );
    assert_eq!(
        recap(&store),
        "The person asked:\n- “Speed up the import”\n\
         Its plan and notes:\n- “Profile Batch the writes”\n\
         Ruled out:\n- “Threads won't work, since the driver is not safe in them.”\n\
         Files changed:\n- src/import.rs\n\
         Still failing:\n- “make test” exited with 2\n  >   FAILED: rows differ\n\
         CALC saw:\n- “make lint” passed, and no file changed after it\n\
         Its last words:\n- “Batching halves the time.”\n\
         It stopped at a usage limit.\n"
    );
    assert!(
        session(&store, "codex", "two")
            .run(CheckIn::new())
            .unwrap()
            .text
            .contains("Batching halves")
    );
    assert_eq!(store.run(Search::new("threads")).unwrap().results[0].turn, Some(1));
    assert!(!store.run(Export::new()).unwrap().text.contains("Batching"));
}

#[test]
fn a_briefing_keeps_to_any_budget_and_a_standing_instruction_outranks_the_middle() {
    let store = Store::in_memory("human");
    for id in ["earlier", "latest"] {
        for turn in 1..=60 {
            let rule = if turn == 30 { "From now on, write amounts in cents." } else { "" };
            let prompt = format!(
                "Take step {turn}. {} {rule} {}",
                "Mind the 詳細. ".repeat(30),
                "Thanks. ".repeat(30)
            );
            session(&store, "claude", id)
                .run(RecordTurn::new().prompt(prompt).reply("It is done. ".repeat(90)))
                .unwrap();
        }
    }
    for budget in (300..9000).step_by(430) {
        let text = store.run(BuildDigest::new().budget(budget)).unwrap().text;
        assert!(text.len() <= budget as usize, "{budget}");
        assert!(budget < 5000 || text.contains("write amounts in cents"), "{budget}: {text}");
    }
}

#[test]
fn the_oldest_go_when_the_size_limit_is_passed() {
    let store = Store::builder("human")
        .config("capture: {max_megabytes: 1}")
        .with_backend(backend::MemoryBackend::new());
    for id in ["a", "b", "c", "d"] {
        for _ in 0..30 {
            session(&store, "claude", id)
                .run(RecordTurn::new().prompt("word ".repeat(3000)))
                .unwrap();
        }
    }
    let kept = store.run(ListSessions::new()).unwrap().sessions;
    assert_eq!(
        kept.iter().map(|session| &*session.id).collect::<Vec<_>>(),
        ["S-004", "S-003", "S-002"]
    );
}
