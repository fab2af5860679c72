//! Shared memory: what one agent learned, kept for the others.

use serde::{Deserialize, Serialize};

use crate::base::ids::Uid;
use crate::base::{escape, text};
use crate::kernel::change::Change;
use crate::kernel::effect::Effect;
use crate::kernel::file_links::{FileLinked, linked_to};
use crate::kernel::reader::{Named, Reader, row_limit};
use crate::kernel::state::{Listings, Record, sortable};
use crate::kernel::topics::Topic;
use crate::{Error, ErrorCode, Result, Timestamp};

pub(crate) mod instructions;

const EVER: &str = "memories";
pub(crate) const PINNED: &str = "memories/pinned";
const PROMOTED: &str = "memories/promoted";
/// The name of the managed block that holds promoted rules.
const RULES_BLOCK: &str = "rules";

/// The memories in force, of one kind or of all.
pub(crate) fn in_force(kind: Option<MemoryKind>) -> String {
    format!("memories/in-force/{}", kind.map_or("", MemoryKind::as_str))
}

choice! {
    /// What kind of thing was learned.
    #[derive(Default)]
    pub enum MemoryKind as "kind of memory" {
        /// How to do something here.
        #[default]
        Skill = "skill",
        /// A mistake, and what is right instead.
        Correction = "correction",
        /// Something to do always, or never.
        Rule = "rule",
        /// What was tried, and why it failed.
        Failure = "failure",
    }
}

output! {
    /// Something that was learned.
    pub struct Memory {
        /// Such as `K-001`.
        id: String,
        /// What kind of thing it is.
        kind: MemoryKind,
        /// What was learned.
        text: String,
        /// The files that it is about.
        files: Vec<String>,
        /// Who recorded it.
        by: String,
        /// When.
        at: Timestamp,
        /// Whether it is in the agents' instruction files.
        promoted: bool,
        /// Whether it no longer holds.
        retired: bool,
        /// Whether the digest shows it first.
        #[serde(default)]
        pinned: bool,
    }

    /// Some memories.
    pub struct MemoryList {
        /// Newest first.
        memories: Vec<Memory>,
        /// How many more there are.
        omitted: u64,
    }
}

