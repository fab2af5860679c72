//! What Codex prints when it is headless.

use serde_json::Value;

use crate::agents::output::{OutputFields, sum_of};
use crate::agents::steps::{RunStep, RunStepKind};
use crate::agents::transcript::text_of;

pub(super) fn read(value: &Value) -> OutputFields {
    let (item, mut fields) = (&value["item"], OutputFields::default());
    let text = |value: &Value| value.as_str().map(str::to_owned);
    match value["type"].as_str().unwrap_or_default() {
        "thread.started" => fields.session_id = text(&value["thread_id"]),
        "turn.completed" => {
            fields.tokens = sum_of(["input_tokens", "output_tokens"].map(|it| &value["usage"][it]));
        }
        "turn.failed" => {
            fields.error = text(&value["error"]["message"]);
            fields.steps.extend(fields.error.iter().map(|it| RunStep::new(RunStepKind::Error, it)));
        }
        "item.started" => fields.steps = calls(item),
        "item.completed" => {
            fields.reply = text(&item["text"]).filter(|_| item["type"] == "agent_message");
            fields
                .steps
                .extend(fields.reply.as_deref().map(RunStep::said).or_else(|| result(item)));
        }
        _ => {}
    }
    fields
}

fn calls(item: &Value) -> Vec<RunStep> {
    let edit = |change: &Value| RunStep::tool("Edit", change);
    match item["type"].as_str().unwrap_or_default() {
        "command_execution" => vec![RunStep::tool("Shell", item)],
        "file_change" => item["changes"].as_array().into_iter().flatten().map(edit).collect(),
        "web_search" => vec![RunStep::tool("Search", item)],
        _ => Vec::from_iter(item["tool"].as_str().map(|it| RunStep::tool(it, &item["arguments"]))),
    }
}

fn result(item: &Value) -> Option<RunStep> {
    let parts = [&item["aggregated_output"], &item["result"]["content"], &item["error"]["message"]];
    let mut text = parts.map(text_of).concat();
    if let Some(code) = item["exit_code"].as_i64().filter(|code| *code != 0) {
        text += &format!("\nExit code {code}");
    }
    (!text.is_empty()).then(|| RunStep::result(&text, item["status"] == "failed"))
}
