//! What is fuzzed, and what must hold for any input. tests/faults replays the corpus through these.

use std::fs;
use std::path::{Path, PathBuf};

use calc_core::backend::{Backend, Entry, MemoryBackend, Position};
use calc_core::*;
use calc_runtime::{AgentCli, Hook, HookInput, Installation, ScreenRules};
use serde_json::{Value, json};

#[allow(dead_code, reason = "the server keeps its parser private, and uses more of it")]
#[path = "../../calc-runtime/src/bus/envelope.rs"]
mod envelope;

pub type Target = fn(&[u8]);

pub const ALL: [(&str, Target); 20] = [
    ("board", |input| view(".context/STATE.md", input)),
    ("log", |input| view(".context/LOG.md", input)),
    ("decisions", |input| view(".context/DECISIONS.md", input)),
    ("bridge", |input| view("bridge.json", input)),
    ("segment", segment),
    ("transactions", transactions),
    ("import-markdown", import_markdown),
    ("import-json", import_json),
    ("import-backlog", import_backlog),
    ("import-plan", import_plan),
    ("import-tracker", import_tracker),
    ("notepad", notepad),
    ("config", config),
    ("arguments", arguments),
    ("operations", operations),
    ("hook", hook),
    ("screen", screen),
    ("settings", settings),
    ("envelope", bus_envelope),
    ("database-url", database_url),
];

/// The journal that every store here starts from. The stamps in the corpus name its records.
const JOURNAL: &str = include_str!("store.jsonl");
const SEGMENT: &str = ".context/journal/000001.jsonl";
/// Divides an input that stands for several files.
const DIVIDER: u8 = 0x0C;

fn now() -> Timestamp {
    "2026-04-02T09:00:00Z".parse().unwrap()
}

fn builder() -> StoreBuilder {
    Store::builder("claude").clock(now)
}

fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = input.splitn(N, |byte| *byte == DIVIDER);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

fn text(input: &[u8]) -> String {
    String::from_utf8_lossy(input).into_owned()
}

/// The result of an operation that may be refused, but only for a fault of its input.
#[track_caller]
fn tolerated<T>(result: Result<T>) -> Option<T> {
    // A made-up cursor or kind of record cannot be told from one that was made elsewhere.
    let is_foreign = |code| matches!(code, ErrorCode::HistoryChanged | ErrorCode::NewerFormat);
    let is_fair = |error: &Error| error.kind() != ErrorKind::System || is_foreign(error.code);
    result.inspect_err(|error| assert!(is_fair(error), "{error:?}")).ok()
}

/// A project with a store, outside any repository.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write(SEGMENT, JOURNAL.as_bytes());
        scratch.write(".context/agents.yaml", b"panes: {wake: false}\n");
        scratch
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn open(&self) -> Store {
        builder().open(self.root()).unwrap()
    }

    fn project(&self) -> Project {
        Project::find(self.root()).unwrap()
    }

    /// An empty store that can read the project's files.
    fn in_memory(&self) -> Store {
        builder().workspace(self.project()).with_backend(MemoryBackend::new())
    }
}

fn journal_of<'a>(lines: impl Iterator<Item = &'a str>) -> MemoryBackend {
    let (backend, entries) = (MemoryBackend::new(), lines.map(Entry::new).collect::<Vec<_>>());
    backend.append(&Position::start(), &entries).unwrap();
    backend
}

fn filled(builder: StoreBuilder) -> Store {
    let bare = |line: &'static str| &line["{\"txn\":".len()..line.rfind(",\"sum\"").unwrap()];
    builder.with_backend(journal_of(JOURNAL.lines().map(bare)))
}

/// Whatever is saved over a view is taken in once, loses no task, and is drawn so that it reads
/// back as no edit.
fn view(name: &str, input: &[u8]) {
    let scratch = Scratch::new();
    if name == "bridge.json" {
        scratch.write(".context/agents.yaml", b"bridge: bridge.json\n");
    }
    let store = scratch.open();
    let tasks = || store.run(ListTasks::new().all(true)).unwrap().tasks;
    let before = tasks();
    scratch.write(name, input);
    let after = tasks();
    assert!(before.iter().all(|task| after.iter().any(|kept| kept.id == task.id)));
    let settled = scratch.read(SEGMENT);
    fs::remove_file(scratch.path(".context/local/views.json")).unwrap();
    assert_eq!(scratch.open().run(ListTasks::new().all(true)).unwrap().tasks, after);
    let again = scratch.read(SEGMENT);
    assert_eq!(text(&again[settled.len()..]), "", "a fresh drawing was read as an edit");
}

