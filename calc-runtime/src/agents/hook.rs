//! What the CLIs send to a hook and what they take back, and the same in terms common to all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::{AgentCli, ask_any};
use crate::caller::variable;

/// How a reminder starts. Some CLIs pass it on as if it were a prompt.
pub(crate) const REMINDER_HEADING: &str = "[CALC] One reminder before you stop";

/// What comes before a path in the input of `apply_patch`.
const PATCH_PATHS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Move to: ", "*** Delete File: "];

/// The JSON that a CLI gives a hook. Fields that CALC has no use for are ignored.
// A field can hold a whole file, so each is parsed only when an adapter asks for it.
#[derive(Debug, Clone, Default)]
pub struct HookInput(BTreeMap<String, Box<RawValue>>);

// Through `Value`, because a raw value can be read only straight from JSON, and not under `flatten`.
impl<'de> Deserialize<'de> for HookInput {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let fields = BTreeMap::<String, Value>::deserialize(input)?.into_iter();
        let fields = fields.map(|(key, value)| Ok((key, to_raw_value(&value)?)));
        fields.collect::<serde_json::Result<_>>().map(Self).map_err(serde::de::Error::custom)
    }
}

impl HookInput {
    /// Reads a hook's stdin. `None` if it is not what a CLI sends.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let input = Self(serde_json::from_str(text.trim_start_matches('\u{FEFF}')).ok()?);
        let is_sound = |key: &&str| !input.0.contains_key(*key) || input.text(key).is_some();
        ["hook_event_name", "session_id"].iter().all(is_sound).then_some(input)
    }

    /// Which event fired and in which session, as `cli` words it.
    pub(crate) fn source(&self, cli: AgentCli) -> Option<HookSource> {
        cli.adapter().hook_source(self)
    }

    /// The CLI that fired a hook which was installed for `named`, or `None` if CALC does not know it.
    pub(crate) fn sender(&self, named: AgentCli) -> Option<AgentCli> {
        let mut clis = [named].into_iter().chain(AgentCli::ALL.iter().copied());
        let is_foreign = named.adapter().foreign_keys().iter().any(|key| self.has_field(key));
        clis.find(|cli| cli.adapter().has_fired(self)).or((!is_foreign).then_some(named))
    }

    pub(super) fn has_field(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// A field, if it is there and has this type.
    pub(super) fn field<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let json = self.0.get(key)?.get();
        serde_json::from_str(json).or_else(|_| serde_json::from_str(&without_surrogates(json))).ok()
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.field(key)
    }

    pub(super) fn has(&self, key: &str, value: &str) -> bool {
        self.text(key).is_some_and(|text| text == value)
    }

    /// The tool's name and its arguments.
    pub(super) fn tool_call(&self) -> (String, Value) {
        (self.text("tool_name").unwrap_or_default(), self.field("tool_input").unwrap_or_default())
    }

    /// The strings under these keys of `tool_input`.
    pub(super) fn tool_arguments(&self, keys: &[&str]) -> Vec<String> {
        let arguments = Self(self.field("tool_input").unwrap_or_default());
        keys.iter().filter_map(|key| arguments.text(key)).collect()
    }

    /// A call of a shell tool whose text is in `command`, and whose folder may be under one of `folder_keys`.
    pub(super) fn shell_call(&self, folder_keys: &[&str]) -> Option<ToolUse> {
        Some(ToolUse::Shell(
            self.tool_arguments(&["command"]).pop()?,
            self.tool_arguments(folder_keys).pop(),
        ))
    }

    /// The start of a session, for a CLI that gives its cause in `source`.
    pub(super) fn session_start(&self) -> Moment {
        Moment::Start { after_clear: self.has("source", "clear") }
    }

    /// The end of a turn, for a CLI that sets `stop_hook_active` once a hook has prolonged it.
    pub(super) fn turn_end(&self) -> Moment {
        Moment::TurnEnd { may_remind: self.field("stop_hook_active") != Some(true) }
    }

    /// The end of a session, for a CLI that gives its cause in `reason`.
    pub(super) fn session_end(&self) -> Moment {
        if self.has("reason", "clear") { Moment::Clear } else { Moment::End }
    }
}

/// JavaScript may cut a string inside a surrogate pair, and the JSON of that is not valid Unicode.
fn without_surrogates(json: &str) -> String {
    let mut pieces = json.split("\\ud");
    let mut mended = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.get(3..).filter(|_| piece.starts_with(['8', '9', 'a', 'b', 'c', 'd', 'e', 'f']))
        {
            Some(rest) => mended.extend(["\\ufffd", rest]),
            None => mended.extend(["\\ud", piece]),
        }
    }
    mended
}

/// Which event fired, and in which session.
#[derive(Debug, Clone)]
pub(crate) struct HookSource {
    /// The CLI's own name for the event.
    pub event_name: String,
    pub session_id: String,
    pub cwd: Option<PathBuf>,
    /// Set in a subagent, whose `session_id` is its parent's.
    pub agent_id: Option<String>,
}

