//! Editing a CLI's project settings: the parts that adapters build their installs from.

use calc_core::Project;
use serde_json::{Value, json};

use super::AgentCli;

mod json;

pub(crate) use json::Fault;
pub(super) use json::{Settings, input, value_of};

/// The name of CALC's MCP server.
pub(super) const SERVER: &str = "calc";
pub(super) const NAME_IS_TAKEN: &str = "is another MCP server, and CALC needs that name";

/// An install or an uninstall for one CLI.
pub(crate) struct Request<'a> {
    pub cli: AgentCli,
    /// Whether to put CALC in, or take it out.
    pub wanted: bool,
    pub project: &'a Project,
}

/// A file that `calc install` edits.
pub(crate) struct SettingsFile {
    /// From the top of the checkout.
    pub path: &'static str,
    /// Gives the new text from the present one, which is empty if there is no file. Everything
    /// that is not CALC's must stay as it is, and a second call must change nothing.
    pub edit: fn(&str, &Request) -> Result<String, Fault>,
}

/// The list of MCP servers that several CLIs read.
pub(super) const SHARED_MCP_FILE: SettingsFile = SettingsFile {
    path: ".mcp.json",
    edit: |text, request| {
        edit_json(text, request, &[|settings, request| mcp_server(settings, request, json!({}))])
    },
};

/// One hook that `calc install` adds.
pub(crate) struct HookEntry {
    event: &'static str,
    matcher: Option<&'static str>,
    /// In the CLI's own unit.
    timeout: u32,
    /// An earlier entry is for the same event, so only its matcher tells whether this one is there.
    is_additional: bool,
}

impl HookEntry {
    pub(super) const fn new(event: &'static str, timeout: u32) -> Self {
        Self { event, matcher: None, timeout, is_additional: false }
    }

    /// Fires only for the tools, or other subjects, that the pattern matches.
    pub(super) const fn matching(self, matcher: &'static str) -> Self {
        Self { matcher: Some(matcher), ..self }
    }

    /// A second entry for its event. Its matcher is the name of one tool.
    pub(super) const fn additional(self) -> Self {
        Self { is_additional: true, ..self }
    }

    /// Whether a group of CALC's with this matcher, which the user may have changed, stands for it.
    fn is_met_by(&self, matcher: &str, entries: &[Self]) -> bool {
        if !self.is_additional {
            return !entries
                .iter()
                .any(|other| other.is_additional && other.matcher == Some(matcher));
        }
        let matches =
            |tool| regex_lite::Regex::new(matcher).is_ok_and(|pattern| pattern.is_match(tool));
        matcher == "*" || self.matcher.is_some_and(matches)
    }

    /// What `calc doctor` calls it.
    fn label(&self) -> String {
        match self.matcher.filter(|_| self.is_additional) {
            Some(tool) => format!("{} of {tool}", self.event),
            None => self.event.to_owned(),
        }
    }
}

fn hook_group(cli: &str, &HookEntry { matcher, timeout, .. }: &HookEntry) -> Value {
    // Gemini CLI blocks on a missing program, and Debian's `calc` is a calculator.
    let command = format!("command -v calc >/dev/null 2>&1 && calc hook {cli} 2>/dev/null || true");
    let mut group = json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
    if let Some(matcher) = matcher {
        group["matcher"] = json!(matcher);
    }
    group
}

fn is_our_hook(hook: &Value, cli: &str) -> bool {
    let words: Vec<&str> =
        hook["command"].as_str().unwrap_or_default().split_whitespace().collect();
    words.windows(3).any(|words| is_calc(words[0]) && words[1..] == ["hook", cli])
}

pub(super) fn is_calc(program: &str) -> bool {
    program.trim_matches(['"', '\'']).rsplit('/').next() == Some("calc")
}

fn has_hook(settings: &Settings, cli: &str, entry: &HookEntry, entries: &[HookEntry]) -> bool {
    let groups = settings.object(&["hooks"]).and_then(|events| events.array_value(entry.event));
    groups.iter().flat_map(|groups| groups.elements()).map(|group| value_of(&group)).any(|group| {
        group["hooks"]
            .as_array()
            .is_some_and(|hooks| hooks.iter().any(|hook| is_our_hook(hook, cli)))
            && entry.is_met_by(group["matcher"].as_str().unwrap_or_default(), entries)
    })
}

/// The names of those of `entries` that [`hooks`] would add to `text`, unless that is all.
pub(super) fn missing_hooks(
    text: &str,
    cli: &str,
    entries: &[HookEntry],
) -> Result<Option<Vec<String>>, Fault> {
    let settings = Settings::parse(text)?;
    let missing = entries.iter().filter(|entry| !has_hook(&settings, cli, entry, entries));
    let missing: Vec<String> = missing.map(HookEntry::label).collect();
    Ok((missing.len() < entries.len()).then_some(missing))
}

type Part = fn(&Settings, &Request) -> Result<(), Fault>;

/// Applies each part to a JSON file.
pub(super) fn edit_json(text: &str, request: &Request, parts: &[Part]) -> Result<String, Fault> {
    let settings = Settings::parse(text)?;
    parts.iter().try_for_each(|part| part(&settings, request))?;
    Ok(settings.into_text())
}

/// Adds or removes the CLI's hooks, under `hooks.EVENT`.
pub(super) fn hooks(
    settings: &Settings,
    &Request { cli, wanted, .. }: &Request,
) -> Result<(), Fault> {
    let (name, entries) = (cli.as_str(), cli.adapter().hook_entries());
    for entry @ HookEntry { event, .. } in entries {
        if has_hook(settings, name, entry, entries) == wanted {
            continue;
        }
        let groups = settings.list_or_new(&["hooks"], event)?;
        if wanted {
            groups.append(input(&hook_group(name, entry)));
            continue;
        }
        for group in groups.elements() {
            let hooks = group.as_object().and_then(|group| group.array_value("hooks"));
            let hooks = hooks.map(|hooks| hooks.elements()).unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) =
                hooks.into_iter().partition(|hook| is_our_hook(&value_of(hook), name));
            if others.is_empty() && !ours.is_empty() {
                group.remove();
            } else {
                ours.into_iter().for_each(|hook| hook.remove());
            }
        }
        settings.prune(&["hooks", event]);
    }
    Ok(())
}

/// Adds or removes CALC's server under `mcpServers`. `extra` is an object with the CLI's own keys.
pub(super) fn mcp_server(
    settings: &Settings,
    request: &Request,
    mut extra: Value,
) -> Result<(), Fault> {
    let entry = settings.object(&["mcpServers"]).and_then(|servers| servers.get(SERVER));
    let server = entry.as_ref().and_then(|entry| entry.value()).map(|server| value_of(&server));
    let is_ours = server.is_some_and(|server| server["command"].as_str().is_some_and(is_calc));
    match (entry, request.wanted) {
        (None, true) => {
            (extra["command"], extra["args"]) = (json!("calc"), json!(["mcp"]));
            settings.object_or_new(&["mcpServers"])?.append(SERVER, input(&extra));
        }
        (Some(_), true) if !is_ours => return Err(settings.fault(SERVER, NAME_IS_TAKEN)),
        (Some(entry), false) if is_ours => {
            entry.remove();
            settings.prune(&["mcpServers"]);
        }
        _ => {}
    }
    Ok(())
}
