//! Keeping count of an import as it goes.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::ImportReport;
use crate::Result;
use crate::base::ids::Uid;
use crate::kernel::reader::Reader;
use crate::kernel::state::Record;

/// Called with an import's current step, the amount done and the total.
pub(crate) type Progress<'a> = &'a dyn Fn(&str, u64, u64);

pub(super) struct Tally<'a> {
    pub report: ImportReport,
    /// For each `FILE, line` or the like, the places whose items the store already has.
    present: BTreeMap<String, Vec<String>>,
    progress: Progress<'a>,
    total: u64,
    done: u64,
}

impl<'a> Tally<'a> {
    pub fn new(report: ImportReport, total: usize, progress: Progress<'a>) -> Self {
        Self { report, present: BTreeMap::new(), progress, total: total as u64, done: 0 }
    }

    pub fn warn(&mut self, origin: &str, warning: impl Display) {
        self.report.warnings.push(format!("{origin}: {warning}"));
    }

    pub fn step(&mut self) {
        self.done += 1;
        (self.progress)("adding items", self.done, self.total);
    }

    pub fn add(&mut self) {
        self.report.imported += 1;
        self.step();
    }

    pub fn update(&mut self) {
        self.report.updated += 1;
        self.step();
    }

    pub fn skip(&mut self, origin: &str) {
        let (file, line) = origin.rsplit_once(' ').unwrap_or((origin, "1"));
        self.present.entry(file.to_owned()).or_default().push(line.to_owned());
        self.report.skipped += 1;
        self.step();
    }

    /// Whether the store lacks the record. If it has it, that is counted.
    pub fn is_new<R: Record>(&mut self, reader: &Reader, uid: &Uid, origin: &str) -> Result<bool> {
        let is_new = reader.get::<R>(uid)?.is_none();
        if !is_new {
            self.skip(origin);
        }
        Ok(is_new)
    }

    /// The report. If nothing was new, it gives only the count of duplicates and not their lines.
    pub fn finish(mut self) -> ImportReport {
        for (file, lines) in self.present.iter().filter(|_| self.report.imported > 0) {
            let (plural, lines) = (if lines.len() == 1 { "" } else { "s" }, lines.join(", "));
            self.report.warnings.push(format!("{file}{plural} {lines}: already in the store"));
        }
        self.report
    }
}
