//! The agents that can be started headless, checked before anything is spent.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use calc_core::internal::{one_line, shell_word};
use calc_core::{Config, Error, OrchestratorConfig, Project, Result};

use crate::agents::headless::HeadlessCommand;
use crate::trust::{approved, find_program};
use crate::{AgentCli, Guarded, Trust};

#[derive(Debug, Default)]
pub(super) struct HeadlessAgents {
    pub launches: BTreeMap<String, HeadlessCommand>,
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
        if headless.settings.land {
            Trust::of(project)?.require(&Guarded::landing(&headless.settings))?;
        }
        // `git add` and `git rm` are how a conflict that has no markers is settled.
        let mut allowed = vec!["git add".to_owned(), "git rm".to_owned()];
        allowed.extend(check_command(&headless.settings));
        for (name, agent) in config.agents() {
            match launch(project, name, &agent.command, &allowed) {
                Ok(launch) => drop(headless.launches.insert(name.to_owned(), launch)),
                Err(why) => {
                    headless.warnings.push(format!("{name} cannot be started: {why}. {}", why.hint))
                }
            }
        }
        Ok(headless)
    }
}

/// The check as an agent would type it.
pub(super) fn check_command(settings: &OrchestratorConfig) -> Option<String> {
    let words: Vec<_> = settings.check.iter().map(|word| shell_word(word)).collect();
    (!words.is_empty()).then(|| words.join(" "))
}

fn launch(
    project: &Project,
    name: &str,
    command: &[String],
    allowed: &[String],
) -> Result<HeadlessCommand> {
    if !command.is_empty() {
        let program = approved(project, &format!("agents.{name}.command"), command)?;
        let mut command = command.to_vec();
        command[0] = program.display().to_string();
        return Ok(HeadlessCommand::new(command));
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
    Ok(cli.adapter().headless(&project.required_store()?, allowed))
}
