//! Reading a call's arguments, and telling a value of the wrong type from any other mistake.
//!
//! `serde_json` has one kind of error for both, so the JSON is read through an error type of our own.

use calc_core::Error;
use calc_core::internal::one_line;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::Value;

use super::Failure;

/// Reads the arguments of the call `name`. An error names the one that is wrong.
pub(super) fn read<T: DeserializeOwned>(name: &str, json: &str) -> Result<T, Failure> {
    let failure = |cause: &str, wrong_type| {
        let hint = match wrong_type {
            true => "Check the types of the arguments.",
            false => "Check the arguments' names and values.",
        };
        let error = Error::invalid(format!("{name}: {}", one_line(cause, 400)), hint);
        Failure { error, wrong_type }
    };
    let value = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json));
    let value = value.map_err(|cause| {
        // The caller wrote arguments, not JSON, so a line and column would mislead.
        let place = format!(" at line {} column {}", cause.inner().line(), cause.inner().column());
        failure(cause.to_string().trim_end_matches(&place), false)
    })?;
    serde_path_to_error::deserialize(Argument(value))
        .map_err(|cause| failure(&cause.to_string(), cause.inner().wrong_type))
}

#[derive(Debug)]
struct Mistake {
    message: String,
    wrong_type: bool,
}

impl std::fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Mistake {}

impl de::Error for Mistake {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), wrong_type: false }
    }

    fn invalid_type(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        let message = serde_json::Error::invalid_type(found, expected).to_string();
        Self { message, wrong_type: true }
    }

    fn missing_field(field: &'static str) -> Self {
        Self { message: serde_json::Error::missing_field(field).to_string(), wrong_type: true }
    }
}

struct Argument(Value);

impl IntoDeserializer<'_, Mistake> for Argument {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries(fields: serde_json::Map<String, Value>) -> impl Iterator<Item = (String, Argument)> {
    fields.into_iter().map(|(name, value)| (name, Argument(value)))
}

impl<'de> Deserializer<'de> for Argument {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(unsigned), _) => visitor.visit_u64(unsigned),
                (None, Some(signed)) => visitor.visit_i64(signed),
                (None, None) => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::String(text) => visitor.visit_string(text),
            Value::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(Self)).deserialize_any(visitor)
            }
            Value::Object(fields) => MapDeserializer::new(entries(fields)).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match self.0 {
            Value::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            Value::Object(fields) => visitor
                .visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entries(fields)))),
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use calc_core::{AddTask, Lock, Remember};

    use super::*;

    fn is_wrong_type<T: DeserializeOwned + std::fmt::Debug>(json: &str) -> bool {
        read::<T>("call", json).unwrap_err().wrong_type
    }

    #[test]
    fn a_wrong_type_is_told_from_a_wrong_value_whatever_that_says() {
        assert!(is_wrong_type::<AddTask>(r#"{"title": 3}"#));
        assert!(is_wrong_type::<AddTask>(r#"{"title": "a", "tags": [null]}"#));
        assert!(is_wrong_type::<AddTask>("{}"));
        assert!(!is_wrong_type::<AddTask>(r#"{"title": "a", "priority": 300}"#));
        assert!(!is_wrong_type::<Remember>(r#"{"kind": "invalid type: x", "text": "a"}"#));
        assert!(!is_wrong_type::<Lock>(r#"{"paths": ["a"], "ttl": "invalid type: x"}"#));
    }
}
