//! Whether the keys typed in a process's terminal go to it.

use std::process::Command;

/// Whether another job, such as the shell that it was suspended to, has the process's terminal.
pub(super) fn is_in_background(id: u32) -> bool {
    let groups = match std::fs::read(format!("/proc/{id}/stat")) {
        Ok(stat) => String::from_utf8_lossy(&stat).rsplit_once(") ").and_then(|(_, fields)| {
            let fields: Vec<_> = fields.split(' ').collect();
            Some(format!("{} {}", fields.get(2)?, fields.get(5)?))
        }),
        Err(_) if std::path::Path::new("/proc/self").exists() => None,
        Err(_) => {
            let ps = Command::new("ps")
                .args(["-o", "pgid=", "-o", "tpgid=", "-p", &id.to_string()])
                .output();
            ps.ok().map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        }
    };
    let groups = groups.unwrap_or_default();
    let groups: Vec<i64> =
        groups.split_whitespace().filter_map(|group| group.parse().ok()).collect();
    matches!(groups[..], [own, foreground] if foreground > 0 && own != foreground)
}
