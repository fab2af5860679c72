"""The scenarios in scenarios/ give the results and errors in every front end that they give in Rust."""

import json
import re
from contextlib import ExitStack

import pytest

from support import HERE, cli, driver, git, new_project

SCENARIOS = {path.stem: json.loads(path.read_bytes()) for path in HERE.glob("scenarios/*.json")}
LANGUAGES = ["cli", "python", "node", "swift"]
# These offer only some operations. Each leaves out the scenarios in which it has no step.
# The bus also leaves out the hooks, whose briefing rightly says that a server is running.
SERVERS = {
    "mcp": {"notepads", "panes"},
    "bus": {"consulting", "evidence", "hooks", "landing", "notepads", "panes"},
}
assert SCENARIOS

# What differs from run to run: times, lengths of time, and hashes or random ids.
VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d[T ][\d:.]+Z|\b\d\d:\d\dZ|\b\d+(ms|[smhd])( \d+(ms|[smhd]))*\b|"
    r"\b[0-9a-f]{7,}\b|\b[0-9a-z]{26}\b"
)


def steady(value, ignored):
    """Also drops nulls, since Swift leaves out a field that is nil."""
    if isinstance(value, dict):
        kept = (key for key in value if value[key] is not None and key not in ignored)
        return {key: steady(value[key], ignored) for key in kept}
    if isinstance(value, list):
        return [steady(item, ignored) for item in value]
    return VOLATILE.sub("…", value) if isinstance(value, str) else value


def part_of(actual, expected):
    """As much of `actual` as `expected` speaks of."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {key: part_of(actual.get(key), value) for key, value in expected.items()}
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return list(map(part_of, actual, expected))
    return actual


def play(name, language, place, scratch):
    """Each step with its answer. Rust takes the steps that the driver does not offer."""
    folder = new_project(scratch / "project")
    answers, own_steps = [], 0
    with driver(language, folder, place) as store, driver("rust", folder, place) as rust:
        for step in SCENARIOS[name]["steps"]:
            if "write" in step:
                (folder / step["write"]).write_text(step["text"])
            elif "git" in step:
                git(folder, *step["git"])
            else:
                answer = store.perform(step)
                if "not_offered" in answer:
                    answer = rust.perform(step)
                else:
                    own_steps += 1
                if "error" in step:
                    assert answer.get("error", {}).get("code") == step["error"], (step, answer)
                elif "text" not in answer:
                    expected = {"result": step["expect"]}
                    assert part_of(answer, expected) == expected, (step, answer)
                answer.get("error", {}).pop("kind", None)
                answers.append((step["op"], steady(answer, ["cursor", *step.get("varies", [])])))
    assert own_steps > 0, f"{language} ran no step of {name}"
    return answers


def names_in(result):
    """The ids and paths of a result, or of the rows that it lists."""
    lists = (value for value in result.values() if isinstance(value, list))
    rows = [result] if "id" in result else [row for rows in lists for row in rows]
    names = (row.get("id") or row.get("path") for row in rows if isinstance(row, dict))
    return [name for name in names if name]


def assert_agrees(operation, answer, expected):
    if answer.pop("partial", False):
        assert answer == part_of(expected, answer), operation
    elif "text" not in answer:
        assert answer == expected, operation
    elif "error" in expected:
        error = expected["error"]
        assert answer["text"].startswith(f"{error['code']}: {error['message']}."), operation
    else:
        assert "error" not in answer, (operation, answer)
        if operation in ["checkin", "digest"]:
            assert answer["text"] == expected["result"]["text"]
        for name in names_in(expected["result"]):
            assert name in answer["text"], (operation, answer)


def contents(scratch):
    """All that the store holds of tasks, mail, locks, decisions and the log."""
    folder = scratch / "project"
    lists = ["task list", "message list", "locks", "decisions", "memory list", "log"]
    found = [cli(folder, *command.split(), "--all") for command in lists]
    tasks = [cli(folder, "task", "show", task["id"]) for task in found[0]["tasks"]]
    return steady(found + tasks, [])


@pytest.mark.parametrize(
    ("name", "language", "place"),
    [
        (name, language, place)
        for name in sorted(SCENARIOS)
        for language in LANGUAGES
        for place in [".", "--memory"]
        if place == "." or not (language == "cli" or SCENARIOS[name].get("on_disk"))
    ],
)
def test_scenario(name, language, place, tmp_path):
    reference = play(name, "rust", place, tmp_path / "reference")
    answers = play(name, language, place, tmp_path / "compared")
    for (operation, answer), (_, expected) in zip(answers, reference, strict=True):
        # A binding words a hint that names a flag in terms of its own arguments.
        if language != "cli" and " --" in expected.get("error", {}).get("hint", ""):
            del answer["error"]["hint"], expected["error"]["hint"]
        # The bare store does not know who is running, so a front end may add to its hint.
        elif operation == "ask" and "error" in expected:
            assert answer["error"].pop("hint").startswith(expected["error"].pop("hint"))
        assert answer == expected, operation


@pytest.mark.parametrize(
    ("name", "server"),
    [(name, server) for server in SERVERS for name in sorted(SCENARIOS.keys() - SERVERS[server])],
)
def test_scenario_through_a_server(name, server, tmp_path):
    reference = play(name, "rust", ".", tmp_path / "reference")
    answers = play(name, server, ".", tmp_path / "compared")
    for (operation, answer), (_, expected) in zip(answers, reference, strict=True):
        assert_agrees(operation, answer, expected)
    assert contents(tmp_path / "compared") == contents(tmp_path / "reference")


def test_processes_racing_for_a_task_have_one_winner(project):
    with ExitStack() as running:
        racers = {
            f"{language}{number}": running.enter_context(driver(language, project))
            for language in ["cli", "python", "node"]
            for number in range(2)
        }
        for turn in range(24):
            task = cli(project, "task", "add", f"Prize {turn}")["id"]
            names = list(racers)[turn % 6 :] + list(racers)[: turn % 6]
            for name in names:
                racers[name].start({"as": name, "op": "claim_task", "input": {"id": task}})
            answers = [racer.finish() for racer in racers.values()]
            winners = [answer["result"]["owner"] for answer in answers if "result" in answer]
            assert winners == [cli(project, "task", "show", task)["owner"]]
            assert [each["error"]["code"] for each in answers if "error" in each] == ["taken"] * 5
