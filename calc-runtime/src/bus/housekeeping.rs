//! The server's housekeeping: recording its address in `server.json`, and starting a thread for each sink.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use calc_core::Result;
use calc_core::internal::HeldLock;

use super::hub::Hub;
use super::server::Addresses;
use super::sink::{DeliveryWorker, FORWARD, Sink};
use super::status::{SERVER_INFO, SERVER_LOCK, ServerInfo};

const ROUND: Duration = Duration::from_millis(500);

struct Housekeeping {
    hub: Hub,
    addresses: Addresses,
    /// Of two servers on one store, the second takes over when the first ends.
    server_lock: Option<HeldLock>,
    info: Option<ServerInfo>,
    sinks: HashSet<String>,
    is_over: Arc<AtomicBool>,
}

/// Ends the housekeeping, and the sinks' threads, when it is dropped.
#[derive(Debug)]
pub(super) struct HousekeepingGuard(Arc<AtomicBool>);

impl Drop for HousekeepingGuard {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The first round is done on return, so a new sink misses nothing that is posted afterwards.
pub(super) fn start(hub: Hub, addresses: Addresses) -> Result<HousekeepingGuard> {
    let (server_lock, info, sinks, is_over) = Default::default();
    let mut housekeeping = Housekeeping { hub, addresses, server_lock, info, sinks, is_over };
    let guard = HousekeepingGuard(Arc::clone(&housekeeping.is_over));
    housekeeping.round()?;
    std::thread::spawn(move || {
        while !housekeeping.is_over.load(Ordering::Relaxed) {
            std::thread::sleep(ROUND);
            housekeeping.round().unwrap_or_else(|error| super::report(&error.message));
        }
    });
    Ok(guard)
}

impl Housekeeping {
    fn round(&mut self) -> Result<()> {
        let cursor_map = &self.hub.feed.cursor_map;
        cursor_map.store.take_warnings().iter().for_each(|warning| super::report(warning));
        // The file is gone if the store was deleted and restored.
        if self.server_lock.is_none() || !cursor_map.local.path(SERVER_LOCK).exists() {
            (self.server_lock, self.info) = (cursor_map.local.try_lock(SERVER_LOCK)?, None);
        }
        if self.server_lock.is_none() {
            return Ok(());
        }
        let clients = self.hub.clients.connected.load(Ordering::Relaxed);
        let info = ServerInfo { addresses: self.addresses.clone(), clients };
        if self.info.as_ref() != Some(&info) {
            crate::presence::save(&cursor_map.local.path(SERVER_INFO), &info)?;
            self.info = Some(info);
        }
        for sink in Sink::all_in(&cursor_map.store.config()) {
            if sink.name != FORWARD && !self.sinks.contains(&sink.name) {
                sink.begin(cursor_map)?;
                self.sinks.insert(sink.name.clone());
                let (mut worker, is_over) =
                    (DeliveryWorker::new(cursor_map, &sink.name), self.is_over.clone());
                std::thread::spawn(move || worker.run_until(|| is_over.load(Ordering::Relaxed)));
            }
        }
        Ok(())
    }
}