/// Whatever a segment holds, the store can be written after `doctor --fix`.
fn segment(input: &[u8]) {
    let scratch = Scratch::new();
    scratch.write(SEGMENT, input);
    let store = scratch.open();
    if let Err(error) = store.run(ShowStatus::new()) {
        assert_eq!(error.code, ErrorCode::Damaged, "{error:?}");
        store.run(Doctor::new().fix(true)).unwrap();
    }
    store.run(AddTask::new("After")).unwrap();
}

/// Lines with sound checksums can say anything, since they may come from another clone.
fn transactions(input: &[u8]) {
    let store = builder().with_backend(journal_of(text(input).lines()));
    for name in ["status", "digest", "export", "checkin", "next_task", "list_events", "checkout"] {
        let _refused_or_not = store.call(name, json!({}));
    }
    let _refused_or_not = store.run(AddTask::new("After"));
}

/// An import is refused or whole, adds nothing when repeated, and leaves a store that can be copied.
fn import(scratch: &Scratch, import: Import) {
    let store = scratch.in_memory();
    if tolerated(store.run(import.clone())).is_none() {
        return;
    }
    assert_eq!(store.run(import).unwrap().imported, 0, "the same was imported twice");
    store.run(BuildDigest::new()).unwrap();
    scratch.write("copy.jsonl", store.run(Export::new()).unwrap().text.as_bytes());
    scratch.in_memory().run(Import::new("copy.jsonl")).unwrap();
}

fn import_markdown(input: &[u8]) {
    let scratch = Scratch::new();
    scratch.write("notes.md", input);
    for format in [ImportFormat::Board, ImportFormat::Log, ImportFormat::Decisions] {
        import(&scratch, Import::new("notes.md").format(format));
    }
}

/// Beads, a bridge file or an export, which are told apart by what they hold.
fn import_json(input: &[u8]) {
    let scratch = Scratch::new();
    let name = if input.starts_with(b"{\n") { "bridge.json" } else { "issues.jsonl" };
    scratch.write(name, input);
    import(&scratch, Import::new(name));
}

/// A source, and a later version of it that is brought in as an update.
fn import_versions(input: &[u8], formats: &[ImportFormat]) {
    let (scratch, [first, later]) = (Scratch::new(), parts(input));
    for format in formats {
        scratch.write("source", first);
        let source = Import::new("source").format(*format);
        import(&scratch, source.clone());
        let store = scratch.in_memory();
        tolerated(store.run(source.clone()));
        scratch.write("source", later);
        if tolerated(store.run(source.clone().update(true))).is_some() {
            assert_eq!(store.run(source.update(true)).unwrap().imported, 0);
        }
    }
    scratch.write("tasks.md", first);
    tolerated(scratch.in_memory().run(Import::new("tasks.md")));
}

fn import_plan(input: &[u8]) {
    use ImportFormat::{Adr, Handoff, Kiro, MemoryBank, Plan, SpecKit};
    import_versions(input, &[Plan, SpecKit, Kiro, MemoryBank, Handoff, Adr]);
}

fn import_tracker(input: &[u8]) {
    import_versions(input, &[ImportFormat::TaskMaster, ImportFormat::Github, ImportFormat::Csv]);
}

fn import_backlog(input: &[u8]) {
    let scratch = Scratch::new();
    let files =
        ["tasks/task-1 - A.md", "tasks/task-3 - B.md", "decisions/decision-1 - C.md", "config.yml"];
    for (file, part) in files.iter().zip(parts::<4>(input)) {
        scratch.write(&format!("backlog/{file}"), part);
    }
    import(&scratch, Import::new("backlog"));
}

/// A topic, and a text that is added to it in both ways. No byte that was there ever changes.
fn notepad(input: &[u8]) {
    const TOPIC: &str = "doc/collab/sessions/2026-04-02-topic.md";
    let (scratch, [topic, said]) = (Scratch::new(), parts(input));
    scratch.write(TOPIC, topic);
    let store = scratch.in_memory();
    let entries = || tolerated(store.run(CheckNotepad::new())).map(|topic| topic.entries.len());
    let before = entries();
    if tolerated(store.run(AppendToNotepad::new(text(said)).handoff("codex"))).is_some() {
        assert_eq!(entries(), before.map(|count| count + 1), "one text is one entry");
    }
    tolerated(store.run(PasteIntoNotepad::new(text(said))));
    tolerated(store.run(CloseNotepad::new().summary(text(said))));
    assert!(scratch.read(TOPIC).starts_with(topic));
}

