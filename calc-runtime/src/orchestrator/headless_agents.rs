//! The agents that can be started headless, checked before anything is spent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use calc_core::internal::one_line;
use calc_core::{Config, Error, ErrorCode, OrchestratorConfig, Project, Result};

use crate::{AgentCli, Guarded, Trust};

/// What an agent may run unasked: nothing here starts a program, or types its words into a pane.
const AGENTS_COMMANDS: [&str; 17] = [
    "review",
    "task show",
    "task list",
    "task checkpoint",
    "task comment",
    "task submit",
    "task done",
    "task block",
    "task escalate",
    "task add",
    "digest",
    "inbox",
    "search",
    "decide",
    "discover",
    "remember",
    "checkout",
];

/// How to start one agent.
#[derive(Debug, Clone)]
pub(super) struct Launch {
    pub command: Vec<String>,
    pub variables: &'static [(&'static str, &'static str)],
}

#[derive(Debug, Default)]
pub(super) struct HeadlessAgents {
    pub launches: BTreeMap<String, Launch>,
    /// Why the others cannot be started.
    pub warnings: Vec<String>,
    pub lacks_commit: bool,
    pub settings: OrchestratorConfig,
}

impl HeadlessAgents {
    /// The commands are read once, so that what runs is the very value that was approved.
    pub fn check(config: &Config, project: &Project) -> Result<Self> {
        let mut headless = Self { settings: config.orchestrator().clone(), ..Self::default() };
        for (name, command) in
            [("setup", &headless.settings.setup), ("check", &headless.settings.check)]
        {
            if !command.is_empty() {
                approved(project, &format!("orchestrator.{name}"), command)?;
            }
        }
        let has_commit = || calc_core::Repository::head(project).is_ok_and(|head| head.is_some());
        if project.git_folder().is_none() || !has_commit() {
            headless
                .warnings
                .push("agents are started in git worktrees, so the project needs a commit".into());
            return Ok(Self { lacks_commit: true, ..headless });
        }
        for (name, agent) in config.agents() {
            match launch(project, name, &agent.command) {
                Ok(launch) => drop(headless.launches.insert(name.to_owned(), launch)),
                Err(why) => {
                    headless.warnings.push(format!("{name} cannot be started: {why}. {}", why.hint))
                }
            }
        }
        Ok(headless)
    }
}

/// Refuses a command that nobody approved, or whose program is missing.
fn approved(project: &Project, setting: &str, command: &[String]) -> Result<PathBuf> {
    Trust::of(project)?.require(&Guarded::new(setting, command))?;
    find_program(project.root(), &command[0])
}

fn launch(project: &Project, name: &str, command: &[String]) -> Result<Launch> {
    if !command.is_empty() {
        let program = approved(project, &format!("agents.{name}.command"), command)?;
        let mut command = command.to_vec();
        command[0] = program.display().to_string();
        return Ok(Launch { command, variables: &[] });
    }
    let cli: AgentCli = name
        .parse()
        .map_err(|_| Error::invalid("it has no `command`", "Give it one in agents.yaml."))?;
    let program = find_program(project.root(), cli.as_str())?;
    let version = Command::new(&program).arg("--version").stdin(Stdio::null()).output();
    let version = version.map_err(|cause| Error::io("run", &program, &cause))?;
    if !version.status.success() {
        let cause = one_line(&String::from_utf8_lossy(&version.stderr), 200);
        return Err(Error::invalid(
            format!("`{cli} --version` failed: {cause}"),
            "Install it again.",
        ));
    }
    Ok(built_in(cli, &project.required_store()?))
}

fn built_in(cli: AgentCli, store: &Path) -> Launch {
    let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let allowed = |form: fn(&str) -> String| AGENTS_COMMANDS.map(form).to_vec();
    let (parts, variables): (_, &[_]) = match cli {
        AgentCli::Claude => {
            let start = "claude -p --permission-mode acceptEdits --output-format json --allowedTools mcp__calc";
            ([words(start), allowed(|command| format!("Bash(calc {command} *)"))], &[])
        }
        AgentCli::Codex => {
            let start = words("codex exec --json -s workspace-write --add-dir");
            ([start, vec![store.display().to_string(), "-".to_owned()]], &[])
        }
        AgentCli::Gemini => {
            let start = words("gemini --prompt= --approval-mode auto_edit -o json --allowed-tools");
            let tools = allowed(|command| format!("run_shell_command(calc {command})"));
            // Every worktree is a new folder, in which Gemini CLI would otherwise refuse to start.
            ([start, tools], &[("GEMINI_CLI_TRUST_WORKSPACE", "true")])
        }
    };
    Launch { command: parts.concat(), variables }
}

fn find_program(root: &Path, name: &str) -> Result<PathBuf> {
    let path = if name.contains('/') { root.join(name) } else { name.into() };
    crate::process::find_program(&path.to_string_lossy()).ok_or_else(|| {
        let message = format!("there is no program {:?}", one_line(name, 200));
        Error::new(ErrorCode::NotFound, message, "Install it, or correct agents.yaml.")
    })
}
