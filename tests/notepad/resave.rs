//! A notepad that an editor saved in another way reads like the clean one.

use crate::common::Sandbox;
use crate::common::samples::{resaves, sample_text};

#[test]
fn a_notepad_reads_the_same_and_is_appended_to_in_its_own_form() {
    let (sandbox, path) = (Sandbox::empty(), "doc/collab/sessions/2026-05-11-retry-policy.md");
    let text = sample_text("notepad/2026-05-11-retry-policy.md");
    sandbox.write(path, &text);
    let clean = sandbox.json(&["notepad", "check"]);
    let shouted = text.replace("Handoff to Claude", "HANDOFF TO CLAUDE").replace("[gem", "[GEM");
    let shouted = shouted.replace("Session:", "SESSION:").replace("Goal", "goal");
    for (way, bytes) in resaves(&text).into_iter().chain([("case", shouted.into())]) {
        sandbox.write(path, &bytes);
        let read = sandbox.json(&["notepad", "check"]);
        for field in ["title", "goal", "entries", "handoff", "handoff_from", "turn"] {
            assert_eq!(read[field], clean[field], "{way}");
        }
        sandbox.by("claude").ok(&["notepad", "append", "Done → ✓", "--handoff", "Read it."]);
        let saved = std::fs::read(sandbox.path(path)).unwrap();
        assert!(saved.starts_with(&bytes), "{way}");
        assert_eq!(saved[bytes.len()..].contains(&b'\r'), bytes.contains(&b'\r'), "{way}");
        let read = sandbox.json(&["notepad", "check"]);
        assert_eq!(read["latest"], "Done → ✓\n\n**→ Handoff:** Read it.", "{way}");
        assert_eq!(read["turn"], "Gemini", "{way}");
    }
}
