"""No binding is stale or lacks an operation."""

import json

import pytest

import calc
from generator import files, model
from support import ROOT, catalog, run


@pytest.mark.parametrize("path", files.GENERATORS)
def test_generated_file_is_current(path):
    is_current = (ROOT / path).read_text(encoding="utf-8") == files.generate(catalog())[path]
    assert is_current, f"{path} is stale: run calc-ffi/regenerate"


def test_every_operation_is_a_method():
    names = {operation.name for operation in catalog().operations}
    assert {"add_task", "take_warnings"} <= names
    assert names - set(dir(calc.Store)) == set()
    script = "const keys = process.argv.slice(1), { Store } = require('./calc-node');"
    script += "console.log(JSON.stringify(keys.filter((key) => !Store.prototype[key])))"
    assert json.loads(run("node", "-e", script, *map(model.camel, names), cwd=ROOT)) == []


def test_the_packages_have_one_version():
    package = json.loads((ROOT / "calc-node/package.json").read_bytes())
    assert package["version"] == calc.__version__
