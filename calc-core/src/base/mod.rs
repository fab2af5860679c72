//! What every layer uses: errors, time, ids, text and the actor. Nothing here knows of a store.

#[macro_use]
mod macros;

pub(crate) mod actor;
pub(crate) mod error;
pub(crate) mod escape;
pub(crate) mod failure;
pub(crate) mod ids;
pub(crate) mod json;
pub(crate) mod secrets;
pub(crate) mod text;
pub(crate) mod time;

/// Locks a mutex whose data stays sound even if another thread panicked while holding it.
pub(crate) fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
