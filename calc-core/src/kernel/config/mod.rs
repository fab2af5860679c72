//! `agents.yaml`: the roster, routing rules and settings.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Error, ErrorCode, Result, Span};

pub(crate) mod bus;
pub(crate) mod capture;
pub(crate) mod consult;
mod mistake;
pub(crate) mod notify;
pub(crate) mod orchestrator;

use mistake::located;

/// The `agents.yaml` that a new store starts with. Its sections stand in for any that a file lacks.
pub(crate) const TEMPLATE: &str = include_str!("agents.yaml");

static DEFAULTS: LazyLock<Config> =
    LazyLock::new(|| serde_saphyr::from_str(TEMPLATE).expect("the template is valid"));

/// The contents of `agents.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    agents: Option<BTreeMap<String, Option<AgentConfig>>>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) settings: Settings,
    #[serde(deserialize_with = "or_default")]
    pub(crate) stages: Vec<Stage>,
    routing: Option<Vec<RoutingRule>>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) digest: DigestConfig,
    pub(crate) bridge: Option<String>,
    #[serde(deserialize_with = "or_default")]
    orchestrator: crate::OrchestratorConfig,
    #[serde(deserialize_with = "or_default")]
    panes: crate::PaneConfig,
    #[serde(deserialize_with = "or_default")]
    bus: crate::BusConfig,
    #[serde(deserialize_with = "or_default")]
    notify: notify::Notify,
    #[serde(deserialize_with = "or_default")]
    pub(crate) capture: capture::CaptureConfig,
    #[serde(deserialize_with = "consult::section")]
    consult: Option<crate::ConsultConfig>,
}

/// One agent of the roster.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AgentConfig {
    /// What it is, for people.
    pub about: Option<String>,
    /// The most tokens that it can hold. Routing never gives it more.
    #[serde(deserialize_with = "tokens")]
    pub context_tokens: Option<u64>,
    /// The argument list that runs it headless, with the prompt on stdin.
    #[serde(deserialize_with = "or_default")]
    pub command: Vec<String>,
    /// The argument list that `calc run` starts it with, for a person to use.
    #[serde(deserialize_with = "or_default")]
    pub interactive: Vec<String>,
    /// The argument list that `calc consult` starts it with, with the prompt on stdin. Whoever
    /// writes it sees to it that it changes nothing.
    #[serde(deserialize_with = "or_default")]
    pub consult: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub stale_after: Span,
    pub lock_ttl: Span,
    pub hop_limit: u32,
    pub talk_limit: u32,
    pub reviewer: Reviewer,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            stale_after: Span::hours(4),
            lock_ttl: Span::minutes(30),
            hop_limit: 8,
            talk_limit: 12,
            reviewer: Reviewer::AnotherAgent,
        }
    }
}

/// Who counts as somebody other than the author.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reviewer {
    #[default]
    AnotherAgent,
    AnotherSession,
}

/// A further check that a task with the tag `when` gets at each submit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub when: String,
    pub tag: String,
    pub title: Option<String>,
    pub to: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RoutingRule {
    pub name: Option<String>,
    pub to: String,
    /// The rule applies only to work larger than this.
    #[serde(default, deserialize_with = "tokens")]
    pub over_tokens: Option<u64>,
    #[serde(default, deserialize_with = "or_default")]
    pub tags: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub files: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub words: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DigestConfig {
    pub budget: Option<u32>,
    #[serde(deserialize_with = "or_default")]
    pub sources: Vec<DigestSource>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DigestSource {
    pub include: Option<String>,
    pub list: Option<String>,
}

/// A key with nothing after it means the same as no key.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// A number of tokens, quoted or not, as people write one: `200000`, `200,000` or `200k`.
fn tokens<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    struct Tokens(u64);
    impl std::str::FromStr for Tokens {
        type Err = Error;

        fn from_str(text: &str) -> Result<Self> {
            crate::base::text::amount(text).map(Self).ok_or_else(|| {
                Error::invalid(format!("{text:?} is not a number"), "Write it as 200000 or 200k.")
            })
        }
    }
    impl<'de> Deserialize<'de> for Tokens {
        fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
            input.deserialize_any(crate::base::text::Parsed::expecting("a number of tokens"))
        }
    }
    Ok(Option::<Tokens>::deserialize(input)?.map(|tokens| tokens.0))
}

impl Config {
    /// The most bytes in a digest whose caller names no budget.
    #[doc(hidden)]
    pub fn digest_budget(&self) -> u32 {
        self.digest.budget.unwrap_or(9000)
    }

    /// How the person is told that something needs them.
    #[doc(hidden)]
    pub fn notify(&self) -> &notify::Notify {
        &self.notify
    }

    /// How long a task's owner may be silent before that needs the person.
    #[doc(hidden)]
    pub fn stale_after(&self) -> Span {
        self.settings.stale_after
    }

    /// The roster, by name.
    pub fn agents(&self) -> impl Iterator<Item = (&str, &AgentConfig)> {
        static BLANK: LazyLock<AgentConfig> = LazyLock::new(AgentConfig::default);
        let agents = self.agents.as_ref().or_else(|| DEFAULTS.agents.as_ref());
        let agents = agents.into_iter().flatten();
        agents.map(|(name, agent)| (name.as_str(), agent.as_ref().unwrap_or(&BLANK)))
    }

    /// The orchestrator's commands and caps.
    pub fn orchestrator(&self) -> &crate::OrchestratorConfig {
        &self.orchestrator
    }

