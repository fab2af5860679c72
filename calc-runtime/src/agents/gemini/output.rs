//! What Gemini CLI prints when it is headless, as one object or as a stream of them.

use serde_json::Value;

use super::transcript::is_quota_error;
use crate::agents::output::{OutputFields, sum_of};
use crate::agents::steps::{RunStep, RunStepKind};
use crate::agents::transcript::text_of;

pub(super) fn read(value: &Value) -> OutputFields {
    let (error, mut fields) = (&value["error"], OutputFields::default());
    let text = |value: &Value| value.as_str().map(str::to_owned);
    match value["type"].as_str() {
        Some("init") => fields.session_id = text(&value["session_id"]),
        Some("message") if value["role"] == "assistant" => {
            fields.reply_part = text(&value["content"])
        }
        Some("tool_use") if value["tool_name"].is_string() => {
            fields.steps.push(RunStep::tool(&text_of(&value["tool_name"]), &value["parameters"]));
        }
        Some("tool_result") if value["tool_id"].is_string() => {
            let said = text(&error["message"]).unwrap_or_else(|| text_of(&value["output"]));
            fields.steps.push(RunStep::result(&said, value["status"] == "error"));
        }
        Some("result") | None => {
            (fields.reply, fields.error) = (text(&value["response"]), text(&error["message"]));
            fields.is_limit =
                error["code"] == 429 || fields.error.as_deref().is_some_and(is_quota_error);
            let models = value["stats"]["models"].as_object().into_iter().flatten();
            fields.tokens =
                sum_of(models.flat_map(|(_, it)| [&it["tokens"]["total"], &it["total_tokens"]]));
            fields.steps.extend(fields.reply.as_deref().map(RunStep::said));
            fields.steps.extend(fields.error.iter().map(|it| RunStep::new(RunStepKind::Error, it)));
        }
        _ => {}
    }
    fields
}
