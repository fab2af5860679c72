//! The parts of a digest that only this machine knows.

use std::path::Path;

use calc_core::Store;

use crate::Panes;

/// The panes and the bus, as sections for `BuildDigest`. Whatever is wrong with either leaves it out.
#[doc(hidden)]
pub fn machine_sections(store: &Store, folder: &Path) -> Vec<String> {
    let panes = Panes::new(store, folder).and_then(|panes| panes.list());
    let sections = [
        panes.ok().and_then(|panes| panes.digest_section()),
        #[cfg(feature = "bus")]
        crate::bus::BusStatus::of(store, folder).ok().and_then(|bus| bus.digest_section()),
    ];
    sections.into_iter().flatten().collect()
}
