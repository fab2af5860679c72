//! What a headless run's output says: its reply, what it used, and whether it met a usage limit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use calc_core::internal::{Limit, Observed, one_line};
use calc_core::{Quota, Timestamp, Usage};
use serde_json::Value;

use super::steps::RunStep;
use super::{AgentCli, ask_any, limit, transcript};
use crate::ScreenRules;
use crate::caller::variable;

/// A summary keeps this much of the end of an agent's plain output.
const LAST_LINES: usize = 20;

/// What one JSON value in a run's output says. The default stands for another CLI's value.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct OutputFields {
    /// Replaces any earlier reply.
    pub reply: Option<String>,
    /// Continues the reply, or starts another if a step has come since.
    pub reply_part: Option<String>,
    pub error: Option<String>,
    /// The CLI marks `error` as a usage limit, a spend cap or an end of credit.
    pub is_limit: bool,
    /// When a limit that has been met will end.
    pub resets_at: Option<Timestamp>,
    pub quota: Option<Quota>,
    /// Is added to the run's total.
    pub tokens: Option<u64>,
    /// What `tokens` is the count of. Of several counts of one request, the largest is taken.
    pub request: Option<String>,
    /// Is added to the run's cost.
    pub cost_usd: Option<f64>,
    /// What the whole run has used so far.
    pub total: Option<Usage>,
    pub session_id: Option<String>,
    /// What a person who follows the run is shown, besides `reply_part`.
    pub steps: Vec<RunStep>,
}

/// The sum of those values that are counts, if any is.
pub(crate) fn sum_of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<u64> {
    values.into_iter().filter_map(Value::as_u64).reduce(u64::saturating_add)
}

/// The last lines of a log, of a size that suits a note.
pub(crate) fn last_lines(log: &str) -> String {
    let lines = log.lines().rev().filter(|line| !line.trim().is_empty()).take(LAST_LINES);
    let mut lines: Vec<_> = lines.map(|line| one_line(line, 400)).collect();
    lines.reverse();
    lines.join("\n")
}

pub(super) enum Piece<'a> {
    /// A JSON object, which may take several lines.
    Json(Box<OutputFields>),
    Line(&'a str),
}

/// The output of the agent with this name in pieces, each with its text.
pub(super) fn pieces<'a>(
    agent: &str,
    mut rest: &'a str,
) -> impl Iterator<Item = (Piece<'a>, &'a str)> {
    let cli = agent.parse().ok();
    std::iter::from_fn(move || {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let value = rest.starts_with('{').then(|| values.next()?.ok()).flatten();
        let end = if value.is_some() { values.byte_offset() } else { 0 };
        let end = rest[end..].find('\n').map_or(rest.len(), |newline| end + newline + 1);
        let text;
        (text, rest) = rest.split_at(end);
        let read = |value: Value| {
            let fields = ask_any(cli, |adapter| {
                Some(adapter.read_output(&value)).filter(|it| *it != OutputFields::default())
            });
            Piece::Json(Box::new(fields.unwrap_or_default()))
        };
        (!text.is_empty()).then(|| (value.map_or(Piece::Line(text), read), text))
    })
}

/// What a whole run printed.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct RunOutput {
    /// Its last reply, whole.
    pub answer: String,
    /// The last lines of that.
    pub reply: String,
    pub error: Option<String>,
    pub usage: Usage,
    quota: Option<Quota>,
    is_limit: bool,
    resets_at: Option<Timestamp>,
    has_json: bool,
    session_id: Option<String>,
}

