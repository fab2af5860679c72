//! The MCP servers in Codex's `config.toml`.

use calc_core::{Error, ErrorCode};
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use crate::agents::settings::{Fault, NAME_IS_TAKEN, Request, SERVER, is_calc};

pub(super) fn mcp_server(text: &str, request: &Request) -> Result<String, Fault> {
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
        // The parser attaches the comments above a table to it. They are the user's, so keep them.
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

/// The argument that turns off every server in the output of `codex mcp list --json`.
pub(super) fn without(listing: &str) -> calc_core::Result<String> {
    #[derive(Deserialize)]
    struct Server {
        name: String,
    }
    let servers: Vec<Server> = serde_json::from_str(listing).map_err(|cause| {
        let message = format!("its list of MCP servers cannot be read: {cause}");
        Error::new(ErrorCode::System, message, "Check that `codex mcp list --json` works.")
    })?;
    let off = |server: Server| (server.name, InlineTable::from_iter([("enabled", false)]));
    Ok(format!("--config=mcp_servers={}", InlineTable::from_iter(servers.into_iter().map(off))))
}
