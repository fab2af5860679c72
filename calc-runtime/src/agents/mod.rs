//! All that CALC knows about each agent CLI.
//!
//! Each CLI has a folder that implements [`Adapter`], and a line in `register!` below. The other
//! modules here hold what the CLIs share. Code outside this module asks the adapter, and never
//! names a CLI.

use calc_core::Error;
use serde::{Deserialize, Serialize};

mod adapter;
pub(crate) mod headless;
pub(crate) mod hook;
pub(crate) mod limit;
pub(crate) mod output;
pub(crate) mod read_only;
pub(crate) mod screens;
pub(crate) mod settings;
pub(crate) mod steps;
pub(crate) mod transcript;

mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;

pub(crate) use adapter::{Adapter, HookLookup, Invocation, ShellVariables, Start};

macro_rules! register {
    ($($variant:ident: $title:literal => $adapter:path,)*) => {
        /// An agent CLI.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum AgentCli {
            $(#[doc = $title] $variant,)*
        }

        impl AgentCli {
            /// Every CLI that this version knows.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            pub(crate) fn adapter(self) -> &'static dyn Adapter {
                match self {
                    $(Self::$variant => &$adapter,)*
                }
            }
        }
    };
}

register! {
    Claude: "Claude Code." => claude::Claude,
    Codex: "Codex CLI." => codex::Codex,
    Gemini: "Gemini CLI." => gemini::Gemini,
    Copilot: "GitHub Copilot CLI." => copilot::Copilot,
    Opencode: "opencode." => opencode::Opencode,
}

impl AgentCli {
    /// Its program's name, which is also its name in the default roster.
    pub fn as_str(self) -> &'static str {
        self.adapter().name()
    }
}

impl std::fmt::Display for AgentCli {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl std::str::FromStr for AgentCli {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().find(|cli| cli.as_str().eq_ignore_ascii_case(name));
        known.copied().ok_or_else(|| {
            let names: Vec<_> = adapters().map(Adapter::name).collect();
            let (others, last) = names.split_at(names.len() - 1);
            let hint = format!("Use {} or {}.", others.join(", "), last[0]);
            Error::invalid(format!("{name:?} is not a known CLI"), hint)
        })
    }
}

/// Every adapter, in the order of registration.
pub(crate) fn adapters() -> impl Iterator<Item = &'static dyn Adapter> {
    AgentCli::ALL.iter().map(|cli| cli.adapter())
}

/// The first answer to `ask`, from `expected`'s adapter or else from any other.
///
/// What CALC reads is not always from the CLI that it expects: CLIs run each other's hooks, and an
/// agent's own `command` may wrap any of them.
fn ask_any<T>(
    expected: Option<AgentCli>,
    ask: impl FnMut(&'static dyn Adapter) -> Option<T>,
) -> Option<T> {
    let others = AgentCli::ALL.iter().copied().filter(|cli| Some(*cli) != expected);
    expected.into_iter().chain(others).map(AgentCli::adapter).find_map(ask)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cli_is_registered_under_the_name_that_its_adapter_gives() {
        for cli in AgentCli::ALL {
            assert_eq!(serde_json::json!(cli), cli.as_str());
            assert!(crate::ScreenRules::default().classify(cli.as_str(), "", "").is_ok());
        }
        assert_eq!(
            "vim".parse::<AgentCli>().unwrap_err().hint,
            "Use claude, codex, gemini, copilot or opencode."
        );
    }
}
