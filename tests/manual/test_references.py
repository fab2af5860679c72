"""What the manual names must exist."""

import re

import pytest

import surfaces
from pages import EXAMPLES, PAGES, prose
from support import ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_commands_and_flags_exist(page):
    known = surfaces.commands()
    for words in map(str.split, re.findall(r"`calc ([a-z][^`]*)`", prose(page))):
        path = max((path for path in known if tuple(words[: len(path)]) == path), key=len)
        rest = words[len(path) :]
        has_subcommands = any(other[:-1] == path for other in known if other)
        assert not (has_subcommands and rest and rest[0].islower()), words
        flags = re.findall(r"--[\w-]+", " ".join(known[path] + known[()]))
        assert set(re.findall(r"--[a-z][\w-]*", " ".join(rest))) <= set(flags), words


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\((docs/.*?)\)", prose(PAGES[0]), re.MULTILINE))
    assert listed == {str(page.relative_to(ROOT)) for page in PAGES[1:]}


def test_every_error_code_is_in_the_table_of_exits():
    codes = {line[12:] for line in surfaces.operations(None) if line.startswith("ErrorCode = ")}
    rows = re.findall(r"^\| \d \|.*", prose(ROOT / "docs/configuration.md"), re.MULTILINE)
    assert codes == set(re.findall(r"`(\w+)`", "".join(rows)))


def test_every_example_is_in_a_language_that_is_run_or_is_plain_output():
    run = {"sh", "yaml", "json", "markdown", "rust", "python", "ts", "swift"}
    assert {example.language for example in EXAMPLES} <= run | {"text", "console"}
