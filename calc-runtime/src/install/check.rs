//! The checks of `calc doctor` for each CLI: whether its hooks are installed, and whether they fire.

use std::process::Command;

use calc_core::internal::counted;
use calc_core::{Check, Project, Store, Timestamp};

use super::{approval_steps, read, why_skipped};
use crate::agents::HookLookup;
use crate::process::run_briefly;
use crate::{AgentCli, Registry};

/// The hooks that `calc install` would add, `None` if it has added none, or why that cannot be told.
fn missing_events(project: &Project, cli: AgentCli) -> Result<Option<Vec<String>>, String> {
    let adapter = cli.adapter();
    let name = adapter.settings_files()[0].path;
    let is_in_main = adapter.hook_lookup() == HookLookup::MainCheckout;
    let main = Project::find(project.root()).ok().filter(|_| is_in_main);
    let text = read(main.as_ref().unwrap_or(project), name).map_err(|error| error.message)?;
    let missing = adapter.missing_hooks(text.unwrap_or_default().trim_start_matches('\u{FEFF}'));
    missing.map_err(|fault| format!("{name}, {fault}"))
}

pub(crate) fn has_hooks(project: &Project, cli: AgentCli) -> bool {
    missing_events(project, cli).is_ok_and(|missing| missing.is_some())
}

/// When one of the CLI's hooks last fired on this machine.
pub(crate) fn last_hook(project: &Project, cli: AgentCli) -> Option<Timestamp> {
    let mut sessions = Registry::of(project).ok()?.all().into_iter();
    Some(
        sessions
            .find(|session| session.cli == Some(cli) && !session.cli_sessions.is_empty())?
            .seen_at,
    )
}

/// Why the hooks would not run this very program.
pub(super) fn path_fault() -> Option<String> {
    let own = std::env::current_exe().and_then(|own| own.canonicalize()).ok()?;
    let fault = match which::which("calc").ok() {
        Some(found) if found.canonicalize().is_ok_and(|found| found == own) => return None,
        Some(found) => format!("The `calc` on PATH is {}, not this one", found.display()),
        None => "There is no `calc` on PATH".to_owned(),
    };
    Some(format!(
        "{fault}. Hooks run it by name, so put {} first on PATH.",
        own.parent()?.display()
    ))
}

fn check_hooks(project: &Project, cli: AgentCli) -> Check {
    let (name, install) = (format!("{cli} hooks"), format!("`calc install {cli}`"));
    let seen = last_hook(project, cli).map(|at| format!("last seen firing at {}", at.to_minute()));
    match (missing_events(project, cli), seen) {
        (Err(fault), _) => match why_skipped(project, cli) {
            Some(why) => Check::passed(&name, why),
            None => Check::failed(&name, format!("{fault}. Correct that, then run {install}.")),
        },
        (Ok(Some(missing)), Some(seen)) if missing.is_empty() => {
            Check::passed(&name, format!("installed, and {seen}"))
        }
        (Ok(Some(missing)), None) if missing.is_empty() => Check::unconfirmed(
            &name,
            format!("installed, but never seen firing. {}", approval_steps(cli)),
        ),
        (Ok(Some(missing)), _) => Check::failed(
            &name,
            format!("installed, but not for {}. Run {install}.", missing.join(", ")),
        ),
        (Ok(None), Some(seen)) => {
            Check::passed(&name, format!("not installed in this project, but {seen}"))
        }
        (Ok(None), None) => {
            Check::unconfirmed(&name, format!("not installed; {install} does that"))
        }
    }
}

/// The first version such as `1.2.3` in a text.
fn version_in(text: &str) -> Option<[u64; 3]> {
    text.split(|it: char| !it.is_ascii_digit() && it != '.').find_map(|word| {
        let mut numbers = word.split('.').map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??])
    })
}

/// Compares the CLI on `PATH` with the version that was tested. `None` if there is no such program.
fn check_version(cli: AgentCli) -> Option<Check> {
    let mut command = Command::new(which::which(cli.as_str()).ok()?);
    let (name, tested) = (format!("{cli} version"), cli.adapter().tested_version());
    let printed = run_briefly(command.arg("--version"), "");
    let found = printed.as_deref().ok().and_then(version_in);
    let Some([major, minor, patch]) = found else {
        let why = printed.err().map_or("it printed no version".to_owned(), |it| it.to_string());
        return Some(Check::unconfirmed(&name, format!("`{cli} --version` failed: {why}")));
    };
    let version = format!("{major}.{minor}.{patch}");
    Some(if found > version_in(tested) {
        let advice = "If it is not briefed or not recorded, update calc.";
        Check::unconfirmed(&name, format!("{version} is newer than any tested, {tested}. {advice}"))
    } else {
        Check::passed(&name, format!("{version}; tested with {tested}"))
    })
}

/// For each CLI, whether its hooks are installed and were seen firing, and whether its version is
/// newer than any tested; and whether the `calc` on `PATH` is the running program.
pub fn check_agent_clis(project: &Project) -> Vec<Check> {
    let wired: Vec<_> = AgentCli::ALL.iter().filter(|cli| has_hooks(project, **cli)).collect();
    let is_needed = !wired.is_empty();
    // Side by side, since a CLI can take seconds to start.
    let versions: Vec<Check> = std::thread::scope(|scope| {
        let asked: Vec<_> =
            wired.into_iter().map(|&cli| scope.spawn(move || check_version(cli))).collect();
        asked.into_iter().filter_map(|thread| thread.join().ok().flatten()).collect()
    });
    let path = match path_fault() {
        None => Check::passed("PATH", "its `calc` is this one"),
        Some(fault) if is_needed => Check::failed("PATH", fault),
        Some(fault) => Check::unconfirmed("PATH", fault),
    };
    let hooks = AgentCli::ALL.iter().map(|cli| check_hooks(project, *cli));
    hooks.chain(versions).chain([path]).collect()
}

/// Whether conversations are recorded, and which CLI's latest transcript could not be read.
#[doc(hidden)]
pub fn check_recording(store: &Store) -> Check {
    if store.keeps_conversations_for().is_none() {
        return Check::passed(
            "conversations",
            "not recorded: `capture.enabled` is off, or agents.yaml has a mistake",
        );
    }
    let mut all = store.all_conversations();
    all.retain(|known| !known.forgotten);
    all.sort_by_key(|known| known.updated_at);
    // One without entries only keeps a count of tokens.
    let count = all.iter().filter(|known| known.has_entries()).count();
    let mut detail = format!("{} recorded on this machine.", counted(count as u64, "session"));
    for cli in AgentCli::ALL {
        let latest = all.iter().rev().find_map(|known| {
            known.transcript.as_ref().filter(|cursor| cursor.cli == cli.as_str())
        });
        if let Some(cursor) = latest.filter(|cursor| !cursor.is_understood) {
            detail += &format!(
                " The latest transcript of {cli}, {}, could not be read, so only what its hooks said was recorded. A newer calc may know its format.",
                cursor.path
            );
        }
    }
    Check::passed("conversations", detail)
}
