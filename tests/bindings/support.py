"""Sealed scratch projects, and the programs that run steps through each language."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from generator import files, model

ROOT, BUILT = files.ROOT, files.BUILT
HERE = Path(__file__).parent
TOOLS = Path(os.environ.get("CALC_TOOLS", ROOT / "target/tools"))
WITH_SWIFT = HERE / "with-swift"
NODE_BIN = ROOT / "calc-node/node_modules/.bin"
# What the installers need: they use the package caches in the real home.
OUTER_ENVIRONMENT = dict(os.environ)

catalog = cache(files.catalog)


def run(*command, cwd=None, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return run("git", *identity, *arguments, cwd=folder).strip()


def cli(folder, *arguments):
    return json.loads(run(BUILT / "calc", "--json", *arguments, cwd=folder))


def new_project(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    cli(folder, "init")
    return folder


def lack(tool):
    if OUTER_ENVIRONMENT.get("CALC_FULL"):
        pytest.fail(f"{tool} is missing")
    pytest.skip(f"!!! SKIPPED: {tool} is missing. Run tests/run --full to install it.")


def need_swift():
    if not shutil.which("swift") and not (TOOLS / "swift.ready").exists():
        lack("Swift")


def driver_command(language, place):
    if language == "swift":
        need_swift()
        return [WITH_SWIFT, HERE / "swift/.build/debug/driver", place]
    return {
        "rust": [files.DRIVER, place],
        "cli": [sys.executable, HERE / "drivers/cli_driver.py", BUILT / "calc"],
        "mcp": [sys.executable, HERE / "drivers/mcp_driver.py", BUILT / "calc"],
        "bus": [sys.executable, HERE / "drivers/bus_driver.py", BUILT / "calc"],
        "python": [sys.executable, HERE / "drivers/python_driver.py", place],
        "node": ["node", HERE / "drivers/driver.mjs", place],
    }[language]


class Driver:
    """One long-lived process with one handle on the store."""

    def __init__(self, process):
        self.process = process

    def start(self, step):
        (operation,) = (each for each in catalog().operations if each.name == step["op"])
        positional = [field.name for field in operation.fields if field.positional]
        request = {**step, "method": model.camel(step["op"]), "positional": positional}
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def finish(self):
        return json.loads(self.process.stdout.readline())

    def perform(self, step):
        self.start(step)
        return self.finish()


@contextmanager
def driver(language, folder, place="."):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(driver_command(language, place), cwd=folder, **pipes) as process:
        yield Driver(process)
    assert process.returncode == 0
