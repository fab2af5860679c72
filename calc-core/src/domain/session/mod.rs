//! Who is here: handles, the sessions that hold them, and each agent's availability.

use serde::{Deserialize, Serialize};

use crate::base::actor::{HUMAN, Identity, checked_name};
use crate::base::text;
use crate::domain::task;
use crate::domain::task::record::{TaskRecord, owned_by};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Listings, Record};
use crate::kernel::topics::Topic;
use crate::{Actor, Error, ErrorCode, Result, TaskStatus, Timestamp};

pub(crate) mod availability;
pub(crate) mod charter;
pub(crate) mod checkin;
pub(crate) mod liveness;

pub(crate) use availability::set_unavailable;
use availability::{Limit, Quota};
pub(crate) use liveness::{after_read, after_write, before_operation, notify};

output! {
    /// One handle of an agent.
    pub struct Agent {
        /// Such as `claude`, or `claude-2` for a second session at the same time.
        handle: String,
        /// The agent's name.
        agent: String,
        /// Whether it is checked in or on a task, and has not fallen silent.
        active: bool,
        /// What it last said of itself, such as `working`.
        status: Option<String>,
        /// The tasks that it is doing.
        tasks: Vec<String>,
        /// The linked worktree that it checked in from.
        worktree: Option<String>,
        /// Its last sign of life, to within a few minutes.
        last_seen: Option<Timestamp>,
        /// It gets no work until then.
        unavailable_until: Option<Timestamp>,
        /// Its CLI's notice, while it is unavailable because of a usage limit.
        limit: Option<String>,
        /// How much of its allowance it has used, if its CLI reports that.
        quota: Option<Quota>,
    }

    /// The roster, and everybody else who is active.
    pub struct AgentList {
        /// By handle.
        agents: Vec<Agent>,
    }
}

input! {
    /// The roster, and everybody else who is active.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct ListAgents {}

    /// Says how an agent is doing, or when it can work again.
    ///
    /// # Errors
    /// - `unknown_agent`: `agent` is not a known agent or handle.
    /// - `invalid_config`: the agent cannot be looked up, since `agents.yaml` has a mistake.
    pub struct SetAgentStatus {
        texts {
            /// The agent. The default is the caller.
            agent,
            /// A word or a line, such as `working` or `idle`.
            status,
        }
        options {
            /// Gives it no work until then, as at a usage limit.
            unavailable_until: Timestamp,
        }
        flags {
            /// Ends an earlier `unavailable_until`.
            available,
        }
    }
}

/// A handle, and the session that holds it or held it last.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HandleRecord {
    pub handle: String,
    pub agent: String,
    pub session: Option<String>,
    pub checked_in: bool,
    /// This session has been given the charter.
    pub briefed: bool,
    pub worktree: Option<String>,
    pub status: Option<String>,
    /// This and the fields below are set only for the handle that has the agent's own name.
    pub unavailable_until: Option<Timestamp>,
    /// Why it is unavailable, unless that was set by hand.
    pub limit: Option<Limit>,
    /// When its last limit was found to be over. A notice from before then is out of date.
    pub available_since: Option<Timestamp>,
    pub quota: Option<Quota>,
    pub quota_at: Option<Timestamp>,
}

impl Record for HandleRecord {
    const KIND: &'static str = "seat";

    fn uid(&self) -> &str {
        &self.handle
    }

    fn list_in(&self, _: &mut Listings) {}
}

/// The agent and handle that a name stands for.
pub(crate) fn identity_of(reader: &Reader, name: &str) -> Result<Identity> {
    let (name, config) = (checked_name(name)?, reader.config());
    if let Some(known) =
        config.agent_named(name).or(name.eq_ignore_ascii_case(HUMAN).then_some(HUMAN))
    {
        return Ok(Identity::named(known));
    }
    let numbered = name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok());
    let of_roster = numbered.and_then(|(agent, number)| Some((config.agent_named(agent)?, number)));
    Ok(match (of_roster, reader.get_by_key::<HandleRecord>(name)?) {
        (Some((agent, number)), _) => {
            Identity { handle: format!("{agent}-{number}"), ..Identity::named(agent) }
        }
        (None, Some(record)) => Identity { agent: record.agent, ..Identity::named(name) },
        (None, None) => Identity::named(name),
    })
}

/// Who the caller is. A session without a handle gets the first that no live session holds.
pub(crate) fn identify(reader: &Reader, actor: &Actor) -> Result<Identity> {
    let mut identity = identity_of(reader, &actor.name)?;
    identity.session = text::optional(actor.session.as_deref());
    if identity.session.is_none() || identity.handle != identity.agent {
        return Ok(identity);
    }
    let records = reader.all::<HandleRecord>()?;
    let is_own = |record: &&HandleRecord| {
        record.agent == identity.agent && record.session == identity.session
    };
    if let Some(record) = records.iter().find(is_own) {
        return Ok(Identity { handle: record.handle.clone(), ..identity });
    }
    for number in 2.. {
        let is_held = records
            .iter()
            .any(|record| record.handle == identity.handle && record.session.is_some());
        if !(is_held && is_live(reader, &identity.handle)?) {
            break;
        }
        identity.handle = format!("{}-{number}", identity.agent);
    }
    Ok(identity)
}

