use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::common::{Run, Sandbox};

/// Writes the task's own file.
pub const WRITE: &str = r#"echo "$CALC_TASK" > "$CALC_TASK.txt""#;

/// Keeps both sides of every conflict, and counts that in `$HOME/resolved`.
pub const RESOLVE: &str = r#"if files=$(git grep -l '^<<<<<<<'); then
  perl -ni -e 'print unless /^[<=>|]{7}/' $files; echo "$CALC_TASK" >> "$HOME/resolved"; exit
fi"#;

/// A project with a user, and two agents who run `script` for a task and approve every review.
pub fn project(script: &str, settings: &str) -> Sandbox {
    let agent =
        format!("case $CALC_TASK in *-R*) exec calc review approve $CALC_TASK ;; esac\n{script}");
    let settings = format!("backoff: 0s, max_attempts: 2, {settings}");
    let project = crate::team::team(&[("ann", &agent), ("bob", &agent)], &settings);
    let user =
        "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n";
    std::fs::write(project.home().join(".gitconfig"), user).unwrap();
    project.by("human")
}

/// Adds tasks, each after the tasks that it lists, and has the agents do them.
pub fn work(project: &Sandbox, tasks: &[&[u32]]) -> Value {
    for after in tasks {
        let after = after.iter().map(|id| format!("--after={id}")).collect::<Vec<_>>();
        let mut add = vec!["task", "add", "Add a part"];
        add.extend(after.iter().map(String::as_str));
        project.ok(&add);
    }
    project.json(&["orchestrate"])
}

/// What `task land --all` prints, whatever its exit status.
pub fn land_all(project: &Sandbox) -> Value {
    project.run(&["--json", "task", "land", "--all"]).json()
}

#[track_caller]
pub fn sh(project: &Sandbox, script: &str) -> String {
    Run::of(project.program("bash").args(["-ec", script]).spawn().unwrap())
        .ok()
        .stdout
        .trim_end()
        .to_owned()
}

pub fn executable(project: &Sandbox, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(project.path(path), std::fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn hook(project: &Sandbox, name: &str, script: &str) {
    executable(project, &format!(".git/hooks/{name}"), script);
}

pub fn add_submodule(project: &Sandbox) {
    sh(
        project,
        r#"git init -q "$HOME/lib"; echo library > "$HOME/lib/a.txt"
        git -C "$HOME/lib" add a.txt; git -C "$HOME/lib" commit -qm Start
        git submodule -q add "$HOME/lib" lib; git commit -qm "Add lib""#,
    );
}

pub fn files(project: &Sandbox) -> String {
    project.git(&["ls-tree", "-r", "--name-only", "main"]).replace('\n', " ")
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a text"))
}
