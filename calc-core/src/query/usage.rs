//! Adding up what runs and recorded sessions have used.

use std::collections::{BTreeMap, HashSet};

use crate::base::ids::Uid;
use crate::domain::conversation::storage::ConversationStorage;
use crate::domain::run::RunRecord;
use crate::domain::session;
use crate::domain::task::record::TaskRecord;
use crate::domain::usage::Spell;
use crate::kernel::reader::{Named, Reader};
use crate::{Result, ShowUsage, Timestamp, Usage, UsageReport, UsageRow};

/// Everything that was used, each part with its agent.
fn spells(reader: &Reader, storage: &dyn ConversationStorage) -> Result<Vec<(String, Spell)>> {
    let (mut spells, mut counted) = (Vec::new(), HashSet::new());
    for run in reader.all::<RunRecord>()? {
        if let Some(spell) = run.spell() {
            spells.push((run.by.agent, spell));
            counted.extend(run.by.session);
        }
    }
    for conversation in storage.headers() {
        let who = conversation.who;
        // A run whose hooks fired is a recorded session too.
        if who.session.is_some_and(|session| counted.contains(&session)) {
            continue;
        }
        // A session that an earlier release recorded has only its total.
        let dated = conversation.spells.iter().map(|spell| spell.tokens);
        let tokens = dated.fold(conversation.tokens, u64::saturating_sub);
        let undated = Spell { at: conversation.updated_at, tokens, ..Spell::default() };
        let all = conversation.spells.into_iter().chain((tokens > 0).then_some(undated));
        spells.extend(all.map(|spell| (who.agent.clone(), spell)));
    }
    Ok(spells)
}

fn rows(totals: impl IntoIterator<Item = (Option<String>, Usage)>) -> Vec<UsageRow> {
    let row = |(name, Usage { tokens, cost_usd })| UsageRow { name, tokens, cost_usd };
    totals.into_iter().map(row).collect()
}

fn largest_first(totals: BTreeMap<Option<String>, Usage>) -> Vec<UsageRow> {
    let mut rows = rows(totals);
    rows.sort_by_key(|row| std::cmp::Reverse(row.tokens));
    rows
}

impl ShowUsage {
    pub(crate) fn answer(
        &self,
        reader: &Reader,
        storage: &dyn ConversationStorage,
        day_of: &dyn Fn(Timestamp) -> String,
    ) -> Result<UsageReport> {
        let named = self.agent.as_ref().map(|name| session::find_recipient(reader, name));
        let only_agent = named.map(|name| session::identity_of(reader, &name?)).transpose()?;
        let only_task = self.task.as_ref().map(|id| reader.find::<TaskRecord>(id)).transpose()?;
        let is_wanted = |task: &Option<TaskRecord>| match (&only_task, task) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(only), Some(task)) => {
                task.uid == only.uid || task.pair.as_ref().is_some_and(|pair| pair.of == only.uid)
            }
        };
        let mut of_task: BTreeMap<Option<Uid>, Vec<(String, Spell)>> = BTreeMap::new();
        for (agent, spell) in spells(reader, storage)? {
            if Some(spell.at) >= self.since
                && only_agent.as_ref().is_none_or(|only| only.agent == agent)
            {
                of_task.entry(spell.task.clone()).or_default().push((agent, spell));
            }
        }
        let mut total = Usage::default();
        let [mut by_agent, mut by_task, mut by_day] = [(); 3].map(|()| BTreeMap::<_, Usage>::new());
        for (uid, spells) in of_task {
            let task = uid.map(|uid| reader.get::<TaskRecord>(&uid)).transpose()?.flatten();
            for (agent, spell) in spells.into_iter().filter(|_| is_wanted(&task)) {
                total += spell.usage();
                *by_agent.entry(Some(agent)).or_default() += spell.usage();
                *by_task.entry(task.as_ref().map(Named::id)).or_default() += spell.usage();
                *by_day.entry(Some(day_of(spell.at))).or_default() += spell.usage();
            }
        }
        Ok(UsageReport {
            total,
            by_agent: largest_first(by_agent),
            by_task: largest_first(by_task),
            by_day: rows(by_day.into_iter().rev()),
        })
    }
}