impl RunOutput {
    /// Reads the JSON of any known CLI, or else plain text, from the agent with this name.
    pub fn read(agent: &str, output: &str) -> Self {
        let (mut run, mut requests, mut total) = (Self::default(), HashMap::new(), None);
        let mut is_replying = false;
        for (piece, _) in pieces(agent, output) {
            let Piece::Json(fields) = piece else { continue };
            is_replying &= fields.steps.is_empty();
            if let Some(part) = &fields.reply_part {
                if !std::mem::replace(&mut is_replying, true) {
                    run.answer.clear();
                }
                run.answer += part;
            }
            let mut tokens = fields.tokens.unwrap_or(0);
            if let Some(request) = fields.request {
                let counted: &mut u64 = requests.entry(request).or_default();
                tokens = tokens.saturating_sub(*counted);
                *counted += tokens;
            }
            run.usage += Usage::new(tokens, fields.cost_usd);
            if let Some(error) = fields.error {
                // A CLI may repeat an error without its mark.
                let error = Some(last_lines(&error));
                run.is_limit = fields.is_limit || (run.is_limit && run.error == error);
                run.error = error;
            }
            run.answer = fields.reply.unwrap_or(run.answer);
            run.resets_at = fields.resets_at.or(run.resets_at);
            run.quota = fields.quota.or(run.quota);
            run.session_id = run.session_id.or(fields.session_id);
            (total, run.has_json) = (fields.total.or(total), true);
        }
        run.count_at_least(total.unwrap_or_default());
        if !run.has_json {
            output.clone_into(&mut run.answer);
        }
        run.reply = last_lines(&run.answer);
        run
    }

    fn count_at_least(&mut self, total: Usage) {
        let Usage { tokens, cost_usd, .. } = self.usage;
        self.usage = Usage::new(tokens.max(total.tokens), total.cost_usd.or(cost_usd));
    }

    /// Adds what only the CLI's transcript of a run in `checkout` has: some CLIs print no count for
    /// their subagents or for a turn that was cut off, and no cause for an error.
    pub fn with_transcript(mut self, agent: &str, checkout: &Path, now: Timestamp) -> Self {
        let (Some(id), Some(home)) = (self.session_id.clone(), variable("HOME")) else {
            return self;
        };
        let find = |cli: AgentCli| {
            let adapter = cli.adapter();
            let files = adapter.transcript_files(&PathBuf::from(&home), &[checkout.to_owned()]);
            let mut files = files.into_iter().map(|(file, _)| file);
            Some((cli, files.find(|file| adapter.is_transcript_of(file, &id))?))
        };
        let mut clis = agent.parse().into_iter().chain(AgentCli::ALL.iter().copied());
        let Some((cli, file)) = clis.find_map(find) else { return self };
        let mut used = Usage::default();
        for observed in transcript::read_whole(cli, &file, now) {
            match observed {
                Observed::Used(_, usage) => used += usage,
                Observed::Quota(_, quota) => self.quota = Some(quota),
                Observed::Limit(limit) if self.error.is_some() => {
                    (self.is_limit, self.resets_at) = (true, self.resets_at.or(limit.resets_at));
                }
                _ => {}
            }
        }
        self.count_at_least(used);
        self
    }

    /// Takes in how the CLI exited.
    pub fn with_status(mut self, agent: &str, status: ExitStatus) -> Self {
        let code = agent.parse().ok().and_then(|cli: AgentCli| cli.adapter().limit_exit_code());
        self.is_limit |= code.is_some() && code == status.code();
        self
    }

    /// The limit that stopped a run which has just failed, with `errors` on its stderr.
    pub fn limit(
        &self,
        rules: &ScreenRules,
        agent: &str,
        errors: &str,
        now: Timestamp,
    ) -> Option<Limit> {
        // A model's reply may quote a notice, so it is read only where it may be the CLI's own.
        let said = self.error.as_deref().or((!self.has_json).then_some(&*self.reply));
        let label = if self.error.is_some() { "Error: " } else { "" };
        // Each is read alone, since a notice may go on in its next line but not in another stream.
        let streams =
            [format!("{label}{}", said.unwrap_or_default()), last_lines(errors).to_string()];
        let marked = self.is_limit.then(|| one_line(said.unwrap_or(&streams[1]), 400));
        let notice_in = |words: &String| rules.limit_in(agent, words.lines().rev());
        let notice = marked.or_else(|| streams.iter().find_map(notice_in))?;
        Some(limit::of_notice(&notice, now, self.resets_at))
    }

    /// What the store should know of the run's agent.
    pub fn observed(&self, limit: Option<Limit>, now: Timestamp) -> Vec<Observed> {
        let quota = self.quota.map(|quota| Observed::Quota(now, quota));
        let all = [Some(Observed::Total(now, self.usage)), quota, limit.map(Observed::Limit)];
        all.into_iter().flatten().collect()
    }
}
