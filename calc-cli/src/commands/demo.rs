//! `calc demo`: carrying on in another CLI and then a relay, played by a script in a scratch repository.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use calc_core::internal::{create_folder, read_text, replace_durably};
use calc_core::{Error, ErrorCode, MAX_TEXT_BYTES, Project, Result};
use serde_json::{Value, json};

use crate::context::Context;
use crate::output;

const INTRODUCTION: &str = "This demo runs no model: claude, codex and gemini are scripted stand-ins. \
    The hooks, the commands, the git repository and the store are real.\n";

const FIRST_DRAFT: &str = "# PRD: export a report as CSV\n\n\
    A user exports the monthly report from its page.\n\
    The file is built in memory and sent at once.\n";
const SECOND_DRAFT: &str = "# PRD: export a report as CSV\n\n\
    An account's owner exports the monthly report from its page.\n\
    Rows are streamed, so memory stays flat at any size.\n\
    A cell that starts with =, +, - or @ is quoted, so that no spreadsheet runs it.\n";

enum Step {
    Say(&'static str),
    WritePrd(&'static str),
    /// An agent, then the arguments of its `calc` command.
    Run(&'static str, &'static [&'static str]),
}

const REQUEST: &str = "Add CSV export to the monthly report. Never load all the rows into memory.";
const DEAD_END: &str =
    "A temporary file won't work: the server's disk is read-only. I'll stream the rows.";
const FAILURE: &str =
    "Exit code 1\nFAILED test_export.py::test_header - expected 'month', got 'Month'";

use Step::{Run, Say, WritePrd};

#[rustfmt::skip]
const SCRIPT: &[Step] = &[
    Say("A person sets the objective and adds a task."),
    Run("human", &["objective", "Ship CSV export for the monthly report"]),
    Run("human", &["task", "add", "Draft the PRD for CSV export", "--tag", "prd", "--file", "PRD.md"]),
    Run("human", &["task", "add", "Build the export endpoint", "--after", "T-001", "--to", "auto"]),
    Say("claude drafts the PRD. It cannot call it done without evidence, so it submits it."),
    Run("claude", &["task", "next"]),
    WritePrd(FIRST_DRAFT),
    Run("claude", &["task", "submit", "T-001", "--summary", "First draft. I kept it to the simplest flow."]),
    Say("codex reviews it blind: the pinned diff, and not claude's account."),
    Run("codex", &["review", "show", "T-001-R"]),
    Run("codex", &["review", "finding", "T-001-R", "--severity", "major", "--location", "PRD.md:3",
        "--evidence", "Any user may export, but reports hold billing data", "--fix", "Limit it to the account's owner"]),
    Run("codex", &["review", "reject", "T-001-R"]),
    Say("gemini stress-tests it, a stage that the #prd tag brought."),
    Run("gemini", &["review", "finding", "T-001-S", "--severity", "blocker", "--location", "PRD.md:4",
        "--evidence", "Two million rows do not fit in memory", "--fix", "Stream the rows"]),
    Run("gemini", &["review", "finding", "T-001-S", "--severity", "major", "--location", "PRD.md",
        "--evidence", "A cell starting with = runs as a formula", "--fix", "Quote such cells"]),
    Run("gemini", &["review", "reject", "T-001-S"]),
    Say("claude comes back with no memory. Its digest has the findings, and it addresses them."),
    Run("claude", &["digest"]),
    WritePrd(SECOND_DRAFT),
    Run("claude", &["task", "submit", "T-001", "--summary", "Owner only, streamed, and formula cells are quoted."]),
    Run("codex", &["review", "approve", "T-001-R2"]),
    Run("gemini", &["review", "approve", "T-001-S2"]),
    Run("claude", &["checkout", "--summary", "The PRD passed review and stress test.", "--wrote", "PRD.md",
        "--next", "Build the endpoint, T-002.", "--to", "codex",
        "--decision", "Exports are streamed because the largest report does not fit in memory"]),
];

#[derive(Debug, clap::Args)]
pub struct Demo {
    /// Play it in this new folder, and keep that [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

impl Demo {
    pub fn run(self, context: &Context) -> Result<()> {
        let scratch = tempfile::tempdir()
            .map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), &cause))?;
        let folder =
            self.keep.map_or_else(|| scratch.path().to_owned(), |kept| context.folder().join(kept));
        if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::invalid(
                format!("{} is not empty", folder.display()),
                "Name a new folder.",
            ));
        }
        create_folder(&folder)?;
        let narrate = |text: &str| if context.is_json() { Ok(()) } else { output::print(text) };
        narrate(INTRODUCTION)?;
        for arguments in
            [&["init", "--quiet"][..], &["commit", "--quiet", "--allow-empty", "-m", "Start"]]
        {
            Project::run_git(Project::git_command(&folder).args(arguments), b"")?;
        }
        calc(&folder, "human", &["init"])?;
        narrate(&carry_on(&folder)?)?;
        for step in SCRIPT {
            match step {
                Say(words) => narrate(&format!("\n=== {words}"))?,
                WritePrd(text) => replace_durably(&folder.join("PRD.md"), text.as_bytes())?,
                Run(agent, arguments) => {
                    let quote = |word: &&str| {
                        if word.contains(' ') { format!("\"{word}\"") } else { (*word).to_owned() }
                    };
                    let typed = arguments.iter().map(quote).collect::<Vec<_>>().join(" ");
                    narrate(&format!(
                        "\n{agent}$ calc {typed}\n{}",
                        calc(&folder, agent, arguments)?
                    ))?;
                }
            }
        }
        let view = |name: &str| {
            Ok(read_text(&folder.join(".context").join(name), MAX_TEXT_BYTES)?.unwrap_or_default())
        };
        let (board, log) = (view("STATE.md")?, view("LOG.md")?);
        context.print_with(&json!({ "scripted": true, "board": board, "log": log }), |_| {
            format!(
                "\n=== .context/STATE.md\n\n{}\n=== .context/LOG.md\n\n{}",
                as_rendered(&board),
                as_rendered(&log)
            )
        })
    }
}

