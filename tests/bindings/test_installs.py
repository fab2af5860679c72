"""Each way of installing works outside the checkout, for a claim and a handoff."""

import json
import shutil
import sys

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


def install_and_run_python(requirement, scratch, board):
    build(sys.executable, "-m", "venv", "venv", cwd=scratch)
    python = scratch / "venv/bin/python"
    build(python, "-m", "pip", "install", requirement, cwd=scratch)
    run(python, "-I", "-c", PYTHON, cwd=board)


def test_an_abi3_wheel(source, board, tmp_path):
    build(sys.executable, "-m", "maturin", "build", "--out", tmp_path, cwd=source)
    (wheel,) = tmp_path.glob("calc_collab-*-cp310-abi3-*.whl")
    install_and_run_python(wheel, tmp_path, board)


def test_pip_install_from_git(source, board, tmp_path):
    install_and_run_python(f"git+{source.as_uri()}", tmp_path, board)


def test_the_npm_tarball(source, board, tmp_path):
    build("npm", "ci", cwd=source / "calc-node")
    build("npm", "pack", "--pack-destination", tmp_path, cwd=source / "calc-node")
    (tarball,) = tmp_path.glob("calc-collab-*.tgz")
    (tmp_path / "package.json").write_text("{}")
    build("npm", "install", "--offline", tarball, cwd=tmp_path)
    (tmp_path / "claim.mts").write_text(TYPESCRIPT)
    (tmp_path / "hand-off.cts").write_text(COMMONJS)
    run(
        NODE_BIN / "tsc",
        "--strict",
        "--module",
        "node16",
        "claim.mts",
        "hand-off.cts",
        cwd=tmp_path,
    )
    run("node", tmp_path / "claim.mjs", cwd=board)
    run("node", tmp_path / "hand-off.cjs", cwd=board)


def test_cargo_install_from_git(source, board, tmp_path):
    options = ["--locked", "--debug", "--root", tmp_path]
    build("cargo", "install", "--git", source.as_uri(), *options, cwd=tmp_path)
    calc = [tmp_path / "bin/calc", "--as", "codex"]
    run(*calc, "task", "claim", "T-001", cwd=board)
    run(*calc, "checkout", "--summary", "Claimed it", "--to", "claude", cwd=board)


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
