//! The `bus` section of `agents.yaml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::kernel::config::or_default;

/// Where events are sent on to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BusConfig {
    /// Another machine's bus, which gets this store's events in the background.
    pub forward: Option<SinkConfig>,
    /// What `calc serve` sends events to, by name.
    #[serde(deserialize_with = "or_default")]
    pub sinks: BTreeMap<String, SinkConfig>,
}

/// One place that events are sent to. It names its secrets' variables, and never holds one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SinkConfig {
    /// `discord`, `supabase`, `webhook` or `bus`.
    pub kind: Option<String>,
    /// Its URL, if that is no secret.
    pub url: Option<String>,
    /// The environment variable that holds its URL.
    pub url_env: Option<String>,
    /// The environment variable that holds its key or token.
    pub key_env: Option<String>,
    /// For Supabase, the table. The default is `calc_events`.
    pub table: Option<String>,
    /// Only these topics. `*` stands for anything.
    #[serde(deserialize_with = "one_or_many")]
    pub topics: Vec<String>,
    /// When it is new, it gets all earlier events too.
    pub history: bool,
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`topics` must be a topic, or a list of topics")]
    enum Topics {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::deserialize(input)? {
        Some(Topics::One(topic)) => vec![topic],
        Some(Topics::Many(topics)) => topics,
        None => Vec::new(),
    })
}
