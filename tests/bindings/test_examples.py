"""The programs in examples/."""

import json
import subprocess
import sys

import calc
from support import BUILT, ROOT, WITH_SWIFT, cli, git, need_swift, run

EXAMPLES = ROOT / "examples"


def test_the_python_hook_locks_a_file_and_denies_a_second_session(project, tmp_path):
    def edit(session, folder=project):
        tool_input = {"file_path": str(project / "api.rs")}
        event = {"session_id": session, "cwd": str(folder), "tool_input": tool_input}
        return run(sys.executable, EXAMPLES / "lock_hook.py", input=json.dumps(event))

    assert edit("first") == edit("first") == ""
    decision = json.loads(edit("second"))["hookSpecificOutput"]
    assert decision["permissionDecision"] == "deny"
    assert "api.rs" in decision["permissionDecisionReason"]
    assert [lease["holder"] for lease in cli(project, "locks")["locks"]] == ["claude"]
    assert edit("third", folder=tmp_path) == ""


def test_another_orchestrator_records_its_agent_for_the_next_one(project):
    agent = ["sh", "-c", "cat >/dev/null; echo The index on dates is missing."]
    script = EXAMPLES / "record_agent.py"
    run(sys.executable, script, "Why is the import slow?", *agent, cwd=project)
    briefing = calc.open(project, agent="codex").checkin().text
    assert "Why is the import slow?" in briefing
    assert "The index on dates is missing." in briefing
    assert cli(project, "session", "list")["sessions"][0]["state"] == "quit"


def test_the_typescript_digest_has_a_section_of_its_own(project):
    cli(project, "task", "add", "Review the PRD")
    git(project, "commit", "--allow-empty", "-m", "Add the billing schema")
    digest = run("node", ROOT / "calc-node/compiled/examples/bootstrap-digest.js", cwd=project)
    assert "Review the PRD" in digest
    assert "Add the billing schema" in digest.split("Latest commits")[1]


def test_the_swift_status_tool(project):
    need_swift()
    store = calc.open(project, agent="codex")
    store.claim_task(store.add_task("Write the parser").id)
    tool = [WITH_SWIFT, EXAMPLES / "swift-status/.build/debug/calc-status"]
    expected = "1 doing, 0 in review, 0 ready\ncodex: T-001 Write the parser\n"
    assert run(*tool, cwd=project) == expected
    with subprocess.Popen([*tool, "--watch"], cwd=project, stdout=subprocess.PIPE) as watcher:
        try:
            assert (watcher.stdout.readline() + watcher.stdout.readline()).decode() == expected
            store.add_task("Write the docs")
            assert watcher.stdout.readline() == b"1 doing, 0 in review, 1 ready\n"
        finally:
            watcher.terminate()


def test_the_rust_orchestrator():
    verdict, *board = run(BUILT / "examples/orchestrator").splitlines()
    assert verdict == "The SQLite backend passes the conformance suite."
    assert sorted(board) == [
        "T-001 done Design the schema",
        "T-002 done Write the API",
        "T-003 done Write the docs",
    ]
