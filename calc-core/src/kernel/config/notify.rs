//! The `notify` setting of `agents.yaml`.

use serde::de::{Error, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// How the person is told that something needs them.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Notify {
    /// Not at all.
    #[default]
    Off,
    /// By the desktop's own notices.
    Desktop,
    /// By this argument list, which is not empty.
    Command(Vec<String>),
}

impl Notify {
    /// The argument list, if it has one.
    pub fn command(&self) -> &[String] {
        if let Self::Command(words) = self { words } else { &[] }
    }
}

impl Serialize for Notify {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Command(words) => words.serialize(serializer),
            other => serializer.serialize_bool(*other == Self::Desktop),
        }
    }
}

impl<'de> Deserialize<'de> for Notify {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Forms)
    }
}

struct Forms;

impl<'de> Visitor<'de> for Forms {
    type Value = Notify;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("`desktop`, `false`, or a command as a list, such as [say, Done]")
    }

    fn visit_bool<E: Error>(self, is_on: bool) -> Result<Notify, E> {
        Ok(if is_on { Notify::Desktop } else { Notify::Off })
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<Notify, E> {
        match word.trim().to_lowercase().as_str() {
            "desktop" | "true" | "on" | "yes" => Ok(Notify::Desktop),
            "false" | "off" | "no" => Ok(Notify::Off),
            _ => Err(E::invalid_value(Unexpected::Str(word), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Notify, A::Error> {
        let words = std::iter::from_fn(|| items.next_element().transpose());
        let words: Vec<String> = words.collect::<Result<_, _>>()?;
        Ok(if words.is_empty() { Notify::Off } else { Notify::Command(words) })
    }
}