/// A name that mail and tasks can go to, or a refusal that suggests one.
pub(crate) fn find_recipient(reader: &Reader, typed: &str) -> Result<String> {
    reader.observe(format!("recipient {typed}"), || {
        let name = identity_of(reader, typed)?.handle;
        let mut known: Vec<String> =
            reader.config().agents().map(|(name, _)| name.to_owned()).collect();
        known.push(HUMAN.to_owned());
        if known.contains(&name) || name == reader.actor.handle || reader.seen(&name)?.is_some() {
            return Ok(name);
        }
        reader.sound_config()?;
        let roster = known.join(", ");
        known.extend(reader.everyone_seen()?.into_iter().map(|seen| seen.handle));
        let hint = match text::nearest(&name, known.iter().map(String::as_str)) {
            Some(meant) => format!("Did you mean {meant}?"),
            None => format!("Use one of {roster}, or add it to agents.yaml."),
        };
        Err(Error::new(ErrorCode::UnknownAgent, format!("there is no agent called {name}"), hint))
    })
}

fn was_seen_lately(reader: &Reader, handle: &str) -> Result<bool> {
    let stale_after = reader.config().settings.stale_after;
    Ok(reader.seen(handle)?.is_some_and(|seen| reader.now.distance(seen.at) < stale_after))
}

/// Whether the handle is checked in and has not fallen silent.
pub(crate) fn is_live(reader: &Reader, handle: &str) -> Result<bool> {
    Ok(reader.get_by_key::<HandleRecord>(handle)?.is_some_and(|record| record.checked_in)
        && was_seen_lately(reader, handle)?)
}

pub(crate) fn handle_record(reader: &Reader, who: &Identity) -> Result<HandleRecord> {
    let (handle, agent) = (who.handle.clone(), who.agent.clone());
    Ok(reader.get_by_key(&who.handle)?.unwrap_or(HandleRecord {
        handle,
        agent,
        ..HandleRecord::default()
    }))
}

pub(crate) fn unavailable_until(reader: &Reader, agent: &str) -> Result<Option<Timestamp>> {
    Ok(availability::of(reader, agent)?.out_until(reader.now))
}

pub(crate) fn list_agents(reader: &Reader) -> Result<Vec<Agent>> {
    let mut names: Vec<String> =
        reader.config().agents().map(|(name, _)| name.to_owned()).collect();
    let roster_size = names.len();
    text::add_new(
        &mut names,
        reader.all::<HandleRecord>()?.into_iter().map(|record| record.handle),
    );
    for task in task::tasks_with_status(reader, TaskStatus::Doing).take(50) {
        text::add_new(&mut names, task?.owner.map(|owner| owner.handle));
    }
    let mut agents = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let agent = handle_record(reader, &identity_of(reader, name)?)?.view(reader)?;
        if index < roster_size || agent.active || !agent.tasks.is_empty() {
            agents.push(agent);
        }
    }
    agents.sort_by(|one, other| one.handle.cmp(&other.handle));
    Ok(agents)
}

impl HandleRecord {
    pub fn view(self, reader: &Reader) -> Result<Agent> {
        let mut tasks = reader.list::<TaskRecord>(&owned_by(&self.handle)).first(10)?;
        tasks.retain(|task| task.status == TaskStatus::Doing);
        let is_engaged = self.checked_in || !tasks.is_empty() || self.status.is_some();
        let (shared, now) = (availability::of(reader, &self.agent)?, reader.now);
        Ok(Agent {
            active: is_engaged && was_seen_lately(reader, &self.handle)?,
            tasks: tasks.iter().map(Named::id).collect(),
            last_seen: reader.seen(&self.handle)?.map(|seen| seen.at),
            unavailable_until: shared.out_until(now),
            limit: shared.current_limit(now).map(|limit| limit.notice.clone()),
            quota: shared.current_quota(now),
            handle: self.handle,
            agent: self.agent,
            status: self.status,
            worktree: self.worktree,
        })
    }
}

/// The record of the actor's handle, marked as checked in by its session. Not saved yet.
pub(crate) fn take_handle(change: &Change) -> Result<HandleRecord> {
    let mut record = handle_record(change, &change.actor)?;
    if change.actor.session.is_some() && record.session != change.actor.session {
        (record.session, record.briefed, record.status) =
            (change.actor.session.clone(), false, None);
        record.worktree = change.worktree()?;
    }
    record.checked_in = true;
    Ok(record)
}

/// Runs a rule as another actor, for input that is relayed on its behalf.
pub(crate) fn on_behalf_of<T>(
    change: &mut Change,
    name: &str,
    rule: impl FnOnce(&mut Change) -> Result<T>,
) -> Result<T> {
    let speaker = identity_of(change, name)?;
    let relay = std::mem::replace(&mut change.actor, speaker);
    let result = rule(change);
    change.actor = relay;
    result
}

impl ListAgents {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<AgentList> {
        Ok(AgentList { agents: list_agents(reader)? })
    }
}

impl SetAgentStatus {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Agent> {
        let who = match &self.agent {
            Some(name) => identity_of(change, &find_recipient(change, name)?)?,
            None => change.actor.clone(),
        };
        if self.available || self.unavailable_until.is_some() {
            set_unavailable(change, &who.agent, self.unavailable_until)?;
        }
        let mut record = handle_record(change, &who)?;
        if let Some(status) = &self.status {
            record.status = text::optional(Some(&text::one_line(status, 200)));
            change.save(Topic::AGENT_STATUS, &record)?;
        }
        record.view(change)
    }
}