/// Plays a session's hooks up to a usage limit, and returns what the next agent is told of it.
fn carry_on(folder: &Path) -> Result<String> {
    let hook = |cli: &str, event: &str, mut fields: Value| {
        (fields["hook_event_name"], fields["session_id"]) = (event.into(), cli.into());
        run(folder, &["hook", cli], &fields.to_string())
    };
    let file = folder.join("export.py");
    replace_durably(&file, b"HEADER = ['Month', 'total']\n")?;
    hook("claude", "UserPromptSubmit", json!({"prompt": REQUEST}))?;
    hook("claude", "Stop", json!({"last_assistant_message": DEAD_END}))?;
    hook("claude", "UserPromptSubmit", json!({"prompt": "Good. Write it, and run the tests."}))?;
    hook(
        "claude",
        "PostToolUse",
        json!({"tool_name": "Write", "tool_input": {"file_path": file}}),
    )?;
    hook(
        "claude",
        "PostToolUseFailure",
        json!({"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": FAILURE}),
    )?;
    hook(
        "claude",
        "Stop",
        json!({"last_assistant_message": "Rows stream now. Only the header's case is left to fix.", "stop_hook_active": true}),
    )?;
    hook("claude", "StopFailure", json!({"error": "rate_limit"}))?;
    let answer: Value =
        serde_json::from_str(&hook("codex", "SessionStart", json!({}))?).unwrap_or_default();
    let briefing = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default();
    let recap = briefing
        .split("\n## ")
        .find(|section| section.starts_with("Latest session"))
        .ok_or_else(|| {
            Error::new(
                ErrorCode::System,
                "the demo stopped: the briefing has no recap",
                "Check that git works, and try again.",
            )
        })?;
    // The second story starts afresh.
    ["claude", "codex"].iter().try_for_each(|cli| hook(cli, "SessionEnd", json!({})).map(drop))?;
    calc(folder, "human", &["session", "forget", "S-001"])?;
    std::fs::remove_file(&file).map_err(|cause| Error::io("remove", &file, &cause))?;
    Ok(format!(
        "\n=== claude hits its usage limit. You start codex, and nobody calls calc. codex is told:\n\n{recap}"
    ))
}

/// A view without the comments that a markdown viewer hides.
fn as_rendered(view: &str) -> String {
    let paragraphs =
        view.trim_end().split("\n\n").filter(|paragraph| !paragraph.starts_with("<!--"));
    paragraphs.collect::<Vec<_>>().join("\n\n") + "\n"
}

fn calc(folder: &Path, agent: &str, arguments: &[&str]) -> Result<String> {
    run(folder, &[&["--as", agent], arguments].concat(), "")
}

/// Runs this program as an agent or its CLI would: in a process of its own.
fn run(folder: &Path, arguments: &[&str], input: &str) -> Result<String> {
    let run = |program| {
        let mut calc = Command::new(program);
        calc.current_dir(folder)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        let mut child = calc
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        child.stdin.take().map_or(Ok(()), |mut pipe| pipe.write_all(input.as_bytes()))?;
        child.wait_with_output()
    };
    let output = std::env::current_exe()
        .and_then(run)
        .map_err(|cause| Error::io("run calc in", folder, &cause))?;
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if output.status.success() {
        return Ok(printed);
    }
    let message = format!("the demo stopped at `calc {}`: {printed}", arguments.join(" "));
    Err(Error::new(ErrorCode::System, message, "Check that git works, and try again."))
}
