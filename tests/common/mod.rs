//! A sealed place to run `calc` in: an empty environment, a throwaway home and a scratch repository.

#![allow(dead_code, reason = "each test binary uses a part of this")]

pub mod agents;
pub mod mcp;
mod mock_model;
pub mod postgres;
pub mod samples;
pub mod served;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::Value;

pub const CALC: &str = env!("CARGO_BIN_EXE_calc");

/// The test runner's `PATH` without its agent CLIs, which no test may start.
pub fn outer_path() -> &'static str {
    static PATH: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let is_cli = |name: &std::ffi::OsStr| agents::REAL_CLIS.iter().any(|cli| name == *cli);
        let without_clis = |folder: PathBuf| {
            if !agents::REAL_CLIS.iter().any(|cli| folder.join(cli).exists()) {
                return folder;
            }
            let name = folder.to_string_lossy().replace('/', "-");
            let others = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("path{name}"));
            fs::create_dir_all(&others).unwrap();
            for entry in fs::read_dir(&folder).unwrap().flatten() {
                if !is_cli(&entry.file_name()) {
                    // It fails if an earlier run made the link.
                    _ = std::os::unix::fs::symlink(entry.path(), others.join(entry.file_name()));
                }
            }
            others
        };
        let path = std::env::var_os("PATH").unwrap();
        let folders = std::env::split_paths(&path).map(without_clis);
        std::env::join_paths(folders).unwrap().into_string().unwrap()
    });
    &PATH
}

/// A folder to work in, and who is working there. Clones share the files.
#[derive(Debug, Clone)]
pub struct Sandbox {
    scratch: Arc<tempfile::TempDir>,
    pub dir: PathBuf,
    variables: Vec<(String, String)>,
}

impl Sandbox {
    /// An empty folder.
    pub fn empty() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let dir = scratch.path().canonicalize().unwrap().join("project");
        fs::create_dir(&dir).unwrap();
        fs::create_dir(scratch.path().join("home")).unwrap();
        Self { scratch, dir, variables: Vec::new() }
    }

    /// A git repository with one commit.
    pub fn repository() -> Self {
        let sandbox = Self::empty();
        sandbox.git(&["init", "-q", "-b", "main"]);
        sandbox.commit("README.md", "A project\n");
        sandbox
    }

    /// A git repository with a store.
    pub fn new() -> Self {
        let sandbox = Self::repository();
        sandbox.ok(&["init"]);
        sandbox
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    pub fn with_variable(&self, name: &str, value: &str) -> Self {
        let mut sandbox = self.clone();
        sandbox.variables.push((name.to_owned(), value.to_owned()));
        sandbox
    }

    pub fn by(&self, agent: &str) -> Self {
        self.with_variable("CALC_AGENT", agent)
    }

    /// With the clock stopped at a time of day, such as `09:30`, on 2026-04-02.
    pub fn at(&self, time: &str) -> Self {
        self.with_variable("CALC_NOW", &format!("2026-04-02T{time}:00Z"))
    }

    /// In another folder, which is made if need be.
    pub fn cd(&self, path: &str) -> Self {
        fs::create_dir_all(self.path(path)).unwrap();
        Self { dir: self.path(path).canonicalize().unwrap(), ..self.clone() }
    }

    /// In a new linked worktree beside the project.
    pub fn worktree(&self, name: &str) -> Self {
        self.git(&["worktree", "add", "-q", &format!("../{name}")]);
        self.cd(&format!("../{name}"))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// Replaces the first `old` in a file, which must have it.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert_has(&text, old);
        self.write(path, text.replacen(old, new, 1));
    }

    /// Any program, with nothing of the test runner's environment but `PATH`, led by this `calc`.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let binaries = Path::new(CALC).parent().unwrap().display();
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear().env("HOME", self.home());
        command.env("PATH", format!("{binaries}:{}", outer_path()));
        command.env("TZ", "UTC");
        // A remote with a made-up address must never be contacted.
        command.env("GIT_ALLOW_PROTOCOL", "file");
        command.env("GIT_CONFIG_NOSYSTEM", "1").envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.program("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments);
        Run::of(git.spawn().unwrap()).ok().stdout.trim_end().to_owned()
    }

    /// Commits one file, and returns the commit's hash.
    pub fn commit(&self, path: &str, content: &str) -> String {
        self.write(path, content);
        self.git(&["add", path]);
        self.git(&["commit", "-q", "-m", &format!("Write {path}")]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.program(CALC).args(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.spawn(arguments))
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut child = self.program(CALC).args(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // A refusal may come before all of the input was read.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Run::of(child)
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).ok().stdout
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).ok().json()
    }

    /// Runs a command that must fail with this exit status and error code, and returns its words.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str], status: i32, code: &str) -> String {
        let run = self.run(&[&["--json"], arguments].concat());
        let error = &run.json()["error"];
        assert_eq!((run.status, error["code"].as_str()), (status, Some(code)), "{run:?}");
        assert_ne!(error["hint"], "", "an error names the next step");
        format!("{} | {}", error["message"].as_str().unwrap(), error["hint"].as_str().unwrap())
    }

    /// Adds a task, and returns its id.
    #[track_caller]
    pub fn add(&self, title: &str) -> String {
        self.json(&["task", "add", "--", title])["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn task(&self, id: &str) -> Value {
        self.json(&["task", "show", id])
    }

    /// Its row in `calc agent list`.
    #[track_caller]
    pub fn agent(&self, handle: &str) -> Value {
        let list = self.json(&["agent", "list"]);
        list["agents"].as_array().unwrap().iter().find(|it| it["handle"] == handle).unwrap().clone()
    }

    /// The minute, such as `2026-04-02T09:30`, until which an agent gets no work, or nothing.
    #[track_caller]
    pub fn out_until(&self, handle: &str) -> String {
        self.agent(handle)["unavailable_until"]
            .as_str()
            .unwrap_or_default()
            .chars()
            .take(16)
            .collect()
    }

    /// One field of every task, in the order that they are listed.
    #[track_caller]
    pub fn all_tasks(&self, field: &str) -> Vec<String> {
        column(&self.json(&["task", "list", "--all"])["tasks"], field)
    }
}

/// How a process ended.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().unwrap_or(-1);
        Self { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// One text field of each object in a JSON list.
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    let cell = |row: &Value| row[field].as_str().unwrap_or_default().to_owned();
    rows.as_array().unwrap().iter().map(cell).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
}

/// Where `tests/run` installs tools.
pub fn tools() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools");
    std::env::var_os("CALC_TOOLS").map_or_else(default, PathBuf::from)
}

/// Says that a test cannot run, past the test runner's capture. Under `tests/run --full` it fails.
pub fn skip(missing: &str) {
    let is_full = std::env::var("CALC_FULL").is_ok_and(|full| !full.is_empty());
    assert!(!is_full, "{missing} is missing");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let notice = format!("!!! SKIPPED {test}: {missing} is missing\n");
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// For a property test: this many cases unless `PROPTEST_CASES` says otherwise, from a fixed seed.
pub fn cases(usual: u32) -> proptest::test_runner::Config {
    let number = |name| std::env::var(name).ok().and_then(|value| value.parse::<u32>().ok());
    proptest::test_runner::Config {
        cases: number("PROPTEST_CASES").unwrap_or(usual),
        rng_seed: proptest::test_runner::RngSeed::Fixed(
            number("PROPTEST_RNG_SEED").unwrap_or(1).into(),
        ),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Waits until something has happened.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !has_happened() {
        assert!(started.elapsed().as_secs() < 120, "never: {what}");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}
