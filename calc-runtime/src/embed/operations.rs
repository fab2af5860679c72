//! The runtime's entry points, in the shape of operations.

use calc_core::{
    Ask, CheckOut, Error, Handoff, MarkDelivered, Message, Project, Result, SendMessage,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Handle;
use crate::{
    AgentCli, History, Hook, HookInput, Injection, PaneList, Panes, Reading, ScreenRules, Wake,
};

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
        /// `claude`, `codex`, `gemini`, or a CLI from the store's `screens.yaml`.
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

pub fn take_warnings(handle: &Handle, _: TakeWarnings) -> Result<Vec<String>> {
    let mut warnings = std::mem::take(&mut *handle.own_warnings());
    warnings.extend(handle.store.take_warnings());
    Ok(warnings)
}

pub fn snapshot(handle: &Handle, input: TakeSnapshot) -> Result<Snapshot> {
    let Some(folder) = &handle.folder else { return Ok(Snapshot { taken: false }) };
    let history = History::of(&Project::find(folder)?)?;
    let taken = history.map(|history| history.snapshot(handle.agent(), &input.subject));
    Ok(Snapshot { taken: taken.transpose()?.unwrap_or(false) })
}

pub fn sync(handle: &Handle, input: crate::SyncStore) -> Result<crate::Synced> {
    input.run(&handle.store, handle.folder()?)
}

pub fn redact(handle: &Handle, input: crate::Redact) -> Result<crate::Redacted> {
    input.run(&handle.store, handle.folder()?)
}

pub fn handle_hook(handle: &Handle, input: HandleHook) -> Result<Value> {
    let text = input.payload.as_str().map_or_else(|| input.payload.to_string(), str::to_owned);
    let event = HookInput::parse(text.as_bytes()).ok_or_else(|| {
        Error::invalid("the payload is not a hook's input", "Pass the JSON that the CLI sends.")
    })?;
    let hook = Hook::new(input.cli).folder(handle.folder()?);
    let mut answer = Value::Null;
    let outcome = input.agent.into_iter().fold(hook, Hook::agent).run(&event, |output| {
        answer = json!(output);
        Ok(())
    });
    handle.warn(outcome.err().map(|error| format!("the hook failed: {error}")));
    Ok(answer)
}

fn panes(handle: &Handle) -> Result<Panes> {
    Panes::new(&handle.store, handle.folder()?)
}

pub fn list_panes(handle: &Handle, _: ListPanes) -> Result<PaneList> {
    panes(handle)?.list()
}

pub fn classify_pane(handle: &Handle, input: ClassifyPane) -> Result<Reading> {
    let rules = handle.folder.as_ref().map(ScreenRules::of).transpose()?.unwrap_or_default();
    rules.classify(&input.cli, &input.screen, &input.title.unwrap_or_default())
}

pub fn inject(handle: &Handle, input: Inject) -> Result<Injection> {
    panes(handle)?.inject(SendMessage::new(input.to, input.text))
}

pub fn wake_panes(handle: &Handle, _: WakePanes) -> Result<Vec<Wake>> {
    panes(handle)?.wake()
}

/// A check-out, with the snapshot that `calc checkout` takes.
pub fn checkout(handle: &Handle, input: CheckOut) -> Result<Handoff> {
    let handoff = handle.store.run(input)?;
    if let Some(folder) = &handle.folder {
        handle.warn(History::snapshot_handoff(folder, &handoff));
    }
    Ok(handoff)
}

/// A request. A reply that it returns counts as delivered, as one that `calc ask` prints does.
pub fn ask(handle: &Handle, input: Ask) -> Result<Message> {
    let request = handle.store.run(input)?;
    if let Some(reply) = &request.answer {
        let unkeyed = handle.store.acting_as(handle.store.actor().clone());
        // If this fails the inbox repeats the reply, which is better than withholding it here.
        let _ = unkeyed.run(MarkDelivered::new([reply]));
    }
    Ok(request)
}
