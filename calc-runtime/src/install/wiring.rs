//! What goes into each CLI's project settings.
//!
//! Codex ties its user's approval to a hook's exact entry and place. So entries are only ever
//! appended, and must stay the same from one version of CALC to the next.

use calc_core::Project;
use serde_json::{Value, json};

use super::json::{Fault, Settings, input, value_of};
use crate::AgentCli;

const SERVER: &str = "calc";
const CLAUDE_MCP_RULE: &str = "mcp__calc";
const NAME_IS_TAKEN: &str = "is another MCP server, and CALC needs that name";
const GEMINI_IGNORE_COMMENT: &str = "# Lets Gemini CLI read the CALC store, which git ignores.";

pub(super) struct Request<'a> {
    pub cli: AgentCli,
    /// Whether to put CALC in, or take it out.
    pub wanted: bool,
    pub project: &'a Project,
}

type Edit = fn(&str, &Request) -> Result<String, Fault>;

/// A CLI's files, the one with its hooks first.
pub(super) fn files(cli: AgentCli) -> [(&'static str, Edit); 2] {
    match cli {
        AgentCli::Claude => [
            (".claude/settings.json", |text, request| {
                edit_json(text, request, &[hooks, allow_mcp])
            }),
            (".mcp.json", |text, request| edit_json(text, request, &[mcp_server])),
        ],
        AgentCli::Codex => [
            (".codex/hooks.json", |text, request| edit_json(text, request, &[hooks])),
            (".codex/config.toml", codex_mcp_server),
        ],
        AgentCli::Gemini => [
            (".gemini/settings.json", |text, request| {
                edit_json(text, request, &[hooks, mcp_server])
            }),
            (".geminiignore", gemini_ignore),
        ],
    }
}

/// What CALC leaves to the user.
pub(super) fn approvals(cli: AgentCli) -> &'static str {
    match cli {
        AgentCli::Claude => {
            "Claude Code: start it at the top of the project, trust the folder, and enable the `calc` MCP server."
        }
        AgentCli::Codex => {
            "Codex: start it once, trust the project, and approve the hooks under \"Hooks need review\". Until then it skips them silently."
        }
        AgentCli::Gemini => "Gemini CLI: start it at the top of the project, and trust the folder.",
    }
}

/// Each event, with its matcher.
pub(super) fn events(cli: AgentCli) -> &'static [(&'static str, Option<&'static str>)] {
    match cli {
        AgentCli::Claude => &[
            ("SessionStart", None),
            ("UserPromptSubmit", None),
            ("PreToolUse", Some("Edit|MultiEdit|Write|NotebookEdit")),
            ("PostToolUse", None),
            ("PostToolUseFailure", None),
            ("PermissionRequest", None),
            ("Notification", Some("idle_prompt")),
            ("Stop", None),
            ("StopFailure", None),
            ("SessionEnd", None),
        ],
        AgentCli::Codex => &[
            ("SessionStart", None),
            ("UserPromptSubmit", None),
            ("PreToolUse", Some("apply_patch")),
            ("PostToolUse", None),
            ("PermissionRequest", None),
            ("Stop", None),
            ("Interrupt", None),
            ("SessionEnd", None),
        ],
        AgentCli::Gemini => &[
            ("SessionStart", None),
            ("BeforeAgent", None),
            ("BeforeTool", Some("write_file|replace")),
            ("AfterTool", None),
            ("Notification", None),
            ("PreCompress", Some("manual")),
            ("AfterAgent", None),
            ("SessionEnd", None),
        ],
    }
}

fn hook_group(cli: AgentCli, event: &str, matcher: Option<&str>) -> Value {
    // Gemini CLI blocks on a missing program, and Debian's `calc` is a calculator.
    let command = format!("command -v calc >/dev/null 2>&1 && calc hook {cli} 2>/dev/null || true");
    let timeout = match (cli, event) {
        (AgentCli::Gemini, _) => 10_000,
        (AgentCli::Codex, "SessionEnd" | "Interrupt") => 3,
        _ => 10,
    };
    let mut group = json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
    if let Some(matcher) = matcher {
        group["matcher"] = json!(matcher);
    }
    group
}

fn is_our_hook(hook: &Value, cli: AgentCli) -> bool {
    let words: Vec<&str> =
        hook["command"].as_str().unwrap_or_default().split_whitespace().collect();
    words.windows(3).any(|words| is_calc(words[0]) && words[1..] == ["hook", cli.as_str()])
}

fn is_calc(program: &str) -> bool {
    program.trim_matches(['"', '\'']).rsplit('/').next() == Some("calc")
}

pub(super) fn has_hook(settings: &Settings, cli: AgentCli, event: &str) -> bool {
    let groups = settings.object(&["hooks"]).and_then(|events| events.array_value(event));
    groups.iter().flat_map(|groups| groups.elements()).any(|group| {
        value_of(&group)["hooks"]
            .as_array()
            .is_some_and(|hooks| hooks.iter().any(|hook| is_our_hook(hook, cli)))
    })
}

type Part = fn(&Settings, &Request) -> Result<(), Fault>;

