//! The MCP tools. Their schemas are in a model's context at every turn, so they are few and terse:
//! related operations share a tool, and each one's arguments come from its own input type.

use calc_core::*;
use calc_runtime::app::hints::{self, Vocabulary};
use calc_runtime::app::{App, Runnable};
use calc_runtime::{Consult, Consultation};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::arguments::drop_fillers;
use crate::render::Render;
use crate::render::consult::for_model;
use crate::render::message::{new_messages, receipt};

/// Arguments that are for hooks, scripts and people.
const LEFT_OUT: &[&str] = &[
    "automatic",
    "consulted",
    "continues",
    "force",
    "payload",
    "peek",
    "sections",
    "timeout",
    "tokens",
    "all",
    "charter",
    "tree",
];

/// Sends a tool's text to the client. `Ok` means that it was written whole.
type Respond<'a> = &'a mut dyn FnMut(String) -> Result<()>;
type Run = Box<dyn Fn(&App, Value, Respond) -> Result<()>>;

/// The most that any action of a tool does to the store.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    ReadOnly,
    /// A repeated call changes nothing more.
    Idempotent,
    Additive,
    /// It also starts other agents, which talk to their vendors.
    Outward,
}

impl Effect {
    /// No tool destroys anything, since the journal only grows.
    fn annotations(self) -> ToolAnnotations {
        ToolAnnotations::new()
            .read_only(self == Self::ReadOnly)
            .destructive(false)
            .idempotent(matches!(self, Self::ReadOnly | Self::Idempotent))
            .open_world(self == Self::Outward)
    }
}

struct Action {
    name: &'static str,
    schema: fn() -> Value,
    run: Run,
}

struct Group {
    name: &'static str,
    effect: Effect,
    about: &'static str,
    actions: Vec<Action>,
}

fn schema_of<O: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<O>().to_value()
}

fn parse<O: serde::de::DeserializeOwned>(input: Value) -> Result<O> {
    serde_json::from_value(input).map_err(|cause| {
        let hint = "The tool's description lists the arguments.";
        Error::invalid(internal::one_line(&cause.to_string(), 400), hint)
    })
}

fn worded<O: Runnable + JsonSchema + 'static>(
    name: &'static str,
    words: fn(&O::Output) -> String,
) -> Action {
    let run = move |app: &App, input: Value, respond: Respond| {
        app.respond(parse::<O>(input)?, |output| respond(words(output))).map(drop)
    };
    Action { name, schema: schema_of::<O>, run: Box::new(run) }
}

fn action<O: Runnable<Output: Render> + JsonSchema + 'static>(name: &'static str) -> Action {
    worded::<O>(name, Render::render)
}

fn status() -> Action {
    let run = |app: &App, input: Value, respond: Respond| {
        parse::<ShowStatus>(input)?;
        respond(app.overview()?.render())
    };
    Action { name: "", schema: schema_of::<ShowStatus>, run: Box::new(run) }
}

/// A model gets the diff a page at a time, since its client cuts a long result short.
fn show_review() -> Action {
    let run = |app: &App, input: Value, respond: Respond| {
        let mut show = parse::<ShowReview>(input)?;
        show.page = Some(show.page.unwrap_or_default().max(1));
        app.respond(show, |review| respond(review.render())).map(drop)
    };
    Action { name: "show", schema: schema_of::<ShowReview>, run: Box::new(run) }
}

fn consult() -> Action {
    let run = |app: &App, input: Value, respond: Respond| {
        let write_out = &mut |done: &Consultation| respond(for_model(done));
        app.consult(&parse::<Consult>(input)?, &mut |_| {}, write_out).map(drop)
    };
    Action { name: "", schema: schema_of::<Consult>, run: Box::new(run) }
}

