"""What a release stored opens whole. Each folder in stores/ is frozen; see docs/compatibility.md."""

import json
import re
import shutil
from pathlib import Path

import pytest

import story
from support import OUTER_ENVIRONMENT, ROOT, git

STORES = Path(__file__).parent / "stores"
VERSIONED = ["store.json", "agents.yaml", "CHARTER.md", "STATE.md", "LOG.md", "DECISIONS.md"]
JOURNAL = "journal/000001.jsonl"
each_store = pytest.mark.parametrize("frozen", sorted(STORES.glob("*")), ids=lambda path: path.name)


def thaw(frozen, folder):
    shutil.copytree(frozen / "store", folder / ".context")
    git(folder, "init", "-q", "-b", "main")
    return story.Clone(folder, [], story.NOON)


def answers(calc):
    found = {" ".join(read): calc(*read, by="reader") for read in story.READS}
    records = [json.loads(line) for line in calc("export")["text"].splitlines()[1:]]
    found["records"] = {f"{each['kind']} {each['record']['uid']}": each for each in records}
    return found


def assert_kept(old, new, path):
    """A later version may add fields, and may change none."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert name in new, f"{path}.{name} is gone"
            assert_kept(value, new[name], f"{path}.{name}")
    elif isinstance(old, list):
        assert len(old) == len(new), f"{path} has another length"
        for place, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{path}[{place}]")
    else:
        assert old == new, path


def kinds_in(store):
    lines = (store / JOURNAL).read_text(encoding="utf-8").splitlines()
    return {event.get("kind") for line in lines for event in json.loads(line)["txn"]["events"]}


def known_kinds():
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("calc-core/src/**/*.rs"))
    return set(re.findall(r'const KIND: &\'static str = "(\w+)"', "".join(sources)))


def test_every_kind_of_record_is_in_a_frozen_store(tmp_path):
    if name := OUTER_ENVIRONMENT.get("CALC_FREEZE"):
        told, frozen = story.tell(tmp_path), STORES / name
        (frozen / "store/journal").mkdir(parents=True)
        for file in [*VERSIONED, JOURNAL]:
            shutil.copy(told.store / file, frozen / "store" / file)
        text = json.dumps(answers(thaw(frozen, tmp_path / "thawed")), indent=1, ensure_ascii=False)
        (frozen / "answers.json").write_text(text + "\n", encoding="utf-8")
    frozen_kinds = set().union(*(kinds_in(frozen / "store") for frozen in STORES.iterdir()))
    assert "task" in known_kinds()
    assert known_kinds() - frozen_kinds == set(), "add it to story.py, and freeze a further store"


@each_store
def test_it_gives_the_answers_that_it_gave(frozen, tmp_path):
    calc = thaw(frozen, tmp_path)
    expected = json.loads((frozen / "answers.json").read_text(encoding="utf-8"))
    found = answers(calc)
    assert_kept(expected, found, frozen.name)
    assert found["records"].keys() == expected["records"].keys(), "a view was taken for an edit"
    assert calc("doctor", "--fix")["ok"]


@each_store
def test_it_takes_new_writes_and_edits_to_its_old_views(frozen, tmp_path):
    calc = thaw(frozen, tmp_path)
    calc.edit("STATE.md", lambda board: board.replace("- [ ] T-004", "- [x] T-004"))
    calc.edit("LOG.md", lambda log: log.replace("All is well.", "All is amended."))
    added = calc("task", "add", "Later work", "--after", "T-004")
    assert added["id"] in [task["id"] for task in calc("task", "list", "--ready")["tasks"]]
    entries = calc("log", "--all")["entries"]
    assert [entry["summary"] for entry in entries if "All is" in entry["summary"]] == [
        "Stand-up\nAll is amended."
    ]


@each_store
def test_its_transactions_can_be_replayed_by_a_sync(frozen, project, tmp_path):
    calc, other = thaw(frozen, tmp_path / "thawed"), story.Clone(project, [])
    before = calc("task", "list", "--all")["tasks"]
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    other("task", "add", "Takes the first id")
    for clone in (other, calc):
        git(clone.folder, "remote", "add", "origin", "../remote.git")
        report = clone("sync")
    assert report["concerns"] == []
    after = calc("task", "list", "--all")["tasks"]
    assert len(after) == len(before) + 1
    assert sorted(task["status"] for task in after) == sorted(
        ["todo", *(task["status"] for task in before)]
    )


@pytest.mark.parametrize("marker", [{"format": 999}, {"backend": "tape"}])
def test_a_newer_store_is_refused_untouched(marker, tmp_path):
    calc = thaw(STORES / "format-1", tmp_path)
    calc.edit("store.json", lambda text: json.dumps(json.loads(text) | marker))
    before = {name: (calc.store / name).read_bytes() for name in [*VERSIONED, JOURNAL]}
    for command in (["status"], ["task", "add", "More"], ["init"], ["doctor", "--fix"]):
        error = calc(*command, status=1)["error"]
        assert error["code"] == "newer_format"
        assert "a newer CALC" in error["message"] and "Upgrade" in error["hint"]
    assert {name: (calc.store / name).read_bytes() for name in before} == before
