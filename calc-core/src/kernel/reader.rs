//! What a rule or a query can see: the state, the actor, the time and facts about the outside.

use std::cell::RefCell;
use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record_kind::HasPrefix;
use crate::base::actor::Identity;
use crate::base::ids::{self, Uid};
use crate::base::json::to_value;
use crate::kernel::config::{Config, LoadedConfig};
use crate::kernel::journal::Facts;
use crate::kernel::state::{Record, State};
use crate::kernel::workspace::Workspace;
use crate::{Error, ErrorCode, Result, Timestamp};

/// Rows in a list, unless the caller asks for all.
const DEFAULT_ROWS: usize = 50;

pub(crate) fn row_limit(limit: Option<u32>, all: bool) -> usize {
    match limit {
        _ if all => usize::MAX,
        Some(limit) => limit as usize,
        None => DEFAULT_ROWS,
    }
}

/// A record that people refer to by a short id.
pub(crate) trait Named: Record + HasPrefix {
    /// The command that lists them, for the hint in an error.
    const LISTED_BY: &'static str;

    fn id(&self) -> String {
        ids::display(Self::PREFIX, self.number())
    }

    /// The list that finds them by display id.
    fn by_id() -> String {
        super::state::id_list(Self::KIND)
    }

    /// Finds one by a name that is not its display id.
    fn by_other_name(_: &State, _: &str) -> Result<Option<Self>> {
        Ok(None)
    }
}

/// The state, as one actor sees it at one time.
pub(crate) struct Reader<'a> {
    pub state: State<'a>,
    /// The place in the journal that the state was folded up to.
    pub position: &'a crate::kernel::backend::Position,
    pub actor: Identity,
    pub now: Timestamp,
    pub workspace: &'a dyn Workspace,
    pub loaded: &'a LoadedConfig,
    pub facts: RefCell<Facts>,
    pub warnings: RefCell<Vec<String>>,
}

impl<'a> Deref for Reader<'a> {
    type Target = State<'a>;

    fn deref(&self) -> &State<'a> {
        &self.state
    }
}

impl<'a> Reader<'a> {
    /// The settings, or the defaults while `agents.yaml` has a mistake.
    pub fn config(&self) -> &'a Config {
        self.loaded.config()
    }

    /// The settings, for a rule whose result would be wrong under the defaults.
    pub fn sound_config(&self) -> Result<&'a Config> {
        self.loaded.mistake.clone().map_or(Ok(self.config()), Err)
    }

    /// Looks at something outside the state, once. The answer is journalled with the operation,
    /// and a replay gets that answer instead of looking again.
    pub fn observe<T: Serialize + DeserializeOwned>(
        &self,
        name: impl Into<String>,
        look: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let name = name.into();
        let known = self.facts.borrow().get(&name).map(T::deserialize);
        if let Some(Ok(fact)) = known {
            return Ok(fact);
        }
        let fact = look()?;
        self.facts.borrow_mut().insert(name, to_value(&fact));
        Ok(fact)
    }

    /// Finds a record by an id as somebody typed it.
    pub fn find<R: Named>(&self, typed: &str) -> Result<R> {
        let uid: Uid = self.observe(format!("{} {typed}", R::KIND), || {
            let typed = crate::base::ids::unguarded(typed);
            let id = ids::canonical(R::PREFIX, typed);
            let by_id = || id.as_ref().map_or(Ok(None), |id| self.lookup::<R>(&R::by_id(), id));
            // A file's `T030` is not CALC's `T-030`.
            let own = if ids::is_own_spelling(R::PREFIX, typed) { by_id()? } else { None };
            let found = match own {
                None => R::by_other_name(self, typed)?.map_or_else(by_id, |it| Ok(Some(it)))?,
                found => found,
            };
            found.map(|record| Uid::stored(record.uid())).ok_or_else(|| {
                let id = id.unwrap_or_else(|| format!("{:?}", crate::base::text::clip(typed, 80)));
                let hint = format!("`{}` shows the ids.", R::LISTED_BY);
                Error::new(ErrorCode::NotFound, format!("there is no {} {id}", R::KIND), hint)
            })
        })?;
        self.load(&uid)
    }

    /// The display id of a record that another one refers to.
    pub fn id_of<R: Named>(&self, uid: Option<&Uid>) -> Result<Option<String>> {
        let record = uid.map(|uid| self.get::<R>(uid)).transpose()?;
        Ok(record.flatten().map(|record| record.id()))
    }

    /// The display ids of records that another one refers to.
    pub fn ids_of<R: Named>(&self, uids: &[Uid]) -> Result<Vec<String>> {
        uids.iter().filter_map(|uid| self.id_of::<R>(Some(uid)).transpose()).collect()
    }

    /// Tells the caller something that is not part of the result.
    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.borrow_mut().push(warning.into());
    }
}
