//! Fitting sections into a number of bytes.

use super::Digest;

pub(super) struct Section {
    pub heading: String,
    /// Best first. An item may have several lines.
    pub items: Vec<String>,
    /// How many there are in all, fetched or not.
    pub total: u64,
    /// What shows the rest.
    pub command: String,
}

impl Section {
    pub fn new(heading: impl Into<String>, items: Vec<String>, command: impl Into<String>) -> Self {
        Self { heading: heading.into(), total: items.len() as u64, items, command: command.into() }
    }

    pub fn out_of(self, total: u64) -> Self {
        Self { total: total.max(self.total), ..self }
    }

    fn draw(&self, shown: usize) -> String {
        if self.total == 0 {
            return String::new();
        }
        let mut text = format!("## {}\n", self.heading);
        text.extend(self.items[..shown].iter().map(|item| format!("{item}\n")));
        match self.total - shown as u64 {
            0 => {}
            left if self.command.is_empty() => text += &format!("({left} more)\n"),
            left => text += &format!("({left} more: `{}`)\n", self.command),
        }
        text + "\n"
    }
}

/// Gives each section in turn one more item while there is room, so that a long one starves none.
pub(super) fn fit(sections: &[Section], room: usize) -> Digest {
    const REST: &str = "(More: `calc digest --budget 30000`)\n";
    let mut shown: Vec<usize> = (0..sections.len()).map(|index| usize::from(index == 0)).collect();
    shown[0] = shown[0].min(sections[0].items.len());
    let mut sizes: Vec<usize> =
        sections.iter().zip(&shown).map(|(section, shown)| section.draw(*shown).len()).collect();
    let mut kept = sections.len();
    let used = |sizes: &[usize], kept| {
        sizes[..kept].iter().sum::<usize>() + if kept < sizes.len() { REST.len() } else { 0 }
    };
    while kept > 1 && used(&sizes, kept) > room {
        kept -= 1;
    }
    let mut growing: Vec<usize> = (0..kept).collect();
    while !growing.is_empty() {
        growing.retain(|&index| {
            let section = &sections[index];
            let size =
                (shown[index] < section.items.len()).then(|| section.draw(shown[index] + 1).len());
            let size = size.filter(|size| used(&sizes, kept) - sizes[index] + size <= room);
            size.map(|size| (shown[index], sizes[index]) = (shown[index] + 1, size)).is_some()
        });
    }
    let mut text: String = (0..kept).map(|index| sections[index].draw(shown[index])).collect();
    if sections[kept..].iter().any(|section| section.total > 0) {
        text += REST;
    }
    let omitted =
        sections.iter().zip(shown).map(|(section, shown)| section.total - shown as u64).sum();
    Digest { text: super::within(&text, room), omitted }
}
