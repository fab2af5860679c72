//! Processes on Linux, read from `/proc`.

use std::fs;

use super::{Process, Running, namespace};

pub(super) fn find(id: u32) -> Option<Running> {
    let read = |name: &str| {
        let bytes = fs::read(format!("/proc/{id}/{name}")).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let stat = read("stat")?;
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let (state, parent, started) = (fields.first()?, fields.get(1)?, fields.get(19)?);
    Some(Running {
        process: Process { id, started: (*started).to_owned(), namespace: namespace() },
        parent: parent.parse().ok()?,
        arguments: read("cmdline")?.split_terminator('\0').map(str::to_owned).collect(),
        is_zombie: *state == "Z",
    })
}

/// The path of a process's stdin.
pub(super) fn input(id: u32) -> Option<String> {
    Some(fs::read_link(format!("/proc/{id}/fd/0")).ok()?.display().to_string())
}
