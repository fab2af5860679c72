//! The block that a person carries to the next AI.

use super::PROTOCOL;
use super::document::Handoff;
use super::topic::Topic;
use crate::base::text;

pub(super) const BODY_PLACEHOLDER: &str = "Your entry.";
pub(super) const HANDOFF_PLACEHOLDER: &str = "What the next participant should do.";

/// `link` is where an AI that cannot reach the project reads the file.
pub(super) fn block(
    topic: &Topic,
    from: &str,
    handoff: &Handoff,
    to: Option<&str>,
    link: Option<&str>,
) -> String {
    let path = &topic.path;
    let greeting = to.map_or("It is your turn".to_owned(), |to| format!("{to}, it is your turn"));
    let asked = [&handoff.text].into_iter().chain(&handoff.details).cloned();
    let asked = text::quote(&asked.collect::<Vec<_>>().join("\n"));
    let (place, how) = match to.filter(|to| topic.roster.is_read_only(to)) {
        None => (
            path.clone(),
            format!(
                "Read the file and add your entry, as {PROTOCOL} says:\n\
                 calc{} notepad append --topic {} --handoff \"what is next\" \"your entry\"",
                to.map(|to| format!(" --as {}", shell_word(to))).unwrap_or_default(),
                shell_word(path),
            ),
        ),
        Some(to) => (
            link.map_or_else(|| format!("{path}, which I will paste below"), str::to_owned),
            format!(
                "Read the file. You cannot write to it, so answer with one code block in this \
                 form, and I will add it:\n\n## [{to}, HH:MM]\n\n{BODY_PLACEHOLDER}\n\n\
                 **→ Handoff to {from}:** {HANDOFF_PLACEHOLDER}"
            ),
        ),
    };
    format!("{greeting} in our shared notepad: {place}\n\n{from} hands off:\n{asked}\n\n{how}\n")
}

/// A word as it is typed in a shell, quoted if it must be.
pub fn shell_word(word: &str) -> String {
    match !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./+:=@".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// The web page of a file, from a remote's address. It never holds the address's user or password.
pub(super) fn web_link(remote: &str, branch: &str, path: &str) -> Option<String> {
    let (scheme, address) = remote.split_once("://").unwrap_or(("scp", remote));
    let (server, project) = address.split_once(if scheme == "scp" { ':' } else { '/' })?;
    let server = server.rsplit('@').next()?;
    let (scheme, host) = match scheme {
        "http" | "https" => (scheme, server),
        "ssh" | "git" | "git+ssh" | "scp" => ("https", server.split(':').next()?),
        _ => return None,
    };
    let project = project.split(['?', '#']).next()?.trim_matches('/').trim_end_matches(".git");
    let view = match host {
        _ if !host.contains('.') || host.contains('/') || project.contains('@') => return None,
        _ if host.contains("gitlab") => "-/blob",
        _ if host.contains("bitbucket") => "src",
        _ if ["codeberg", "gitea", "forgejo"].iter().any(|name| host.contains(name)) => {
            "src/branch"
        }
        _ => "blob",
    };
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let file: String = format!("{branch}/{path}").bytes().map(escape).collect();
    Some(format!("{scheme}://{host}/{project}/{view}/{file}"))
}
