//! Finding the decisions and memories that are tied to a file, without reading the others.

use crate::Result;
use crate::kernel::scope::Scope;
use crate::kernel::state::{Listings, Record, State, sortable};

/// A record that can be tied to files, folders and globs.
pub(crate) trait FileLinked: Record {
    fn files(&self) -> &[String];

    fn list_by_file(&self, lists: &mut Listings) {
        let mut names = Vec::new();
        for file in self.files() {
            let start = Scope::guessed(file).fixed_start();
            names.push(format!("{}-at/{start}", Self::KIND));
            names
                .extend(folders_above(&start).map(|above| format!("{}-below/{above}", Self::KIND)));
        }
        names.sort();
        names.dedup();
        names.into_iter().for_each(|name| lists.add(name, sortable(self.number())));
    }
}

fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    let folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
    folders.chain((path != ".").then_some("."))
}

/// The newest records, at most `limit`, whose files overlap any of `paths`.
pub(crate) fn linked_to<R: FileLinked>(
    state: &State,
    paths: &[String],
    limit: usize,
) -> Result<Vec<R>> {
    let mut found: Vec<R> = Vec::new();
    for path in paths {
        let scope = Scope::guessed(path);
        let start = scope.fixed_start();
        let at =
            folders_above(&start).chain([start.as_str()]).map(|at| format!("{}-at/{at}", R::KIND));
        let overlaps = |file: &String| Scope::guessed(file).overlaps(&scope, false);
        for list in at.chain([format!("{}-below/{start}", R::KIND)]) {
            let is_tied = |record: &R| Ok(record.files().iter().any(overlaps));
            found.extend(state.newest(&list).first_where(limit, is_tied)?);
        }
    }
    found.sort_by_key(|record| std::cmp::Reverse(record.number()));
    found.dedup_by_key(|record| record.number());
    found.truncate(limit);
    Ok(found)
}
