//! What `doctor` takes and reports. The checks themselves need a store, and are in `store/doctor.rs`.

input! {
    /// Checks the store. The index and the views are repaired even without `fix`.
    ///
    /// # Errors
    /// Only those that any call can return.
    pub struct Doctor {
        flags {
            /// Also set damaged lines of the journal aside, and put back missing files.
            fix,
        }
    }
}

output! {
    /// One thing that was checked.
    pub struct Check {
        /// What was checked, such as `journal`.
        name: String,
        /// Whether it is sound now.
        ok: bool,
        /// Whether it has no known fault, but was never seen to work. `ok` is then true.
        #[serde(default)]
        unconfirmed: bool,
        /// What was found, and what was done or should be.
        detail: String,
    }

    /// The state of a store.
    pub struct Health {
        /// Whether every check is sound now.
        ok: bool,
        /// The checks.
        checks: Vec<Check>,
    }
}

impl Check {
    /// A check that passed, or whose fault was repaired.
    pub fn passed(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.to_owned(), ok: true, unconfirmed: false, detail: detail.into() }
    }

    /// A check of something that has no known fault, but was never seen to work.
    #[doc(hidden)]
    pub fn unconfirmed(name: &str, detail: impl Into<String>) -> Self {
        Self { unconfirmed: true, ..Self::passed(name, detail) }
    }

    /// A check that found a fault. `detail` ends with the next step.
    pub fn failed(name: &str, detail: impl Into<String>) -> Self {
        Self { ok: false, ..Self::passed(name, detail) }
    }
}

impl Extend<Check> for Health {
    fn extend<I: IntoIterator<Item = Check>>(&mut self, checks: I) {
        self.checks.extend(checks);
        self.ok = self.checks.iter().all(|check| check.ok);
    }
}
