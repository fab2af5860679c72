"""A scratch git project with a store and an empty home, driven as the agent CLIs drive it."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Json = dict[str, Any]


def program(path: str) -> Path:
    return Path(shutil.which(path) or sys.exit(f"{path} is not a program.")).resolve()


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


class Project:
    def __init__(self, calc: Path, root: Path) -> None:
        self.calc, self.root = calc, root
        self.dir, self.home = root / "project", root / "home"
        self.now: datetime | None = None
        self.dir.mkdir(parents=True)
        self.home.mkdir()
        (self.dir / "README.md").write_text("# A project\n")
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        self.timed(["git", "init", "-q", "-b", "main"])
        self.timed(["git", "add", "."])
        self.timed(["git", *author, "commit", "-qm", "Start"])

    def timed(self, command: list[str], stdin: str = "") -> tuple[float, str]:
        """Seconds from the start to the exit, which must be a success, and what was printed."""
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        if self.now:
            env["CALC_NOW"] = stamp(self.now)
        started = time.perf_counter()
        done = subprocess.run(
            command, input=stdin.encode(), cwd=self.dir, env=env, capture_output=True
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).decode()}")
        return seconds, done.stdout.decode()

    def run(self, *words: str, stdin: str = "") -> tuple[float, str]:
        return self.timed([str(self.calc), *words], stdin)

    def turns_found(self, question: str) -> list[tuple[str, int]]:
        """The session and turn of each conversation among the first five results."""
        hits = json.loads(self.run("search", "--json", "-n", "5", "--", question)[1])["results"]
        return [(hit["id"], hit.get("turn")) for hit in hits if hit["kind"] == "session"]

    def settle(self) -> None:
        """Waits for the processes that hooks left behind, known by the home that they inherit."""
        mark, deadline = f"HOME={self.home}", time.monotonic() + 120
        listing = ["ps", "axeww" if sys.platform == "linux" else "-axEww"]
        while mark.encode() in subprocess.run(listing, capture_output=True, check=True).stdout:
            if time.monotonic() > deadline:
                sys.exit(f"A background process with {mark} is still running after two minutes.")
            time.sleep(0.05)


@contextmanager
def scratch_project(calc: Path, now: datetime | None = None) -> Iterator[Project]:
    with TemporaryDirectory() as scratch:
        project = Project(calc, Path(scratch).resolve())
        project.now = now
        project.run("init")
        try:
            yield project
        finally:
            project.settle()


class Session:
    def __init__(self, project: Project, cli: str) -> None:
        self.project, self.cli, self.id = project, cli, str(uuid.uuid4())
        self.fields: Json = {"session_id": self.id, "cwd": str(project.dir)}

    def hook(self, event: str, **fields: object) -> tuple[float, str]:
        """The seconds that a hook took, and the text that it gave the model."""
        payload = json.dumps({**self.fields, "hook_event_name": event, **fields})
        seconds, printed = self.project.run("hook", self.cli, stdin=payload)
        answer = json.loads(printed.strip() or "{}")
        return seconds, answer.get("hookSpecificOutput", {}).get("additionalContext", "")
