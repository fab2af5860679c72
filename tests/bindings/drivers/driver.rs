//! Runs scenario steps through Rust: a request a line in, an answer a line out.
//! With `--catalog`, prints the description that the bindings are generated from.

use calc_core::{Result, SendMessage, Store};
use calc_runtime::app::{App, Policy};
use calc_runtime::{Consult, DiffTask, Hook, HookInput, LandTasks, Panes, ScreenRules};
use serde_json::{Value, json};

/// The runtime's entry points are not operations of the store, so they are called as a user would.
fn perform(store: &Store, operation: &str, input: Value) -> Result<Value> {
    let text = |key: &str| input[key].as_str().unwrap_or_default();
    Ok(match operation {
        "handle_hook" => {
            let event =
                HookInput::parse(input["payload"].to_string().as_bytes()).expect("an event");
            json!(Hook::new(text("cli").parse()?).answer(&event))
        }
        "list_panes" => json!(Panes::new(store, ".")?.list()?),
        "wake_panes" => json!(Panes::new(store, ".")?.wake()?),
        "inject" => {
            json!(Panes::new(store, ".")?.inject(SendMessage::new(text("to"), text("text")))?)
        }
        "classify_pane" => {
            json!(ScreenRules::of(".")?.classify(text("cli"), text("screen"), "")?)
        }
        "recover" => {
            let app = App::new(store, Some(".".as_ref()), Policy::COMMAND);
            json!(app.recover(&serde_json::from_value(input).expect("a recovery's input"))?)
        }
        "consult" => json!(Consult::new(text("question")).run(store, ".".as_ref())?),
        "diff_task" => json!(DiffTask::new(text("id")).run(store, ".".as_ref())?),
        "land_tasks" => {
            let land: LandTasks = serde_json::from_value(input).expect("a landing's input");
            json!(land.run(store, ".".as_ref())?)
        }
        _ => store.call(operation, input)?,
    })
}

fn main() -> Result<()> {
    let place = std::env::args().nth(1).expect("a folder, --memory or --catalog");
    let store = match place.as_str() {
        "--catalog" => {
            println!("{}", calc_runtime::embed::catalog());
            return Ok(());
        }
        "--memory" => Store::in_memory("script"),
        folder => Store::open(folder, "script")?,
    };
    for line in std::io::stdin().lines() {
        let step: Value = serde_json::from_str(&line.expect("a line")).expect("JSON");
        let text = |key: &str| step[key].as_str().expect("a text");
        match perform(&store.acting_as(text("as")), text("op"), step["input"].clone()) {
            Ok(result) => println!("{}", json!({ "result": result })),
            Err(error) => println!("{}", json!({ "error": error })),
        }
    }
    Ok(())
}
