//! What a person sees in a terminal, on tmux servers of the tests' own.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the stand-ins are for the tests of panes")]
#[path = "../panes/stage.rs"]
mod stage;

mod notify;
mod progress;
mod screen;
mod snapshots;
mod status;
mod times;
mod up;
mod wording;

const SETTINGS: &str = ".context/agents.yaml";

/// Puts a shell script on the `PATH` of the sandbox that it returns.
fn with_program(project: &common::Sandbox, name: &str, script: &str) -> common::Sandbox {
    use std::os::unix::fs::PermissionsExt;
    let folder = project.cd("../bin");
    folder.write(name, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", folder.dir.display(), crate::common::outer_path());
    project.with_variable("PATH", &path)
}

fn hook(project: &common::Sandbox, event: &str, more: serde_json::Value) {
    let mut input = more;
    (input["hook_event_name"], input["session_id"]) = (event.into(), "s1".into());
    input["cwd"] = serde_json::json!(project.dir);
    project.run_with_input(&["hook", "claude"], input.to_string()).ok();
}
