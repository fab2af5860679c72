import os
from pathlib import Path

import pytest

import support

KEPT = {"PATH", "CALC_TOOLS", "CARGO_TARGET_DIR", "PYTEST_CURRENT_TEST"}
AGENT_CLIS = {"claude", "codex", "gemini", "copilot", "opencode"}


def without_agent_clis(folder, tmp_path_factory):
    """A folder of the PATH, or a copy of it that lacks the test runner's own agent CLIs."""
    if not any(Path(folder, cli).exists() for cli in AGENT_CLIS):
        return folder
    copy = tmp_path_factory.mktemp("path")
    for program in Path(folder).iterdir():
        if program.name not in AGENT_CLIS:
            (copy / program.name).symlink_to(program)
    return str(copy)


@pytest.fixture(autouse=True, scope="session")
def sealed(tmp_path_factory):
    """Hides the test runner's environment, which may be an agent's, from everything started."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - KEPT:
            patch.delenv(name)
        folders = [without_agent_clis(folder, tmp_path_factory) for folder in os.get_exec_path()]
        patch.setenv("PATH", os.pathsep.join(folders))
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_ALLOW_PROTOCOL", "file")
        patch.setenv("PYTHONPATH", str(support.ROOT / "calc-py/python"))
        yield


@pytest.fixture
def project(tmp_path):
    return support.new_project(tmp_path / "project")
