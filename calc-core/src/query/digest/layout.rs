//! Fitting sections into a number of bytes.

use std::collections::HashSet;

use crate::Result;

/// Ends a part whose last sections had no room even for their headings.
const MORE_SECTIONS: &str = "(More: `calc digest --budget 30000`)\n";

/// One entry of a section. It may have several lines.
pub(super) struct Item {
    pub text: String,
    /// Of the items with one key, a digest shows only one.
    pub key: Option<String>,
}

impl From<String> for Item {
    fn from(text: String) -> Self {
        Self { text, key: None }
    }
}

/// The keys of the items that a digest already shows.
pub(super) type ShownKeys = HashSet<String>;

pub(super) struct Section<'a> {
    heading: String,
    /// Best first. They are fetched one by one, so a long list costs only what is shown.
    items: Box<dyn Iterator<Item = Result<Item>> + 'a>,
    /// An item that was fetched and did not fit.
    next: Option<Item>,
    /// The lines of the items that are shown.
    body: String,
    shown: usize,
    /// How many items are not shown, fetched or not.
    left: u64,
    /// What shows the rest.
    command: String,
    /// Items past this many get only the room that no other section wants.
    usual_rows: usize,
    /// Its items get room before any later section's heading does.
    is_essential: bool,
}

impl<'a> Section<'a> {
    pub fn new(heading: impl Into<String>, items: Vec<String>, command: impl Into<String>) -> Self {
        let total = items.len() as u64;
        Self::lazy(heading, items.into_iter().map(Ok), total, command)
    }

    pub fn lazy<T: Into<Item>>(
        heading: impl Into<String>,
        items: impl Iterator<Item = Result<T>> + 'a,
        total: u64,
        command: impl Into<String>,
    ) -> Self {
        Self {
            heading: heading.into(),
            items: Box::new(items.map(|item| item.map(Into::into)).fuse()),
            next: None,
            body: String::new(),
            shown: 0,
            left: total,
            command: command.into(),
            usual_rows: usize::MAX,
            is_essential: false,
        }
    }

    /// Counts items that `items` does not have among those left out.
    pub fn out_of(self, total: u64) -> Self {
        Self { left: total.max(self.left), ..self }
    }

    pub fn usual_rows(self, usual_rows: usize) -> Self {
        Self { usual_rows, ..self }
    }

    pub fn essential(self) -> Self {
        Self { is_essential: true, ..self }
    }

    /// The text before and after the body, with `left` items left out.
    fn frame(&self, left: u64) -> (String, String) {
        let end = match left {
            0 => "\n".to_owned(),
            left if self.command.is_empty() => format!("({left} more)\n\n"),
            left => format!("({left} more: `{}`)\n\n", self.command),
        };
        (format!("## {}\n", self.heading), end)
    }

    fn size_with(&self, body_bytes: usize, left: u64) -> usize {
        if body_bytes == 0 && left == 0 {
            return 0;
        }
        let (start, end) = self.frame(left);
        start.len() + body_bytes + end.len()
    }

    fn size(&self) -> usize {
        self.size_with(self.body.len(), self.left)
    }

    fn draw(&self) -> String {
        let (start, end) = self.frame(self.left);
        if self.size() == 0 { String::new() } else { start + &self.body + &end }
    }

    /// Fetches `next`, passing over repeats, which do not count as left out.
    fn fetch(&mut self, keys: &ShownKeys) -> Result<()> {
        loop {
            if self.next.is_none() {
                self.next = self.items.next().transpose()?;
            }
            let is_repeat =
                |item: &mut Item| item.key.as_ref().is_some_and(|key| keys.contains(key));
            if self.next.take_if(is_repeat).is_none() {
                return Ok(());
            }
            self.left = self.left.saturating_sub(1);
        }
    }