    /// Whether agents may consult each other, and the limits on that.
    pub fn consult(&self) -> crate::ConsultConfig {
        self.consult
            .clone()
            .unwrap_or(crate::ConsultConfig { enabled: false, ..Default::default() })
    }

    /// How panes are treated.
    pub fn panes(&self) -> &crate::PaneConfig {
        &self.panes
    }

    /// Where events are sent on to.
    pub fn bus(&self) -> &crate::BusConfig {
        &self.bus
    }

    /// The roster's own spelling of a name.
    pub(crate) fn agent_named(&self, name: &str) -> Option<&str> {
        self.agents().map(|(known, _)| known).find(|known| known.eq_ignore_ascii_case(name))
    }

    pub(crate) fn routing(&self) -> &[RoutingRule] {
        self.routing.as_deref().or_else(|| DEFAULTS.routing.as_deref()).unwrap_or_default()
    }
}

/// `agents.yaml` as it was found.
#[derive(Debug, Clone, Default)]
pub(crate) struct LoadedConfig {
    /// `None` where the defaults apply.
    config: Option<Config>,
    /// Why the file could not be used.
    pub mistake: Option<Error>,
    /// Warnings about settings that have no effect.
    pub doubts: Vec<String>,
}

impl LoadedConfig {
    pub fn config(&self) -> &Config {
        self.config.as_ref().unwrap_or_else(|| &DEFAULTS)
    }

    #[cfg(feature = "files")]
    pub fn sound(config: Config) -> Self {
        Self { config: Some(config), ..Self::default() }
    }

    pub fn failed(message: String) -> Self {
        let hint = "Correct it. Until then the board can be read, with the default settings.";
        let mistake = Some(Error::new(ErrorCode::InvalidConfig, message, hint));
        Self { mistake, ..Self::default() }
    }

    pub fn parse(text: &str) -> Self {
        let text = with_spaces_for_tabs(&text.replace('\u{A0}', " "));
        let mut unknown = Vec::new();
        let parsed = serde_saphyr::with_deserializer_from_str(&text, |input| {
            serde_ignored::deserialize(input, |path| unknown.push(path.to_string()))
        });
        let config: Config = match parsed {
            Ok(config) => Option::unwrap_or_default(config),
            Err(_) if is_only_comments(&text) => Config::default(),
            Err(error) => return Self::failed(located("agents.yaml", &text, &error)),
        };
        if let Some(name) = config.agents().map(|(name, _)| name).find(|name| !is_name(name)) {
            let mistake =
                format!("{:?} cannot be an agent's name", crate::base::text::clip(name, 80));
            return Self::failed(at_line_with(&text, name, mistake));
        }
        let doubts = doubts(&config, &unknown, &text);
        Self { config: Some(config), mistake: None, doubts }
    }

    /// Everything that the user should hear about the file.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.mistake.iter().map(Error::in_full).chain(self.doubts.iter().cloned())
    }
}

/// Reads another YAML file as forgivingly as `agents.yaml`. An error names the file and the line.
pub fn parse_yaml<T: serde::de::DeserializeOwned + Default>(
    file: &str,
    text: &str,
) -> Result<T, String> {
    let text = &with_spaces_for_tabs(text);
    match serde_saphyr::from_str::<Option<T>>(text) {
        Ok(value) => Ok(value.unwrap_or_default()),
        Err(_) if is_only_comments(text) => Ok(T::default()),
        Err(error) => Err(located(file, text, &error)),
    }
}

fn is_only_comments(text: &str) -> bool {
    text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
}

/// YAML forbids indenting with tabs, but editors do it.
fn with_spaces_for_tabs(text: &str) -> String {
    let respace = |line: &str| {
        let content = line.trim_start_matches([' ', '\t']);
        line[..line.len() - content.len()].replace('\t', "    ") + content
    };
    text.split_inclusive('\n').map(respace).collect()
}

fn is_name(name: &str) -> bool {
    crate::base::actor::checked_name(name) == Ok(name)
}

fn at_line_with(text: &str, needle: &str, remark: String) -> String {
    let has_it = |line: &str| line.split(" #").next().is_some_and(|code| code.contains(needle));
    let line = text.lines().position(|line| !line.starts_with('#') && has_it(line));
    format!("agents.yaml, line {}: {remark}", line.unwrap_or(0) + 1)
}

fn doubts(config: &Config, unknown_paths: &[String], text: &str) -> Vec<String> {
    let known_keys = TEMPLATE.split_whitespace().filter_map(|word| word.strip_suffix(':'));
    let unknown_keys = unknown_paths.iter().map(|path| {
        let key = path.rsplit('.').next().unwrap_or(path);
        let doubt = match crate::base::text::nearest(
            key,
            known_keys.clone().chain(["command", "interactive"]),
        ) {
            Some(meant) if meant == key => {
                format!("`{key}` is ignored here; check its indentation")
            }
            Some(meant) => format!("`{key}` is not a setting; did you mean `{meant}`?"),
            None => format!("`{key}` is not a setting that this version knows"),
        };
        at_line_with(text, &format!("{key}:"), doubt)
    });
    let rules = config.routing.iter().flatten().map(|rule| &rule.to);
    let targets = rules.chain(config.stages.iter().flat_map(|stage| &stage.to));
    let strangers = targets.filter(|name| config.agent_named(name).is_none());
    let strangers: std::collections::BTreeSet<&String> = strangers.collect();
    let strangers = strangers.into_iter().map(|name| {
        at_line_with(
            text,
            &format!("to: {name}"),
            format!("`{name}` is not under `agents`, so gets no work"),
        )
    });
    unknown_keys.chain(strangers).collect()
}
