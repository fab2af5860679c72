//! A markdown file as a flat list of its blocks, each with the lines that it takes up.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::task_line::split_box;
use crate::formats::views::{fenced, list_item};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Kind {
    Heading(usize),
    /// A list item, inside this many others.
    Item(usize),
    Row {
        cells: Vec<String>,
        is_header: bool,
    },
    Paragraph,
    /// Code, a comment, a quotation or front matter: never a task or a heading.
    Literal,
}

#[derive(Debug)]
pub(super) struct Block {
    pub kind: Kind,
    /// Counted from 0. Those of an item include what is nested in it.
    pub lines: Range<usize>,
    /// Its heading or first paragraph, without markup.
    pub text: String,
    /// The line after that text.
    pub text_end: usize,
    /// The first words that are in bold.
    pub bold: Option<String>,
    /// How many bytes of the text are struck through.
    pub struck: usize,
}

pub(super) struct Outline<'a> {
    pub lines: Vec<&'a str>,
    pub blocks: Vec<Block>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        let source = mended(&lines);
        let starts = source.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        let mut walk = Walk { source: &source, starts, ..Walk::default() };
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
        for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
            walk.take(event, range);
        }
        Self { lines, blocks: walk.blocks }
    }

    /// The first heading, if it is of the top level and no text stands before it.
    pub fn title(&self) -> Option<&str> {
        self.title_block().map(|block| block.text.as_str())
    }

    pub fn title_block(&self) -> Option<&Block> {
        let first = self.blocks.iter().find(|block| block.kind != Kind::Literal);
        first.filter(|block| block.kind == Kind::Heading(1))
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        let headings = self.blocks.iter().filter(|block| matches!(block.kind, Kind::Heading(_)));
        headings.map(|block| block.text.as_str())
    }

    pub fn has_boxes(&self) -> bool {
        let mut items = self.blocks.iter().filter(|block| matches!(block.kind, Kind::Item(_)));
        items.any(|block| split_box(&block.text).0.is_some())
    }
}

/// The lines, without the margin that they share.
pub(super) fn dedented(lines: &[&str]) -> String {
    let filled = lines.iter().filter(|line| !line.is_empty());
    let margin = filled.map(|line| indent(line)).min().unwrap_or(0);
    let line = |line: &&str| {
        format!(
            "{}{}",
            " ".repeat(indent(line).saturating_sub(margin)),
            line.trim_start_matches([' ', '\t'])
        )
    };
    lines.iter().map(line).collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
}

/// In columns, with a tab stop every four.
pub(super) fn indent(line: &str) -> usize {
    let margin = line.chars().take_while(|c| matches!(c, ' ' | '\t'));
    margin.fold(0, |column, c| if c == '\t' { column / 4 * 4 + 4 } else { column + 1 })
}

/// How many lines the front matter takes up, with its two `---` lines.
pub(super) fn front_matter_lines(lines: &[&str]) -> usize {
    let start = lines.iter().take_while(|line| line.trim().is_empty()).count();
    let is_field = |line: &&str| line.contains(':') && !line.starts_with(['-', '*', '#']);
    match &lines[start..] {
        [rule, first, rest @ ..] if rule.trim() == "---" && is_field(first) => {
            let end = rest.iter().position(|line| matches!(line.trim_end(), "---" | "..."));
            end.map_or(0, |end| start + end + 3)
        }
        _ => 0,
    }
}

/// The text with sloppy lists corrected, keeping the line numbers. Strict markdown would misread
/// `-[ ]`, an item that is indented too far, or a `---` right under a line of text.
fn mended(lines: &[&str]) -> String {
    let (mut source, front_matter) = (String::new(), front_matter_lines(lines));
    // For each open item: where it was typed, and where its content starts now.
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (index, (line, is_fenced)) in lines.iter().zip(fenced(lines)).enumerate() {
        let (content, column) = (line.trim_start_matches([' ', '\t']), indent(line));
        let is_rule = content.len() >= 3 && content.chars().all(|c| "-* ".contains(c));
        let starts_with_digit = content.starts_with(|c: char| c.is_ascii_digit());
        let item = list_item(line).filter(|_| !is_fenced && !is_rule);
        match item {
            _ if index < front_matter => {}
            // A wrapped line may start with a year and a full stop.
            Some(item) if !starts_with_digit || content.find(['.', ')']) < Some(4) => {
                open.truncate(open.partition_point(|(typed, _)| *typed + 1 < column));
                let margin = open.last().map_or(0, |(_, content)| *content);
                open.push((column, margin + 2));
                // Markdown would read an empty bullet under a line of text as a heading's
                // underline.
                let item = if item.is_empty() { "…" } else { item };
                source += &format!("{}- {item}", " ".repeat(margin));
            }
            _ if is_rule && !is_fenced && content.len() == 3 && column == 0 => {
                open.clear();
                source += "***";
            }
            _ if content.is_empty() => {}
            _ => {
                let inside = open.partition_point(|(typed, _)| *typed < column);
                let is_lazy =
                    index > 0 && !lines[index - 1].is_empty() && !content.starts_with('#');
                if !is_lazy && !is_fenced {
                    open.truncate(inside);
                }
                let margin = inside.checked_sub(1).map_or(column, |last| open[last].1);
                source += &format!("{}{}", " ".repeat(margin), content.replace('\u{A0}', " "));
            }
        }
        source.push('\n');
    }
    source
}

