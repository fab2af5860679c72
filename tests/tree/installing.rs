//! Adding the shell's hook to an install that lacks it.

use serde_json::Value;

use crate::common::{Sandbox, assert_has, assert_lacks};

#[test]
fn the_shells_hook_is_appended_and_doctor_asks_for_it() {
    for (cli, file, event, tool) in [
        ("claude", ".claude/settings.json", "PreToolUse", "Bash"),
        ("codex", ".codex/hooks.json", "PreToolUse", "Bash"),
        ("gemini", ".gemini/settings.json", "BeforeTool", "run_shell_command"),
    ] {
        let project = Sandbox::repository();
        project.ok(&["install", cli]);
        let settings = || serde_json::from_str::<Value>(&project.read(file)).unwrap();
        let (whole, mut old) = (settings(), settings());
        assert_eq!(old["hooks"][event].as_array_mut().unwrap().remove(1)["matcher"], tool);
        project.write(file, old.to_string());
        let missing = format!("not for {event} of {tool}. Run `calc install {cli}`");
        assert_has(&project.run(&["doctor"]).stdout, &missing);

        project.ok(&["install", cli]);
        assert_eq!(settings(), whole);
        assert_has(&project.read(file), &old["hooks"][event][0].to_string());
        assert_lacks(&project.run(&["doctor"]).stdout, &missing);

        // A matcher that the user has widened covers the shell already.
        old["hooks"][event][0]["matcher"] = ".*".into();
        project.write(file, old.to_string());
        project.ok(&["install", cli]);
        assert_eq!(settings(), old);
    }
}
