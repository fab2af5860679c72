//! A project whose agents are shell scripts.

use serde_json::Value;

pub use crate::common::eventually;
use crate::common::{Sandbox, column};

/// Approves a review, or else writes the task's file.
pub const DILIGENT: &str = r#"case $CALC_TASK in *-R*|*-S*) calc review approve "$CALC_TASK" ;;
  *) echo "$CALC_AGENT" >> "$CALC_TASK.txt"; echo "Wrote it." ;; esac"#;

/// Each agent runs its script with its prompt in `$prompt`, and a folder of the test's in `$HOME`.
/// Ties go by name. `settings` go under `orchestrator`.
pub fn team(agents: &[(&str, &str)], settings: &str) -> Sandbox {
    let project = Sandbox::new();
    let mut yaml = "agents:\n".to_owned();
    for (name, script) in agents {
        let path = project.home().join(format!("{name}.sh"));
        let start = r#"prompt=$(cat); printf %s "$prompt" > "$HOME/$CALC_TASK.$CALC_AGENT.prompt""#;
        std::fs::write(&path, format!("{start}\n{script}\n")).unwrap();
        yaml += &format!("  {name}:\n    command: [bash, '{}']\n", path.display());
    }
    yaml += "stages: [{when: prd, tag: stress-test}]\nrouting: []\n";
    project.write(".context/agents.yaml", format!("{yaml}orchestrator: {{{settings}}}\n"));
    project.ok(&["trust", "--yes"]);
    project
}

pub fn at_home(project: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(project.home().join(name)).unwrap_or_default()
}

/// Each run so far, oldest first, as "task agent outcome".
pub fn runs(project: &Sandbox) -> Vec<String> {
    let runs = &project.json(&["runs", "--all"])["runs"];
    let words = |run: &Value| {
        ["task", "agent", "outcome"].map(|field| run[field].as_str().unwrap_or("open")).join(" ")
    };
    runs.as_array().unwrap().iter().rev().map(words).collect()
}

pub fn ids(report: &Value, list: &str) -> Vec<String> {
    column(&report[list], "id")
}

/// Whether any process holds the lock file that a script took.
pub fn is_held(project: &Sandbox, name: &str) -> bool {
    std::fs::File::open(project.home().join(name)).is_ok_and(|file| file.try_lock().is_err())
}
