"""The README and the pages under docs/, and the examples in them."""

import re
from dataclasses import dataclass

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Example:
    page: str
    language: str
    text: str

    def commands(self):
        lines = self.text.replace("\\\n", "").splitlines()
        return [re.sub(r"\s+# .*", "", line) for line in lines]


EXAMPLES = [
    Example(page.stem, *found)
    for page in PAGES
    for found in FENCE.findall(page.read_text(encoding="utf-8"))
]


def examples(language, page=None):
    found = [each for each in EXAMPLES if each.language == language and page in (None, each.page)]
    assert found, f"no {language} examples in {page}"
    return found


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))
