//! Every kind of record, declared once. A record that is missing here does not compile.

use crate::domain::board_notes::BoardNotes;
use crate::domain::concern::ConcernRecord;
use crate::domain::conversation::shared::SharedRecap;
use crate::domain::decision::DecisionRecord;
use crate::domain::events::PublishedRecord;
use crate::domain::former_id::FormerId;
use crate::domain::lock::LockRecord;
use crate::domain::log::LogRecord;
use crate::domain::memory::MemoryRecord;
use crate::domain::message::record::MessageRecord;
use crate::domain::objective::ObjectiveRecord;
use crate::domain::review::finding::FindingRecord;
use crate::domain::rewrite_marker::RewriteMarker;
use crate::domain::run::{BudgetRecord, RunRecord, Tally};
use crate::domain::session::HandleRecord;
use crate::domain::session::liveness::Notice;
use crate::domain::task::note::NoteRecord;
use crate::domain::task::record::TaskRecord;
use crate::domain::task::remote_claim::RemoteClaim;
use crate::kernel::content_marker::ContentMarker;
use crate::kernel::id_floor::IdFloor;
use crate::kernel::record_kind::{Catalogued, DisplayIds, HasPrefix, RecordKind, Sharing};

/// The columns are described on [`RecordKind`]. `ids` is the letter of its display ids, or `none`.
macro_rules! records {
    ($(
        $record:ident, ids: $ids:tt, sync: $sharing:ident,
        text: [$($text:ident),*], labels: [$($label:ident),*];
    )+) => {
        $(
            impl Catalogued for $record {}
            records!(@prefix $record $ids);
        )+

        pub(crate) static KINDS: &[RecordKind] = &[$({
            // A name that is not a field of the record does not compile.
            let _: fn(&$record) = |_record| { $(let _ = _record.$text;)* $(let _ = _record.$label;)* };
            RecordKind::of::<$record>(
                records!(@ids $record $ids),
                Sharing::$sharing,
                &[$(stringify!($text)),*],
                &[$(stringify!($label)),*],
            )
        }),+];
    };
    (@prefix $record:ident none) => {};
    (@prefix $record:ident $letter:literal) => {
        impl HasPrefix for $record {
            const PREFIX: char = $letter;
        }
    };
    (@ids $record:ident none) => { None };
    (@ids $record:ident $letter:literal) => { Some(DisplayIds::of::<$record>()) };
}

// An export lists the kinds in this order.
records! {
    ObjectiveRecord, ids: none, sync: Shared,  text: [text], labels: [];
    TaskRecord,      ids: 'T',  sync: Shared,  text: [title, body, reason, evidence, conflict, criteria, unmet], labels: [tags];
    NoteRecord,      ids: none, sync: Shared,  text: [text], labels: [];
    FindingRecord,   ids: none, sync: Shared,  text: [location, evidence, fix, unverified], labels: [];
    LogRecord,       ids: 'L',  sync: Shared,  text: [title, summary, next, unverified, typed], labels: [];
    DecisionRecord,  ids: 'D',  sync: Shared,  text: [title, why, typed], labels: [];
    ConcernRecord,   ids: 'H',  sync: Shared,  text: [text, reason], labels: [];
    MessageRecord,   ids: 'M',  sync: Shared,  text: [text, payload], labels: [request_kind];
    MemoryRecord,    ids: 'K',  sync: Shared,  text: [text], labels: [];
    PublishedRecord, ids: none, sync: Shared,  text: [payload], labels: [];
    SharedRecap,     ids: none, sync: Shared,  text: [markdown], labels: [];
    BoardNotes,      ids: none, sync: Shared,  text: [markdown], labels: [];
    ContentMarker,   ids: none, sync: Shared,  text: [], labels: [];
    HandleRecord,    ids: none, sync: Local,   text: [status, limit], labels: [];
    LockRecord,      ids: none, sync: Local,   text: [reason], labels: [];
    Notice,          ids: none, sync: Local,   text: [text], labels: [];
    RunRecord,       ids: 'R',  sync: Local,   text: [detail], labels: [];
    Tally,           ids: none, sync: Local,   text: [failure], labels: [];
    BudgetRecord,    ids: none, sync: Local,   text: [], labels: [];
    IdFloor,         ids: none, sync: Shared,  text: [], labels: [];
    RewriteMarker,   ids: none, sync: Rebuilt, text: [], labels: [];
    FormerId,        ids: none, sync: Local,   text: [], labels: [];
    RemoteClaim,     ids: none, sync: Rebuilt, text: [], labels: [];
}

/// The row of a kind, if this version knows it.
pub(crate) fn kind(name: &str) -> Option<&'static RecordKind> {
    KINDS.iter().find(|kind| kind.name == name)
}