/// No `agents.yaml` stops the work.
fn config(input: &[u8]) {
    let store = filled(builder().config(text(input)));
    tolerated(store.run(AddTask::new("Review the PRD").tags(["prd"]).to("auto")));
    tolerated(store.run(NextTask::new()));
    tolerated(store.run(Lock::new(["src"])));
    tolerated(store.run(SurveyWork::new()));
    store.run(BuildDigest::new()).unwrap();
}

/// One text as an id, a cursor, a length of time, a time, a glob, a name and a query.
fn arguments(input: &[u8]) {
    let (scratch, typed) = (Scratch::new(), text(input));
    let store = scratch.open();
    tolerated(store.run(ShowTask::new(&typed)));
    tolerated(store.run(ShowMessage::new(&typed)));
    tolerated(store.run(ListEvents::new().after(&typed)));
    tolerated(store.run(Search::new(&typed)));
    tolerated(store.run(Lock::new([&typed])));
    tolerated(store.acting_as(typed.as_str()).run(ListLocks::new()));
    if let Ok(span) = typed.parse::<Span>() {
        assert_eq!(span.to_string().parse(), Ok(span));
    }
    if let Ok(time) = typed.parse::<Timestamp>() {
        assert_eq!(time.to_string().parse(), Ok(time));
    }
}

/// Lines of `ACTOR OPERATION JSON`, as the bindings, MCP and the bus pass them on.
fn operations(input: &[u8]) {
    let store = filled(builder()).interruptible(|| true);
    for line in text(input).lines() {
        if let [actor, name, input] = line.splitn(3, ' ').collect::<Vec<_>>()[..]
            && let Ok(input) = serde_json::from_str::<Value>(input)
        {
            let _refused_or_not = store.acting_as(actor).call(name, input);
        }
    }
    let health = store.run(Doctor::new()).unwrap();
    assert!(health.ok && !format!("{health:?}").contains("did not agree"), "{health:?}");
}

fn hook(input: &[u8]) {
    HookInput::parse(input);
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(input) else { return };
    let scratch = Scratch::new();
    // Whatever folder the input names, no other store is touched.
    fields.insert("cwd".to_owned(), json!(scratch.root()));
    let payload =
        Value::Object(fields).to_string().replace("@ROOT", &scratch.root().to_string_lossy());
    let Some(input) = HookInput::parse(payload.as_bytes()) else { return };
    for cli in AgentCli::ALL {
        Hook::new(*cli).folder(scratch.root()).at(now()).answer(&input);
    }
    scratch.open().run(ShowStatus::new()).unwrap();
}

fn screen(input: &[u8]) {
    static RULES: std::sync::LazyLock<ScreenRules> = std::sync::LazyLock::new(ScreenRules::default);
    let [screen, title] = parts(input).map(text);
    for cli in AgentCli::ALL {
        RULES.classify(cli.as_str(), &screen, &title).unwrap();
    }
}

/// Somebody's settings are refused untouched, or edited once and left fit to edit again.
fn settings(input: &[u8]) {
    let (scratch, [json, toml, markdown]) = (Scratch::new(), parts(input));
    for name in [".claude/settings.json", ".mcp.json", ".codex/hooks.json", ".gemini/settings.json"]
    {
        scratch.write(name, json);
    }
    scratch.write(".codex/config.toml", toml);
    scratch.write("AGENTS.md", markdown);
    let project = scratch.project();
    let Some(plan) = tolerated(Installation::install(&project, AgentCli::ALL)) else { return };
    plan.apply().unwrap();
    assert_eq!(Installation::install(&project, AgentCli::ALL).unwrap().changes, []);
    Installation::uninstall(&project, AgentCli::ALL).unwrap().apply().unwrap();
    Installation::install(&project, AgentCli::ALL).unwrap();
}

/// What the bus accepts can be stored and read back.
fn bus_envelope(input: &[u8]) {
    let store = builder().with_backend(MemoryBackend::new());
    for publish in tolerated(envelope::parse_all(input)).unwrap_or_default() {
        tolerated(store.run(publish));
    }
    for event in store.run(ListEvents::new()).unwrap().events {
        assert_eq!(envelope::of(&event)["cursor"], event.cursor);
    }
    assert!(store.run(Doctor::new()).unwrap().ok);
}

/// The URL is only parsed, never connected to. A password in it is never shown.
fn database_url(input: &[u8]) {
    const SECRET: &str = "hunter2";
    let shown = |url: &str| internal::shown_address(url).unwrap_or_else(|error| error.message);
    let typed = text(input);
    shown(&typed);
    if !typed.contains("hunter") {
        let shown = shown(&format!("postgres://user:{SECRET}{typed}{SECRET}@localhost/calc"));
        assert!(!shown.contains(SECRET), "{shown}");
    }
}
