//! Every operation, declared once. The CLI's JSON, servers and bindings all go by this list.

use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::base::json::to_value;
use crate::kernel::change::Change;

/// Calls a macro with every operation, each as `name(Input) -> Output, mode, sync: how, text: [..];`.
///
/// The mode is `read`, `write`, `prefetch` (a write whose facts from git or files are gathered
/// before the lock is taken), `wait` (may block) or `custom`.
///
/// `sync` says what a sync does with its transactions:
/// - `replay`: runs the rule again, since its result depends on records that others can change.
/// - `replay_edit`: the same, unless the other clone changed one of the same fields.
/// - `carry`: takes its events over, and puts any that no longer holds under Needs Human.
/// - `carry_quietly`: the same, but drops such an event, since nobody asked for it.
/// - `carry_verbatim`: like `carry`, but ids in its texts are another tool's and are left alone.
/// - `none`: it journals nothing under its own name.
///
/// `text` lists the fields of a journalled input that hold people's own words.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_operation {
    ($callback:ident) => {
        $callback! {
            status(ShowStatus) -> Status, read, sync: none, text: [];
            digest(BuildDigest) -> Digest, custom, sync: none, text: [];
            search(Search) -> SearchResults, custom, sync: none, text: [];
            objective(ShowObjective) -> Objective, read, sync: none, text: [];
            set_objective(SetObjective) -> Objective, write, sync: carry, text: [text];

            add_task(AddTask) -> Task, write, sync: replay, text: [title, body, tags, criteria];
            edit_task(EditTask) -> Task, write, sync: replay_edit, text: [title, body, add_tags, remove_tags, add_criteria, remove_criteria];
            show_task(ShowTask) -> Task, read, sync: none, text: [];
            list_tasks(ListTasks) -> TaskList, read, sync: none, text: [];
            claim_task(ClaimTask) -> Task, write, sync: replay, text: [];
            next_task(NextTask) -> Task, write, sync: replay, text: [tags];
            release_task(ReleaseTask) -> Task, write, sync: replay, text: [note];
            checkpoint(Checkpoint) -> Task, write, sync: replay, text: [text];
            comment_on_task(CommentOnTask) -> Task, write, sync: carry, text: [text];
            block_task(BlockTask) -> Task, write, sync: replay, text: [reason];
            escalate_task(EscalateTask) -> Task, write, sync: replay, text: [reason];
            answer_task(AnswerTask) -> Task, write, sync: replay, text: [text];
            reopen_task(ReopenTask) -> Task, write, sync: replay, text: [reason];
            drop_task(DropTask) -> Task, write, sync: replay, text: [reason];
            hand_over_task(HandOverTask) -> Task, write, sync: replay, text: [reason];
            finish_task(FinishTask) -> Task, prefetch, sync: replay, text: [summary, no_evidence];
            verify_task(VerifyTask) -> Task, prefetch, sync: replay, text: [];
            submit_task(SubmitTask) -> Task, prefetch, sync: replay, text: [summary];
            record_landing(RecordLanding) -> Task, prefetch, sync: carry, text: [];
            send_back_task(SendBackTask) -> Task, prefetch, sync: carry, text: [reason];
            dismiss_concern(DismissConcern) -> Concern, write, sync: carry, text: [];

            start_plan(StartPlan) -> Task, prefetch, sync: carry, text: [];
            show_plan(ShowPlan) -> Breakdown, custom, sync: none, text: [];
            accept_plan(AcceptPlan) -> Breakdown, write, sync: carry, text: [];

            request_review(RequestReview) -> Task, prefetch, sync: replay, text: [title, body, summary, tags];
            show_review(ShowReview) -> Review, read, sync: none, text: [];
            add_finding(AddFinding) -> Finding, prefetch, sync: replay, text: [location, evidence, fix];
            approve_review(ApproveReview) -> Task, write, sync: replay, text: [summary];
            reject_review(RejectReview) -> Task, write, sync: replay, text: [summary, unmet];

            checkin(CheckIn) -> Briefing, custom, sync: carry_quietly, text: [];
            checkout(CheckOut) -> Handoff, prefetch, sync: carry, text: [summary, next, decisions];
            end_session(EndSession) -> SessionEnd, write, sync: carry, text: [];
            log(ShowLog) -> Log, read, sync: none, text: [];
            decide(Decide) -> Decision, write, sync: replay, text: [title, why];
            list_decisions(ListDecisions) -> DecisionList, read, sync: none, text: [];
            record_turn(RecordTurn) -> Recorded, custom, sync: none, text: [];
            list_sessions(ListSessions) -> SessionList, custom, sync: none, text: [];
            show_session(ShowSession) -> SessionDetail, custom, sync: none, text: [];
            forget_sessions(ForgetSessions) -> SessionList, custom, sync: none, text: [];
            list_agents(ListAgents) -> AgentList, read, sync: none, text: [];
            set_agent_status(SetAgentStatus) -> Agent, write, sync: carry, text: [status];
            route(Route) -> Routing, read, sync: none, text: [];

            send(SendMessage) -> Message, write, sync: carry, text: [text];
            ask(Ask) -> Message, wait, sync: carry, text: [text, kind, payload];
            reply(Reply) -> Message, write, sync: replay, text: [text, payload];
            discover(Discover) -> Message, write, sync: carry, text: [text];
            inbox(Inbox) -> MessageList, wait, sync: none, text: [];
            mark_delivered(MarkDelivered) -> MessageList, write, sync: replay, text: [];
            show_message(ShowMessage) -> Message, read, sync: none, text: [];
            show_thread(ShowThread) -> MessageList, read, sync: none, text: [];
            list_messages(ListMessages) -> MessageList, read, sync: none, text: [];
            start_consultation(StartConsultation) -> Message, write, sync: carry, text: [question, payload];
            record_answer(RecordAnswer) -> Message, write, sync: carry, text: [text];
            publish(Publish) -> Publication, write, sync: carry, text: [payload];
            list_events(ListEvents) -> EventPage, wait, sync: none, text: [];

            lock(Lock) -> LockList, wait, sync: carry, text: [reason];
            unlock(Unlock) -> LockList, write, sync: carry, text: [];
            list_locks(ListLocks) -> LockList, read, sync: none, text: [];

            remember(Remember) -> Memory, write, sync: carry, text: [text];
            list_memories(ListMemories) -> MemoryList, read, sync: none, text: [];
            promote_memory(PromoteMemory) -> Memory, write, sync: replay, text: [];
            pin_in_digest(PinInDigest) -> PinState, write, sync: replay, text: [];
            retire_memory(RetireMemory) -> Memory, write, sync: replay, text: [];

            new_notepad(NewNotepad) -> NotepadStart, custom, sync: none, text: [];
            check_notepad(CheckNotepad) -> Notepad, read, sync: none, text: [];
            append_to_notepad(AppendToNotepad) -> NotepadReceipt, custom, sync: none, text: [];
            paste_into_notepad(PasteIntoNotepad) -> NotepadReceipt, custom, sync: none, text: [];
            list_notepads(ListNotepads) -> NotepadList, read, sync: none, text: [];
            close_notepad(CloseNotepad) -> NotepadTopic, custom, sync: none, text: [];
            survey_work(SurveyWork) -> Survey, read, sync: none, text: [];
            start_run(StartRun) -> Run, write, sync: carry, text: [];
            end_run(EndRun) -> Run, write, sync: carry, text: [detail];
            list_runs(ListRuns) -> RunList, read, sync: none, text: [];
            show_run(ShowRun) -> Run, read, sync: none, text: [];
            usage(ShowUsage) -> UsageReport, custom, sync: none, text: [];
            set_run_budget(SetRunBudget) -> RunBudget, write, sync: carry, text: [];

            import_from(Import) -> ImportReport, custom, sync: carry_verbatim, text: [];
            export(Export) -> Exported, read, sync: none, text: [];
            doctor(Doctor) -> Health, custom, sync: none, text: [];
        }
    };
}