fn edit_json(text: &str, request: &Request, parts: &[Part]) -> Result<String, Fault> {
    let settings = Settings::parse(text)?;
    parts.iter().try_for_each(|part| part(&settings, request))?;
    Ok(settings.into_text())
}

fn hooks(settings: &Settings, &Request { cli, wanted, .. }: &Request) -> Result<(), Fault> {
    for (event, matcher) in events(cli) {
        if has_hook(settings, cli, event) == wanted {
            continue;
        }
        let groups = settings.list_or_new(&["hooks"], event)?;
        if wanted {
            groups.append(input(&hook_group(cli, event, *matcher)));
            continue;
        }
        for group in groups.elements() {
            let hooks = group.as_object().and_then(|group| group.array_value("hooks"));
            let hooks = hooks.map(|hooks| hooks.elements()).unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) =
                hooks.into_iter().partition(|hook| is_our_hook(&value_of(hook), cli));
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

/// No MCP tool of CALC starts a program of the agent's choosing, or types into a pane.
fn allow_mcp(settings: &Settings, request: &Request) -> Result<(), Fault> {
    let rules = settings.object(&["permissions"]).and_then(|rules| rules.array_value("allow"));
    let rule = rules
        .iter()
        .flat_map(|rules| rules.elements())
        .find(|rule| value_of(rule) == CLAUDE_MCP_RULE);
    match (rule, request.wanted) {
        (None, true) => drop(
            settings.list_or_new(&["permissions"], "allow")?.append(input(&json!(CLAUDE_MCP_RULE))),
        ),
        (Some(rule), false) => {
            rule.remove();
            settings.prune(&["permissions", "allow"]);
        }
        _ => {}
    }
    Ok(())
}

fn mcp_server(settings: &Settings, request: &Request) -> Result<(), Fault> {
    let entry = settings.object(&["mcpServers"]).and_then(|servers| servers.get(SERVER));
    let server = entry.as_ref().and_then(|entry| entry.value()).map(|server| value_of(&server));
    let is_ours = server.is_some_and(|server| server["command"].as_str().is_some_and(is_calc));
    match (entry, request.wanted) {
        (None, true) => {
            let mut server = json!({"command": "calc", "args": ["mcp"]});
            if request.cli == AgentCli::Gemini {
                server["trust"] = json!(true);
            }
            settings.object_or_new(&["mcpServers"])?.append(SERVER, input(&server));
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

fn codex_mcp_server(text: &str, request: &Request) -> Result<String, Fault> {
    use toml_edit::{Array, DocumentMut, Item, Table, value};
    let line_at =
        |offset: usize| text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
    let mut document: DocumentMut = text.parse().map_err(|cause: toml_edit::TomlError| {
        format!("line {}: {}", line_at(cause.span().unwrap_or_default().start), cause.message())
    })?;
    let fault = |key: &str, what: &str| {
        format!("line {}: `{key}` {what}", line_at(text.find(key).unwrap_or(0)))
    };
    let entry = document.get("mcp_servers").and_then(|servers| servers.get(SERVER));
    let is_ours =
        entry.map(|entry| entry.get("command").and_then(Item::as_str).is_some_and(is_calc));
    match (is_ours, request.wanted) {
        (Some(false), true) => return Err(fault(SERVER, NAME_IS_TAKEN)),
        (None, true) | (Some(true), false) => {}
        _ => return Ok(text.to_owned()),
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(implicit));
    let servers =
        servers.as_table_like_mut().ok_or_else(|| fault("mcp_servers", "is not a table"))?;
    if request.wanted {
        let mut server = Table::new();
        server["command"] = value("calc");
        server["args"] = value(Array::from_iter(["mcp"]));
        // Codex gives a server no other variables than these and a few of its own.
        server["env_vars"] = value(Array::from_iter(["CALC_AGENT", "CALC_SESSION"]));
        server["default_tools_approval_mode"] = value("approve");
        servers.insert(SERVER, Item::Table(server));
    } else if let Some(Item::Table(removed)) = servers.remove(SERVER) {
        // Comments above the table belong to it in the parser's eyes, but not in their writer's.
        let above = removed.decor().prefix().and_then(|above| above.as_str()).unwrap_or_default();
        if above.contains('#') {
            let trailing = document.trailing().as_str().unwrap_or_default();
            document.set_trailing(format!("{}\n{trailing}", above.trim_end()));
        }
    }
    let edited = document.to_string();
    Ok(if text.contains("\r\n") {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}

fn gemini_ignore(text: &str, request: &Request) -> Result<String, Fault> {
    let store = request.project.store_location().map_err(|error| error.message)?;
    let rule = format!("!/{}/", store.file_name().unwrap_or_default().to_string_lossy());
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let ours = format!("{GEMINI_IGNORE_COMMENT}{newline}{rule}{newline}");
    Ok(match request.wanted {
        false => text
            .split_inclusive('\n')
            .filter(|line| ![GEMINI_IGNORE_COMMENT, &rule].contains(&line.trim()))
            .collect(),
        true if text.lines().any(|line| line.trim() == rule) => text.to_owned(),
        true if text.is_empty() || text.ends_with('\n') => format!("{text}{ours}"),
        true => format!("{text}{newline}{ours}"),
    })
}