#[derive(Default)]
struct Walk<'a> {
    source: &'a str,
    /// Where each line but the first starts.
    starts: Vec<usize>,
    blocks: Vec<Block>,
    items: usize,
    quotes: usize,
    /// The last block is still taking text.
    is_reading: bool,
    bold_from: Option<usize>,
    struck_from: usize,
    link: String,
}

impl Walk<'_> {
    fn lines_of(&self, range: &Range<usize>) -> Range<usize> {
        let line = |offset| self.starts.partition_point(|start| *start <= offset);
        // An item's range starts in the margin, and can end in that of the next one.
        let text = &self.source[range.clone()];
        let start = range.end - text.trim_start().len().max(text.len().min(1));
        let end = (range.start + text.trim_end().len()).max(start + 1);
        line(start)..line(end - 1) + 1
    }

    fn open(&mut self, kind: Kind, range: &Range<usize>) {
        let lines = self.lines_of(range);
        (self.is_reading, self.bold_from) = (kind != Kind::Literal, None);
        let text_end = lines.start + 1;
        self.blocks.push(Block {
            kind,
            lines,
            text: String::new(),
            text_end,
            bold: None,
            struck: 0,
        });
    }

    fn take(&mut self, event: Event, range: Range<usize>) {
        let is_outermost = self.items == 0;
        match event {
            Event::Start(Tag::BlockQuote(_)) => {
                if is_outermost && self.quotes == 0 {
                    self.open(Kind::Literal, &range);
                }
                (self.quotes, self.is_reading) = (self.quotes + 1, false);
            }
            Event::End(TagEnd::BlockQuote(_)) => self.quotes -= 1,
            _ if self.quotes > 0 => {}
            Event::Start(Tag::Item) => {
                self.open(Kind::Item(self.items), &range);
                self.items += 1;
            }
            Event::End(TagEnd::Item) => (self.items, self.is_reading) = (self.items - 1, false),
            Event::Start(Tag::Heading { level, .. }) if is_outermost => {
                self.open(Kind::Heading(level as usize), &range)
            }
            Event::Start(Tag::Paragraph) if is_outermost => self.open(Kind::Paragraph, &range),
            Event::Start(tag @ (Tag::TableHead | Tag::TableRow)) => {
                self.open(Kind::Row { cells: Vec::new(), is_header: tag == Tag::TableHead }, &range)
            }
            Event::End(TagEnd::TableCell) => {
                if let Some(Block { kind: Kind::Row { cells, .. }, text, .. }) =
                    self.blocks.last_mut()
                {
                    cells.push(std::mem::take(text).trim().to_owned());
                }
                self.bold_from = None;
            }
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) if is_outermost => {
                self.open(Kind::Literal, &range)
            }
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Table) => {
                self.is_reading = false
            }
            inline if self.is_reading => self.read(inline, range),
            _ => {}
        }
    }

    fn read(&mut self, event: Event, range: Range<usize>) {
        let is_text = matches!(event, Event::Text(_) | Event::Code(_) | Event::InlineHtml(_));
        let end = is_text.then(|| self.lines_of(&range).end);
        let Some(block) = self.blocks.last_mut() else { return };
        block.text_end = end.unwrap_or(block.text_end);
        // `__init__.py` is a name, not bold type.
        let is_name = || {
            let mut after = self.source[range.end..].chars();
            self.source[range.clone()].starts_with('_')
                && matches!((after.next(), after.next()), (Some('.' | '('), Some('a'..='z' | ')')))
        };
        match event {
            Event::InlineHtml(html) if html.starts_with("<br") => block.text.push(' '),
            Event::Text(text) | Event::InlineHtml(text) => block.text += &text,
            Event::Code(code) => block.text += &format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak => block.text.push('\n'),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_name() => {
                block.text += "__"
            }
            Event::Start(Tag::Strong) => self.bold_from = Some(block.text.len()),
            Event::End(TagEnd::Strong) if block.bold.is_none() => {
                block.bold = self.bold_from.map(|start| block.text[start..].to_owned())
            }
            Event::Start(Tag::Strikethrough) => self.struck_from = block.text.len(),
            Event::End(TagEnd::Strikethrough) => {
                block.struck += block.text.len().saturating_sub(self.struck_from)
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.link = dest_url.into_string()
            }
            Event::End(TagEnd::Link | TagEnd::Image) if !block.text.ends_with(&self.link) => {
                block.text += &format!(" ({})", std::mem::take(&mut self.link))
            }
            _ => {}
        }
    }
}
