//! One call's use of the store: running a rule against the current state, and committing it.

use std::cell::RefCell;
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Store;
use super::engine::Engine;
use crate::base::actor::Identity;
use crate::base::ids::TransactionId;
use crate::base::json::to_value;
use crate::base::{locked, text};
use crate::domain::session;
use crate::kernel::change::Change;
use crate::kernel::config::LoadedConfig;
use crate::kernel::effect::Effect;
use crate::kernel::journal::{FORMAT_VERSION, Facts, Retry, Transaction};
use crate::kernel::reader::Reader;
use crate::kernel::state::State;
use crate::kernel::state::table::Changes;
use crate::records::KINDS;
use crate::{Actor, Error, ErrorCode, Result};

/// How long a write keeps trying while other writers get in first.
const CONTENTION_TIMEOUT: Duration = Duration::from_secs(10);

/// What the journal records of an operation.
pub(crate) struct Request<'a> {
    pub actor: &'a Actor,
    pub op: &'a str,
    pub input: Value,
    pub key: Option<Key<'a>>,
    /// What was observed ahead of time.
    pub facts: Facts,
}

impl<'a> Request<'a> {
    pub fn new(actor: &'a Actor, op: &'a str) -> Self {
        Self { actor, op, input: Value::Null, key: None, facts: Facts::new() }
    }
}

/// An idempotency key, with a hash of the request that it was given for.
#[derive(Debug, Clone)]
pub(crate) struct Key<'a> {
    text: &'a str,
    request: String,
}

impl<'a> Key<'a> {
    /// The store's idempotency key, if it has one.
    pub fn of(store: &'a Store, op: &str, input: &Value) -> Option<Self> {
        let request = || text::content_key(&[store.actor.name(), op, &input.to_string()]);
        store.key.as_deref().map(|text| Self { text, request: request() })
    }
}

/// Holds the mutex on the store's engine until it is dropped.
pub(crate) struct StoreGuard<'a> {
    store: &'a Store,
    pub engine: MutexGuard<'a, Engine>,
    pub loaded: Arc<LoadedConfig>,
}

impl<'a> StoreGuard<'a> {
    pub fn new(store: &'a Store) -> Self {
        store.shared.environment.begin_call();
        let (loaded, is_fresh) = store.shared.environment.config();
        if is_fresh {
            store.warn(loaded.warnings());
        }
        Self { store, engine: locked(&store.shared.engine), loaded }
    }

    /// Runs `work` with the store's lock too. It never waits for the lock while it holds the mutex,
    /// which would stall the reads of other threads, nor the other way round, which could deadlock.
    pub fn with_lock<T>(self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let (store, loaded) = (self.store, Arc::clone(&self.loaded));
        let (environment, engine) = (&store.shared.environment, &store.shared.engine);
        let resume = |engine| Self { store, engine, loaded: Arc::clone(&loaded) };
        let (started, mut guard, mut outcome) = (Instant::now(), self, None);
        loop {
            let tried = environment.exclusively(Duration::ZERO, &mut || {
                outcome = Some(work(&mut guard));
                Ok(())
            });
            drop(guard);
            let left = environment.lock_timeout().saturating_sub(started.elapsed());
            match tried {
                Err(error) if error.code == ErrorCode::Busy && !left.is_zero() => environment
                    .exclusively(left, &mut || {
                        outcome = engine.try_lock().ok().map(|engine| work(&mut resume(engine)));
                        Ok(())
                    })?,
                tried => tried?,
            }
            if let Some(outcome) = outcome {
                return outcome;
            }
            guard = resume(locked(engine));
        }
    }

    pub fn warn(&self, warning: String) {
        self.store.warn([warning]);
    }

    /// Gives `work` a transaction, which is thrown away unless `work` returns what is in it.
    pub fn draft<T>(
        &mut self,
        actor: &Actor,
        mut work: impl FnMut(Change) -> Result<T>,
    ) -> Result<T> {
        let mut made = None;
        self.draft_with(actor, &mut |change| work(change).map(|value| made = Some(value)))?;
        Ok(made.expect("work that succeeds leaves its value"))
    }

    /// Is not generic, so that it is compiled once and not for each caller.
    fn draft_with(
        &mut self,
        actor: &Actor,
        work: &mut dyn FnMut(Change) -> Result<()>,
    ) -> Result<()> {
        let (shared, loaded) = (&self.store.shared, &*self.loaded);
        let result = self.engine.look(|table, position| {
            let now =
                shared.clock.as_ref().map_or_else(|| shared.backend.now(), |clock| Ok(clock()))?;
            let mut reader = Reader {
                state: State::over(table, KINDS),
                position,
                actor: Identity::default(),
                now,
                workspace: &*shared.workspace,
                loaded,
                facts: RefCell::default(),
                warnings: RefCell::default(),
            };
            reader.actor = session::identify(&reader, actor)?;
            work(Change::new(reader, TransactionId::new(now)))
        });
        self.store.warn(shared.backend.take_warnings());
        result
    }