fn groups() -> Vec<Group> {
    let group = |name, effect, about, actions| Group { name, effect, about, actions };
    vec![
        group(
            "checkin",
            Effect::Idempotent,
            "Announce yourself and get briefed.",
            vec![worded::<CheckIn>("", |briefing| briefing.text.clone())],
        ),
        group(
            "checkout",
            Effect::Additive,
            "Log what was done and what is next, and release your locks. A decision is \"what because why\".",
            vec![action::<CheckOut>("")],
        ),
        group("status", Effect::ReadOnly, "The board, the agents and the locks.", vec![status()]),
        group(
            "digest",
            Effect::ReadOnly,
            "What a fresh agent needs to know.",
            vec![worded::<BuildDigest>("", |digest| digest.text.clone())],
        ),
        group(
            "search",
            Effect::ReadOnly,
            "Search tasks, decisions, messages and past conversations.",
            vec![action::<Search>("")],
        ),
        group(
            "session",
            Effect::ReadOnly,
            "Past conversations. show gives a recap, or the turns from turn on.",
            vec![action::<ListSessions>("list"), action::<ShowSession>("show")],
        ),
        group(
            "task",
            Effect::Additive,
            "The task board. next claims the best ready task. submit pins your work, even uncommitted, and asks for a review. done needs a commit or written files. escalate asks a person. Priority 0 is most urgent.",
            vec![
                action::<ListTasks>("list"),
                action::<ShowTask>("show"),
                action::<AddTask>("add"),
                action::<NextTask>("next"),
                action::<ClaimTask>("claim"),
                action::<Checkpoint>("checkpoint"),
                action::<SubmitTask>("submit"),
                action::<FinishTask>("done"),
                action::<ReleaseTask>("release"),
                action::<HandOverTask>("handover"),
                action::<BlockTask>("block"),
                action::<EscalateTask>("escalate"),
            ],
        ),
        group(
            "review",
            Effect::Additive,
            "Review another agent's work, by an id such as T-001-R. request asks for a review of yours.",
            vec![
                action::<RequestReview>("request"),
                show_review(),
                action::<AddFinding>("finding"),
                action::<ApproveReview>("approve"),
                action::<RejectReview>("reject"),
            ],
        ),
        group(
            "message",
            Effect::Additive,
            "Mail between agents. ask expects a reply; discover tells everyone. Durations look like 90s or 5m.",
            vec![
                worded::<Inbox>("inbox", new_messages),
                worded::<SendMessage>("send", receipt),
                worded::<Ask>("ask", receipt),
                worded::<Reply>("reply", receipt),
                worded::<Discover>("discover", receipt),
            ],
        ),
        group(
            "consult",
            Effect::Outward,
            "Start other agents read-only for a second opinion. It costs money.",
            vec![consult()],
        ),
        group(
            "lock",
            Effect::Idempotent,
            "Keep other agents off files, folders or globs.",
            vec![action::<Lock>("take"), action::<Unlock>("release"), action::<ListLocks>("list")],
        ),
        group(
            "record",
            Effect::Additive,
            "Keep a decision or a lesson for later agents, tied to files if it concerns some. A pinned one leads every digest.",
            vec![
                action::<Decide>("decide"),
                action::<Remember>("remember"),
                action::<PinInDigest>("pin"),
            ],
        ),
    ]
}

/// A field's schema, in the plain subset that every vendor's model accepts.
fn plain(field: &Value) -> Value {
    let variants = field["anyOf"].as_array().or(field["oneOf"].as_array());
    let variants: Vec<&Value> =
        variants.into_iter().flatten().filter(|one| one["type"] != "null").collect();
    let constants = variants
        .iter()
        .map(|one| &one["const"])
        .chain(field["enum"].as_array().into_iter().flatten());
    let words: Vec<&Value> = constants.filter(|word| word.is_string()).collect();
    match (field["type"].as_str().or(field["type"][0].as_str()), variants.first()) {
        _ if !words.is_empty() => json!({"type": "string", "enum": words}),
        (None, Some(only)) => plain(only),
        (Some("array"), _) => json!({"type": "array", "items": plain(&field["items"])}),
        (kind, _) => json!({"type": kind.unwrap_or("string")}),
    }
}

