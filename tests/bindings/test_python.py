"""What is particular to Python."""

import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import calc
from support import ROOT, cli, git, run


@pytest.fixture
def store():
    return calc.in_memory(agent="codex")


def test_results_have_the_fields_of_the_cli(project):
    store = calc.open(project, agent="codex")
    store.add_task("Review the PRD", tags=("review",), files=[Path("docs/prd.md")])
    task = store.show_task("1")
    assert task.to_dict() == cli(project, "task", "show", "1")
    assert (task.files, task["id"]) == (["docs/prd.md"], "T-001")
    assert abs(datetime.now(timezone.utc) - task.created_at) < timedelta(hours=1)
    assert pickle.loads(pickle.dumps(task)) == task
    message = store.send("claude", "Hello")
    assert message.from_ == message["from"] == "codex"


@pytest.mark.parametrize("milliseconds", [0, 1, 100, 120, 999])
def test_times_come_back_as_they_went(store, milliseconds):
    until = datetime(2099, 1, 1, 9, 0, 10, milliseconds * 1000, timezone(timedelta(hours=2)))
    agent = store.set_agent_status(unavailable_until=until)
    assert agent.unavailable_until == until
    assert agent["unavailable_until"] == f"2099-01-01T07:00:{10 + milliseconds / 1000:g}Z"


def test_each_kind_of_error_has_a_class(store, tmp_path):
    store.claim_task(store.add_task("Mine").id)
    cursor = store.list_events().cursor
    for kind, code, attempt in [
        (calc.InvalidError, "invalid_input", lambda: store.add_task("")),
        (calc.InvalidError, "too_large", lambda: store.add_task("A", body="x" * 2**21)),
        (calc.RefusedError, "taken", lambda: store.acting_as("claude").claim_task("1")),
        (calc.NotFoundError, "no_store", lambda: calc.open(tmp_path)),
        (calc.TimedOutError, "timed_out", lambda: store.inbox(wait=0)),
        (calc.StoreError, "history_changed", lambda: calc.in_memory().list_events(after=cursor)),
    ]:
        with pytest.raises(kind) as raised:
            attempt()
        error = pickle.loads(pickle.dumps(raised.value))
        assert (type(error), error.code) == (kind, code)
        assert error.hint and error.hint in str(error)


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("kind", "words", "arguments"),
    [
        (TypeError, "title", {"title": 5}),
        (TypeError, "title", {"title": None}),
        (TypeError, "bytes", {"title": b"A"}),
        (TypeError, "tags", {"title": "A", "tags": "review"}),
        (TypeError, "object", {"title": "A", "body": object()}),
        (TypeError, "priority", {"title": "A", "priority": True}),
        (TypeError, "colour", {"title": "A", "colour": "red"}),
        (ValueError, "priority", {"title": "A", "priority": -1}),
        (ValueError, "tokens", {"title": "A", "tokens": 10**30}),
        (ValueError, "float", {"title": "A", "priority": float("nan")}),
        (ValueError, "title", {"title": "\ud800"}),
        (ValueError, "Circular", {"title": "A", "tags": LOOP}),
    ],
)
def test_bad_arguments_raise_pythons_own_errors(store, kind, words, arguments):
    with pytest.raises(kind, match=words):
        store.add_task(**arguments)
    assert store.list_tasks().tasks == []


def test_a_payload_may_be_none_but_not_bottomless(store):
    store.publish("a.b", None)
    assert [event.payload for event in store.list_events(topics=["a.b"]).events] == [None]
    deep = []
    for _ in range(500):
        deep = [deep]
    with pytest.raises(ValueError, match="publish"):
        store.publish("a.b", deep)


def test_a_lock_is_a_context_manager(project):
    (project / "src").mkdir()
    store = calc.open(project / "src", agent="codex")
    store.lock("kept.rs")
    with pytest.raises(ZeroDivisionError):
        keyed = store.with_idempotency_key("once")
        with keyed.lock((path for path in [Path("api.rs")]), ttl=timedelta(minutes=5)) as held:
            assert [lease.path for lease in held.locks] == ["src/api.rs"]
            with pytest.raises(calc.RefusedError):
                store.acting_as("claude").lock(project / "src/api.rs")
            raise ZeroDivisionError
    assert [lease.path for lease in store.list_locks().locks] == ["src/kept.rs"]


def test_events_are_an_iterator_that_sees_other_processes(project):
    store = calc.open(project, agent="codex")
    store.publish("build.old", 0)
    events = store.events(topics=["build.*"])
    cli(project, "publish", "build.done", '{"ok": true}')
    first = next(events)
    assert (first.topic, first.payload) == ("build.done", {"ok": True})
    for number in range(60):
        store.publish("build.step", number)
    resumed = store.events(topics=["build.*"], after=first.cursor)
    assert [next(resumed).payload for _ in range(60)] == list(range(60))