    pub fn read<T>(
        &mut self,
        actor: &Actor,
        mut query: impl FnMut(&Reader) -> Result<T>,
    ) -> Result<T> {
        let store = self.store;
        self.draft(actor, |change| {
            let answer = query(&change);
            store.warn(change.warnings.take());
            answer
        })
    }

    fn before_append(&self, effects: &[Effect]) -> Result<()> {
        let repository = self.store.shared.workspace.repository();
        effects.iter().try_for_each(|effect| match (effect, repository) {
            (Effect::Pin { commit }, Some(repository)) => repository.pin(commit),
            _ => Ok(()),
        })
    }

    fn after_append(&self, effects: &[Effect]) -> Result<()> {
        let workspace = &self.store.shared.workspace;
        let written = effects.iter().try_for_each(|effect| match effect {
            Effect::WriteFile { path, text } => workspace.write(path, text.as_bytes()),
            Effect::Pin { .. } => Ok(()),
        });
        written.map_err(|error| {
            let hint = format!(
                "The store has the change, but that file does not. {} Then repeat this.",
                error.hint
            );
            error.with_hint(hint)
        })
    }

    /// False if another writer got in first.
    fn commit(&mut self, transaction: &Transaction, changes: Changes) -> Result<bool> {
        let is_committed = self.engine.commit(transaction, changes)?;
        if is_committed {
            self.store.report_commit(transaction);
        }
        Ok(is_committed)
    }

    /// Commits what `rule` does, running it again whenever another writer gets in first.
    pub fn write<T: Serialize + DeserializeOwned>(
        &mut self,
        request: &Request,
        mut rule: impl FnMut(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let mut first_loss = None;
        loop {
            let _place = self.engine.take_turn()?;
            let (outcome, warnings, effects, pending) =
                self.draft(request.actor, |mut change| {
                    if let Some(topic) = change.unsupported()? {
                        return Err(Error::newer(format!("a `{topic}` event")));
                    }
                    if let Some(output) = earlier_output(&change, request.key.as_ref())? {
                        return Ok((Ok(output), Vec::new(), Vec::new(), None));
                    }
                    change.facts.replace(request.facts.clone());
                    let outcome = match rule(&mut change) {
                        Err(error) if error.code == ErrorCode::IndexUnusable => return Err(error),
                        outcome => outcome,
                    };
                    let is_kept =
                        !change.events.is_empty() && (outcome.is_ok() || change.keep_if_refused);
                    let warnings = change.warnings.take();
                    let effects = if outcome.is_ok() { change.effects.clone() } else { Vec::new() };
                    let pending = is_kept.then(|| seal(change, request, outcome.as_ref().ok()));
                    Ok((outcome, warnings, effects, pending))
                })?;
            self.before_append(&effects)?;
            if pending
                .map_or(Ok(true), |(transaction, changes)| self.commit(&transaction, changes))?
            {
                self.store.warn(warnings);
                return self.after_append(&effects).and(outcome);
            }
            // Time in a queue, or spent finding out what became of a write, is not contention.
            if first_loss.get_or_insert_with(Instant::now).elapsed() > CONTENTION_TIMEOUT {
                let message = "other writers kept getting in first";
                return Err(Error::new(
                    ErrorCode::Busy,
                    message,
                    "Nothing was changed. Try again.",
                ));
            }
        }
    }
}

/// The result that this key was given before, if it was.
pub(super) fn earlier_output<T: DeserializeOwned>(
    state: &State,
    key: Option<&Key>,
) -> Result<Option<T>> {
    let Some(key) = key else { return Ok(None) };
    let Some(retry) = state.retry(key.text)? else { return Ok(None) };
    if retry.request != key.request {
        let message = format!("the idempotency key {} was used for another request", retry.key);
        return Err(Error::invalid(message, "Use a new key for each new request."));
    }
    serde_json::from_value(retry.output).map(Some).map_err(|cause| {
        let message =
            format!("the request was applied, but another version wrote its result ({cause})");
        Error::new(ErrorCode::Refused, message, "Do not repeat it; read its effect instead.")
            .caused_by(cause)
    })
}

fn seal(
    change: Change,
    request: &Request,
    output: Option<&impl Serialize>,
) -> (Transaction, Changes) {
    let Change { reader, id, events, effects, .. } = change;
    // A remembered result would report a success even if the file is then not written.
    let writes_files = effects.iter().any(|effect| matches!(effect, Effect::WriteFile { .. }));
    let retry = request.key.as_ref().filter(|_| !writes_files).zip(output).map(|(key, output)| {
        Retry { key: key.text.to_owned(), request: key.request.clone(), output: to_value(output) }
    });
    let transaction = Transaction {
        v: FORMAT_VERSION,
        id,
        time: reader.now,
        actor: reader.actor,
        op: request.op.to_owned(),
        input: request.input.clone(),
        facts: reader.facts.into_inner(),
        retry,
        refused: output.is_none(),
        events,
    };
    (transaction, reader.state.into_changes())
}
