//! Files that people keep by hand: the samples, the ways that editors save them, and the tasks read from them.

use super::{Sandbox, column};

/// The path of a file in `tests/samples`.
pub fn sample(name: &str) -> String {
    format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn sample_text(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}

/// The text as editors save it, each with the name of the way.
pub fn resaves(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 = |unit: fn(u16) -> [u8; 2], text: &str| {
        format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect()
    };
    let indent_with_tabs = |line: &str| {
        let spaces = line.len() - line.trim_start_matches(' ').len();
        format!("{}{}\n", "\t".repeat(spaces.div_ceil(4)), &line[spaces..])
    };
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("BOM", format!("\u{FEFF}{text}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes, &text.replace('\n', "\r\n"))),
        ("UTF-16BE", utf16(u16::to_be_bytes, text)),
        ("tabs", text.lines().map(indent_with_tabs).collect::<String>().into()),
        ("trailing spaces", text.replace('\n', "  \n").into()),
        ("no final newline", text.trim_end().into()),
    ]
}

/// Each task as `status: title`, in the order of their ids.
pub fn tasks(sandbox: &Sandbox) -> Vec<String> {
    let list = &sandbox.json(&["task", "list", "--all"])["tasks"];
    let [ids, statuses, titles] = ["id", "status", "title"].map(|field| column(list, field));
    let mut rows: Vec<_> = ids.iter().zip(statuses.iter().zip(titles)).collect();
    rows.sort();
    rows.into_iter().map(|(_, (status, title))| format!("{status}: {title}")).collect()
}

/// The charter that the first release gave to a new store.
pub const FORMER_CHARTER: &str = include_str!("../compat/stores/format-1/store/CHARTER.md");
