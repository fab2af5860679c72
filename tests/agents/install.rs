use serde_json::{Value, json};

use crate::common::agents::REAL_CLIS;
use crate::common::samples::resaves;
use crate::common::{CALC, Run, Sandbox, assert_has, assert_lacks, column};
use crate::session::Session;

const INSTALL: [&str; 6] = ["install", "claude", "codex", "gemini", "copilot", "opencode"];
const PLUGIN: &str = ".opencode/plugins/calc.js";
const HOOK_FILES: [&str; 4] = [
    ".claude/settings.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".github/hooks/calc.json",
];

const SETTINGS: &str = r#"{
  "version": 1,
  // Keep this comment.
  "env": {"TOKEN": "${TOKEN}"},
  "hooks": {
    "SessionStart": [
      {"hooks": [{"type": "command", "command": "other-tool start"}]}, /* theirs */
    ],
  },
}
"#;

fn parsed(project: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&project.read(path)).unwrap()
}

fn check(project: &Sandbox, name: &str) -> String {
    let health = project.run(&["--json", "doctor"]).json();
    let check =
        health["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
    format!("{} {}", check["ok"], check["detail"])
}

#[test]
fn install_is_local_safe_to_repeat_and_undone_by_uninstall() {
    let project = Sandbox::repository();
    let diff = project.ok(&[&INSTALL[..], &["--check"]].concat());
    assert_has(&diff, "+++ b/.codex/hooks.json");
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");

    assert_has(&project.cd("src").ok(&INSTALL), "approve the hooks");
    project.ok(&["status"]);
    assert_eq!(project.json(&INSTALL)["changes"], json!([]));
    // Nothing is written outside the project but its line in the list of projects.
    let found = project.program("find").arg(project.home()).args(["-type", "f"]).output().unwrap();
    let found = String::from_utf8(found.stdout).unwrap();
    assert_eq!(found.lines().count(), 1);
    assert_has(&found, "/.local/share/calc/projects/");
    assert_eq!(parsed(&project, HOOK_FILES[0])["permissions"], json!({"allow": ["mcp__calc"]}));
    assert_lacks(&project.read(".codex/config.toml"), "sandbox");

    project.ok(&["uninstall", "codex"]);
    assert!(!project.path(".codex").exists());
    assert_has(&project.read("AGENTS.md"), "calc checkin");
    project.ok(&["uninstall"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    project.ok(&["status"]);
}

#[test]
fn only_the_clis_that_are_found_are_installed_for() {
    let project = Sandbox::new();
    project.write("../bin/codex", "");
    project.program("chmod").args(["+x", "../bin/codex"]).status().unwrap();
    project.cd(".gemini");
    let found =
        project.with_variable("PATH", project.path("../bin").to_str().unwrap()).json(&["install"]);
    assert_eq!(found["clis"], json!(["codex", "gemini"]));
    assert_has(&found["next_steps"].to_string(), "no `calc` on PATH");
}

#[test]
fn other_settings_survive_byte_for_byte_however_they_were_saved() {
    let savings: [fn(&str) -> String; 3] = [
        str::to_owned,
        |text| format!("\u{FEFF}{}", text.replace('\n', "\r\n")),
        |text| text.replace("  ", "\t"),
    ];
    for saved in savings {
        let project = Sandbox::new();
        let mut files: Vec<_> = HOOK_FILES.iter().map(|path| (*path, saved(SETTINGS))).collect();
        files.extend([
            (".codex/config.toml", saved("# Mine\nmodel = 'x' # why\n\n[mcp_servers.db]\ncommand = \"db\"\n\n[tui]\na = 1\n# End\n")),
            (".mcp.json", saved("{\n  \"mcpServers\": {\n    \"db\": {\"command\": \"db\"}\n  }\n}\n")),
            (".geminiignore", saved("secrets/\n")),
            ("AGENTS.md", saved("# Rules\n\nBe kind.\n")),
            ("CLAUDE.md", saved("@AGENTS.md\n")),
        ]);
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.ok(&INSTALL);
        for path in HOOK_FILES {
            let text = project.read(path);
            ["// Keep this comment.", "${TOKEN}", "/* theirs */"]
                .iter()
                .for_each(|kept| assert_has(&text, kept));
            assert!(text.find("other-tool").unwrap() < text.find("calc hook").unwrap());
        }
        assert_eq!(project.json(&INSTALL)["changes"], json!([]));
        project.ok(&["uninstall"]);
        files.iter().for_each(|(path, text)| assert_eq!(project.read(path), *text));
    }
}

#[test]
fn a_file_that_cannot_be_edited_is_named_with_its_line_and_nothing_changes() {
    for (path, text, fault) in [
        (".gemini/settings.json", &b"{\n  \"a\": 1\n  \"b\": 2\n}"[..], "line 2"),
        (".gemini/settings.json", b"{\n  \"hooks\": []\n}", "line 2: `hooks` is not an object"),
        (".gemini/settings.json", b"{\"hooks\": {}, \"hooks\": {}}", "twice"),
        (".gemini/settings.json", b"\xff\xfe{\0}\0", "UTF-8"),
        (".codex/config.toml", b"a = 1\nb = \n", "line 2"),
        (
            ".codex/config.toml",
            b"[mcp_servers.calc]\ncommand = 'calculator'\n",
            "another MCP server",
        ),
        (
            ".mcp.json",
            br#"{"mcpServers": {"calc": {"command": "calculator"}}}"#,
            "another MCP server",
        ),
        (PLUGIN, b"export const Calculator = async () => ({});\n", "another plugin"),
    ] {
        let project = Sandbox::new();
        project.write(path, text);
        let error = project.fails(&INSTALL, 2, "invalid_input");
        assert_has(&error, path);
        assert_has(&error, fault);
        assert_eq!(project.git(&["status", "--porcelain", "-uall"]), format!("?? {path}"));
        assert_eq!(std::fs::read(project.path(path)).unwrap(), text);
    }
}

#[test]
fn after_a_tool_strips_the_comments_there_is_still_one_of_each() {
    let project = Sandbox::new();
    project.ok(&INSTALL);
    for path in HOOK_FILES {
        project.write(path, parsed(&project, path).to_string());
    }
    for path in [".codex/config.toml", ".geminiignore"] {
        let text = project.read(path);
        project.write(
            path,
            text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect::<String>(),
        );
    }
    assert_eq!(project.json(&INSTALL)["changes"], json!([]));
    for path in HOOK_FILES {
        assert_eq!(parsed(&project, path)["hooks"]["SessionStart"].as_array().unwrap().len(), 1);
    }
    project.ok(&["uninstall"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_symlinked_instruction_file_stays_a_symlink_with_one_block() {
    let project = Sandbox::new();
    project.write("CLAUDE.md", "Mine\n");
    std::os::unix::fs::symlink("CLAUDE.md", project.path("AGENTS.md")).unwrap();
    project.ok(&INSTALL);
    assert!(project.path("AGENTS.md").is_symlink());
    assert_eq!(project.read("AGENTS.md").matches("calc:protocol begin").count(), 1);
    project.ok(&["uninstall"]);
    assert_eq!(project.read("AGENTS.md"), "Mine\n");
}

#[test]
fn settings_that_link_out_of_the_project_are_skipped_and_the_rest_is_installed() {
    for (link, target, skipped, clis) in [
        (".claude", "", "Claude Code", "codex gemini copilot opencode"),
        (".mcp.json", "mine", "Copilot CLI", "codex gemini opencode"),
        (".opencode", "", "opencode", "claude codex gemini copilot"),
        ("CLAUDE.md", "mine", "CLAUDE.md", "claude codex gemini copilot opencode"),
    ] {
        let project = Sandbox::new();
        project.write("../home/mine", "{}");
        std::os::unix::fs::symlink(project.home().join(target), project.path(link)).unwrap();
        assert_has(&project.ok(&INSTALL), &format!("{skipped} was skipped"));
        assert_eq!(project.json(&INSTALL)["clis"], json!(Vec::from_iter(clis.split(' '))));
        assert_has(&check(&project, "codex hooks"), "installed, but never seen");
        assert_eq!(project.json(&["doctor"])["ok"], true);
        project.ok(&["uninstall"]);
        assert_eq!(project.git(&["status", "--porcelain"]), format!("?? {link}"));
        let in_home = std::fs::read_dir(project.home()).unwrap().map(|it| it.unwrap().file_name());
        assert_eq!(Vec::from_iter(in_home.filter(|name| name != ".local")), ["mine"]);
        assert_eq!(project.read("../home/mine"), "{}");
    }
}

#[test]
fn an_install_fails_only_if_it_skips_every_cli_that_was_named() {
    let project = Sandbox::new();
    std::os::unix::fs::symlink(project.home(), project.path(".claude")).unwrap();
    assert_has(&project.fails(&["install", "claude"], 2, "invalid_input"), "outside the project");
    assert_has(&project.ok(&["install"]), "Claude Code was skipped");
    assert!(project.path(".codex/hooks.json").exists());
}

#[test]
fn the_shared_list_of_mcp_servers_stays_until_its_last_cli_goes() {
    let project = Sandbox::new();
    project.ok(&["install", "claude", "copilot"]);
    project.ok(&["uninstall", "claude"]);
    assert_eq!(parsed(&project, ".mcp.json")["mcpServers"]["calc"]["command"], "calc");
    project.ok(&["uninstall", "copilot"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert!(!project.path(".github").exists());
}

#[test]
fn the_opencode_plugin_is_known_however_it_was_saved_and_kept_once_edited() {
    let project = Sandbox::new();
    project.ok(&["install", "opencode"]);
    let plugin = project.read(PLUGIN);
    for (way, saved) in resaves(&plugin).iter().filter(|(way, _)| !way.starts_with("UTF-16")) {
        project.write(PLUGIN, saved);
        assert_eq!(project.json(&["install", "opencode"])["changes"], json!([]), "{way}");
        project.ok(&["uninstall"]);
        assert!(!project.path(PLUGIN).exists(), "{way}");
        project.ok(&["install", "opencode"]);
    }
    project.append(PLUGIN, "// Mine\n");
    project.ok(&["install", "opencode"]);
    assert_has(&project.fails(&["uninstall"], 2, "invalid_input"), "delete it yourself");
    assert_eq!(project.read(PLUGIN), plugin + "// Mine\n");
}

#[test]
fn a_teammate_without_calc_sees_no_error() {
    let project = Sandbox::new();
    project.ok(&INSTALL);
    for (path, cli) in HOOK_FILES.iter().zip(REAL_CLIS) {
        // Changing this line would void every user's approval of the hooks in Codex.
        let command =
            format!("command -v calc >/dev/null 2>&1 && calc hook {cli} 2>/dev/null || true");
        for groups in parsed(&project, path)["hooks"].as_object().unwrap().values() {
            assert_eq!(column(&groups[0]["hooks"], "command"), [command.as_str()]);
        }
        let mut shell = project.with_variable("PATH", "/nowhere").program("/bin/sh");
        let run = Run::of(shell.args(["-c", &command]).spawn().unwrap()).ok();
        assert_eq!(run.stdout + &run.stderr, "");
    }
}

#[test]
fn doctor_tells_installed_from_seen_firing() {
    let project = Sandbox::new();
    assert_has(&check(&project, "codex hooks"), "not installed");
    project.ok(&INSTALL);
    assert_has(&check(&project, "codex hooks"), "installed, but never seen firing");
    Session::started(&project, "codex", "one").end("other");
    assert_has(&check(&project, "codex hooks"), "installed, and last seen firing");
    assert_has(&check(&project, "claude hooks"), "never seen firing");
    project.replace(HOOK_FILES[1], "\"Stop\"", "\"Stopped\"");
    assert_has(&check(&project, "codex hooks"), "false \"installed, but not for Stop");

    assert_has(&check(&project, "PATH"), "true");
    std::os::unix::fs::symlink("/bin/sh", project.cd("../bin").path("calc")).unwrap();
    let path = format!("{}:{}", project.path("../bin").display(), crate::common::outer_path());
    assert_has(
        &check(&project.with_variable("PATH", &path), "PATH"),
        "false \"The `calc` on PATH is",
    );
}

#[test]
fn doctor_notices_a_cli_that_is_newer_than_any_tested() {
    use std::os::unix::fs::PermissionsExt;
    let project = Sandbox::new();
    project.ok(&INSTALL);
    let path = format!("{}:{}", project.path("../bin").display(), crate::common::outer_path());
    let with_codex = |script: &str| {
        project.write("../bin/codex", format!("#!/bin/sh\n{script}\n"));
        let mode = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(project.path("../bin/codex"), mode).unwrap();
        check(&project.with_variable("PATH", &path), "codex version")
    };
    assert_has(&with_codex("echo codex-cli 0.1000.0-beta.1"), "0.1000.0 is newer than any tested");
    assert_has(&with_codex("echo codex-cli 0.99.0."), "0.99.0; tested with");
    assert_has(&with_codex("echo Broken >&2; exit 1"), "failed: Broken");
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let place = Sandbox::empty();
    let script = format!(
        "source <({CALC} completions bash); COMP_WORDS=(calc task cl); COMP_CWORD=2; _calc calc cl task; echo $COMPREPLY"
    );
    assert_eq!(
        Run::of(place.program("bash").args(["-c", &script]).spawn().unwrap()).stdout,
        "claim\n"
    );
    assert_has(&place.ok(&["completions", "zsh"]), "#compdef calc");
    assert_has(&place.ok(&["man"]), ".TH calc 1");
    place.ok(&["man", "--out", "man1"]);
    assert_has(&place.read("man1/calc-run.1"), "take\\-over");
}

#[test]
fn uninstall_restores_any_layout_and_keeps_later_edits() {
    for settings in
        ["", "{}", r#"{"token":"s3cret","hooks":{"Stop":[{"hooks":[{"command":"a b"}]}]}}"#]
    {
        let project = Sandbox::new();
        let files = [
            (HOOK_FILES[0], settings),
            (".codex/config.toml", "a = 1\r\nb = 2\nc = 3"),
            ("AGENTS.md", "Mine"),
        ];
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.ok(&INSTALL);
        assert_lacks(&project.read(".context/local/install/main.json"), "s3cret");
        project.append("GEMINI.md", "Added since\n");
        project.ok(&["uninstall"]);
        files.iter().for_each(|(path, text)| assert_eq!(project.read(path), *text));
        assert_eq!(project.read("GEMINI.md"), "Added since\n");
    }
}
