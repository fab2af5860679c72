//! The handle through which every operation runs.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::backend::{Backend, MemoryBackend, locked};
use crate::events::PublishedRecord;
use crate::journal::{Facts, Transaction, to_value};
use crate::rule::{Change, Reader};
use crate::state::Record;
use crate::sync::former_id;
use crate::workspace::Workspace;
use crate::{Actor, Config, ErrorCode, Operation, Result, Timestamp, text};

mod builder;
pub(crate) mod desk;
pub(crate) mod doctor;
pub(crate) mod engine;
mod group;
pub(crate) mod home;
mod rewriting;
pub(crate) mod waiting;

pub use builder::StoreBuilder;
use desk::{Desk, Request};
use home::with_value;

/// A handle that nobody asks keeps only this many warnings.
const MAX_WARNINGS: usize = 200;

type Watcher = Arc<dyn Fn(&str, u64, u64) + Send + Sync>;
type Observer = Arc<dyn Fn(&Committed) + Send + Sync>;
type Clock = Box<dyn Fn() -> Timestamp + Send + Sync>;

struct Shared {
    backend: Arc<dyn Backend>,
    engine: Mutex<engine::Engine>,
    home: Box<dyn home::Home>,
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

    /// An empty store that lasts as long as its handles.
    pub fn in_memory(actor: impl Into<Actor>) -> Self {
        Self::with_backend(MemoryBackend::new(), actor)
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

    /// A handle for one write that is safe to repeat: a repeat changes nothing, and gets the first result.
    #[must_use]
    pub fn with_idempotency_key(&self, key: &str) -> Self {
        Self { key: Some(text::one_line(key, usize::MAX)), ..self.clone() }
    }

    /// A handle whose waits end with `interrupted` soon after `should_stop` returns true.
    #[must_use]
    pub fn interruptible(&self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { interrupt: Some(Arc::new(should_stop)), ..self.clone() }
    }

    /// A handle whose imports call `report` with their step, and how much of it is done out of how
    /// much. A step that cannot be counted has a total of 0.
    #[must_use]
    pub fn watched(&self, report: impl Fn(&str, u64, u64) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(report)), ..self.clone() }
    }

    /// A handle that calls `observer` after each of its transactions, hand edits included. The
    /// store's locks are still held then, so it must not use the store.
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
        let may_wake = changes.any(|event| event.topic.may_wake());
        observer(&Committed { op: &transaction.op, may_wake });
    }

    /// Who this handle acts as.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Runs an operation or a query.
    pub fn run<O: Operation>(&self, operation: O) -> Result<O::Output> {
        let input = to_value(&operation);
        input
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .try_for_each(check_depth)?;
        check_sizes("the input", &input)?;
        operation.perform(Call { store: self, op: O::NAME, input })
    }

    /// What the caller should hear besides its results, since it last asked: that its lock was
    /// broken, that an edit was not applied, that `agents.yaml` has a mistake.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.warnings))
    }

    /// The settings; the defaults while `agents.yaml` has a mistake.
    pub fn config(&self) -> Config {
        Desk::new(self).loaded.config().clone()
    }

    /// Where the journal is kept: `files`, `postgres`, or `custom` for a store with no folder.
    pub fn backend_name(&self) -> &'static str {
        self.shared.home.backend_name()
    }

    /// Whether the last call was answered from the local copy of a database that it could not reach.
    pub fn is_stale(&self) -> bool {
        self.shared.home.is_stale()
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

    /// Answers a query, after taking in any edits and passing on any news.
    pub(crate) fn query<T>(&self, mut query: impl FnMut(&Reader) -> Result<T>) -> Result<T> {
        let (mut desk, home) = (Desk::new(self), &self.shared.home);
        let mut news = Vec::new();
        let answer = desk.draft(&self.actor, |mut change| {
            if let Some(topic) = change.unsupported()? {
                change.warn(format!(
                    "a newer CALC wrote a `{topic}` event that is not shown here; upgrade"
                ));
            } else {
                change.note_read()?;
                if !change.events.is_empty() || !home.is_current(&change)? {
                    news = change.warnings.take();
                    return Ok(None);
                }
            }
            let answer = query(&change);
            self.warn(change.warnings.take());
            answer.map(Some)
        })?;
        if let Some(answer) = answer {
            return Ok(answer);
        }
        let upkeep = Request::new(&self.actor, "upkeep");
        match self.commit(&mut desk, &upkeep, |change| change.note_read()) {
            Err(error) if !matches!(error.code, ErrorCode::ReadOnly | ErrorCode::Unreachable) => {
                self.warn(news.into_iter().chain([error.in_full()]))
            }
            Err(_) => self.warn(news),
            Ok(()) => {}
        }
        desk.read(&self.actor, query)
    }

    /// One turn with the lock: edits first, then the rule, then the views.
    fn commit<T: serde::Serialize + serde::de::DeserializeOwned>(
        &self,
        desk: &mut Desk,
        request: &Request,
        mut rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let home = &self.shared.home;
        // The views are only a face of the journal, so their trouble fails no operation.
        let reconcile =
            |desk: &mut Desk| self.warn(home.reconcile(desk).err().map(|error| error.in_full()));
        with_value(
            |work| home.exclusively(work),
            || {
                if !desk.draft(&self.actor, |change| home.is_current(&change))? {
                    reconcile(desk);
                }
                let outcome = desk.write(request, &mut rule);
                reconcile(desk);
                outcome
            },
        )
    }

    /// A handle's new messages. Unlike a call made as that handle, it is no sign of its life.
    #[doc(hidden)]
    pub fn unread_by(&self, handle: &str) -> Result<crate::MessageList> {
        Desk::new(self).read(&Actor::new(handle), |reader| reader.unread(usize::MAX))
    }

    /// The tasks that were handed to a session or are assigned to it, the best first. Unlike a
    /// survey, it reads no other ready task.
    #[doc(hidden)]
    pub fn work_meant_for(&self, handle: &str, agent: &str) -> Result<Vec<crate::Task>> {
        self.query(|reader| crate::run::survey::meant_for(reader, handle, agent))
    }

    /// Whether a call failed because this store was opened not to rebuild its index.
    #[doc(hidden)]
    pub fn needs_rebuild(&self) -> bool {
        locked(&self.shared.engine).has_given_up
    }

    /// Brings the index up to date, and does nothing else.
    #[doc(hidden)]
    pub fn catch_up(&self) -> Result<()> {
        Desk::new(self).engine.look(|_, _| Ok(()))
    }

    /// Voids the leases of a journal that was put back, and keeps ids that it may have lost from reuse.
    #[doc(hidden)]
    pub fn settle_after_restore(&self, may_have_lost: bool) -> Result<()> {
        let request = Request::new(&self.actor, "restore");
        self.commit(&mut Desk::new(self), &request, |change| {
            crate::restore::after_restore(change, may_have_lost)
        })
    }
}

