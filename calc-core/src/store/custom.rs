//! The operations that need more of a store than one rule or one query.

use super::Call;
use crate::ErrorCode;
use crate::domain::task;
use crate::formats::notepad::Writer;
use crate::kernel::reader::Reader;
use crate::query::briefing::briefing;
use crate::query::{conversation, digest};
use crate::{
    AppendToNotepad, Breakdown, Briefing, BuildDigest, CheckIn, CloseNotepad, Digest, Import,
    ImportReport, NewNotepad, NotepadReceipt, NotepadStart, NotepadTopic, PasteIntoNotepad, Result,
    ShowPlan,
};

impl BuildDigest {
    pub(super) fn perform(self, call: &Call) -> Result<Digest> {
        call.read(|reader| {
            let has_recap = self.day.is_none() && !self.consulted;
            let recap = if has_recap { recap(call, reader, self.budget)? } else { None };
            self.answer(reader, recap)
        })
    }
}

/// What a digest says of earlier sessions. It may take a little over half of the budget.
fn recap(call: &Call, reader: &Reader, budget: Option<u32>) -> Result<Option<String>> {
    let room = digest::budget(reader, budget)? * 11 / 20;
    conversation::briefing::sections(reader, call.store.conversations(), room).or_else(|error| {
        match error.code {
            // The board is worth having without them.
            ErrorCode::System | ErrorCode::ReadOnly => {
                Ok(None).inspect(|_| call.store.warn([error.in_full()]))
            }
            _ => Err(error),
        }
    })
}

impl CheckIn {
    pub(super) fn perform(self, call: &Call) -> Result<Briefing> {
        let charter = call.store.shared.environment.charter();
        // The result of a call with an idempotency key is journalled, and conversations must not be.
        // It is read before the lock is taken, since it runs git.
        let recap = match call.key {
            None => call.trial(|change| recap(call, change, self.budget))?,
            Some(_) => None,
        };
        call.write(|change| {
            let arrival = self.apply(change)?;
            briefing(change, &self, arrival, &charter, recap.clone())
        })
    }
}

impl Import {
    pub(super) fn perform(self, call: &Call) -> Result<ImportReport> {
        let progress = &|step: &str, done, total| {
            call.store.watcher.iter().for_each(|report| report(step, done, total));
        };
        let source = self.read(&*call.store.shared.workspace, progress)?;
        if self.dry_run {
            return call.trial(|change| source.apply(change, self.mode(), progress));
        }
        call.write(|change| {
            source.apply(change, self.mode(), progress).inspect(|_| progress("saving", 0, 0))
        })
    }
}

impl ShowPlan {
    pub(super) fn perform(self, call: &Call) -> Result<Breakdown> {
        call.trial(|change| self.preview(change))
    }
}

fn in_notepad<T>(call: &Call, write: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
    let store = call.store;
    write(&Writer {
        workspace: &*store.shared.workspace,
        name: store.actor.name(),
        now: store.now()?,
        key: store.key.as_deref(),
        on_warning: &|warning| store.warn([warning]),
    })
}

impl NewNotepad {
    pub(super) fn perform(self, call: &Call) -> Result<NotepadStart> {
        in_notepad(call, |writer| self.write(writer))
    }
}

impl AppendToNotepad {
    pub(super) fn perform(self, call: &Call) -> Result<NotepadReceipt> {
        let files = call.read(|reader| task::proven_files(reader, &self.wrote))?;
        in_notepad(call, |writer| self.write(writer, files))
    }
}

impl PasteIntoNotepad {
    pub(super) fn perform(self, call: &Call) -> Result<NotepadReceipt> {
        in_notepad(call, |writer| self.write(writer))
    }
}

impl CloseNotepad {
    pub(super) fn perform(self, call: &Call) -> Result<NotepadTopic> {
        in_notepad(call, |writer| self.write(writer))
    }
}
