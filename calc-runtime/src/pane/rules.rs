//! Telling an agent's state from its screen, by rules that are data.

use std::collections::BTreeMap;
use std::path::Path;

use calc_core::internal::{one_line, parse_yaml, read_text};
use calc_core::{Error, ErrorCode, MAX_TEXT_BYTES, Project, Result};
use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::PaneState;
use super::screen::Screen;
use crate::agents::screens;

const FILE: &str = "screens.yaml";
/// The entry whose rules hold for every CLI.
const SHARED: &str = "default";
/// A notice of a usage limit counts only this near the input line.
const NOTICE_LINES: usize = 4;

/// What a screen shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reading {
    /// Never `stuck` or `done`, which take more than one screen to tell.
    pub state: PaneState,
    /// The unsent text in the input line.
    pub draft: Option<String>,
    /// The notice, if the agent has reached its usage limit.
    pub limit: Option<String>,
}

#[derive(Debug, Clone)]
struct Pattern(Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let built = RegexBuilder::new(&String::deserialize(input)?).multi_line(true).build();
        built.map(Self).map_err(|cause| serde::de::Error::custom(format!("bad pattern: {cause}")))
    }
}

type Patterns = Option<Vec<Pattern>>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rules {
    input: Option<Pattern>,
    placeholders: Patterns,
    waiting: Patterns,
    working: Patterns,
    exited: Patterns,
    limit: Patterns,
    noise: Patterns,
    title_waiting: Patterns,
    title_working: Patterns,
}

impl Rules {
    fn over(self, under: Self) -> Self {
        Self {
            input: self.input.or(under.input),
            placeholders: self.placeholders.or(under.placeholders),
            waiting: self.waiting.or(under.waiting),
            working: self.working.or(under.working),
            exited: self.exited.or(under.exited),
            limit: self.limit.or(under.limit),
            noise: self.noise.or(under.noise),
            title_waiting: self.title_waiting.or(under.title_waiting),
            title_working: self.title_working.or(under.title_working),
        }
    }
}

/// The rules by which each CLI's screen is read.
#[derive(Debug, Clone)]
pub struct ScreenRules(BTreeMap<String, Rules>);

impl Default for ScreenRules {
    fn default() -> Self {
        Self(parse_yaml(FILE, screens::built_in()).expect("the built-in rules are valid"))
    }
}

impl ScreenRules {
    /// The built-in rules, under the `screens.yaml` of the store that holds `folder`, if any.
    pub fn of(folder: impl AsRef<Path>) -> Result<Self> {
        let file = Project::find(folder)?.store().map(|store| store.join(FILE));
        let text = file.map(|file| read_text(&file, MAX_TEXT_BYTES)).transpose()?.flatten();
        Self::default().with_overrides(&text.unwrap_or_default())
    }

    /// The text of the built-in rules, to start a `screens.yaml` from.
    pub fn built_in_text() -> &'static str {
        screens::built_in()
    }

    fn with_overrides(mut self, yaml: &str) -> Result<Self> {
        let parsed = parse_yaml::<BTreeMap<String, Option<Rules>>>(FILE, yaml);
        let parsed = parsed.map_err(|message| {
            let hint = "Correct it, or delete it. `calc pane rules` prints the built-in rules.";
            Error::new(ErrorCode::InvalidConfig, message, hint)
        })?;
        for (cli, rules) in parsed {
            let cli = cli.to_lowercase();
            let under = self.0.remove(&cli).unwrap_or_default();
            self.0.insert(cli, rules.unwrap_or_default().over(under));
        }
        Ok(self)
    }

    /// Reads a screen, plain or with its colours, and the pane's title.
    pub fn classify(&self, cli: &str, screen: &str, title: &str) -> Result<Reading> {
        let cli = cli.to_lowercase();
        if !self.0.contains_key(&cli) {
            let known: Vec<_> = self.0.keys().filter(|name| *name != SHARED).cloned().collect();
            let message = format!("there are no screen rules for {:?}", one_line(&cli, 80));
            let hint = format!("Use one of {}, or add it to the store's {FILE}.", known.join(", "));
            return Err(Error::invalid(message, hint));
        }
        Ok(self.read(&cli, &Screen::parse(screen), title))
    }

    fn patterns<'a>(
        &'a self,
        cli: &str,
        key: fn(&Rules) -> &Patterns,
    ) -> impl Iterator<Item = &'a Regex> + use<'a> {
        let entries = [self.0.get(cli), self.0.get(SHARED)].into_iter().flatten();
        entries.flat_map(move |rules| key(rules).iter().flatten()).map(|pattern| &pattern.0)
    }

    pub(super) fn read(&self, cli: &str, screen: &Screen, title: &str) -> Reading {
        let finds = |key, text: &str| self.patterns(cli, key).any(|pattern| pattern.is_match(text));
        let text = screen.text.as_str();
        let input = self.0.get(cli).and_then(|rules| rules.input.as_ref()?.0.captures(text));
        let typed = input.as_ref().and_then(|input| input.name("text"));
        let draft = typed.filter(|typed| !screen.is_faint(typed.range()));
        let draft = draft.map(|typed| one_line(typed.as_str(), usize::MAX));
        let draft = draft.filter(|draft| !finds(|rules| &rules.placeholders, draft));
        let has_dialog = finds(|rules| &rules.waiting, text);
        // A title stays after its program exits, so check for a shell's prompt first.
        let state = if typed.is_none() && !has_dialog && finds(|rules| &rules.exited, text) {
            PaneState::Exited
        } else if has_dialog || finds(|rules| &rules.title_waiting, title) {
            PaneState::Waiting
        } else if finds(|rules| &rules.working, text) || finds(|rules| &rules.title_working, title)
        {
            PaneState::Working
        } else if draft.is_some() {
            PaneState::Drafting
        } else if typed.is_some() {
            PaneState::Idle
        } else {
            PaneState::Unknown
        };
        let (above, lines) = match input.and_then(|input| input.get(0)) {
            Some(input) => (&text[..input.start()], NOTICE_LINES),
            None => (text, 4 * NOTICE_LINES),
        };
        let has_words = |line: &&str| line.contains(char::is_alphanumeric);
        let recent = above.lines().rev().filter(has_words).take(lines);
        let limit = self.limit_in(cli, recent).filter(|_| state != PaneState::Working);
        Reading { state, draft, limit }
    }

    /// The latest notice of a usage limit among lines that are given last first, with the two
    /// lines after it, which may say when it resets.
    pub(crate) fn limit_in<'a>(
        &self,
        cli: &str,
        lines: impl Iterator<Item = &'a str>,
    ) -> Option<String> {
        let mut notice = Vec::new();
        for line in lines {
            notice.insert(0, line.trim_matches(|c: char| !c.is_ascii_graphic()));
            notice.truncate(3);
            if self.patterns(cli, |rules| &rules.limit).any(|pattern| pattern.is_match(line)) {
                return Some(one_line(&notice.join(" "), 400));
            }
        }
        None
    }

    /// A hash of the screen's text that ignores spinners and timers.
    pub(super) fn fingerprint(&self, cli: &str, screen: &Screen) -> String {
        let erase = |text: String, noise: &Regex| noise.replace_all(&text, "").into_owned();
        let text = self.patterns(cli, |rules| &rules.noise).fold(screen.text.clone(), erase);
        crate::trust::fingerprint(&text.split_whitespace().collect::<String>())
    }
}
