//! Sending one notice to the person: on their desktop, or through their own command.

use std::process::Command;

use calc_core::internal::{Notify, one_line};
use calc_core::{Error, ErrorCode, Need, Project, Result};
use serde::Serialize;

use crate::process::run_briefly;
use crate::{Guarded, Trust};

/// The texts are arguments, so that nothing in them is read as AppleScript.
const APPLESCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run\n";

/// What a command gets on stdin, as JSON.
#[derive(Debug, Serialize)]
pub(crate) struct Notice<'a> {
    title: String,
    message: String,
    project: String,
    /// Empty if it is about something else, such as the end of the orchestrator.
    needs: &'a [&'a Need],
    #[serde(skip)]
    place: &'a Project,
}

impl<'a> Notice<'a> {
    pub fn new(project: &'a Project, message: &str, needs: &'a [&'a Need]) -> Self {
        let name = project.root().file_name().unwrap_or_default().to_string_lossy();
        Self {
            title: format!("CALC: {}", one_line(&name, 80)),
            // An agent may call itself `-x`, which a program would take for an option.
            message: one_line(message, 600).trim_start_matches('-').to_owned(),
            project: project.root().display().to_string(),
            needs,
            place: project,
        }
    }

    pub fn send(&self, how: &Notify) -> Result<()> {
        let (mut command, input) = match how {
            Notify::Off => {
                let hint = "Put `notify: desktop` in the store's agents.yaml.";
                return Err(Error::new(ErrorCode::Refused, "notices are off", hint));
            }
            Notify::Desktop => self.for_desktop(),
            Notify::Command(words) => {
                Trust::of(self.place)?.require(&Guarded::new("notify", words))?;
                (self.for_command(words), serde_json::json!(self).to_string() + "\n")
            }
        };
        run_briefly(command.current_dir(self.place.root()), &input).map(drop).map_err(|cause| {
            let program = command.get_program().to_string_lossy();
            let hint = format!(
                "Check that {program} is installed and works here, or change `notify` in agents.yaml. `calc notify` tries it."
            );
            Error::new(ErrorCode::System, format!("no notice was sent: {program}: {cause}"), hint)
        })
    }

    fn for_desktop(&self) -> (Command, String) {
        if cfg!(target_os = "macos") {
            let mut command = Command::new("osascript");
            command.args(["-", &self.title, &self.message]);
            return (command, APPLESCRIPT.to_owned());
        }
        // notify-send reads backslashes as escapes, and the desktop reads the rest as markup.
        let escapes = [("\\", "\\\\"), ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")];
        let body =
            escapes.iter().fold(self.message.clone(), |text, (from, to)| text.replace(from, to));
        let mut command = Command::new("notify-send");
        command.args(["--app-name=CALC", "--", &self.title, &body]);
        (command, String::new())
    }

    /// Only a whole argument is replaced, so that a message cannot become part of a script.
    fn for_command(&self, words: &[String]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(words[1..].iter().map(|word| match word.as_str() {
            "{title}" => &self.title,
            "{message}" => &self.message,
            _ => word,
        }));
        command.env("CALC_TITLE", &self.title).env("CALC_MESSAGE", &self.message);
        command
    }
}
