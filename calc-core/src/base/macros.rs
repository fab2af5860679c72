//! Macros that give all input, output and enum types the same derives, and let them gain fields.

/// Declares what an operation returns.
macro_rules! output {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* }
    )+) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        $(#[$meta])*
        #[non_exhaustive]
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)* }
    )+};
}

/// Declares what an operation takes: `new` has the required fields, and the rest have setters.
///
/// `each` is a required list of texts; `texts`, `lists`, `options` and `flags` may be left out.
macro_rules! input {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident {
            $(each { $(#[$each_meta:meta])* $each:ident, })?
            $(required { $($(#[$required_meta:meta])* $required:ident: $required_type:ty,)+ })?
            $(texts { $($(#[$text_meta:meta])* $text:ident,)+ })?
            $(lists { $($(#[$list_meta:meta])* $list:ident,)+ })?
            $(options { $($(#[$option_meta:meta])* $option:ident: $option_type:ty,)+ })?
            $(flags { $($(#[$flag_meta:meta])* $flag:ident,)+ })?
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$each_meta])* pub $each: Vec<String>,)?
            $($($(#[$required_meta])* pub $required: $required_type,)+)?
            $($(
                $(#[$text_meta])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $text: Option<String>,
            )+)?
            $($(
                $(#[$list_meta])*
                #[serde(default, skip_serializing_if = "Vec::is_empty")]
                pub $list: Vec<String>,
            )+)?
            $($(
                $(#[$option_meta])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $option: Option<$option_type>,
            )+)?
            $($(
                $(#[$flag_meta])*
                #[serde(default, skip_serializing_if = "std::ops::Not::not")]
                pub $flag: bool,
            )+)?
        }

        impl $name {
            /// Starts from the required fields.
            #[allow(clippy::new_without_default, reason = "only some inputs have no required field")]
            pub fn new(
                $($each: impl IntoIterator<Item = impl Into<String>>,)?
                $($($required: impl Into<$required_type>),+)?
            ) -> Self {
                Self {
                    $($each: $each.into_iter().map(Into::into).collect(),)?
                    $($($required: $required.into(),)+)?
                    $($($text: None,)+)?
                    $($($list: Vec::new(),)+)?
                    $($($option: None,)+)?
                    $($($flag: false,)+)?
                }
            }
            $($(
                $(#[$text_meta])*
                #[must_use]
                pub fn $text(mut self, text: impl Into<String>) -> Self {
                    self.$text = Some(text.into());
                    self
                }
            )+)?
            $($(
                $(#[$list_meta])*
                #[must_use]
                pub fn $list(mut self, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
                    self.$list = items.into_iter().map(Into::into).collect();
                    self
                }
            )+)?
            $($(
                $(#[$option_meta])*
                #[must_use]
                pub fn $option(mut self, value: $option_type) -> Self {
                    self.$option = Some(value);
                    self
                }
            )+)?
            $($(
                $(#[$flag_meta])*
                #[must_use]
                pub fn $flag(mut self, on: bool) -> Self {
                    self.$flag = on;
                    self
                }
            )+)?
        }
    )+};
}

/// Declares a set of named values, spelt the same in JSON, on the command line and on screen.
macro_rules! choice {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident as $noun:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            /// Every value that this version knows.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The name used in JSON and on the command line.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text.trim().to_lowercase().replace(['-', ' '], "_").as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::Error::invalid(
                        format!("{text:?} is not a known {}", $noun),
                        format!("Use one of: {}.", [$($word),+].join(", ")),
                    )),
                }
            }
        }
    )+};
}
