//! The real agent CLIs, with an empty home and a clean environment, each talking to a mock model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

pub use super::mock_model::{MockModel, Step};
use super::{CALC, Run, Sandbox, skip, tools};

pub const REAL_CLIS: [&str; 5] = ["claude", "codex", "gemini", "copilot", "opencode"];
const DUMMY_KEY: &str = "dummy";

pub struct Agents {
    /// The project, with each CLI on `PATH` and all that they need set.
    pub sandbox: Sandbox,
    models: [MockModel; 5],
}

fn programs() -> Option<[(&'static str, PathBuf); 5]> {
    let modules = tools().join("agent-clis/node_modules");
    // Of the packages for this platform, the plain one has the shortest name.
    let native = |scope: &str, program: &str| {
        let packages = fs::read_dir(modules.join(scope)).ok()?.flatten();
        let paths = packages.map(|package| package.path().join(program));
        paths.filter(|path| path.is_file()).min_by_key(|path| path.as_os_str().len())
    };
    Some([
        ("claude", native("@anthropic-ai", "claude")?),
        ("codex", modules.join("@openai/codex/bin/codex.js")),
        ("gemini", modules.join("@google/gemini-cli/bundle/gemini.js")),
        ("copilot", native("@github", "copilot")?),
        ("opencode", native(".", "bin/opencode")?),
    ])
}

/// A reset some hours ahead and half-way through a minute: in seconds since 1970, and that minute.
pub fn reset_in(hours: u64) -> (u64, String) {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let seconds = now / 60 * 60 + hours * 3600 + 30;
    let time = calc_core::Timestamp::from_unix_millis(seconds as i64 * 1000);
    (seconds, time.to_string()[..16].to_owned())
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

impl Agents {
    /// Sets the CLIs up as a user who trusts the project would have. `None`, after saying that the
    /// test is skipped, if they are not installed.
    pub fn in_project(project: &Sandbox) -> Option<Self> {
        let Some(programs) = programs() else {
            skip("an install of the agent CLIs (tests/setup/agent-clis.sh)");
            return None;
        };
        let home = project.home();
        let (bin, temporary) = (home.with_file_name("bin"), home.with_file_name("tmp"));
        fs::create_dir_all(&temporary).unwrap();
        for (name, program) in programs {
            let runner = if program.extension().is_some() { "node " } else { "" };
            let script = format!("#!/bin/sh\nexec {runner}'{}' \"$@\"\n", program.display());
            write(&bin.join(name), &script);
            fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let models = REAL_CLIS.map(MockModel::start);
        let [claude, codex, gemini, copilot, opencode] =
            models.each_ref().map(|model| model.url.as_str());
        write_settings(project, codex, opencode);
        let unpacked = tools().join("agent-clis/copilot");
        let binaries = Path::new(CALC).parent().unwrap().display();
        let path = format!("{binaries}:{}:{}", bin.display(), super::outer_path());
        let variables = [
            ("PATH", path.as_str()),
            ("TMPDIR", temporary.to_str().unwrap()),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
            // Anything meant for another host goes to a mock, which refuses it.
            ("HTTPS_PROXY", claude),
            ("NO_PROXY", "127.0.0.1,localhost"),
            ("ANTHROPIC_BASE_URL", claude),
            ("ANTHROPIC_API_KEY", DUMMY_KEY),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("DISABLE_TELEMETRY", "1"),
            ("DISABLE_ERROR_REPORTING", "1"),
            ("MOCK_API_KEY", DUMMY_KEY),
            ("GOOGLE_GEMINI_BASE_URL", gemini),
            ("GEMINI_API_KEY", DUMMY_KEY),
            ("GEMINI_MODEL", "gemini-2.5-flash"),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_PROVIDER_BASE_URL", copilot),
            ("COPILOT_MODEL", "mock"),
            // It would unpack its program into each new home.
            ("COPILOT_PKG_CACHE_HOME", unpacked.to_str().unwrap()),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            // opencode fetches a package for plugins, which CALC's does not use.
            ("npm_config_offline", "true"),
        ];
        let with = |sandbox: Sandbox, (name, value)| sandbox.with_variable(name, value);
        Some(Self { sandbox: variables.into_iter().fold(project.clone(), with), models })
    }

    /// Like `in_project`, with a dummy subscription for Claude Code in place of its dummy API key.
    /// Only then does it read the headers that state its quota and its reset.
    pub fn subscribed(project: &Sandbox) -> Option<Self> {
        let Self { sandbox, models } = Self::in_project(project)?;
        let sandbox = sandbox.with_variable("ANTHROPIC_API_KEY", "");
        Some(Self { sandbox: sandbox.with_variable("CLAUDE_CODE_OAUTH_TOKEN", DUMMY_KEY), models })
    }

    pub fn model(&self, cli: &str) -> &MockModel {
        &self.models[REAL_CLIS.iter().position(|name| *name == cli).unwrap()]
    }

    /// The arguments that run a CLI headless on a prompt, free to edit files and to use `calc`.
    pub fn headless(cli: &str, prompt: &str) -> Vec<String> {
        let (before, after) = match cli {
            "claude" => {
                ("-p", "--permission-mode|acceptEdits|--allowedTools|Bash(calc *)|mcp__calc")
            }
            "codex" => ("exec", "--dangerously-bypass-hook-trust|-s|workspace-write"),
            "copilot" => ("-p", "--allow-tool=write|--allow-tool=calc|--allow-tool=shell(calc:*)"),
            "opencode" => ("run", "--title=Test"),
            _ => ("-p", "--approval-mode|auto_edit|--allowed-tools|run_shell_command(calc)"),
        };
        [before, prompt].into_iter().chain(after.split('|')).map(str::to_owned).collect()
    }

    /// Like `headless`, and free to run any command.
    pub fn headless_with_shell(cli: &str, prompt: &str) -> Vec<String> {
        let widen = |word: String| {
            let word = word.replace("Bash(calc *)", "Bash").replace("shell(calc:*)", "shell");
            word.replace("run_shell_command(calc)", "run_shell_command")
        };
        Self::headless(cli, prompt).into_iter().map(widen).collect()
    }

    /// Plays one headless session in a folder of the sandbox, and returns the requests that it made.
    #[track_caller]
    pub fn play(
        &self,
        cli: &str,
        folder: &Path,
        steps: impl IntoIterator<Item = Step>,
    ) -> Vec<String> {
        let model = self.model(cli);
        let earlier = model.requests().len();
        model.queue(steps);
        let mut command = self.sandbox.program(cli);
        command.current_dir(folder).args(Self::headless(cli, "Go ahead."));
        Run::of(command.spawn().unwrap()).ok();
        model.requests().split_off(earlier)
    }
}

fn write_settings(project: &Sandbox, codex_url: &str, opencode_url: &str) {
    let (home, root) = (project.home(), project.dir.to_str().unwrap());
    let claude = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [DUMMY_KEY], "rejected": []},
        "projects": {root: {"hasTrustDialogAccepted": true, "enabledMcpjsonServers": ["calc"]}},
    });
    write(&home.join(".claude.json"), &claude.to_string());
    let codex = format!(
        r#"model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_updates = false }}
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.mock]
name = "mock"
base_url = "{codex_url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[projects."{root}"]
trust_level = "trusted"
"#
    );
    write(&home.join(".codex/config.toml"), &codex);
    let gemini = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    write(&home.join(".gemini/settings.json"), &gemini.to_string());
    write(&home.join(".copilot/config.json"), &json!({"trustedFolders": [root]}).to_string());
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": opencode_url, "apiKey": DUMMY_KEY},
        "models": {"mock": {}},
    });
    let opencode =
        json!({"model": "mock/mock", "provider": {"mock": provider}, "autoupdate": false});
    write(&home.join(".config/opencode/opencode.json"), &opencode.to_string());
}