/// The journal nests a value further, and must stay within what a JSON parser reads.
pub(crate) fn check_depth(value: &Value) -> Result<()> {
    const MAX_DEPTH: usize = 64;
    fn fits(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
            Value::Object(fields) => room > 0 && fields.values().all(|field| fits(field, room - 1)),
            _ => true,
        }
    }
    if fits(value, MAX_DEPTH) {
        return Ok(());
    }
    let message = format!("the JSON is nested more than {MAX_DEPTH} levels deep");
    Err(crate::Error::invalid(message, "Flatten it, or pass it as a string."))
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

/// One operation on its way through a store.
#[derive(Debug)]
pub struct Call<'a> {
    pub(crate) store: &'a Store,
    op: &'static str,
    input: Value,
}

impl Call<'_> {
    pub(crate) fn read<T>(&self, mut query: impl FnMut(&Reader) -> Result<T>) -> Result<T> {
        self.store.query(|reader| {
            let answer = query(reader);
            former_id::warn(reader).and(answer)
        })
    }

    pub(crate) fn write<T: Output>(&self, rule: impl FnMut(&mut Change) -> Result<T>) -> Result<T> {
        self.write_knowing(Facts::new(), rule)
    }

    /// Like `write`, for a rule that runs git or hashes files. A trial run does that first, so
    /// that the lock is not held for it.
    pub(crate) fn rehearse<T: Output>(
        &self,
        mut rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let facts = self.trial(|change| {
            // The real run reports any refusal, since edits or other writers may come first.
            let _ = rule(change);
            Ok(change.facts.take())
        })?;
        self.write_knowing(facts, rule)
    }

    /// Runs a rule and keeps none of its changes.
    pub(crate) fn trial<T>(&self, mut rule: impl FnMut(&mut Change) -> Result<T>) -> Result<T> {
        Desk::new(self.store).draft(&self.store.actor, |mut change| {
            change.welcome_actor()?;
            rule(&mut change)
        })
    }

    pub(crate) fn workspace(&self) -> &dyn Workspace {
        &*self.store.shared.workspace
    }

    pub(crate) fn progress(&self, step: &str, done: u64, total: u64) {
        if let Some(report) = &self.store.watcher {
            report(step, done, total);
        }
    }

    pub(crate) fn idempotency_key(&self) -> Option<&str> {
        self.store.key.as_deref()
    }

    pub(crate) fn charter(&self) -> String {
        self.store.shared.home.charter()
    }

    fn write_knowing<T: Output>(
        &self,
        facts: Facts,
        mut rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let Self { store, op, input } = self;
        let mut desk = Desk::new(store);
        // Any long catching up is done before the lock is taken.
        desk.engine.look(|_, _| Ok(()))?;
        let request = Request {
            input: input.clone(),
            key: store.key.as_deref(),
            facts,
            ..Request::new(&store.actor, op)
        };
        store.commit(&mut desk, &request, |change| {
            change.welcome_actor()?;
            let output = former_id::guard(change, op, &mut rule)?;
            change.note_write()?;
            Ok(output)
        })
    }
}

pub(crate) trait Output: serde::Serialize + serde::de::DeserializeOwned {}

impl<T: serde::Serialize + serde::de::DeserializeOwned> Output for T {}
