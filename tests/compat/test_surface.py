"""A program written against a release keeps working: each file in surface/ may only gain lines."""

from pathlib import Path

import pytest

import surfaces
from support import OUTER_ENVIRONMENT


@pytest.mark.parametrize("name", ["cli", "cli_json", "mcp", "operations", "rust"])
def test_every_promise_is_kept_and_every_new_one_is_listed(name, tmp_path):
    listing = Path(__file__).parent / "surface" / f"{name}.txt"
    promised = set(listing.read_text(encoding="utf-8").splitlines())
    offered = set(getattr(surfaces, name)(tmp_path))
    assert sorted(promised - offered) == [], "this breaks programs that use a release"
    if OUTER_ENVIRONMENT.get("CALC_PROMISE"):
        listing.write_text("".join(f"{line}\n" for line in sorted(offered)), encoding="utf-8")
    else:
        assert sorted(offered - promised) == [], "if these are for good, run with CALC_PROMISE=1"
