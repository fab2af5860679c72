//! Running the catalogue's operations: by type, and by name with JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Call, Store};
use crate::base::json::to_value;
use crate::base::text;
use crate::{Error, Result, for_each_operation};

/// Something that a [`Store`] can run. Each is a struct of this crate with a `new`.
pub trait Operation: Serialize + DeserializeOwned + sealed::Sealed {
    /// Its name in the journal, in [`Store::call`] and in the bindings.
    const NAME: &'static str;

    /// What it returns.
    type Output: Serialize + DeserializeOwned;

    #[doc(hidden)]
    fn perform(self, call: Call<'_>) -> Result<Self::Output>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! perform {
    (read, $input:ident, $call:ident) => {
        $call.read(|reader| $input.answer(reader))
    };
    (write, $input:ident, $call:ident) => {
        $call.write(|change| $input.apply(change))
    };
    (prefetch, $input:ident, $call:ident) => {
        $call.prefetch(|change| $input.apply(change))
    };
    ($own:ident, $input:ident, $call:ident) => {
        $input.perform(&$call)
    };
}

macro_rules! implement {
    ($($name:ident($input:ident) -> $output:ident, $mode:ident $(, $column:ident: $value:tt)*;)+) => {
        $(
            impl sealed::Sealed for crate::$input {}

            impl Operation for crate::$input {
                const NAME: &'static str = stringify!($name);
                type Output = crate::$output;

                fn perform(self, call: Call<'_>) -> Result<crate::$output> {
                    perform!($mode, self, call)
                }
            }
        )+

        /// The name of every operation.
        pub const OPERATIONS: &[&str] = &[$(stringify!($name)),+];

        impl Store {
            /// Runs an operation by its name, with its input and output as JSON.
            pub fn call(&self, name: &str, input: Value) -> Result<Value> {
                match name {
                    $(stringify!($name) => self.call_as::<crate::$input>(input),)+
                    _ => Err(unknown_operation(name)),
                }
            }
        }
    };
}

for_each_operation!(implement);

impl Store {
    fn call_as<O: Operation>(&self, input: Value) -> Result<Value> {
        let input = if input.is_null() { serde_json::json!({}) } else { input };
        let operation = serde_json::from_value::<O>(input).map_err(|cause| {
            let message = format!("{}: {}", O::NAME, text::one_line(&cause.to_string(), 400));
            Error::invalid(message, "Check the names and types of the arguments.").caused_by(cause)
        })?;
        Ok(to_value(&self.run(operation)?))
    }
}

fn unknown_operation(name: &str) -> Error {
    let meant = text::nearest(name, OPERATIONS.iter().copied()).unwrap_or(OPERATIONS[0]);
    let message = format!("there is no operation {:?}", text::clip(name, 80));
    Error::invalid(message, format!("Did you mean {meant}?"))
}