input! {
    /// Keeps something that was learned.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank, or a path is not valid.
    pub struct Remember {
        required {
            /// What kind of thing it is.
            kind: MemoryKind,
            /// What was learned.
            text: String,
        }
        lists {
            /// The files that it is about.
            files,
        }
        flags {
            /// Pin it, so that the digest shows it first however old it is.
            pin,
        }
    }

    /// Marks a memory as no longer holding, and takes it out of the instruction files.
    ///
    /// # Errors
    /// - `not_found`: there is no such memory.
    /// - `invalid_input`: an instruction file cannot be edited safely, as when its block has lost a
    ///   marker.
    pub struct RetireMemory {
        required {
            /// The memory.
            id: String,
        }
    }

    /// Writes a rule into a managed block of `CLAUDE.md`, `AGENTS.md` and `GEMINI.md`.
    ///
    /// # Errors
    /// - `not_found`: there is no such memory.
    /// - `wrong_state`: it is retired, or is neither a rule nor a correction.
    /// - `invalid_input`: an instruction file cannot be edited safely, as when its block has lost a
    ///   marker.
    /// - `refused`: the store has no project to write to.
    pub struct PromoteMemory {
        required {
            /// A rule or a correction.
            id: String,
        }
    }

    /// The memories in force.
    ///
    /// # Errors
    /// - `invalid_input`: a path is not valid.
    pub struct ListMemories {
        lists {
            /// Only those in force that are tied to these files.
            files,
        }
        options {
            /// Only those of this kind.
            kind: MemoryKind,
            /// The most rows to return. The default is 50.
            limit: u32,
        }
        flags {
            /// Include those that were retired.
            retired,
            /// Return every row.
            all,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MemoryRecord {
    pub uid: Uid,
    pub number: u64,
    pub kind: MemoryKind,
    pub text: String,
    pub files: Vec<String>,
    pub by: String,
    pub at: Timestamp,
    pub promoted: bool,
    pub retired: bool,
    pub pinned: bool,
}

impl Record for MemoryRecord {
    const KIND: &'static str = "memory";

    fn uid(&self) -> &str {
        &self.uid
    }

    fn number(&self) -> u64 {
        self.number
    }

    fn list_in(&self, lists: &mut Listings) {
        let place = sortable(self.number);
        lists.add(Self::by_id(), self.id());
        lists.add(EVER, &place);
        if self.retired {
            return;
        }
        lists.add_counted(in_force(None), &place);
        lists.add_counted(in_force(Some(self.kind)), &place);
        self.list_by_file(lists);
        if self.pinned {
            lists.add_counted(PINNED, &place);
        }
        if self.promoted {
            lists.add(PROMOTED, place);
        }
    }
}

impl Named for MemoryRecord {
    const LISTED_BY: &'static str = "calc memory list";
}

impl FileLinked for MemoryRecord {
    fn files(&self) -> &[String] {
        &self.files
    }
}

impl MemoryRecord {
    pub fn view(self) -> Memory {
        let id = self.id();
        let Self { kind, text, files, by, at, promoted, retired, pinned, .. } = self;
        Memory { id, kind, text, files, by, at, promoted, retired, pinned: pinned && !retired }
    }
}

impl Remember {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Memory> {
        let memory = MemoryRecord {
            uid: change.new_uid::<MemoryRecord>(),
            number: change.next_number::<MemoryRecord>()?,
            kind: self.kind,
            text: text::required(self.kind.as_str(), &self.text)?,
            files: change.paths(&self.files)?,
            by: change.actor.handle.clone(),
            at: change.now,
            pinned: self.pin,
            ..MemoryRecord::default()
        };
        change.save(Topic::MEMORY_ADDED, &memory)?;
        Ok(memory.view())
    }
}

impl RetireMemory {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Memory> {
        let memory = change.find::<MemoryRecord>(&self.id)?;
        // Retiring it again rewrites the files, in case that failed the first time.
        let may_be_published = memory.promoted || memory.retired;
        let memory = MemoryRecord { retired: true, promoted: false, ..memory };
        change.save(Topic::MEMORY_RETIRED, &memory)?;
        if may_be_published {
            publish_rules(change)?;
        }
        Ok(memory.view())
    }
}

impl PromoteMemory {
    pub(crate) fn apply(&self, change: &mut Change) -> Result<Memory> {
        let memory = MemoryRecord { promoted: true, ..change.find(&self.id)? };
        if memory.retired || !matches!(memory.kind, MemoryKind::Rule | MemoryKind::Correction) {
            let what = if memory.retired { "retired".into() } else { format!("a {}", memory.kind) };
            let message = format!(
                "{} is {what}, and only a rule or a correction can be promoted",
                memory.id()
            );
            let hint = "Word it as a rule with `calc remember rule TEXT`, and promote that.";
            return Err(Error::new(ErrorCode::WrongState, message, hint));
        }
        change.save(Topic::MEMORY_PROMOTED, &memory)?;
        publish_rules(change)?;
        Ok(memory.view())
    }
}

/// Redraws the promoted rules, if there are any, after their text may have changed.
pub(crate) fn republish_rules(change: &mut Change) -> Result<()> {
    let has_rules = change.list::<MemoryRecord>(PROMOTED).next().is_some();
    if has_rules { publish_rules(change) } else { Ok(()) }
}

/// Rewrites the rules block in the instruction files. It is written whole, so repeating is
/// harmless.
fn publish_rules(change: &mut Change) -> Result<()> {
    let line = |rule: MemoryRecord| {
        let about = if rule.files.is_empty() {
            String::new()
        } else {
            format!(" ({})", rule.files.join(", "))
        };
        format!("- {}\n", escape::inline(&(rule.text + &about), usize::MAX))
    };
    let rules: String = change.list(PROMOTED).all()?.into_iter().map(line).collect();
    let block = format!(
        "## Team rules\n\nChange these with `calc promote` and `calc memory retire`.\n\n{rules}"
    );
    let block = Some(block.as_str()).filter(|_| !rules.is_empty());
    let mut updates = Vec::new();
    // With this fact in the journal, a replay of any version leaves the files alone.
    change.observe("instruction files", || {
        instructions::plan(change.workspace, &instructions::FILES, RULES_BLOCK, block)
            .map(|planned| updates = planned)
    })?;
    let write = |update: instructions::FileUpdate| Effect::WriteFile {
        path: update.path,
        text: update.after,
    };
    change.effects.extend(updates.into_iter().map(write));
    Ok(())
}

impl ListMemories {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<MemoryList> {
        let limit = row_limit(self.limit, self.all);
        let (mut records, mut total): (Vec<MemoryRecord>, _) = match (&self.files[..], self.retired)
        {
            ([], false) => (
                reader.newest(&in_force(self.kind)).first(limit)?,
                Some(reader.count(&in_force(self.kind))?),
            ),
            ([], true) => (reader.newest(EVER).all()?, None),
            (files, _) => (linked_to(reader, &reader.paths(files)?, usize::MAX)?, None),
        };
        records.retain(|memory| self.kind.is_none_or(|kind| kind == memory.kind));
        let total = *total.get_or_insert(records.len() as u64);
        let memories: Vec<_> = records.into_iter().take(limit).map(MemoryRecord::view).collect();
        Ok(MemoryList { omitted: total - memories.len() as u64, memories })
    }
}
