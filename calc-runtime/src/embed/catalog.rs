//! The core's operations and the runtime's, as one list to call and to describe.

use calc_core::*;

use super::operations::{self, *};
use super::{Encoded, Failure, read, write};
use crate::app::App;

/// Calls a macro with the operations that need more than the core, in the form of
/// `for_each_operation`. Each is a function of the same name in `operations`.
macro_rules! for_each_runtime_operation {
    ($callback:ident) => {
        $callback! {
            take_warnings(TakeWarnings) -> Vec<String>, read;
            snapshot(TakeSnapshot) -> Snapshot, write;
            sync(crate::SyncStore) -> crate::Synced, wait;
            redact(crate::Redact) -> crate::Redacted, wait;
            land_tasks(crate::LandTasks) -> crate::LandingReport, wait;
            diff_task(crate::DiffTask) -> crate::TaskDiff, read;
            handle_hook(HandleHook) -> serde_json::Value, write;
            import_sessions(crate::app::ImportSessions) -> crate::app::ImportedSessions, write;
            recover(crate::Recover) -> crate::Recovered, write;
            consult(crate::Consult) -> crate::Consultation, wait;
            list_panes(ListPanes) -> crate::PaneList, read;
            classify_pane(ClassifyPane) -> crate::Reading, read;
            inject(Inject) -> crate::Injection, wait;
            wake_panes(WakePanes) -> Vec<crate::Wake>, wait;
        }
    };
}

pub(super) fn dispatch<E: Encoded>(app: &App, name: &str, input: &str) -> Result<E, Failure> {
    macro_rules! in_runtime {
        ($($name:ident($input:ty) -> $output:ty, $mode:ident $(, $column:ident: $value:tt)*;)+) => {
            $(if name == stringify!($name) {
                let output: $output = operations::$name(app, read::<$input>(name, input)?)?;
                return write(output);
            })+
        };
    }
    macro_rules! in_core {
        ($($name:ident($input:ty) -> $output:ty, $mode:ident $(, $column:ident: $value:tt)*;)+) => {
            match name {
                $(stringify!($name) => write(app.run(read::<$input>(name, input)?)?),)+
                // The store has the error for an unknown name, with the nearest known one.
                _ => write(app.store().call(name, serde_json::Value::Null)?),
            }
        };
    }
    for_each_runtime_operation!(in_runtime);
    for_each_operation!(in_core)
}

/// Every operation with its mode and the JSON Schemas of its input and output.
#[cfg(feature = "schemars")]
pub fn catalog() -> serde_json::Value {
    use schemars::generate::SchemaSettings;
    use serde_json::json;

    let mut inputs = SchemaSettings::default().for_deserialize().into_generator();
    let mut outputs = SchemaSettings::default().for_serialize().into_generator();
    let mut operations = Vec::new();
    macro_rules! describe {
        ($($name:ident($input:ty) -> $output:ty, $mode:ident $(, $column:ident: $value:tt)*;)+) => {
            $(operations.push(json!({
                "name": stringify!($name),
                "mode": stringify!($mode),
                "input": inputs.subschema_for::<$input>(),
                "output": outputs.subschema_for::<$output>(),
            }));)+
        };
    }
    for_each_operation!(describe);
    for_each_runtime_operation!(describe);
    outputs.subschema_for::<ErrorCode>();
    outputs.subschema_for::<ErrorKind>();
    json!({
        "operations": operations,
        "inputs": inputs.definitions(),
        "outputs": outputs.definitions(),
    })
}
