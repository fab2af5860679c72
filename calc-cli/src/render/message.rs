//! Messages and events.

use calc_core::internal::quote;
use calc_core::{Event, EventPage, Message, MessageList};

use super::time::local;
use super::{Render, field, lines, list, row_text};

/// How far a message has got, with its answer if it has one.
pub fn receipt(message: &Message) -> String {
    let Message { id, state, to, .. } = message;
    let reply = |heading: String, text: &str, payload: &Option<serde_json::Value>| {
        let payload = payload.as_ref().map(|payload| format!("\npayload: {payload}"));
        format!("{heading}:\n{}", quote(&format!("{text}{}", payload.unwrap_or_default())))
    };
    let first = message.answer.as_ref().zip(message.outcome).map(|(answer, outcome)| {
        let text = message.answer_text.as_deref().unwrap_or_default();
        reply(format!("{outcome} in {answer}"), text, &message.answer_payload)
    });
    let every = message
        .replies
        .iter()
        .map(|it| reply(format!("{} {} in {}", it.from, it.outcome, it.id), &it.text, &it.payload));
    let answer = if message.replies.is_empty() { first } else { Some(lines(every)) };
    let waiting = field("Not yet shown to", message.waiting_for.join(", "))
        .filter(|_| message.waiting_for != [to.clone()]);
    lines([Some(format!("{id} to {to} is {state}.")), waiting, answer].into_iter().flatten())
}

pub fn new_messages(unread: &MessageList) -> String {
    list(unread.messages.iter().map(Message::quoted), unread.omitted, "No new messages.")
}

impl Render for Message {
    fn render(&self) -> String {
        format!("{}\n{}", self.quoted(), receipt(self))
    }
}

impl Render for MessageList {
    fn render(&self) -> String {
        let row = |message: &Message| {
            let (at, heading) = (local(message.at), message.heading());
            format!(
                "{at} {heading}, for {} ({}):\n{}",
                message.to,
                message.state,
                quote(&message.text)
            )
        };
        list(self.messages.iter().map(row), self.omitted, "No messages.")
    }
}

impl Render for Event {
    fn render(&self) -> String {
        let known = ["id", "task", "handle", "path", "title", "headline", "status", "text"];
        let gist: Vec<&str> =
            known.iter().filter_map(|name| self.payload.get(name)?.as_str()).collect();
        let is_record = self
            .payload
            .get("at")
            .or(self.payload.get("created_at"))
            .or(self.payload.get("worktree"))
            .is_some();
        let gist = if is_record { gist.join(" ") } else { self.payload.to_string() };
        format!("{} {} by {}: {}", local(self.time), self.topic, self.source, row_text(&gist))
    }
}

impl Render for EventPage {
    fn render(&self) -> String {
        let rows = list(self.events.iter().map(Render::render), self.omitted, "No events.\n");
        format!("{rows}Go on with --after {}", self.cursor)
    }
}
