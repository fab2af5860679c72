//! Markdown as a tree of a few kinds of node, from which the page builds elements. No HTML is made.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The fields that hold what somebody wrote at length.
const PROSE: [&str; 9] =
    ["body", "evidence", "fix", "next", "reason", "recap", "summary", "text", "why"];
/// A longer text is shown as it is.
const MAX_BYTES: usize = 200_000;
const MAX_DEPTH: usize = 24;

/// `value` as JSON, in which each record with prose gains `markdown`: a tree for each such field.
pub(super) fn with_trees(value: &impl Serialize) -> Value {
    let mut value = json!(value);
    add_trees(&mut value);
    value
}

fn add_trees(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(add_trees),
        Value::Object(fields) => {
            let mut trees = Map::new();
            for (name, field) in fields.iter_mut() {
                match field.as_str() {
                    Some(text) if PROSE.contains(&name.as_str()) && text.len() <= MAX_BYTES => {
                        let nodes = if name == "recap" { tree(&spaced(text)) } else { tree(text) };
                        trees.insert(name.clone(), nodes.into());
                    }
                    // A payload is shown exactly as it was sent.
                    _ if name.ends_with("payload") => {}
                    _ => add_trees(field),
                }
            }
            if !trees.is_empty() {
                fields.insert("markdown".to_owned(), trees.into());
            }
        }
        _ => {}
    }
}

/// A recap saves bytes by having no blank line after a list, and labels in place of headings.
fn spaced(recap: &str) -> String {
    let line = |line: &str| match line.strip_suffix(':') {
        _ if line.starts_with(['-', ' ', '>']) => format!("{line}\n"),
        Some(label) => format!("### {label}\n"),
        None => format!("\n{line}\n"),
    };
    recap.lines().map(line).collect()
}

/// A node is a string, or `[kind, detail, ...children]`.
fn tree(text: &str) -> Vec<Value> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut node, mut parents, mut too_deep) = (Vec::new(), Vec::new(), 0);
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Start(_) if parents.len() == MAX_DEPTH => too_deep += 1,
            Event::End(_) if too_deep > 0 => too_deep -= 1,
            Event::Start(tag) => parents.push(std::mem::replace(&mut node, start_of(&tag))),
            Event::End(_) => {
                let child = std::mem::replace(&mut node, parents.pop().unwrap_or_default());
                node.push(child.into());
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                node.push(json!(*text));
            }
            Event::Code(text) => node.push(json!(["code", null, *text])),
            Event::SoftBreak | Event::HardBreak => node.push(json!("\n")),
            Event::Rule => node.push(json!(["rule", null])),
            Event::TaskListMarker(is_ticked) => node.push(json!(["checkbox", is_ticked])),
            _ => {}
        }
    }
    node
}

fn start_of(tag: &Tag) -> Vec<Value> {
    let (kind, detail) = match tag {
        Tag::Paragraph | Tag::HtmlBlock => ("paragraph", Value::Null),
        Tag::Heading { level, .. } => ("heading", json!(*level as u8)),
        Tag::BlockQuote(_) => ("quote", Value::Null),
        Tag::CodeBlock(_) => ("block", Value::Null),
        Tag::List(first) => ("list", json!(first)),
        Tag::Item => ("item", Value::Null),
        Tag::Table(_) => ("table", Value::Null),
        Tag::TableHead => ("head", Value::Null),
        Tag::TableRow => ("row", Value::Null),
        Tag::TableCell => ("cell", Value::Null),
        Tag::Emphasis => ("emphasis", Value::Null),
        Tag::Strong => ("strong", Value::Null),
        Tag::Strikethrough => ("struck", Value::Null),
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => ("link", json!(**dest_url)),
        _ => ("other", Value::Null),
    };
    vec![kind.into(), detail]
}
