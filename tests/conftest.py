import os

import pytest

import support

KEPT = {"PATH", "CALC_TOOLS", "CARGO_TARGET_DIR", "PYTEST_CURRENT_TEST"}


@pytest.fixture(autouse=True, scope="session")
def sealed(tmp_path_factory):
    """Hides the test runner's environment, which may be an agent's, from everything started."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - KEPT:
            patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_ALLOW_PROTOCOL", "file")
        patch.setenv("PYTHONPATH", str(support.ROOT / "calc-py/python"))
        yield


@pytest.fixture
def project(tmp_path):
    return support.new_project(tmp_path / "project")
