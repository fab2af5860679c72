//! Telling what kind of file a markdown file is.

use super::checklist::{boxed, split_number, split_t_id};
use super::entries::{self, Genre};
use super::labels::{has_phrase, status_in};
use super::outline::{Kind, Outline};
use super::source::Document;
use super::{ImportFormat, adr, board, spec_kit};
use crate::base::text;

pub(super) const ADR_FOLDERS: [&str; 5] =
    ["adr", "adrs", "decisions", "architecture-decisions", "decision-records"];
/// The boxes in such a document are requirements and reminders.
const DOCUMENTS: [&str; 5] = ["prd", "spec", "specification", "requirements", "contributing"];

fn by_words(name: &str) -> Option<ImportFormat> {
    text::words(name).find_map(|word| match word.as_str() {
        "decisions" | "decision" | "decisionlog" | "adr" | "adrs" => Some(ImportFormat::Decisions),
        "todo" | "todos" | "tasks" | "state" | "board" | "backlog" => Some(ImportFormat::Board),
        "log" | "worklog" | "devlog" | "changelog" | "journal" | "handoffs" => {
            Some(ImportFormat::Log)
        }
        "handoff" | "handover" | "activecontext" => Some(ImportFormat::Handoff),
        _ => None,
    })
}

/// By the marks of a known tool, then the file's name, its title and its headings.
pub(super) fn format_of(document: &Document, outline: &Outline) -> Option<ImportFormat> {
    let (name, title) = (document.name(), outline.title().unwrap_or_default());
    let folder = document.folder_name().to_lowercase();
    let is_numbered = name.starts_with(char::is_numeric) || has_phrase(name, &["adr", "decision"]);
    let is_adr = match ADR_FOLDERS.contains(&folder.as_str()) && is_numbered {
        true => !adr::is_furniture(name),
        false => adr::has_sections(outline) && (is_numbered || by_words(name).is_none()),
    };
    if is_adr {
        return Some(ImportFormat::Adr);
    }
    let named = by_words(name);
    let is_plan = title.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("plan:"));
    if named.is_none() && is_plan && outline.has_boxes() {
        return Some(ImportFormat::Plan);
    }
    if named.is_none_or(|named| named == ImportFormat::Board)
        && let Some(format) = by_boxes(document, outline)
    {
        return Some(format);
    }
    let is_progress = (folder == "memory-bank" && has_phrase(name, &["progress"]))
        || outline.headings().any(|heading| has_phrase(heading, &["what works", "left to build"]));
    let genre = entries::genre_of(outline);
    match named.or_else(|| by_words(title)) {
        Some(ImportFormat::Handoff) if genre == Some(Genre::Log) => Some(ImportFormat::Log),
        _ if named.is_none() && is_progress && !has_phrase(title, &["handoff", "handover"]) => {
            Some(ImportFormat::MemoryBank)
        }
        Some(format) => Some(format),
        None if has_phrase(name, &DOCUMENTS) => None,
        None => match genre {
            Some(Genre::Log) => Some(ImportFormat::Log),
            Some(Genre::Decisions) => Some(ImportFormat::Decisions),
            None => has_statuses(outline).then_some(ImportFormat::Board),
        },
    }
}

fn by_boxes(document: &Document, outline: &Outline) -> Option<ImportFormat> {
    let boxes = outline.blocks.iter().filter_map(|block| boxed(outline, block));
    let boxes: Vec<String> = boxes.map(|(_, text)| text).collect();
    let most =
        |test: fn(&str) -> bool| boxes.iter().filter(|it| test(it)).count() * 2 > boxes.len();
    let text = document.text.to_lowercase();
    let is_kiro = format!("/{}", document.place).contains("/.kiro/")
        && document.name().eq_ignore_ascii_case("tasks.md");
    let has_kiro_marks = text.contains("_requirements:")
        || has_phrase(outline.title().unwrap_or_default(), &["implementation plan"]);
    let has_spec_kit_marks = text.contains(" [p] ")
        || text.contains(" [us1] ")
        || outline.headings().any(spec_kit::is_phase);
    if has_spec_kit_marks && most(|it| split_t_id(it).0.is_some_and(|id| !id.contains('-'))) {
        Some(ImportFormat::SpecKit)
    } else if (is_kiro && !boxes.is_empty())
        || (has_kiro_marks
            && most(|it| split_number(it.trim_start_matches(['*', ' '])).0.is_some()))
    {
        Some(ImportFormat::Kiro)
    } else {
        None
    }
}

/// Whether anything in the file gives a task's status: a box, a column, a card or its sections.
fn has_statuses(outline: &Outline) -> bool {
    let mut sections: Vec<_> = outline.headings().filter_map(status_in).collect();
    sections.dedup();
    let is_status = |name: &str| name.trim().eq_ignore_ascii_case("status");
    let has_column = outline.blocks.iter().any(|block| {
        matches!(&block.kind, Kind::Row { cells, is_header: true } if cells.iter().any(|it| is_status(it)))
    });
    outline.has_boxes() || sections.len() > 1 || has_column || board::has_cards(outline)
}
