//! Discord's Execute Webhook.

use calc_core::Event;
use calc_core::internal::one_line;
use serde_json::{Value, json};

use super::target::{SinkRequest, Target};

/// Discord's limit for `content`. UTF-16 units are the strictest way to count it.
const MAX_CHARACTERS: usize = 2000;
/// With the longest topic and source, one line still fits.
const GIST_BYTES: usize = 1200;
const SUPPRESS_EMBEDS: u32 = 1 << 2;

/// Text in a code span, where Discord shows markdown, links and mentions as they are written.
fn literal(text: &str, max_bytes: usize) -> String {
    format!("`{}`", one_line(text, max_bytes).replace('`', "'"))
}

fn line(event: &Event) -> String {
    let telling =
        ["id", "task", "handle", "path", "title", "headline", "summary", "status", "text"];
    let words = telling.iter().filter_map(|name| event.payload.get(name)?.as_str());
    let gist = match (&event.payload, words.collect::<Vec<_>>().join(" · ")) {
        (_, words) if event.fields.is_none() && !words.is_empty() => words,
        (Value::Null, _) => "(not shown)".to_owned(),
        (payload, _) => payload.to_string(),
    };
    let (topic, source) = (literal(&event.topic, 200), literal(&event.source, 200));
    format!("**{topic}** by {source}: {}", literal(&gist, GIST_BYTES))
}

pub(super) fn pack(target: &Target, events: &[Event]) -> SinkRequest {
    let (mut lines, mut length) = (Vec::new(), 0);
    for line in events.iter().map(line) {
        length += line.encode_utf16().count() + 1;
        if length > MAX_CHARACTERS && !lines.is_empty() {
            break;
        }
        lines.push(line);
    }
    let body = json!({ "content": lines.join("\n"), "allowed_mentions": { "parse": [] }, "flags": SUPPRESS_EMBEDS });
    // Without `wait`, a message that was not saved is no error.
    let url =
        format!("{}{}wait=true", target.url, if target.url.contains('?') { '&' } else { '?' });
    SinkRequest { count: lines.len(), url, headers: Vec::new(), body: body.to_string() }
}
