//! A person's approval of the command lines and URLs in a store.
//!
//! Any agent, and any `git pull`, can change `agents.yaml`, while hooks and the orchestrator run
//! outside the agents' sandboxes. So approvals are kept outside the project, one for each exact value.

use std::path::{Path, PathBuf};

use calc_core::internal::{create_folder, one_line, replace_durably};
use calc_core::{Config, Error, ErrorCode, Project, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::caller::{is_agents_shell, variable};

/// A setting that is used only once a person has approved its exact value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Guarded {
    /// Where it is, such as `agents.local.command`.
    pub setting: String,
    /// An argument list, or a URL alone.
    pub value: Vec<String>,
}

impl Guarded {
    /// A setting with its value.
    pub fn new(setting: impl Into<String>, value: &[String]) -> Self {
        Self { setting: setting.into(), value: value.to_vec() }
    }

    /// Where the orchestrator lands work by itself. Its value is empty if it does not.
    pub(crate) fn landing(settings: &calc_core::OrchestratorConfig) -> Self {
        let place = settings.land_on.as_deref().unwrap_or("the branch that it is started on");
        let value = Vec::from_iter(settings.land.then(|| format!("on {place}")));
        Self::new("orchestrator.land", &value)
    }

    /// How often agents may consult each other. Its value is empty if they may not.
    pub(crate) fn consulting(settings: &calc_core::ConsultConfig) -> Self {
        let value = format!("agents may start each other {} times an hour", settings.per_hour);
        Self::new("consult", &Vec::from_iter(settings.enabled.then_some(value)))
    }

    /// Every such setting in `agents.yaml`.
    pub fn all_in(config: &Config) -> Vec<Self> {
        let mut all = Vec::new();
        for (name, agent) in config.agents() {
            all.push(Self::new(format!("agents.{name}.command"), &agent.command));
            all.push(Self::new(format!("agents.{name}.interactive"), &agent.interactive));
            all.push(Self::new(format!("agents.{name}.consult"), &agent.consult));
        }
        all.push(Self::consulting(&config.consult()));
        all.push(Self::new("orchestrator.setup", &config.orchestrator().setup));
        all.push(Self::new("orchestrator.check", &config.orchestrator().check));
        all.push(Self::new("notify", config.notify().command()));
        all.push(Self::landing(config.orchestrator()));
        #[cfg(feature = "bus")]
        all.extend(crate::bus::sink::Sink::all_in(config).iter().map(|sink| sink.guarded()));
        all.retain(|guarded| !guarded.value.is_empty());
        all
    }
}

/// What this user has approved for one project.
#[derive(Debug, Clone)]
pub struct Trust {
    folder: PathBuf,
}

impl Trust {
    /// The approvals in `$XDG_DATA_HOME/calc/trust`, by default under `~/.local/share`.
    pub fn of(project: &Project) -> Result<Self> {
        Ok(Self { folder: private_path("trust", project)? })
    }

    /// Whether this exact value of this setting was approved.
    pub fn allows(&self, guarded: &Guarded) -> bool {
        self.folder.join(fingerprint(guarded)).is_file()
    }

    /// Refuses a value that was not approved. Call it on the very value that will be used.
    pub fn require(&self, guarded: &Guarded) -> Result<()> {
        if self.allows(guarded) {
            return Ok(());
        }
        let message =
            format!("{} is {:?}, which nobody has approved", guarded.setting, guarded.value);
        Err(Error::new(ErrorCode::Refused, message, "A person must run `calc trust`."))
    }

    /// Refuses a caller in an agent's shell.
    pub fn require_person() -> Result<()> {
        if is_agents_shell() {
            let hint = "Ask a person to run `calc trust` in a terminal of their own.";
            return Err(Error::new(ErrorCode::Refused, "an agent cannot approve commands", hint));
        }
        Ok(())
    }

    /// Records an approval, unless it comes from an agent's shell.
    pub fn approve(&self, guarded: &Guarded) -> Result<()> {
        Self::require_person()?;
        create_folder(&self.folder)?;
        let record = serde_json::json!(guarded).to_string() + "\n";
        replace_durably(&self.folder.join(fingerprint(guarded)), record.as_bytes())
    }

    /// Withdraws every approval for the project.
    pub fn revoke(&self) -> Result<()> {
        calc_core::internal::remove_folder(&self.folder)
    }
}

/// The program of a command. Refuses a command that nobody approved, or whose program is missing.
pub(crate) fn approved(project: &Project, setting: &str, command: &[String]) -> Result<PathBuf> {
    Trust::of(project)?.require(&Guarded::new(setting, command))?;
    find_program(project.root(), &command[0])
}

pub(crate) fn find_program(root: &Path, name: &str) -> Result<PathBuf> {
    which::which_in(name, std::env::var_os("PATH"), root).map_err(|cause| {
        let message = format!("there is no program {:?}", one_line(name, 200));
        Error::new(ErrorCode::NotFound, message, "Install it, or correct agents.yaml.")
            .caused_by(cause)
    })
}

/// Where this user keeps one kind of thing for a project, outside it.
pub(crate) fn private_path(kind: &str, project: &Project) -> Result<PathBuf> {
    Ok(private_folder(kind)?.join(fingerprint(&project.root().as_os_str().as_encoded_bytes())))
}

/// Where this user keeps one kind of thing for all projects.
pub(crate) fn private_folder(kind: &str) -> Result<PathBuf> {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let data = absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(".local/share")));
    let data = data.ok_or_else(|| {
        Error::new(ErrorCode::System, "there is nowhere to keep approvals and tokens", "Set HOME.")
    })?;
    Ok(data.join("calc").join(kind))
}

/// A SHA-256 of a value's JSON, in hex.
pub(crate) fn fingerprint(value: &impl Serialize) -> String {
    let hash = Sha256::digest(serde_json::json!(value).to_string());
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}
