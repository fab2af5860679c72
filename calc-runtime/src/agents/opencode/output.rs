//! What `opencode run` prints. Its subagents' tokens are only in its database.

use calc_core::SessionState;
use serde_json::Value;

use super::transcript::{failure_notice, failure_state, usage};
use crate::agents::output::OutputFields;
use crate::agents::steps::RunStep;
use crate::agents::transcript::text_of;

pub(super) fn read(value: &Value) -> OutputFields {
    let Some(session) = value["sessionID"].as_str() else { return OutputFields::default() };
    let mut fields = OutputFields { session_id: Some(session.into()), ..OutputFields::default() };
    let (part, state) = (&value["part"], &value["part"]["state"]);
    match value["type"].as_str().unwrap_or_default() {
        "text" => {
            fields.steps.push(RunStep::said(&text_of(&part["text"])));
            fields.reply = Some(text_of(&part["text"]));
        }
        "tool_use" => {
            let said = text_of(&state["output"]) + &text_of(&state["error"]);
            let status = state["metadata"]["exit"].as_i64().unwrap_or(0);
            fields.steps = vec![
                RunStep::tool(&text_of(&part["tool"]), &state["input"]),
                RunStep::result(&said, state["status"] == "error" || status != 0),
            ];
        }
        "step_finish" => {
            let used = usage(part);
            (fields.tokens, fields.cost_usd) = (Some(used.tokens), used.cost_usd);
        }
        "error" => {
            fields.error = Some(failure_notice(&value["error"]));
            fields.is_limit = failure_state(&value["error"]) == SessionState::Limit;
        }
        _ => {}
    }
    fields
}
