//! Who is here: handles, the sessions that hold them, and each agent's availability.

use serde::{Deserialize, Serialize};

use crate::base::actor::{HUMAN, Identity, checked_name};
use crate::base::text;
use crate::domain::task::record::{TaskRecord, owned_by};
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::state::{Listings, Record};
use crate::kernel::topics::Topic;
use crate::{Actor, Error, ErrorCode, Result, TaskStatus, Timestamp};

pub(crate) mod checkin;
pub(crate) mod liveness;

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
    }

    /// The roster, and everybody else who is active.
    pub struct AgentList {
        /// By handle.
        agents: Vec<Agent>,
    }
}

input! {
    /// The roster, and everybody else who is active.
    pub struct ListAgents {}

    /// Says how an agent is doing, or when it can work again.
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
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Seat {
    pub handle: String,
    pub agent: String,
    pub session: Option<String>,
    pub checked_in: bool,
    /// This session has been given the charter.
    pub briefed: bool,
    pub worktree: Option<String>,
    pub status: Option<String>,
    pub unavailable_until: Option<Timestamp>,
}

impl Record for Seat {
    const KIND: &'static str = "seat";

    fn uid(&self) -> &str {
        &self.handle
    }

    fn list_in(&self, _: &mut Listings) {}
}

impl Reader<'_> {
    /// The agent and handle that a name stands for.
    pub fn identity_of(&self, name: &str) -> Result<Identity> {
        let (name, config) = (checked_name(name)?, self.config());
        if let Some(known) =
            config.agent_named(name).or(name.eq_ignore_ascii_case(HUMAN).then_some(HUMAN))
        {
            return Ok(Identity::named(known));
        }
        let numbered = name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok());
        let of_roster =
            numbered.and_then(|(agent, number)| Some((config.agent_named(agent)?, number)));
        Ok(match (of_roster, self.get::<Seat>(name)?) {
            (Some((agent, number)), _) => {
                Identity { handle: format!("{agent}-{number}"), ..Identity::named(agent) }
            }
            (None, Some(seat)) => Identity { agent: seat.agent, ..Identity::named(name) },
            (None, None) => Identity::named(name),
        })
    }

    /// Who the caller is. A session without a handle gets the first that no live session holds.
    pub fn identify(&self, actor: &Actor) -> Result<Identity> {
        let mut identity = self.identity_of(&actor.name)?;
        identity.session = text::optional(actor.session.as_deref());
        if identity.session.is_none() || identity.handle != identity.agent {
            return Ok(identity);
        }
        let seats = self.all::<Seat>()?;
        let is_own =
            |seat: &&Seat| seat.agent == identity.agent && seat.session == identity.session;
        if let Some(seat) = seats.iter().find(is_own) {
            return Ok(Identity { handle: seat.handle.clone(), ..identity });
        }
        for number in 2.. {
            let is_held =
                seats.iter().any(|seat| seat.handle == identity.handle && seat.session.is_some());
            if !(is_held && self.is_live(&identity.handle)?) {
                break;
            }
            identity.handle = format!("{}-{number}", identity.agent);
        }
        Ok(identity)
    }

    /// A name that mail and tasks can go to, or a refusal that suggests one.
    pub fn recipient(&self, typed: &str) -> Result<String> {
        self.observe(format!("recipient {typed}"), || {
            let name = self.identity_of(typed)?.handle;
            let mut known: Vec<String> =
                self.config().agents().map(|(name, _)| name.to_owned()).collect();
            known.push(HUMAN.to_owned());
            if known.contains(&name) || name == self.actor.handle || self.seen(&name)?.is_some() {
                return Ok(name);
            }
            self.sound_config()?;
            let roster = known.join(", ");
            known.extend(self.everyone_seen()?.into_iter().map(|seen| seen.handle));
            let hint = match text::nearest(&name, known.iter().map(String::as_str)) {
                Some(meant) => format!("Did you mean {meant}?"),
                None => format!("Use one of {roster}, or add it to agents.yaml."),
            };
            Err(Error::new(
                ErrorCode::UnknownAgent,
                format!("there is no agent called {name}"),
                hint,
            ))
        })
    }

    fn was_seen_lately(&self, handle: &str) -> Result<bool> {
        let patience = self.config().settings.stale_after;
        Ok(self.seen(handle)?.is_some_and(|seen| self.now.distance(seen.at) < patience))
    }

    /// Whether the handle is checked in and has not fallen silent.
    pub fn is_live(&self, handle: &str) -> Result<bool> {
        Ok(self.get::<Seat>(handle)?.is_some_and(|seat| seat.checked_in)
            && self.was_seen_lately(handle)?)
    }

    pub fn seat_of(&self, who: &Identity) -> Result<Seat> {
        let (handle, agent) = (who.handle.clone(), who.agent.clone());
        Ok(self.get(&who.handle)?.unwrap_or(Seat { handle, agent, ..Seat::default() }))
    }

    pub fn unavailable_until(&self, agent: &str) -> Result<Option<Timestamp>> {
        let until = self.get::<Seat>(agent)?.and_then(|seat| seat.unavailable_until);
        Ok(until.filter(|until| *until > self.now))
    }

    pub fn agents(&self) -> Result<Vec<Agent>> {
        let mut names: Vec<String> =
            self.config().agents().map(|(name, _)| name.to_owned()).collect();
        let roster_size = names.len();
        text::add_new(&mut names, self.all::<Seat>()?.into_iter().map(|seat| seat.handle));
        for task in self.tasks(TaskStatus::Doing).take(50) {
            text::add_new(&mut names, task?.owner.map(|owner| owner.handle));
        }
        let mut agents = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let agent = self.seat_of(&self.identity_of(name)?)?.view(self)?;
            if index < roster_size || agent.active || !agent.tasks.is_empty() {
                agents.push(agent);
            }
        }
        agents.sort_by(|one, other| one.handle.cmp(&other.handle));
        Ok(agents)
    }
}

