"""The scenarios in scenarios/ give the results and errors in every language that they give in Rust."""

import json
import re
from contextlib import ExitStack

import pytest

from support import HERE, cli, driver, git, new_project

SCENARIOS = {path.stem: json.loads(path.read_bytes()) for path in HERE.glob("scenarios/*.json")}
LANGUAGES = ["cli", "python", "node", "swift"]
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
    folder = new_project(scratch / "project")
    answers = []
    with driver(language, folder, place) as store:
        for step in SCENARIOS[name]["steps"]:
            if "write" in step:
                (folder / step["write"]).write_text(step["text"])
            elif "git" in step:
                git(folder, *step["git"])
            else:
                answer = store.perform(step)
                failure = {"error": {"code": step.get("error")}}
                expected = failure if "error" in step else {"result": step["expect"]}
                assert part_of(answer, expected) == expected, (step, answer)
                answer.get("error", {}).pop("kind", None)
                answers.append((step["op"], steady(answer, ["cursor", *step.get("varies", [])])))
    return answers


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
    for answer, expected in zip(answers, reference, strict=True):
        assert answer == expected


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