    /// Shows one more item if the section then takes at most `room`, and returns whether it did.
    fn grow(&mut self, room: usize, keys: &mut ShownKeys) -> Result<bool> {
        self.fetch(keys)?;
        let left = self.left.saturating_sub(1);
        let size_with = |item: &Item| self.size_with(self.body.len() + item.text.len() + 1, left);
        let fits = self.next.as_ref().map(size_with).is_some_and(|size| size <= room);
        let Some(item) = self.next.take_if(|_| fits) else { return Ok(false) };
        self.body += &item.text;
        self.body.push('\n');
        (self.shown, self.left) = (self.shown + 1, left);
        keys.extend(item.key);
        Ok(true)
    }
}

/// Sections that share some room, the most important first.
pub(super) struct Part<'a> {
    sections: Vec<Section<'a>>,
    /// How many of them have room for at least their heading.
    kept: usize,
}

impl<'a> Part<'a> {
    /// The first item of the first section is always shown, cut short if need be.
    pub fn new(mut sections: Vec<Section<'a>>, keys: &mut ShownKeys) -> Result<Self> {
        sections[0].grow(usize::MAX, keys)?;
        Ok(Self { sections, kept: 1 })
    }

    fn more_sections(&self) -> &'static str {
        let has_more = self.sections[self.kept..].iter().any(|section| section.left > 0);
        if has_more { MORE_SECTIONS } else { "" }
    }

    pub fn size(&self) -> usize {
        let sizes = self.sections[..self.kept].iter().map(Section::size);
        sizes.sum::<usize>() + self.more_sections().len()
    }

    /// Shows as many of each section's usual rows as fit in `room`. It can be called again with more room.
    pub fn fill(&mut self, room: usize, keys: &mut ShownKeys) -> Result<()> {
        while self.kept < self.sections.len() {
            let index = self.kept;
            self.sections[index].fetch(keys)?;
            self.kept += 1;
            if self.size() > room {
                self.kept -= 1;
                break;
            }
            if self.sections[index].is_essential {
                self.share(room, keys, |place, _| place == index)?;
            }
        }
        self.share(room, keys, |_, section| section.shown < section.usual_rows)
    }

    /// Shows as many rows past the usual ones as fit in `room`.
    pub fn fill_spare(&mut self, room: usize, keys: &mut ShownKeys) -> Result<()> {
        self.share(room, keys, |_, _| true)
    }

    /// Gives one more item at a time to the smallest section, so that a long one starves none.
    fn share(
        &mut self,
        room: usize,
        keys: &mut ShownKeys,
        may_grow: impl Fn(usize, &Section) -> bool,
    ) -> Result<()> {
        let (mut growing, mut used): (Vec<usize>, _) = ((0..self.kept).collect(), self.size());
        loop {
            growing.retain(|index| may_grow(*index, &self.sections[*index]));
            let smallest = growing.iter().min_by_key(|index| self.sections[**index].body.len());
            let Some(&index) = smallest else { return Ok(()) };
            let section = &mut self.sections[index];
            let others = used - section.size();
            if !section.grow(room.saturating_sub(others), keys)? {
                growing.retain(|other| *other != index);
            }
            used = others + section.size();
        }
    }

    pub fn omitted(&self) -> u64 {
        self.sections.iter().map(|section| section.left).sum()
    }

    /// The text in at most `room` bytes, not counting `after_first`, which follows the first
    /// section and is never cut.
    pub fn draw(&self, room: usize, after_first: &str) -> String {
        let first = super::within(&self.sections[0].draw(), room);
        let rest = self.sections[1..self.kept].iter().map(Section::draw).collect::<String>();
        let rest = Some(rest + self.more_sections()).filter(|_| self.size() <= room);
        first + after_first + &rest.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::{Part, Section, ShownKeys};

    #[test]
    fn text_after_the_first_section_is_whole_in_any_room() {
        for (room, expected) in [(0, "RECAP\n"), (100, "## One\na\n\nRECAP\n## Two\nb\n\n")] {
            let section = |heading, item: &str| Section::new(heading, vec![item.to_owned()], "");
            let keys = &mut ShownKeys::new();
            let mut part = Part::new(vec![section("One", "a"), section("Two", "b")], keys).unwrap();
            part.fill(room, keys).unwrap();
            assert_eq!(part.draw(room, "RECAP\n"), expected);
        }
    }
}
