//! What Copilot CLI prints when it runs headless. Its tokens are only in its transcript.

use serde_json::Value;

use super::transcript::is_limit;
use crate::agents::output::OutputFields;
use crate::agents::steps::RunStep;
use crate::agents::transcript::text_of;

pub(super) fn read(value: &Value) -> OutputFields {
    let (data, mut fields) = (&value["data"], OutputFields::default());
    let text = |key: &str| text_of(&data[key]);
    match value["type"].as_str().unwrap_or_default() {
        _ if value["agentId"].is_string() => {}
        "assistant.message" if !text("content").trim().is_empty() => {
            fields.steps.push(RunStep::said(&text("content")));
            fields.reply = Some(text("content"));
        }
        "tool.execution_start" => {
            fields.steps.push(RunStep::tool(&text("toolName"), &data["arguments"]))
        }
        "tool.execution_complete" => {
            let said = text_of(&data["result"]["content"]) + &text_of(&data["error"]["message"]);
            let status = data["shellExecution"]["exitCode"].as_i64().unwrap_or(0);
            fields.steps.push(RunStep::result(&said, data["success"] == false || status != 0));
        }
        "session.error" => {
            (fields.error, fields.is_limit) = (Some(text("message")), is_limit(data))
        }
        "result" => fields.session_id = value["sessionId"].as_str().map(Into::into),
        _ => {}
    }
    fields
}
