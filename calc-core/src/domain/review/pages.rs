//! Cutting a patch into pages that an agent's tool can show whole.

/// Agent CLIs cut a command's output at about 30,000 characters.
const PAGE_BYTES: usize = 20_000;
const FILE_HEADER: &str = "diff --git ";

output! {
    /// A file that the work under review changes.
    pub struct ReviewedFile {
        /// From the project's root. git quotes a name that has unusual characters.
        path: String,
        /// How many lines were added.
        added: u64,
        /// How many lines were removed.
        removed: u64,
        /// The page of the diff that it starts on.
        page: u32,
    }
}

/// The part of the patch for each file.
fn sections(patch: &str) -> impl Iterator<Item = &str> {
    let starts = patch.match_indices(FILE_HEADER).map(|(place, _)| place);
    let mut starts: Vec<_> = starts.filter(|at| *at == 0 || patch[..*at].ends_with('\n')).collect();
    starts.push(patch.len());
    (1..starts.len()).map(move |next| &patch[starts[next - 1]..starts[next]])
}

fn describe(section: &str, page: usize) -> ReviewedFile {
    let (header, hunks) = section.split_once("\n@@").unwrap_or((section, ""));
    let renamed = header.lines().find_map(|line| line.strip_prefix("rename to "));
    // Unless it was renamed, the first line has the same name twice.
    let names = header.lines().next().unwrap_or_default().trim_start_matches(FILE_HEADER);
    let second = names.get(names.len() / 2 + 1..).unwrap_or(names).replacen("b/", "", 1);
    let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count() as u64;
    let path = renamed.map_or(second, str::to_owned);
    ReviewedFile { path, added: count('+'), removed: count('-'), page: page as u32 }
}

/// Each file of a patch, with its part of the patch.
pub fn patch_files(patch: &str) -> impl Iterator<Item = (ReviewedFile, &str)> {
    sections(patch).map(|section| (describe(section, 1), section))
}

/// The pages, which together are the whole patch, and its files. There is always a first page.
pub(super) fn paginate(patch: &str) -> (Vec<String>, Vec<ReviewedFile>) {
    let (mut pages, mut page, mut files) = (Vec::new(), String::new(), Vec::new());
    // The first page also has the list of files.
    let listed = (60 * sections(patch).count()).min(PAGE_BYTES / 2);
    let room = |pages: &Vec<String>| PAGE_BYTES - if pages.is_empty() { listed } else { 0 };
    for mut section in sections(patch) {
        if !page.is_empty() && page.len() + section.len() > room(&pages) {
            pages.push(std::mem::take(&mut page));
        }
        files.push(describe(section, pages.len() + 1));
        while section.len() > room(&pages) {
            let most = section.floor_char_boundary(room(&pages));
            let (start, rest) =
                section.split_at(section[..most].rfind('\n').map_or(most, |at| at + 1));
            pages.push(start.to_owned());
            section = rest;
        }
        page += section;
    }
    pages.push(page);
    (pages, files)
}
