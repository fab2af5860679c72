//! What Claude Code prints when it is headless.

use calc_core::{Quota, SessionState, Span, Usage};
use serde_json::Value;

use super::transcript::{failure_state, rejected_until, tokens, total};
use crate::agents::limit::epoch;
use crate::agents::output::OutputFields;
use crate::agents::steps::{RunStep, RunStepKind};
use crate::agents::transcript::text_of;

pub(super) fn read(value: &Value) -> OutputFields {
    let (message, mut fields) = (&value["message"], OutputFields::default());
    let is_own = value["parent_tool_use_id"].is_null();
    match value["type"].as_str() {
        Some("assistant") if value["is_api_error_message"] == true => {
            let said = text_of(&message["content"]);
            fields.steps.push(RunStep::new(RunStepKind::Error, &said));
            fields.is_limit = failure_state(value["error"].as_str()) == SessionState::Limit;
            fields.error = Some(said).filter(|_| is_own && fields.is_limit);
        }
        Some(role @ ("assistant" | "user")) if message.is_object() => {
            fields.session_id = value["session_id"].as_str().map(Into::into);
            fields.request = message["id"].as_str().map(Into::into);
            fields.tokens = tokens(&message["usage"]);
            let is_reply = role == "assistant" && is_own;
            fields.reply =
                Some(text_of(&message["content"])).filter(|it| is_reply && !it.is_empty());
            let blocks = message["content"].as_array().into_iter().flatten();
            fields.steps.extend(blocks.filter_map(|block| step(block, is_reply)));
        }
        Some("rate_limit_event") => {
            let limits = &value["rate_limit_info"];
            (fields.resets_at, fields.quota) = (rejected_until(limits), quota(limits));
        }
        Some("result") | None if value["result"].is_string() || value["is_error"].is_boolean() => {
            fields.reply = value["result"].as_str().map(Into::into);
            fields.session_id = value["session_id"].as_str().map(Into::into);
            let said = fields.reply.as_deref().or(value["subtype"].as_str()).unwrap_or_default();
            fields.error = (value["is_error"] == true).then(|| said.to_owned());
            fields.is_limit =
                value["api_error"] == "usage_limit_reached" || value["api_error_status"] == 429;
            let all = total(&value["modelUsage"], &value["total_cost_usd"]);
            let own = tokens(&value["usage"]).unwrap_or(0);
            fields.total = Some(Usage::new(all.tokens.max(own), all.cost_usd));
        }
        _ => {}
    }
    fields
}

fn step(block: &Value, is_reply: bool) -> Option<RunStep> {
    match block["type"].as_str()? {
        "text" if is_reply => Some(RunStep::said(block["text"].as_str()?)),
        "tool_use" => Some(RunStep::tool(block["name"].as_str()?, &block["input"])),
        "tool_result" => {
            Some(RunStep::result(&text_of(&block["content"]), block["is_error"] == true))
        }
        _ => None,
    }
}

/// The allowance that is most used.
fn quota(limits: &Value) -> Option<Quota> {
    let of = |name: &str, window: &Value| {
        let lengths = [("five_hour", 5), ("seven_day", 7 * 24)];
        let length = lengths.into_iter().find(|(start, _)| name.starts_with(start));
        let used = 100.0 * window["utilization"].as_f64()?;
        Some(Quota::new(
            used,
            length.map(|(_, hours)| Span::hours(hours)),
            epoch(&window["resetsAt"])?,
        ))
    };
    let windows = limits["unifiedWindows"].as_object().into_iter().flatten();
    let named = of(limits["rateLimitType"].as_str().unwrap_or_default(), limits);
    let all = windows.filter_map(|(name, window)| of(name, window)).chain(named);
    all.max_by_key(|quota| quota.used_percent)
}
