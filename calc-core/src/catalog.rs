//! Every operation, declared once. The CLI's JSON, servers and bindings all go by this list.

/// Calls a macro with every operation, each as `name(Input) -> Output, mode;`.
///
/// The mode is `read`, `write`, `prefetch` (a write that consults git or files first), `wait`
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
            finish_task(FinishTask) -> Task, prefetch;
            verify_task(VerifyTask) -> Task, prefetch;
            submit_task(SubmitTask) -> Task, prefetch;
            dismiss_concern(DismissConcern) -> Concern, write;

            request_review(RequestReview) -> Task, prefetch;
            show_review(ShowReview) -> Review, read;
            add_finding(AddFinding) -> Finding, write;
            approve_review(ApproveReview) -> Task, write;
            reject_review(RejectReview) -> Task, write;

            checkin(CheckIn) -> Briefing, custom;
            checkout(CheckOut) -> Handoff, prefetch;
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
