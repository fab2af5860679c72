//! Recording a session's work, since a usage limit or a crash gives no warning.

use std::collections::BTreeSet;

use calc_core::internal::{mask, missing_files, one_line, quoted};
use calc_core::{
    CheckOut, Checkpoint, EndSession, ListMessages, ListTasks, NoteKind, Result, ShowTask,
    TaskStatus, Timestamp, Unlock,
};

use super::session::Session;
use crate::Activity;
use crate::agents::hook::REMINDER_HEADING;

const REPLY_BYTES: usize = 1500;
const FILE_NAMES_BYTES: usize = 500;
const OWES_CHECKPOINT: &str = "You changed files for ID. Say where it stands with `calc task \
    checkpoint ID \"done; next; traps\"`, or if it is finished, `calc task submit ID --summary TEXT`.";
const OWES_CHECKOUT: &str =
    "You changed files. Tell the next agent: `calc checkout --summary TEXT --next TEXT`.";
const NO_SUCH_FILE: &str = "You said that you wrote FILE, but the project has no such file. \
    Write it, or correct what you said.";

impl Session {
    pub fn release_edit_leases(&mut self) -> Result<()> {
        if self.notes.holds_leases {
            self.app.run(Unlock::new().automatic(true))?;
            self.notes.holds_leases = false;
        }
        Ok(())
    }

    /// Of its own tasks in progress, the one that changed last.
    pub fn task(&self) -> Result<Option<String>> {
        let handle = &self.presence.handle;
        let tasks = self.app.run(ListTasks::new().status(TaskStatus::Doing).owner(handle))?.tasks;
        let own = tasks.into_iter().filter(|task| task.owner.as_ref() == Some(handle));
        Ok(own.min_by_key(|task| std::cmp::Reverse(task.updated_at)).map(|task| task.id))
    }

    pub fn record_edits(&mut self, files: Vec<String>) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let task = self.task()?;
        if task != self.notes.edited_for {
            (self.notes.edited_for, self.notes.edited) = (task, BTreeSet::new());
        }
        let known = self.notes.edited.len();
        self.notes.edited.extend(files);
        // It has gone back to the work, so what it says next counts.
        self.notes.is_reminded = false;
        self.notes.edited_at = Some(self.now);
        if self.notes.edited.len() > known { self.checkpoint() } else { Ok(()) }
    }

    fn work_summary(&self) -> String {
        let files = self.notes.edited.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let reply = self.notes.last_reply.as_ref().map(|reply| format!(" Last reply: {reply}"));
        format!("Edited {}.{}", one_line(&files, FILE_NAMES_BYTES), reply.unwrap_or_default())
    }

    fn checkpoint(&self) -> Result<()> {
        let Some(task) = &self.notes.edited_for else { return Ok(()) };
        let checkpoint = Checkpoint::new(task, self.work_summary()).automatic(true);
        self.app.run(checkpoint.files(self.absolute(&self.notes.edited))).map(drop)
    }

    pub fn end_turn(&mut self, reply: Option<&str>) -> Result<()> {
        if self.presence.state == Activity::Ended {
            return Ok(());
        }
        self.report(Activity::Idle);
        // It is kept only to go with edits, in a checkpoint or a handoff.
        let reply = reply.filter(|_| !self.notes.is_reminded && !self.notes.edited.is_empty());
        if let Some(reply) = reply {
            self.notes.last_reply = Some(one_line(&mask(reply), REPLY_BYTES));
        }
        self.release_edit_leases()?;
        if self.unreported_edit()?.is_none() {
            self.notes.edited_at = None;
        }
        if reply.is_some()
            && self.notes.edited_for.is_some()
            && self.notes.edited_for == self.task()?
        {
            self.checkpoint()?;
        }
        Ok(())
    }

    /// Whether it has checked out, submitted or finished since then.
    pub fn has_reported_since(&self, time: Timestamp) -> Result<bool> {
        self.app.store().has_reported_since(&self.presence.handle, time)
    }

    /// When it last edited a file, unless it has reported its work since.
    pub fn unreported_edit(&self) -> Result<Option<Timestamp>> {
        let Some(at) = self.notes.edited_at else { return Ok(None) };
        Ok((!self.has_reported_since(at)?).then_some(at))
    }

    /// What it owes, and what its `reply` wrongly claims, unless it has been reminded of that.
    pub fn reminder(&mut self, reply: Option<&str>) -> Result<Option<String>> {
        let mut owed = Vec::new();
        for request in self.app.run(ListMessages::new().owed(true).limit(10))?.messages {
            if request.delivered_to.contains(&self.presence.handle) {
                let (id, from) = (request.id, request.from);
                owed.push((
                    id.clone(),
                    format!("{from} is waiting for an answer: `calc reply {id} TEXT`."),
                ));
            }
        }
        // `end_turn` has just forgotten any edit that was reported.
        if let Some(at) = self.notes.edited_at {
            match self.task()? {
                Some(id) if self.notes.reminded_of.contains(&id) => {}
                Some(id) if self.has_checkpoint_since(&id, at)? => {}
                Some(id) => owed.push((id.clone(), OWES_CHECKPOINT.replace("ID", &id))),
                None => owed.push(("checkout".to_owned(), OWES_CHECKOUT.to_owned())),
            }
        }
        owed.retain(|(key, _)| !self.notes.reminded_of.contains(key));
        if !owed.is_empty() {
            // This write changes nothing. It fails if the store cannot be written, and then the agent
            // is not reminded of what it could not do.
            self.app.run(Unlock::new().automatic(true))?;
        }
        for file in missing_files(&self.project, reply.unwrap_or_default()) {
            let text = NO_SUCH_FILE.replace("FILE", &quoted(&file, 300));
            let key = format!("file {}", mask(&file));
            owed.extend((!self.notes.reminded_of.contains(&key)).then_some((key, text)));
        }
        self.notes.reminded_of.extend(owed.iter().map(|(key, _)| key.clone()));
        let rows: String = owed.iter().map(|(_, text)| format!("\n- {text}")).collect();
        Ok((!rows.is_empty())
            .then(|| format!("{REMINDER_HEADING}; the calc MCP tools work too.{rows}")))
    }

    fn has_checkpoint_since(&self, task: &str, time: Timestamp) -> Result<bool> {
        let notes = self.app.run(ShowTask::new(task))?.notes;
        Ok(notes
            .iter()
            .any(|note| note.kind == NoteKind::Checkpoint && !note.automatic && note.at >= time))
    }

    /// Logs work that it has not accounted for, and frees its locks and its handle.
    pub fn end(&mut self) -> Result<()> {
        if self.presence.state == Activity::Ended {
            return Ok(());
        }
        if self.unreported_edit()?.is_some() {
            let summary = format!("The session ended without a check-out. {}", self.work_summary());
            self.app.run(CheckOut::new(summary))?;
        }
        self.notes.edited_at = None;
        self.notes.edited.clear();
        self.notes.last_reply = None;
        self.notes.edited_for = None;
        self.app.run(EndSession::new())?;
        (self.notes.holds_leases, self.notes.is_briefed) = (false, false);
        self.report(Activity::Ended);
        Ok(())
    }
}
