//! Consultations: a question for agents that are started just to answer it.
//!
//! One is kept as an ordinary thread. The question reaches no inbox and no reply is owed, since the
//! sessions that are open have no part in it.

use super::record::{CONSULTATIONS, MessageRecord};
use super::send::{draft_to, post_message};
use super::{Message, MessageKind, Outcome};
use crate::base::text;
use crate::domain::session;
use crate::domain::task::record::TaskRecord;
use crate::kernel::change::Change;
use crate::kernel::reader::{Named, Reader};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Span};

/// The `request_kind` of the question.
const LABEL: &str = "consultation";
/// Between the agents' names in the question's `to`.
const SEPARATOR: &str = ", ";
const CAP_WINDOW: Span = Span::hours(1);

input! {
    /// Stores the question of a consultation. It starts no agent: `consult` does that.
    ///
    /// # Errors
    /// - `invalid_input`: the question is blank, or no agent is named.
    /// - `not_found`: there is no such task or earlier message.
    /// - `hop_limit`: the thread has too many replies in a row with no person in it.
    /// - `refused`: `per_hour` consultations were started in the last hour.
    pub struct StartConsultation {
        each {
            /// The agents that are asked.
            agents,
        }
        required {
            /// What they are asked.
            question: String,
        }
        texts {
            /// The task that it is about.
            task,
            /// The message that it follows up, whose thread it joins.
            in_reply_to,
        }
        options {
            /// What went with the question.
            payload: serde_json::Value,
            /// The most consultations in any hour. Only those that were started with it count.
            per_hour: u32,
        }
    }

    /// Stores what came of consulting one agent, as its reply to the question. Like any reply, it
    /// waits in the asker's inbox.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank.
    /// - `not_found`: there is no such message.
    /// - `wrong_state`: the message did not consult that agent, or already has its answer.
    pub struct RecordAnswer {
        required {
            /// The question.
            id: String,
            /// The agent that was asked.
            agent: String,
            /// Its answer, or why there is none.
            text: String,
        }
        flags {
            /// It gave no answer.
            failed,
        }
    }
}

fn is_question(kind: MessageKind, label: Option<&str>) -> bool {
    kind == MessageKind::Message && label == Some(LABEL)
}

impl MessageRecord {
    pub fn is_consultation(&self) -> bool {
        is_question(self.kind, self.request_kind.as_deref())
    }
}

impl Message {
    /// The agents that were asked, if it is the question of a consultation. Otherwise it is empty.
    pub fn consulted(&self) -> Vec<&str> {
        let is_question = is_question(self.kind, self.request_kind.as_deref());
        self.to.split(SEPARATOR).filter(|_| is_question).collect()
    }
}

fn check_cap(reader: &Reader, per_hour: u32) -> Result<()> {
    let (since, mut started) = (reader.now.minus(CAP_WINDOW), Vec::new());
    for question in reader.newest::<MessageRecord>(CONSULTATIONS) {
        let question = question?;
        if question.at <= since || started.len() == per_hour as usize {
            break;
        } else if question.capped {
            started.push(question.at);
        }
    }
    if started.len() < per_hour as usize {
        return Ok(());
    }
    let wait = started.last().map(|oldest| oldest.since(since).rounded());
    let wait = wait.map(|wait| format!(" Another is possible in {wait}.")).unwrap_or_default();
    Err(Error::new(
        ErrorCode::Refused,
        format!("agents have reached the cap of {} an hour", text::counted(per_hour.into(), LABEL)),
        format!("Carry on without.{wait} A person can raise `consult.per_hour` in agents.yaml."),
    ))
}

impl StartConsultation {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Message> {
        let mut agents = Vec::new();
        for name in &self.agents {
            text::add_new(&mut agents, [session::identity_of(change, name)?.handle]);
        }
        if agents.is_empty() {
            return Err(Error::invalid("no agent is asked", "Name at least one."));
        }
        self.per_hour.map(|cap| check_cap(change, cap)).transpose()?;
        let text = text::required("question", &self.question)?;
        let question = MessageRecord {
            pending: Vec::new(),
            task: self
                .task
                .as_ref()
                .map(|id| Ok(change.find::<TaskRecord>(id)?.uid))
                .transpose()?,
            request_kind: Some(LABEL.to_owned()),
            payload: self.payload.clone(),
            capped: self.per_hour.is_some(),
            ..draft_to(change, MessageKind::Message, &agents.join(SEPARATOR), &text)?
        };
        post_message(change, question, self.in_reply_to.as_deref())
    }
}

impl RecordAnswer {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Message> {
        let mut question = change.find::<MessageRecord>(&self.id)?;
        let is_awaited = question.is_consultation()
            && question.to.split(SEPARATOR).any(|asked| asked == self.agent)
            && question.replies(change)?.iter().all(|reply| reply.from != self.agent);
        if !is_awaited {
            let (id, agent) = (question.id(), text::one_line(&self.agent, 80));
            let hint = format!("`calc message thread {id}` shows it.");
            let message = format!("{id} awaits no answer from {agent}");
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        let answer = MessageRecord {
            from: self.agent.clone(),
            outcome: Some(if self.failed { Outcome::Failed } else { Outcome::Answered }),
            task: question.task.clone(),
            thread: Some(question.thread.clone().unwrap_or_else(|| question.uid.clone())),
            reply_to: Some(question.uid.clone()),
            hops: question.hops,
            ..draft_to(change, MessageKind::Reply, &question.from, &self.text)?
        };
        change.save(Topic::MESSAGE_REPLY, &answer)?;
        if !self.failed && question.answer.is_none() {
            question.answer = Some(answer.uid.clone());
            change.save(Topic::MESSAGE_ANSWERED, &question)?;
        }
        answer.view(change)
    }
}
