//! `Store`, through which every operation runs.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::base::json::{check_depth, to_value};
use crate::base::{locked, text};
use crate::domain::events::PublishedRecord;
use crate::domain::task::query::Detail;
use crate::domain::{message, session};
use crate::kernel::backend::Backend;
use crate::kernel::change::Change;
use crate::kernel::journal::Transaction;
use crate::kernel::reader::Reader;
use crate::kernel::state::Record;
use crate::kernel::workspace::Workspace;
use crate::rewrite::repeated_ids;
use crate::{Actor, Config, ErrorCode, Operation, Result, Timestamp};

mod batch;
mod builder;
mod call;
mod conversations;
mod custom;
pub(crate) mod doctor;
pub(crate) mod engine;
pub(crate) mod environment;
pub(crate) mod guard;
pub(crate) mod operation;
mod redact;
mod reports;
mod rewriting;
mod search;
mod sync;
pub(crate) mod waiting;

pub use builder::StoreBuilder;
use call::{Call, Output};
use guard::{Key, Request, StoreGuard};

/// The most warnings kept until `take_warnings` is called, so that an unread list cannot grow.
const MAX_WARNINGS: usize = 200;

type Watcher = Arc<dyn Fn(&str, u64, u64) + Send + Sync>;
type Observer = Arc<dyn Fn(&Committed) + Send + Sync>;
type Clock = Box<dyn Fn() -> Timestamp + Send + Sync>;

struct Shared {
    backend: Arc<dyn Backend>,
    engine: Mutex<engine::Engine>,
    environment: Box<dyn environment::Environment>,
    workspace: Box<dyn Workspace>,
    clock: Option<Clock>,
}

/// A store, as used by one actor. It is cheap to clone and safe to share between threads, and
/// every call sees what other processes have written.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    actor: Actor,
    key: Option<String>,
    interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    watcher: Option<Watcher>,
    observer: Option<Observer>,
    warnings: Arc<Mutex<Vec<String>>>,
}

/// A transaction that has become durable.
#[derive(Debug)]
pub struct Committed<'a> {
    /// The name of its operation.
    pub op: &'a str,
    /// Whether its events may have given an idle agent mail to read or a task to take.
    pub may_wake: bool,
    /// Whether they may have changed what needs the person.
    pub may_change_needs: bool,
}

impl std::fmt::Debug for Store {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Store").field("actor", &self.actor).finish_non_exhaustive()
    }
}

impl Store {
    /// Starts from the default options.
    pub fn builder(actor: impl Into<Actor>) -> StoreBuilder {
        StoreBuilder::new(actor.into())
    }

    /// A store on any backend, with the default settings and no project.
    pub fn with_backend(backend: impl Backend + 'static, actor: impl Into<Actor>) -> Self {
        Self::builder(actor).with_backend(backend)
    }

    /// The same store, as somebody else.
    #[must_use]
    pub fn acting_as(&self, actor: impl Into<Actor>) -> Self {
        Self { actor: actor.into(), key: None, warnings: Arc::default(), ..self.clone() }
    }

    /// A clone for one write that is safe to repeat: a repeat changes nothing, and gets the first
    /// result.
    #[must_use]
    pub fn with_idempotency_key(&self, key: &str) -> Self {
        Self { key: Some(text::one_line(key, usize::MAX)), ..self.clone() }
    }

    /// The result of the write that was made under this idempotency key, if one was.
    #[doc(hidden)]
    pub fn result_under_key(&self, key: &str) -> Result<Option<serde_json::Value>> {
        self.query(|reader| Ok(reader.retry(key)?.map(|retry| retry.output)))
    }

    /// A clone whose waits end with `interrupted` soon after `should_stop` returns true.
    #[must_use]
    pub fn interruptible(&self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { interrupt: Some(Arc::new(should_stop)), ..self.clone() }
    }