impl Seat {
    pub fn view(self, reader: &Reader) -> Result<Agent> {
        let mut tasks = reader.list::<TaskRecord>(&owned_by(&self.handle)).first(10)?;
        tasks.retain(|task| task.status == TaskStatus::Doing);
        let is_engaged = self.checked_in || !tasks.is_empty() || self.status.is_some();
        Ok(Agent {
            active: is_engaged && reader.was_seen_lately(&self.handle)?,
            tasks: tasks.iter().map(Named::id).collect(),
            last_seen: reader.seen(&self.handle)?.map(|seen| seen.at),
            unavailable_until: reader.unavailable_until(&self.agent)?,
            handle: self.handle,
            agent: self.agent,
            status: self.status,
            worktree: self.worktree,
        })
    }
}

impl Change<'_> {
    /// The actor's seat, checked in and held by its session. Not saved yet.
    pub fn take_seat(&self) -> Result<Seat> {
        let mut seat = self.seat_of(&self.actor)?;
        if self.actor.session.is_some() && seat.session != self.actor.session {
            (seat.session, seat.briefed, seat.status) = (self.actor.session.clone(), false, None);
            seat.worktree = self.worktree()?;
        }
        seat.checked_in = true;
        Ok(seat)
    }

    pub fn set_unavailable(&mut self, agent: &str, until: Option<Timestamp>) -> Result<()> {
        let seat = Seat { unavailable_until: until, ..self.seat_of(&Identity::named(agent))? };
        self.save(Topic::AGENT_STATUS, &seat)
    }
}

impl ListAgents {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<AgentList> {
        Ok(AgentList { agents: reader.agents()? })
    }
}

impl SetAgentStatus {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Agent> {
        let who = match &self.agent {
            Some(name) => change.identity_of(&change.recipient(name)?)?,
            None => change.actor.clone(),
        };
        if self.available || self.unavailable_until.is_some() {
            change.set_unavailable(&who.agent, self.unavailable_until)?;
        }
        let mut seat = change.seat_of(&who)?;
        if let Some(status) = &self.status {
            seat.status = text::optional(Some(&text::one_line(status, 200)));
            change.save(Topic::AGENT_STATUS, &seat)?;
        }
        seat.view(change)
    }
}