/// One row of the catalogue, for code that has only a journalled name.
pub(crate) struct OperationRow {
    name: &'static str,
    pub sync: SyncMethod,
    pub text: &'static [&'static str],
}

/// A rule, with the input that it was journalled with.
pub(crate) type Replay = Box<dyn FnOnce(&mut Change) -> Result<Value>>;

/// The `sync` column.
#[derive(Clone, Copy)]
pub(crate) enum SyncMethod {
    Replay {
        /// `None` if the input is not one that this version can read.
        rule: fn(&Value) -> Option<Replay>,
        is_edit: bool,
    },
    Carry,
    CarryQuietly,
    CarryVerbatim,
}

macro_rules! sync_method {
    (replay, $input:ty) => { sync_method!(@replay $input, false) };
    (replay_edit, $input:ty) => { sync_method!(@replay $input, true) };
    (carry, $input:ty) => { SyncMethod::Carry };
    (carry_quietly, $input:ty) => { SyncMethod::CarryQuietly };
    (carry_verbatim, $input:ty) => { SyncMethod::CarryVerbatim };
    // Only a newer version can have journalled it.
    (none, $input:ty) => { SyncMethod::Carry };
    (@replay $input:ty, $is_edit:literal) => {
        SyncMethod::Replay {
            rule: |input| {
                let input = <$input>::deserialize(input).ok()?;
                Some(Box::new(move |change| input.apply(change).map(|done| to_value(&done))))
            },
            is_edit: $is_edit,
        }
    };
}

macro_rules! rows {
    ($(
        $name:ident($input:ident) -> $output:ident, $mode:ident, sync: $sync:ident,
        text: [$($text:ident),*];
    )+) => {
        &[$({
            // A name that is not a field of the input does not compile.
            let _: fn(&crate::$input) = |_input| { $(let _ = _input.$text;)* };
            OperationRow {
                name: stringify!($name),
                sync: sync_method!($sync, crate::$input),
                text: &[$(stringify!($text)),*],
            }
        }),+]
    };
}

static ROWS: &[OperationRow] = for_each_operation!(rows);

/// The row of a journalled operation. A hand edit and a newer version's operation have none.
pub(crate) fn row(name: &str) -> Option<&'static OperationRow> {
    ROWS.iter().find(|row| row.name == name)
}

/// What a sync does with the transactions of an operation.
pub(crate) fn sync_method(name: &str) -> SyncMethod {
    row(name).map_or(SyncMethod::Carry, |row| row.sync)
}
