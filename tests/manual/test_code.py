"""The manual's settings, and its programs in four languages."""

import select
import subprocess
import sys

import pytest

import calc
from pages import examples
from support import BUILT, NODE_BIN, OUTER_ENVIRONMENT, ROOT, WITH_SWIFT, cli, need_swift, run

OF_PROMETHEUS, OF_SCREENS = "scrape_configs:", "claude:\n  working:"
SETTINGS = [
    each for each in examples("yaml") if not each.text.startswith((OF_PROMETHEUS, OF_SCREENS))
]


@pytest.mark.parametrize("example", SETTINGS, ids=lambda example: example.page)
def test_settings_are_understood(example, project):
    roster = "" if "\nagents:" in f"\n{example.text}" else "agents: {local: , gemini: }\n"
    (project / ".context/agents.yaml").write_text(roster + example.text)
    # Through the library, which starts no forwarder.
    checks = {check.name: check.detail for check in calc.open(project).doctor().checks}
    assert checks["settings"] == "understood"


def test_the_screen_rule_is_obeyed(project):
    (rule,) = (each.text for each in examples("yaml") if each.text.startswith(OF_SCREENS))
    screen = "Thinking\npress esc to stop"
    assert calc.open(project).classify_pane("claude", screen).state != "working"
    (project / ".context/screens.yaml").write_text(rule)
    assert calc.open(project).classify_pane("claude", screen).state == "working"


def test_the_notepad_reads_its_sample(project):
    (project / "topic.md").write_text(examples("markdown", "notepad")[-1].text)
    assert cli(project, "notepad", "check", "topic.md")["handoff"].startswith("Check what")


def assert_follows_events(command, project):
    """Each of the bindings' examples does some work, and then prints events for ever."""
    store = calc.open(project, agent="human")
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as program:
        try:
            for _ in range(300):
                if select.select([program.stdout], [], [], 0.2)[0]:
                    break
                # Enough to fill the buffer of a program that does not flush.
                store.add_task("Later work", body="words " * 2000)
        finally:
            program.terminate()
        assert program.stdout.read().startswith(b"task.added")
    assert "Review the PRD" in [task.title for task in store.list_tasks().tasks]


def test_the_python_example(project):
    (example,) = examples("python")
    assert_follows_events([sys.executable, "-c", example.text], project)


def test_the_typescript_example(project):
    (example,) = examples("ts")
    # Inside the package, where its own name resolves.
    source = ROOT / "calc-node/compiled/manual.mts"
    source.write_text(example.text)
    options = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"]
    run(NODE_BIN / "tsc", "--ignoreConfig", *options, source, cwd=ROOT / "calc-node")
    assert_follows_events(["node", source.with_suffix(".mjs")], project)


def test_the_swift_example(project):
    (example,) = examples("swift")
    package = ROOT / "tests/bindings/swift"
    assert (package / "Sources/manual/main.swift").read_text() == example.text
    need_swift()
    assert_follows_events([WITH_SWIFT, package / ".build/debug/manual"], project)


def test_the_rust_examples(project, tmp_path):
    """Each is the body of a function, with the names that it takes for granted."""
    given = """
        use calc_core::*;
        let stdin = br#"{"hook_event_name": "SessionStart", "session_id": "a"}"#.to_vec();
        let url = "postgres://not-run";
    """
    found = examples("rust")
    arms = (f"{number} => {{ {given} {each.text} }}" for number, each in enumerate(found))
    (tmp_path / "manual.rs").write_text(f"""
        #![allow(unused)]
        fn main() -> calc_core::Result<()> {{
            match std::env::args().nth(1).unwrap().parse().unwrap() {{ {"".join(arms)} _ => panic!() }}
            Ok(())
        }}
    """)
    crates = [f"--extern={name}={BUILT}/lib{name}.rlib" for name in ("calc_core", "calc_runtime")]
    build = ["rustc", "--edition=2024", f"-L{BUILT}/deps", *crates, "manual.rs"]
    run(*build, cwd=tmp_path, env=OUTER_ENVIRONMENT)
    cli(project, "task", "add", "For the README's example to take")
    cli(project, "notepad", "new", "For the notepad's example", "--goal", "Agree")
    # It has no work that an agent could be started for.
    (project / ".context/agents.yaml").write_text("agents: {local: }\n")
    # PostgreSQL's is only compiled: tests/postgres makes the same calls on a real server.
    for number in (number for number, each in enumerate(found) if each.page != "postgresql"):
        run(tmp_path / "manual", str(number), cwd=project)
    assert cli(project, "task", "show", "T-001")["owner"] == "codex"
    assert cli(project, "notepad", "check")["handoff"] == "Check it."