/// The point in a session at which a hook fires.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    Start {
        after_clear: bool,
    },
    Prompt,
    BeforeTool,
    AfterTool {
        succeeded: bool,
    },
    /// The CLI is asking its user to approve something.
    Approval,
    Compaction,
    /// With `may_remind`, the hook can make the model continue.
    TurnEnd {
        may_remind: bool,
    },
    /// The turn ended in an error, so there is no reply from the model.
    TurnFailed,
    /// The CLI has made up a next prompt to show in its input line. It is the payload's reply.
    Suggestion,
    /// The user ran `/clear`, and a `Start` follows.
    Clear,
    End,
}

/// What a tool does to files. Paths are as the tool names them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ToolUse {
    Edit(Vec<String>),
    Read(Vec<String>),
    /// A shell command, and the folder that it runs in if that is not the payload's `cwd`.
    Shell(String, Option<String>),
}

impl ToolUse {
    pub(super) fn of_patch(patch: &str) -> Self {
        Self::Edit(patched_files(patch).map(str::to_owned).collect())
    }
}

/// The files that the input of `apply_patch` names.
pub(super) fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    let path = |line| PATCH_PATHS.iter().find_map(|mark| str::strip_prefix(line, mark));
    patch.lines().filter_map(path).map(str::trim)
}

/// A hook's input, as its CLI's adapter reads it.
#[derive(Debug, Clone)]
pub(crate) struct HookEvent {
    pub cli: AgentCli,
    name: String,
    pub moment: Moment,
    pub session_id: String,
    pub cwd: Option<PathBuf>,
    /// Set in a subagent, whose `session_id` is its parent's.
    pub agent_id: Option<String>,
    tool: Option<ToolUse>,
    reply: Option<String>,
    prompt: Option<String>,
}

impl HookEvent {
    /// `None` if the event does not matter to CALC, or names no session.
    pub fn read(cli: AgentCli, input: &HookInput) -> Option<Self> {
        let HookSource { event_name: name, session_id, cwd, agent_id } =
            input.source(cli).filter(|source| !source.session_id.is_empty())?;
        let moment = ask_any(Some(cli), |adapter| adapter.hook_moment(&name, input))?;
        let tool = ask_any(Some(cli), |adapter| adapter.hook_tool(input));
        let reply = ask_any(Some(cli), |adapter| adapter.hook_reply(input));
        let prompt = (moment == Moment::Prompt).then(|| cli.adapter().hook_prompt(input)).flatten();
        Some(Self { cli, name, moment, session_id, cwd, agent_id, tool, reply, prompt })
    }

    /// The folder that the CLI was started in, if the hook's environment says.
    pub fn starting_folder(&self) -> Option<PathBuf> {
        ask_any(Some(self.cli), |adapter| variable(adapter.variables().project?)).map(Into::into)
    }

    /// The files that the tool changes, as it names them.
    pub fn edited_files(&self) -> Vec<&str> {
        match &self.tool {
            Some(ToolUse::Edit(_)) => self.touched_files(),
            _ => Vec::new(),
        }
    }

    /// The files that the tool reads or changes.
    pub fn touched_files(&self) -> Vec<&str> {
        match &self.tool {
            Some(ToolUse::Edit(files) | ToolUse::Read(files)) => {
                files.iter().map(String::as_str).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The shell command that the tool runs, and its folder from `cwd`.
    pub fn shell_command(&self) -> Option<(&str, &str)> {
        match &self.tool {
            Some(ToolUse::Shell(command, folder)) => {
                Some((command, folder.as_deref().unwrap_or_default()))
            }
            _ => None,
        }
    }

    /// What the agent was asked, unless that is a reminder of CALC's.
    pub fn prompt(&self) -> Option<&str> {
        self.prompt.as_deref().filter(|prompt| !prompt.contains(REMINDER_HEADING))
    }

    pub fn last_reply(&self) -> Option<&str> {
        self.reply.as_deref().map(str::trim).filter(|reply| !reply.is_empty())
    }
}

/// What a hook prints, in the form that its CLI obeys. It never grants a permission.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct HookOutput(Value);

impl HookOutput {
    pub(crate) fn context(event: &HookEvent, text: &str) -> Self {
        Self(event.cli.adapter().context_output(&event.name, text))
    }

    pub(crate) fn refusal(event: &HookEvent, reason: &str) -> Self {
        Self(event.cli.adapter().refusal_output(reason))
    }

    pub(crate) fn reminder(event: &HookEvent, reason: &str) -> Self {
        Self(event.cli.adapter().reminder_output(reason))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_hook_fired_by_another_cli_is_understood_and_answered_in_the_named_ones_form() {
        #[derive(Deserialize)]
        struct Wrapper {
            #[serde(flatten)]
            input: HookInput,
        }
        let payload = json!({"hook_event_name": "BeforeTool", "session_id": "a",
            "tool_name": "write_file", "tool_input": {"file_path": "a.rs"}});
        let Wrapper { input } = serde_json::from_value(payload).unwrap();
        let event = HookEvent::read(AgentCli::Claude, &input).unwrap();
        assert_eq!((event.moment, event.edited_files()), (Moment::BeforeTool, vec!["a.rs"]));
        let HookOutput(refusal) = HookOutput::refusal(&event, "Locked");
        assert_eq!(refusal["hookSpecificOutput"]["permissionDecision"], "deny");
    }
}
