//! Every operation, declared once. The CLI's JSON, servers and bindings all go by this list.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::store::Call;
use crate::*;

/// Something that a [`Store`] can run. Each is a struct of this crate with a `new`.
pub trait Operation: Serialize + DeserializeOwned + sealed::Sealed {
    /// Its name in the journal, in [`Store::call`] and in the bindings.
    const NAME: &'static str;

    /// What it returns.
    type Output: Serialize + DeserializeOwned;

    #[doc(hidden)]
    fn perform(self, call: Call<'_>) -> Result<Self::Output>;
}

mod sealed {
    pub trait Sealed {}
}

/// Calls a macro with every operation, each as `name(Input) -> Output, mode;`.
///
/// The mode is `read`, `write`, `rehearse` (a write that consults git or files first), `wait`
/// (may block) or `custom`.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_operation {
    ($callback:ident) => {
        $callback! {
            status(ShowStatus) -> Status, read;
            digest(BuildDigest) -> Digest, read;
            search(Search) -> SearchResults, read;
            objective(ShowObjective) -> Objective, read;
            set_objective(SetObjective) -> Objective, write;

            add_task(AddTask) -> Task, write;
            edit_task(EditTask) -> Task, write;
            show_task(ShowTask) -> Task, read;
            list_tasks(ListTasks) -> TaskList, read;
            claim_task(ClaimTask) -> Task, write;
            next_task(NextTask) -> Task, write;
            release_task(ReleaseTask) -> Task, write;
            checkpoint(Checkpoint) -> Task, write;
            comment_on_task(CommentOnTask) -> Task, write;
            block_task(BlockTask) -> Task, write;
            escalate_task(EscalateTask) -> Task, write;
            answer_task(AnswerTask) -> Task, write;
            reopen_task(ReopenTask) -> Task, write;
            drop_task(DropTask) -> Task, write;
            hand_over_task(HandOverTask) -> Task, write;
            finish_task(FinishTask) -> Task, rehearse;
            verify_task(VerifyTask) -> Task, rehearse;
            submit_task(SubmitTask) -> Task, rehearse;
            dismiss_concern(DismissConcern) -> Concern, write;

            request_review(RequestReview) -> Task, rehearse;
            show_review(ShowReview) -> Review, read;
            add_finding(AddFinding) -> Finding, write;
            approve_review(ApproveReview) -> Task, write;
            reject_review(RejectReview) -> Task, write;

            checkin(CheckIn) -> Briefing, custom;
            checkout(CheckOut) -> Handoff, rehearse;
            end_session(EndSession) -> SessionEnd, write;
            log(ShowLog) -> Log, read;
            decide(Decide) -> Decision, write;
            list_decisions(ListDecisions) -> DecisionList, read;
            list_agents(ListAgents) -> AgentList, read;
            set_agent_status(SetAgentStatus) -> Agent, write;
            route(Route) -> Routing, read;

            send(SendMessage) -> Message, write;
            ask(Ask) -> Message, wait;
            reply(Reply) -> Message, write;
            discover(Discover) -> Message, write;
            inbox(Inbox) -> MessageList, wait;
            mark_delivered(MarkDelivered) -> MessageList, write;
            show_message(ShowMessage) -> Message, read;
            show_thread(ShowThread) -> MessageList, read;
            list_messages(ListMessages) -> MessageList, read;
            publish(Publish) -> Publication, write;
            list_events(ListEvents) -> EventPage, wait;

            lock(Lock) -> LockList, wait;
            unlock(Unlock) -> LockList, write;
            list_locks(ListLocks) -> LockList, read;

            remember(Remember) -> Memory, write;
            list_memories(ListMemories) -> MemoryList, read;
            promote_memory(PromoteMemory) -> Memory, write;
            retire_memory(RetireMemory) -> Memory, write;

            new_notepad(NewNotepad) -> NotepadStart, custom;
            check_notepad(CheckNotepad) -> Notepad, read;
            append_to_notepad(AppendToNotepad) -> NotepadReceipt, custom;
            paste_into_notepad(PasteIntoNotepad) -> NotepadReceipt, custom;
            list_notepads(ListNotepads) -> NotepadList, read;
            close_notepad(CloseNotepad) -> NotepadTopic, custom;
            survey_work(SurveyWork) -> Survey, read;
            start_run(StartRun) -> Run, write;
            end_run(EndRun) -> Run, write;
            list_runs(ListRuns) -> RunList, read;
            set_run_budget(SetRunBudget) -> RunBudget, write;

            import_from(Import) -> ImportReport, custom;
            export(Export) -> Exported, read;
            doctor(Doctor) -> Health, custom;
        }
    };
}

macro_rules! perform {
    (read, $input:ident, $call:ident) => {
        $call.read(|reader| $input.answer(reader))
    };
    (write, $input:ident, $call:ident) => {
        $call.write(|change| $input.apply(change))
    };
    (rehearse, $input:ident, $call:ident) => {
        $call.rehearse(|change| $input.apply(change))
    };
    ($own:ident, $input:ident, $call:ident) => {
        $input.perform(&$call)
    };
}

macro_rules! implement {
    ($($name:ident($input:ident) -> $output:ident, $mode:ident;)+) => {
        $(
            impl sealed::Sealed for $input {}

            impl Operation for $input {
                const NAME: &'static str = stringify!($name);
                type Output = $output;

                fn perform(self, call: Call<'_>) -> Result<$output> {
                    perform!($mode, self, call)
                }
            }
        )+

        /// The name of every operation.
        pub const OPERATIONS: &[&str] = &[$(stringify!($name)),+];

        impl Store {
            /// Runs an operation by its name, with its input and output as JSON.
            pub fn call(&self, name: &str, input: Value) -> Result<Value> {
                match name {
                    $(stringify!($name) => self.call_as::<$input>(input),)+
                    _ => Err(unknown_operation(name)),
                }
            }
        }
    };
}

for_each_operation!(implement);

impl Store {
    fn call_as<O: Operation>(&self, input: Value) -> Result<Value> {
        let input = if input.is_null() { serde_json::json!({}) } else { input };
        let operation = serde_json::from_value::<O>(input).map_err(|cause| {
            let message = format!("{}: {}", O::NAME, text::one_line(&cause.to_string(), 400));
            Error::invalid(message, "Check the names and types of the arguments.").caused_by(cause)
        })?;
        Ok(journal::to_value(&self.run(operation)?))
    }
}

fn unknown_operation(name: &str) -> Error {
    let meant = text::nearest(name, OPERATIONS.iter().copied()).unwrap_or(OPERATIONS[0]);
    let message = format!("there is no operation {:?}", text::clip(name, 80));
    Error::invalid(message, format!("Did you mean {meant}?"))
}

impl CheckIn {
    fn perform(self, call: &Call) -> Result<Briefing> {
        let charter = call.charter();
        call.write(|change| self.apply(change, &charter))
    }
}
