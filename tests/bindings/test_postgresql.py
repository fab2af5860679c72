"""Each binding works on a board in a real PostgreSQL server, beside another machine."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from support import cli, driver, git, lack, run


@pytest.fixture(scope="module")
def server():
    """The port of a server on loopback."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    programs = Path(found[0] or lack("PostgreSQL")).parent
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        owner = {"cwd": folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            owner["user"] = "nobody"
            shutil.chown(folder, "nobody")
        run(programs / "initdb", "-D", "data", "-U", "calc", "-E", "UTF8", "--no-sync", **owner)
        control = [programs / "pg_ctl", "-D", "data", "-l", "log"]
        run(*control, "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}", "start", **owner)
        try:
            yield port
        finally:
            run(*control, "-m", "immediate", "stop", **owner)


@pytest.mark.parametrize("language", ["python", "node", "swift"])
def test_a_binding_shares_the_board_with_another_machine(language, server, project, monkeypatch):
    monkeypatch.setenv("CALC_DATABASE_URL", f"postgres://calc@127.0.0.1:{server}/postgres")
    cli(project, "migrate", "--project", language)
    laptop = project.parent / "laptop"
    git(project.parent, "clone", "-q", "project", "laptop")
    cli(laptop, "join", "--project", language)
    with driver(language, project) as store:

        def perform(operation, **given):
            return store.perform({"as": "claude", "op": operation, "input": given})

        ours = perform("add_task", title="From the binding")["result"]["id"]
        assert cli(laptop, "task", "show", ours)["title"] == "From the binding"
        theirs = cli(laptop, "task", "add", "From the laptop")["id"]
        cli(laptop, "task", "claim", theirs, "--as", "codex")
        assert perform("claim_task", id=theirs)["error"]["code"] == "taken"
        assert perform("claim_task", id=ours)["result"]["owner"] == "claude"
        assert cli(laptop, "task", "show", ours)["owner"] == "claude"
