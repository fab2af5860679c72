//! What each agent has done and spent since some time, from the journal and the recorded sessions.

use std::collections::BTreeMap;

use calc_core::{
    Event, ListEvents, ListSessions, LogKind, Result, ShowTask, ShowUsage, Timestamp, Usage,
};
use serde::Serialize;

use super::App;

/// Each topic with what its event says of an agent, the furthest step first. Only the furthest
/// step that an agent took with a record is listed.
const DEEDS: [(&str, &str); 9] = [
    ("task.done", "finished"),
    ("task.submitted", "submitted"),
    ("task.escalated", "asked_about"),
    ("task.claimed", "started"),
    ("review.approved", "approved"),
    ("review.rejected", "rejected"),
    ("task.landed", "landed"),
    ("decision.made", "decided"),
    ("log.added", "handed_off"),
];
const TALKED: &str = "worked_in";

/// What was done since some time.
#[derive(Debug, Serialize)]
pub struct Recent {
    /// That time.
    pub since: Timestamp,
    /// By name. Those that did nothing are left out.
    pub agents: Vec<AgentWork>,
}

/// What one agent did, in all of its sessions.
#[derive(Debug, Default, Serialize)]
pub struct AgentWork {
    /// Its name.
    pub agent: String,
    /// By kind, and then oldest first.
    pub deeds: Vec<Deed>,
    /// What it spent.
    pub used: Usage,
}

/// One thing that an agent did.
#[derive(Debug, Serialize)]
pub struct Deed {
    /// Such as `finished` or `approved`.
    pub did: &'static str,
    /// The task, decision, handoff or session.
    pub id: String,
    /// Its title.
    pub title: String,
    /// When.
    pub at: Timestamp,
}

fn rank(did: &str) -> usize {
    DEEDS.iter().position(|(_, known)| *known == did).unwrap_or(DEEDS.len())
}

/// The handle that an event is to the credit of, and what it did.
fn deed_in(event: &Event) -> Option<(&str, Deed)> {
    let text = |name| event.payload.get(name)?.as_str();
    let (topic, did) = DEEDS.into_iter().find(|(topic, _)| *topic == event.topic)?;
    // A publisher may choose any topic, and a review counts only by its verdict.
    if event.fields.is_some() || text("review_of").is_some() != topic.starts_with("review.") {
        return None;
    }
    // Tasks leave entries in the log too, which would tell of them twice.
    if topic == "log.added" && text("kind") != Some(LogKind::Checkout.as_str()) {
        return None;
    }
    // It is a reviewer's approval that finishes its author's task.
    let who = text("owner").filter(|_| topic == "task.done").unwrap_or(&event.source);
    let (id, title) = (text("review_of").or(text("id"))?, text("title").or(text("summary"))?);
    Some((who, Deed { did, id: id.to_owned(), title: title.to_owned(), at: event.time }))
}

impl App {
    /// What `calc status --since` adds.
    pub fn recent(&self, since: Timestamp) -> Result<Recent> {
        let config = self.store.config();
        let mut agents = BTreeMap::<String, AgentWork>::new();
        let mut add = |handle: &str, deed: Deed| {
            // A second session of `codex` has the handle `codex-2`.
            let family = handle.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('-');
            let is_known = |name: &str| config.agents().any(|(known, _)| known == name);
            let agent = family.filter(|name| is_known(name) && !is_known(handle));
            agents.entry(agent.unwrap_or(handle).to_owned()).or_default().deeds.push(deed);
        };
        let topics = DEEDS.map(|(topic, _)| topic);
        let events = self.run(ListEvents::new().since(since).topics(topics).all(true))?.events;
        for event in &events {
            let Some((handle, mut deed)) = deed_in(event) else { continue };
            if event.topic.starts_with("review.") {
                deed.title = self.run(ShowTask::new(&deed.id))?.title;
            }
            add(handle, deed);
        }
        for session in self.run(ListSessions::new().all(true))?.sessions {
            let (id, title, at) = (session.id, session.title, session.updated_at);
            if at >= since {
                add(&session.agent, Deed { did: TALKED, id, title, at });
            }
        }
        for row in self.run(ShowUsage::new().since(since))?.by_agent {
            let work = agents.entry(row.name.unwrap_or_default()).or_default();
            work.used = Usage::new(row.tokens, row.cost_usd);
        }
        let agents = agents.into_iter().map(|(agent, mut work)| {
            let mut listed = std::collections::HashSet::new();
            work.deeds.sort_by_key(|deed| (rank(deed.did), deed.at));
            work.deeds.retain(|deed| listed.insert(deed.id.clone()));
            AgentWork { agent, ..work }
        });
        Ok(Recent { since, agents: agents.collect() })
    }
}
