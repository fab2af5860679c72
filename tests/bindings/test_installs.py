"""Each way of installing works outside the checkout, for a claim and a handoff."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import NODE_BIN, OUTER_ENVIRONMENT, ROOT, TOOLS, cli, git, run

# One target folder and the debug profile for all, so that dependencies are compiled once.
BUILDING = OUTER_ENVIRONMENT | {
    "CARGO_TARGET_DIR": str(TOOLS / "installs"),
    "CARGO_PROFILE_DEV_DEBUG": "false",
    "CARGO_INCREMENTAL": "0",
    "MATURIN_PEP517_ARGS": "--profile dev",
    "CALC_PROFILE": "dev",
}

pytestmark = pytest.mark.skipif(
    not OUTER_ENVIRONMENT.get("CALC_FULL"),
    reason="!!! SKIPPED: the installs take minutes. Run tests/run --full.",
)

COMPILERS = re.compile(r"cargo.*|rust.*|cc|gcc|clang|calc")
PYTHON = """
import calc, pathlib
assert (pathlib.Path(calc.__file__).parent / "py.typed").exists()
assert "site-packages" in calc.__file__
store = calc.open(".", agent="codex")
store.claim_task("T-001")
store.checkout("Claimed it", to="claude")
"""
TYPESCRIPT = """
import { open, type Task } from "calc-collab";
const task: Task = open(".", { agent: "codex" }).claimTask("T-001");
export const id = task.id;
"""
COMMONJS = """
import calc = require("calc-collab");
calc.open(".", { agent: "codex" }).checkout("Claimed it", { to: "claude" });
"""
RUST = """
use calc_core::{CheckOut, ClaimTask, Result, Store};
fn main() -> Result<()> {
    let store = Store::open(".", "codex")?;
    store.run(ClaimTask::new("T-001"))?;
    store.run(CheckOut::new("Claimed it").to("claude")).map(drop)
}
"""


def build(*command, cwd):
    return run(*command, cwd=cwd, env=BUILDING)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout as it stands, without what git ignores."""
    copy = tmp_path_factory.mktemp("source")
    listed = build("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git(copy, "init", "-q")
    git(copy, "add", "-A")
    git(copy, "commit", "-qm", "Copy the checkout")
    return copy


@pytest.fixture
def board(project):
    """A project with a task, which the test must claim and hand off."""
    cli(project, "task", "add", "Try the package")
    yield project
    assert cli(project, "task", "show", "T-001")["owner"] == "codex"
    handoffs = [each for each in cli(project, "log")["entries"] if each["kind"] == "checkout"]
    assert [(each["summary"], each["to"]) for each in handoffs] == [("Claimed it", "claude")]


@pytest.fixture(scope="module")
def packages(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages") / "not there yet"
    build(source / "calc-cli/dist", folder, cwd=folder.parent)
    return folder


@pytest.fixture
def without_rust(packages, tmp_path, monkeypatch):
    """Leaves on the PATH what a user has: the system's programs, git and Node."""
    tools = tmp_path / "tools"
    tools.mkdir()
    for folder in map(Path, os.environ["PATH"].split(os.pathsep)):
        for program in folder.glob("*"):
            if not COMPILERS.fullmatch(program.name) and not (tools / program.name).is_symlink():
                (tools / program.name).symlink_to(program)
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.delenv("PYTHONPATH")
    assert not any(map(shutil.which, ["cargo", "rustc", "cc", "calc"]))


def assert_command_works(folder, board):
    """`folder` must hold the native program, which runs the demo and answers its own hook."""
    assert (folder / "calc").read_bytes()[:4] in (b"\x7fELF", b"\xcf\xfa\xed\xfe")
    user = {"cwd": board, "env": os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}}
    assert "It stopped at a usage limit" in run("calc", "demo", **user)
    run("calc", "install", "claude", **user)
    (settings,) = (board / ".claude").glob("settings*.json")
    command = json.loads(settings.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    payload = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(board)}
    assert "Try the package" in run("sh", "-c", command, input=json.dumps(payload), **user)


def claim_by_command(program, board):
    run(program, "--as", "codex", "task", "claim", "T-001", cwd=board)
    run(
        program, "--as", "codex", "checkout", "--summary", "Claimed it", "--to", "claude", cwd=board
    )


def test_the_archive(packages, without_rust, board, tmp_path):
    (archive,) = packages.glob("calc-*.tar.gz")
    run("tar", "-xzf", archive, "--strip-components=1", cwd=tmp_path)
    assert_command_works(tmp_path / "bin", board)
    claim_by_command(tmp_path / "bin/calc", board)
    assert ".TH calc-task-add" in (tmp_path / "share/man/man1/calc-task-add.1").read_text()
    completions = "source share/bash-completion/completions/calc && complete -p calc"
    assert "_calc" in run("bash", "-c", completions, cwd=tmp_path)


def test_the_wheel(packages, without_rust, board, tmp_path):
    (wheel,) = packages.glob("calc_collab-*-cp310-abi3-*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(tmp_path / "venv/bin/pip", "install", "--no-index", wheel)
    assert_command_works(tmp_path / "venv/bin", board)
    run(tmp_path / "venv/bin/python", "-I", "-c", PYTHON, cwd=board)


def test_the_npm_package(packages, without_rust, board, tmp_path):
    (tarball,) = packages.glob("calc-collab-*.tgz")
    (tmp_path / "package.json").write_text("{}")
    run("npm", "install", "--offline", "--ignore-scripts", tarball, cwd=tmp_path)
    run("npm", "install", "--offline", "--global", "--prefix", tmp_path / "global", tarball)
    assert_command_works(tmp_path / "global/bin", board)
    run(tmp_path / "node_modules/.bin/calc", "status", cwd=board)
    claim_from_typescript(tmp_path, board)


def claim_from_typescript(folder, board):
    (folder / "claim.mts").write_text(TYPESCRIPT)
    (folder / "hand-off.cts").write_text(COMMONJS)
    run(NODE_BIN / "tsc", "--strict", "--module", "node16", "claim.mts", "hand-off.cts", cwd=folder)
    run("node", folder / "claim.mjs", cwd=board)
    run("node", folder / "hand-off.cjs", cwd=board)


def test_the_checksums(packages):
    (sums,) = packages.glob("*.sha256")
    others = sorted(set(packages.iterdir()) - {sums})
    expected = {f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}" for it in others}
    assert len(others) == 3 and set(sums.read_text().splitlines()) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has glibc")
def test_a_build_that_needs_too_new_a_glibc_is_refused(source, packages, tmp_path):
    (wheel,) = packages.glob("*.whl")
    minor = int(re.search(r"manylinux_2_(\d+)_", wheel.name)[1])
    limit = {"env": BUILDING | {"CALC_GLIBC": f"2.{minor - 1}"}, "capture_output": True}
    done = subprocess.run([source / "calc-cli/dist", tmp_path], text=True, **limit)
    assert done.returncode == 1 and f"needs glibc 2.{minor}," in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_npm_pack_in_a_checkout(source, packages, board, tmp_path):
    build("npm", "pack", "--pack-destination", tmp_path, cwd=source / "calc-node")
    (tmp_path / "package.json").write_text("{}")
    run("npm", "install", "--offline", *tmp_path.glob("*.tgz"), cwd=tmp_path)
    claim_from_typescript(tmp_path, board)


def test_pip_install_from_git(source, board, tmp_path):
    build(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    build(tmp_path / "venv/bin/pip", "install", f"git+{source.as_uri()}", cwd=tmp_path)
    run(tmp_path / "venv/bin/python", "-I", "-c", PYTHON, cwd=board)


def test_cargo_install_from_git(source, board, tmp_path):
    options = ["--locked", "--debug", "--root", tmp_path]
    build("cargo", "install", "--git", source.as_uri(), *options, cwd=tmp_path)
    claim_by_command(tmp_path / "bin/calc", board)


def test_a_crate_that_depends_on_the_core_by_git(source, board, tmp_path):
    crate = tmp_path / "user"
    (crate / "src").mkdir(parents=True)
    (crate / "src/main.rs").write_text(RUST)
    (crate / "Cargo.toml").write_text(
        '[package]\nname = "user"\nedition = "2024"\n[workspace]\n'
        f"[dependencies]\ncalc-core = {{ git = {json.dumps(source.as_uri())} }}\n"
    )
    # The same versions, so that the other installs' work is reused.
    shutil.copy(source / "Cargo.lock", crate)
    build("cargo", "build", cwd=crate)
    run(TOOLS / "installs/debug/user", cwd=board)
