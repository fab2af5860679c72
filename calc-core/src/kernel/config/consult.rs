//! The `consult` section of `agents.yaml`.

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Span;

/// Whether agents may consult each other, and how long an answer may take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ConsultConfig {
    /// Whether agents may. It is on where the section is present. A person always may.
    pub enabled: bool,
    /// The most consultations that agents may start in any hour, between them.
    pub per_hour: u32,
    /// How long a consulted agent may take.
    pub timeout: Span,
}

impl Default for ConsultConfig {
    fn default() -> Self {
        Self { enabled: true, per_hour: 10, timeout: Span::minutes(10) }
    }
}

/// Reads the section, or `true` or `false` in its place.
pub(super) fn section<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<ConsultConfig>, D::Error> {
    struct Section;

    impl<'de> Visitor<'de> for Section {
        type Value = Option<ConsultConfig>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("true, false, or settings such as `per_hour: 10`")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }

        fn visit_bool<E>(self, enabled: bool) -> Result<Self::Value, E> {
            Ok(enabled.then(ConsultConfig::default))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            ConsultConfig::deserialize(MapAccessDeserializer::new(map)).map(Some)
        }
    }

    input.deserialize_any(Section)
}