def test_a_wait_releases_the_gil_and_its_reply_is_not_repeated(store):
    claude = store.acting_as("claude")
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(store.ask, "claude", "Which port?", wait="5m")
        claude.reply(claude.inbox(wait=300).messages[0].id, "8600")
        assert asked.result().answer_text == "8600"
    assert store.inbox().messages == []


@pytest.mark.parametrize(
    "wait", ["inbox(wait='1h')", "events().__next__()", "lock('a', wait='1h')"]
)
def test_a_wait_obeys_ctrl_c(project, wait):
    cli(project, "--as", "claude", "lock", "a")
    script = (
        "import calc, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"store = calc.open(agent='codex'); print(flush=True); store.{wait}"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=project, **pipes) as waiter:
        try:
            waiter.stdout.readline()
            time.sleep(0.3)
            waiter.send_signal(signal.SIGINT)
            assert waiter.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            waiter.kill()


def test_python_exits_while_a_thread_waits():
    script = (
        "import calc, threading, time; store = calc.in_memory();"
        "threading.Thread(target=lambda: store.inbox(wait='1h'), daemon=True).start();"
        "time.sleep(0.2); print('bye')"
    )
    assert run(sys.executable, "-c", script, timeout=60) == "bye\n"


def test_threads_share_a_handle(project):
    store = calc.open(project, agent="codex", lock_wait="5m")
    cli(project, "task", "add", "From another process")
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda number: store.add_task(f"Task {number}").id, range(32)))
    assert ids == {f"T-{number:03}" for number in range(2, 34)}


def test_a_forked_child_is_told_to_open_the_store_again(project):
    script = """
import calc, os
store = calc.open()
store.add_task("Before")
if os.fork() == 0:
    try:
        store.add_task("Refused")
    except calc.InvalidError as error:
        print(error.hint, calc.open().add_task("Child").id)
else:
    os.wait()
    print(store.add_task("Parent").id)
"""
    printed = run(sys.executable, "-c", script, cwd=project)
    assert printed == "Open the store again in this process. T-002\nT-003\n"


def test_a_worktree_finds_the_store_and_checks_its_own_commits(project, monkeypatch):
    git(project, "worktree", "add", "-q", "../side")
    side = project.parent / "side"
    monkeypatch.chdir(side)
    store = calc.open(agent="codex")
    monkeypatch.chdir("/")
    store.claim_task(store.add_task("Work aside").id)
    (side / "a.txt").write_text("a")
    git(side, "add", "a.txt")
    git(side, "commit", "-qm", "Work")
    assert store.finish_task("1", commit="HEAD").evidence.commit == git(side, "rev-parse", "HEAD")
    headline = store.checkout("Worked aside").entry.headline
    assert git(project / ".context", "log", "-1", "--format=%s") == headline
    assert cli(project, "task", "show", "1")["status"] == "done"


def test_init_sessions_and_warnings(tmp_path, monkeypatch):
    monkeypatch.setenv("CALC_AGENT", "gemini")
    store = calc.init(tmp_path)
    assert store.agent == "gemini"
    assert "not a git repository" in store.take_warnings()[0]
    assert store.take_warnings() == []
    handles = [store.acting_as("claude", session=each).checkin().handle for each in "ab"]
    assert handles == ["claude", "claude-2"]


def test_a_store_in_memory_takes_settings_and_a_project(project):
    store = calc.in_memory(agent="local", config="agents:\n  local: {}\n", project=project)
    assert [agent.handle for agent in store.list_agents().agents] == ["local"]
    (project / "a.txt").write_text("abc")
    assert store.checkout("Wrote it", wrote="a.txt").entry.files[0].size == 3
    assert cli(project, "log")["entries"] == []


def test_a_notepad_needs_no_store(tmp_path):
    notepad = calc.open_notepad(tmp_path, agent="codex")
    notepad.new_notepad("Retry policy")
    notepad.append_to_notepad("Use jitter.", handoff="Check the numbers")
    assert cli(tmp_path, "notepad", "check")["handoff"] == "Check the numbers"
    assert not (tmp_path / ".context").exists()


def test_mypy_catches_a_misspelt_status(tmp_path):
    source = "import calc\ncalc.open().list_tasks(status='doing').tasks[0].created_at.year\n"
    (tmp_path / "use.py").write_text(source + "calc.open().list_tasks(status='doign')\n")
    mypy = [sys.executable, "-m", "mypy", "--no-error-summary", os.fspath(tmp_path / "use.py")]
    (problem,) = subprocess.run(mypy, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert "use.py:3" in problem and "doign" in problem


def test_consult_returns_each_answer(project):
    (project / ".context/agents.yaml").write_text("agents:\n  local: {consult: [grep, -c, ibex]}\n")
    cli(project, "trust", "--yes")
    store = calc.open(project, agent="human")
    first = store.consult("Is the ibex safe?", timeout=timedelta(minutes=1))
    assert [(it.agent, it.outcome, it.text) for it in first.answers] == [("local", "answered", "1")]
    assert store.consult("And the other ibex?", follow_up=first.id).answers[0].text == "2"