impl Group {
    fn tool(&self) -> Tool {
        let (mut properties, mut required) = (JsonObject::new(), json!([]));
        let mut description = self.about.to_owned();
        for action in &self.actions {
            let schema = (action.schema)();
            required = schema.get("required").cloned().unwrap_or(json!([]));
            let mut names = Vec::new();
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if !LEFT_OUT.contains(&name.as_str()) {
                    let is_required =
                        required.as_array().is_some_and(|all| all.contains(&json!(name)));
                    names.push(if is_required { name.clone() } else { format!("{name}?") });
                    properties.insert(name.clone(), plain(field));
                }
            }
            names.sort_by_key(|name| name.ends_with('?'));
            if self.actions.len() > 1 {
                description += &format!("\n{}({})", action.name, names.join(", "));
            }
        }
        if self.actions.len() > 1 {
            properties.insert(
                "action".to_owned(),
                json!({"type": "string", "enum": self.action_names()}),
            );
            required = json!(["action"]);
        }
        let schema =
            [("type", json!("object")), ("properties", properties.into()), ("required", required)];
        Tool::new(
            self.name,
            description,
            JsonObject::from_iter(schema.map(|(key, value)| (key.to_owned(), value))),
        )
        .with_annotations(self.effect.annotations())
    }

    fn action_names(&self) -> Vec<&str> {
        self.actions.iter().map(|action| action.name).collect()
    }
}

pub fn list() -> Vec<Tool> {
    groups().iter().map(Group::tool).collect()
}

pub fn call(app: &App, tool: &str, mut arguments: JsonObject, respond: Respond) -> Result<()> {
    let groups = groups();
    let group = groups.iter().find(|group| group.name == tool).ok_or_else(|| {
        let names = groups.iter().map(|group| group.name).collect::<Vec<_>>().join(", ");
        Error::invalid(format!("there is no tool {tool:?}"), format!("Use one of: {names}."))
    })?;
    let named = arguments.remove("action");
    let named = named.as_ref().and_then(Value::as_str).unwrap_or_default();
    let action = group.actions.iter().find(|action| action.name == named).ok_or_else(|| {
        let hint = format!("Set `action` to one of: {}.", group.action_names().join(", "));
        Error::invalid(format!("{tool} has no action {named:?}"), hint)
    })?;
    drop_fillers(&mut arguments, &(action.schema)());
    if let Some(name) = LEFT_OUT.iter().find(|name| arguments.contains_key(**name)) {
        return Err(Error::invalid(
            format!("`{name}` is not an argument of {tool}"),
            "Leave it out.",
        ));
    }
    (action.run)(app, arguments.into(), respond).map_err(|mut error| {
        error.hint = hints::reword(&error.hint, &ToolNames { groups: &groups, failed: action });
        error
    })
}

/// What a hint may mention to a caller of the tools.
struct ToolNames<'a> {
    groups: &'a [Group],
    failed: &'a Action,
}

impl Vocabulary for ToolNames<'_> {
    fn argument(&self, flag: &str) -> Option<String> {
        let schema = (self.failed.schema)();
        let is_offered = |name: &String| {
            !schema["properties"][name].is_null() && !LEFT_OUT.contains(&name.as_str())
        };
        [flag.to_owned(), format!("{flag}s")].into_iter().find(is_offered)
    }

    fn command(&self, words: &str) -> Option<String> {
        let (first, rest) = words.split_once(' ').unwrap_or((words, ""));
        let spell = |group: &Group, call: &str| {
            format!("the {} tool's `{}`", group.name, call.replace(" --", " "))
        };
        let has =
            |group: &&Group, action: &str| group.actions.iter().any(|known| known.name == action);
        match self.groups.iter().find(|group| group.name == first) {
            Some(group) if group.actions.len() == 1 => Some(format!("the {first} tool")),
            Some(group) if first == "lock" => Some(spell(group, &format!("take {rest}"))),
            Some(group) => has(&group, rest.split(' ').next()?).then(|| spell(group, rest)),
            // On the command line, the actions of these tools are commands of their own.
            None => {
                let mut flat =
                    self.groups.iter().filter(|group| ["message", "record"].contains(&group.name));
                flat.find(|group| has(group, first)).map(|group| spell(group, words))
            }
        }
    }
}
