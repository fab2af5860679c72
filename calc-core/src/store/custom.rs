//! The operations that need more of a store than one rule or one query.

use super::Call;
use crate::domain::task;
use crate::formats::notepad::Writer;
use crate::query::briefing::briefing;
use crate::{
    AppendToNotepad, Briefing, BuildDigest, CheckIn, CloseNotepad, Digest, Import, ImportReport,
    NewNotepad, NotepadReceipt, NotepadStart, NotepadTopic, PasteIntoNotepad, Result,
};

impl BuildDigest {
    pub(super) fn perform(self, call: &Call) -> Result<Digest> {
        call.read(|reader| self.answer(reader, None))
    }
}

impl CheckIn {
    pub(super) fn perform(self, call: &Call) -> Result<Briefing> {
        let charter = call.store.shared.environment.charter();
        call.write(|change| {
            let arrival = self.apply(change)?;
            briefing(change, &self, arrival, &charter, None)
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
            return call.trial(|change| source.apply(change, progress));
        }
        call.write(|change| source.apply(change, progress).inspect(|_| progress("saving", 0, 0)))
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
