//! The runtime's entry points, in the shape of operations.

use calc_core::{Error, Result, SendMessage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::App;
use crate::app::{ImportSessions, ImportedSessions};
use crate::{AgentCli, Hook, HookInput, Injection, PaneList, Reading, ScreenRules, Wake};

macro_rules! inputs {
    ($($input:item)+) => {$(
        #[derive(Deserialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields)]
        $input
    )+};
}

macro_rules! outputs {
    ($($output:item)+) => {$(
        #[derive(Serialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        $output
    )+};
}

inputs! {
    /// What the caller should hear besides its results, since it last asked: that its lock was
    /// broken, that an edit was not applied, that `agents.yaml` has a mistake.
    pub struct TakeWarnings {}

    /// Commits the store to its own git history.
    pub struct TakeSnapshot {
        /// The commit's subject.
        subject: String,
    }

    /// Handles an agent CLI's hook as `calc hook` does. It returns the JSON to print for that CLI,
    /// or null if there is nothing to print. Trouble with the store blocks nothing, and is a warning.
    pub struct HandleHook {
        /// The CLI that fired it.
        cli: AgentCli,
        /// What the CLI wrote to the hook's stdin: its text, or that text parsed.
        payload: Value,
        /// The agent to act as. The default is `CALC_AGENT`, or else the CLI's name.
        agent: Option<String>,
    }

    /// Each agent's pane on this machine, with its task and state.
    pub struct ListPanes {}

    /// Says what state a screen shows.
    pub struct ClassifyPane {
        /// `claude`, `codex`, `gemini`, `copilot`, `opencode`, or a CLI from the store's `screens.yaml`.
        cli: String,
        /// The screen, plain or with its colours.
        screen: String,
        /// The pane's title.
        title: Option<String>,
    }

    /// Sends a message, and wakes its recipient's pane if that is safe. Otherwise it stays queued.
    pub struct Inject {
        /// An agent or a handle.
        to: String,
        /// The message.
        text: String,
    }

    /// Wakes each idle agent that has new mail, or a task that is meant for it.
    pub struct WakePanes {}
}

outputs! {
    /// What came of a snapshot.
    pub struct Snapshot {
        /// False if nothing had changed, or the store has no history.
        taken: bool,
    }
}

pub fn take_warnings(app: &App, _: TakeWarnings) -> Result<Vec<String>> {
    Ok(app.take_warnings())
}

pub fn snapshot(app: &App, input: TakeSnapshot) -> Result<Snapshot> {
    Ok(Snapshot { taken: app.snapshot(app.store().actor().name(), &input.subject)? })
}

pub fn sync(app: &App, input: crate::SyncStore) -> Result<crate::Synced> {
    input.run(app.store(), app.folder()?)
}

pub fn redact(app: &App, input: crate::Redact) -> Result<crate::Redacted> {
    input.run(app.store(), app.folder()?)
}

pub fn import_sessions(app: &App, input: ImportSessions) -> Result<ImportedSessions> {
    app.import_sessions(&input)
}

pub fn land_tasks(app: &App, input: crate::LandTasks) -> Result<crate::LandingReport> {
    // An idempotency key covers one write, and a landing makes one for each task.
    app.without_key(|store| input.run(store, app.folder()?))
}

pub fn diff_task(app: &App, input: crate::DiffTask) -> Result<crate::TaskDiff> {
    input.run(app.store(), app.folder()?)
}

pub fn recover(app: &App, input: crate::Recover) -> Result<crate::Recovered> {
    app.recover(&input)
}

pub fn consult(app: &App, input: crate::Consult) -> Result<crate::Consultation> {
    app.consult(&input, &mut |_| {}, &mut |_| Ok(()))
}

pub fn handle_hook(app: &App, input: HandleHook) -> Result<Value> {
    let text = input.payload.as_str().map_or_else(|| input.payload.to_string(), str::to_owned);
    let event = HookInput::parse(text.as_bytes()).ok_or_else(|| {
        Error::invalid("the payload is not a hook's input", "Pass the JSON that the CLI sends.")
    })?;
    let hook = Hook::new(input.cli).folder(app.folder()?);
    let mut answer = Value::Null;
    let outcome = input.agent.into_iter().fold(hook, Hook::agent).run(&event, |output| {
        answer = json!(output);
        Ok(())
    });
    if let Err(error) = outcome {
        app.warn(format!("the hook failed: {error}"));
    }
    Ok(answer)
}

pub fn list_panes(app: &App, _: ListPanes) -> Result<PaneList> {
    app.panes()?.list()
}

pub fn classify_pane(app: &App, input: ClassifyPane) -> Result<Reading> {
    let rules = app.folder().ok().map(ScreenRules::of).transpose()?.unwrap_or_default();
    rules.classify(&input.cli, &input.screen, &input.title.unwrap_or_default())
}

pub fn inject(app: &App, input: Inject) -> Result<Injection> {
    app.inject(SendMessage::new(input.to, input.text))
}

pub fn wake_panes(app: &App, _: WakePanes) -> Result<Vec<Wake>> {
    app.wake_now()
}