    /// Whether the `should_stop` of an [`interruptible`](Self::interruptible) handle says so.
    #[doc(hidden)]
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.as_ref().is_some_and(|should_stop| should_stop())
    }

    /// A clone whose imports call `report` with their step, the amount done and the total. A step
    /// that cannot be counted has a total of 0.
    #[must_use]
    pub fn watched(&self, report: impl Fn(&str, u64, u64) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(report)), ..self.clone() }
    }

    /// A clone that calls `observer` after each of its transactions, hand edits included. The
    /// store's locks are still held then, so the observer must not use the store.
    #[doc(hidden)]
    #[must_use]
    pub fn on_commit(&self, observer: impl Fn(&Committed) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self.clone() }
    }

    fn report_commit(&self, transaction: &Transaction) {
        let Some(observer) = &self.observer else { return };
        // A publisher may choose any topic.
        let mut changes =
            transaction.events.iter().filter(|event| event.kind != PublishedRecord::KIND);
        let may_wake = changes.clone().any(|event| event.topic.may_wake());
        let may_change_needs = changes.any(|event| event.topic.may_change_needs());
        observer(&Committed { op: &transaction.op, may_wake, may_change_needs });
    }

    /// Who this `Store` acts as.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Runs an operation or a query.
    pub fn run<O: Operation>(&self, operation: O) -> Result<O::Output> {
        let call = self.call_for(&operation)?;
        operation.perform(call)
    }

    fn call_for<O: Operation>(&self, operation: &O) -> Result<Call<'_>> {
        let input = to_value(operation);
        input
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .try_for_each(check_depth)?;
        check_sizes("the input", &input)?;
        let key = Key::of(self, O::NAME, &input);
        Ok(Call { store: self, op: O::NAME, input, key })
    }

    /// The warnings since the last call of this method: for example that the caller's lock was
    /// broken, that a hand edit was not applied, or that `agents.yaml` has a mistake.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.warnings))
    }

    /// The settings; the defaults while `agents.yaml` has a mistake.
    pub fn config(&self) -> Config {
        StoreGuard::new(self).loaded.config().clone()
    }

    /// Where the journal is kept: `files`, `postgres`, or `custom` for any other backend.
    pub fn backend_name(&self) -> &'static str {
        self.shared.environment.backend_name()
    }

    /// Whether the last call was answered from the local copy of a database that it could not reach.
    pub fn is_stale(&self) -> bool {
        self.shared.environment.is_stale()
    }

    /// The store's time.
    pub fn now(&self) -> Result<Timestamp> {
        self.shared.clock.as_ref().map_or_else(|| self.shared.backend.now(), |clock| Ok(clock()))
    }

    pub(crate) fn warn(&self, new: impl IntoIterator<Item = String>) {
        let mut warnings = locked(&self.warnings);
        for warning in new {
            if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }

    /// Answers a query, after importing any hand edits and delivering any notices.
    pub(crate) fn query<T>(&self, mut query: impl FnMut(&Reader) -> Result<T>) -> Result<T> {
        let mut answer = None;
        self.query_with(&mut |reader| query(reader).map(|value| answer = Some(value)))?;
        Ok(answer.expect("a query that succeeds leaves its answer"))
    }

    /// Is not generic, so that it is compiled once and not for each caller.
    fn query_with(&self, query: &mut dyn FnMut(&Reader) -> Result<()>) -> Result<()> {
        let (mut guard, environment) = (StoreGuard::new(self), &self.shared.environment);
        let mut news = Vec::new();
        let is_answered = guard.draft(&self.actor, |mut change| {
            self.warn(change.repeated_id()?.map(|(id, _)| repeated_ids::warning(&id)));
            if let Some(topic) = change.unsupported()? {
                change.warn(format!(
                    "a newer CALC wrote a `{topic}` event that is not shown here; upgrade"
                ));
            } else {
                session::after_read(&mut change)?;
                if !change.events.is_empty() || !environment.is_current(&change)? {
                    news = change.warnings.take();
                    return Ok(false);
                }
            }
            let answer = query(&change);
            self.warn(change.warnings.take());
            answer.map(|()| true)
        })?;
        if is_answered {
            return Ok(());
        }
        let request = Request::new(&self.actor, "upkeep");
        match self.commit(guard, &request, session::after_read) {
            Err(error) if !matches!(error.code, ErrorCode::ReadOnly | ErrorCode::Unreachable) => {
                self.warn(news.into_iter().chain([error.in_full()]))
            }
            Err(_) => self.warn(news),
            Ok(()) => {}
        }
        StoreGuard::new(self).read(&self.actor, query)
    }

    /// Under the lock: takes in any edits, commits what the rule does, and redraws the views.
    fn commit<T: serde::Serialize + serde::de::DeserializeOwned>(
        &self,
        guard: StoreGuard,
        request: &Request,
        mut rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let environment = &self.shared.environment;
        // The views are derived from the journal, so a failure to update them does not fail the
        // operation.
        let reconcile = |guard: &mut StoreGuard| {
            self.warn(environment.reconcile(guard).err().map(|error| error.in_full()))
        };
        guard.with_lock(|guard| {
            if !guard.draft(&self.actor, |change| environment.is_current(&change))? {
                reconcile(guard);
            }
            let outcome = guard.write(request, &mut rule);
            reconcile(guard);
            outcome
        })
    }

    /// A handle's new messages. Unlike a call made as that handle, it records no heartbeat for it.
    #[doc(hidden)]
    pub fn unread_by(&self, handle: &str) -> Result<crate::MessageList> {
        StoreGuard::new(self)
            .read(&Actor::new(handle), |reader| message::unread_mail(reader, usize::MAX))
    }

    /// The tasks that were handed to a session or are assigned to it, the best first. Unlike a
    /// survey, it reads no other ready task.
    #[doc(hidden)]
    pub fn work_meant_for(&self, handle: &str, agent: &str) -> Result<Vec<crate::Task>> {
        self.query(|reader| crate::domain::run::survey::meant_for(reader, handle, agent))
    }

    /// A list as rows of text, with the number of tasks that were left out. The task that `row` gets
    /// may lack what no row shows, such as its body.
    #[doc(hidden)]
    pub fn task_rows<T>(
        &self,
        list: &crate::ListTasks,
        row: impl Fn(&crate::Task) -> T,
    ) -> Result<(Vec<T>, u64)> {
        self.call_for(list)?.read(|reader| list.collect(reader, Detail::Row, |task| row(&task)))
    }

    /// Whether a call failed because this store was opened not to rebuild its index.
    #[doc(hidden)]
    pub fn needs_rebuild(&self) -> bool {
        locked(&self.shared.engine).has_given_up
    }

    /// Brings the index up to date, and does nothing else.
    #[doc(hidden)]
    pub fn catch_up(&self) -> Result<()> {
        StoreGuard::new(self).engine.look(|_, _| Ok(()))
    }

    /// Voids the leases of a journal that was put back, and keeps ids that it may have lost from reuse.
    #[doc(hidden)]
    pub fn settle_after_restore(&self, may_have_lost: bool) -> Result<()> {
        let request = Request::new(&self.actor, "restore");
        self.commit(StoreGuard::new(self), &request, |change| {
            crate::rewrite::restore::after_restore(change, may_have_lost)
        })
    }
}

fn check_sizes(name: &str, input: &Value) -> Result<()> {
    let size = match input {
        Value::String(text) => text.len(),
        _ if name == "payload" => input.to_string().len(),
        Value::Array(items) => return items.iter().try_for_each(|item| check_sizes(name, item)),
        Value::Object(fields) => {
            return fields.iter().try_for_each(|(name, field)| check_sizes(name, field));
        }
        _ => 0,
    };
    if size > text::MAX_TEXT_BYTES { Err(text::too_large(&format!("`{name}`"))) } else { Ok(()) }
}
