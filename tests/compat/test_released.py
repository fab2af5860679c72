"""The first release's binary and this one work on one store in turn."""

import json
import os

import pytest

import story
from support import BUILT, TOOLS, git, lack, run

RELEASED = TOOLS / "calc-1ad2991"


@pytest.fixture
def released():
    if not RELEASED.exists():
        lack("the released binary")
    return RELEASED


def records(calc):
    lines = [json.loads(line) for line in calc("export")["text"].splitlines()[1:]]
    return {(each["kind"], each["record"]["uid"]): each["record"] for each in lines}


def test_neither_loses_a_record_of_the_other(released, tmp_path):
    new = story.tell(tmp_path)
    old = story.Clone(new.folder, [], program=released)
    before = records(new)
    for turn, (writer, reader) in enumerate([(old, new), (new, old)] * 3):
        task = writer("task", "add", f"Turn {turn}", "--body", "Long. " * 3000)["id"]
        writer("decide", f"Decision {turn}", "--why", "It is simple")
        writer("send", "gemini", f"Message {turn}")
        writer.edit(
            "STATE.md", lambda text: text.replace("## Queue\n", "## Queue\n- [ ] By hand\n")
        )
        writer("checkout", "--summary", f"Handoff {turn}")
        writer("sync")
        reader("task", "done", task, "--no-evidence", "Seen")
        assert writer("task", "show", task)["status"] == "done"
        for command, rows in (["decisions"], "decisions"), (["message", "list"], "messages"):
            assert f" {turn}" in json.dumps(reader(*command, "--all")[rows])
    after = records(new)
    # Signs of life are the only thing that all those commands change in what was there.
    kept = {key: record for key, record in before.items() if key[0] != "handle"}
    assert {key: after.get(key) for key in kept} == kept
    titles = [task["title"] for task in new("task", "list", "--all")["tasks"]]
    assert titles.count("By hand") == 6
    assert sorted(titles) == sorted(task["title"] for task in old("task", "list", "--all")["tasks"])
    # The release warns of the settings that came after it.
    checks = old("doctor", "--fix", status=1)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["settings"]
    assert new("doctor", "--fix")["ok"]


def test_a_clone_with_the_released_binary_takes_in_what_this_one_sends(released, project):
    git(project.parent, "clone", "-q", "--bare", "project", "remote.git")
    git(project.parent, "clone", "-q", "remote.git", "laptop")
    git(project, "remote", "add", "origin", "../remote.git")
    new, old = (
        story.Clone(project, []),
        story.Clone(project.parent / "laptop", [], program=released),
    )
    for turn in range(5):
        new("task", "add", f"New {turn}", "--body", "Long. " * 8000)
        new("sync")
    old("init")
    old("task", "add", "Old")
    old("sync")
    new("sync")
    titles = [[task["title"] for task in it("task", "list", "--all")["tasks"]] for it in (old, new)]
    assert titles == [[*(f"New {turn}" for turn in range(5)), "Old"]] * 2


def test_the_released_binary_sees_the_lease_of_an_edit(released, project):
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(project / "a.rs")}}
    payload = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(project), **edit}
    environment = {**os.environ, "CALC_NOW": story.NOON}
    run(BUILT / "calc", "hook", "claude", input=json.dumps(payload), cwd=project, env=environment)
    old = story.Clone(project, [], story.NOON, released)
    assert old("lock", "a.rs", by="codex", status=3)["error"]["code"] == "locked"
