#!/usr/bin/env python3
"""Plays 5,000 turns of three agents through the hooks, and compares the store with a young one.

Give it a release build. Fails if a figure is over its target.
"""

import argparse
import random
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone
from pathlib import Path
from statistics import median

from project import Project, Session, program, scratch_project, verdict

START = datetime(2026, 1, 5, 9, tzinfo=timezone.utc)
# So short that no recording expires during the run.
TURN = timedelta(minutes=1)
YOUNG, ROUNDS, SYNCS = 50, 60, 9
TURNS_OF_A_SESSION, TURNS_OF_A_TASK, FILES = 25, 5, 40
CLIS = ["claude", "codex", "gemini"]
GEMINI = {
    "UserPromptSubmit": "BeforeAgent",
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
}
WORDS = Path(__file__).parent.parent.joinpath("recall/tuning/conversations.txt").read_text().split()
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Team:
    """Three agents that take turns in one project. Each turn edits a file and runs a command."""

    def __init__(self, project: Project) -> None:
        self.project, self.turns, self.random = project, 0, random.Random(1)
        self.sessions: dict[str, Session] = {}
        self.tasks: dict[str, str] = {}
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def words(self, count: int) -> str:
        start = self.random.randrange(len(WORDS) - count)
        return " ".join(WORDS[start : start + count])

    def fire(self, session: Session, event: str, **fields: object) -> None:
        name = GEMINI.get(event, event) if session.cli == "gemini" else event
        self.seconds[event].append(session.hook(name, **fields)[0])

    def start(self, cli: str) -> Session:
        session = Session(self.project, cli)
        self.fire(session, "SessionStart", source="startup")
        return session

    def command(self, session: Session, *words: str) -> str:
        as_agent = ["env", f"CALC_AGENT={session.cli}", f"CALC_SESSION={session.id}"]
        return self.project.timed([*as_agent, str(self.project.calc), *words])[1]

    def edit(self, session: Session, path: str) -> None:
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch\n"
        tool, given = {
            "claude": ("Edit", {"file_path": str(self.project.dir / path)}),
            "codex": ("apply_patch", {"command": patch}),
            "gemini": ("replace", {"file_path": path}),
        }[session.cli]
        self.fire(session, "PreToolUse", tool_name=tool, tool_input=given)
        (self.project.dir / path).write_text(self.words(300))
        self.fire(session, "PostToolUse", tool_name=tool, tool_input=given)

    def turn(self) -> None:
        cli, own_turn = CLIS[self.turns % 3], self.turns // 3
        self.project.now = START + self.turns * TURN
        self.turns += 1
        if own_turn % TURNS_OF_A_SESSION == 0:
            if cli in self.sessions:
                self.fire(self.sessions[cli], "SessionEnd", reason="exit")
            self.sessions[cli] = self.start(cli)
        session = self.sessions[cli]
        self.fire(session, "UserPromptSubmit", prompt=self.words(25))
        if own_turn % TURNS_OF_A_TASK == 0:
            self.tasks[cli] = self.command(session, "task", "add", f"Task {self.turns}").split()[0]
            self.command(session, "task", "claim", self.tasks[cli])
        self.edit(session, f"{cli}-{self.random.randrange(FILES)}.txt")
        shell = "run_shell_command" if cli == "gemini" else "Bash"
        for event in ("PreToolUse", "PostToolUse"):
            self.fire(session, event, tool_name=shell, tool_input={"command": "make test"})
        if own_turn % TURNS_OF_A_TASK == TURNS_OF_A_TASK - 1:
            self.finish_task(session)
        self.wait_for_housekeeping()
        reply = self.words(90)
        self.fire(session, "Stop", last_assistant_message=reply, prompt_response=reply)

    def finish_task(self, session: Session) -> None:
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
        self.project.timed(["git", "add", f"{session.cli}-*"])
        self.project.timed(["git", *author, "commit", "-qm", "Work"])
        done = ["--commit", "HEAD", "--summary", f"Did {self.words(20)}"]
        self.command(session, "task", "done", self.tasks[session.cli], *done)

    def wait_for_housekeeping(self) -> None:
        """It has a real turn's minutes to end in. The hooks of that turn run beside it."""
        deadline = time.monotonic() + 120
        while (self.project.dir / ".context/cache/rebuilding").exists():
            if time.monotonic() > deadline:
                sys.exit("Housekeeping failed, or has run for two minutes.")
            time.sleep(0.005)

    def kib(self) -> int:
        sizes = self.project.timed(["du", "-skc", ".context", ".git/calc"])[1]
        return int(sizes.splitlines()[-1].split()[0])


def syncs(teams: list[Team]) -> tuple[list[float], float]:
    """The seconds of a sync of one new task in each project, and the peak MiB in the last."""
    seconds: list[list[float]] = [[] for _ in teams]
    for project in (team.project for team in teams):
        project.timed(["git", "init", "-q", "--bare", "../remote.git"])
        project.timed(["git", "remote", "add", "origin", "../remote.git"])
        project.run("sync")
    for _ in range(SYNCS):
        for team, taken in zip(teams, seconds, strict=True):
            team.project.run("task", "add", "One more")
            taken.append(team.project.run("sync")[0])
    project.run("task", "add", "One more")
    return [median(taken) for taken in seconds], weighed_sync(project)[1]


def weighed_sync(project: Project) -> tuple[float, float]:
    """The seconds and the peak MiB of one sync."""
    seconds, printed = project.timed([sys.executable, "-c", PEAK, str(project.calc), "sync"])
    return seconds, int(printed.split()[-1]) / (1 << (20 if sys.platform == "darwin" else 10))


def receiving_sync(project: Project) -> tuple[float, float]:
    """The same, for a sync that takes in one task from another clone."""
    project.run("sync")
    project.timed(["git", "clone", "-q", ".", "../clone"])
    script = 'cd ../clone && git remote set-url origin ../remote.git && "$0" init && '
    script += '"$0" task add "From elsewhere" && "$0" sync'
    project.timed(["sh", "-c", script, str(project.calc)])
    figures = weighed_sync(project)
    if "From elsewhere" not in project.run("task", "list", "--ready", "--all")[1]:
        sys.exit("The other clone's task did not arrive.")
    return figures


def starts(teams: list[Team], ended: list[int]) -> list[float]:
    """The seconds of a session's start in projects with so many ended sessions."""
    for team, count in zip(teams, ended, strict=True):
        for number in range(count):
            team.project.now = START + number * TURN
            session = team.start(CLIS[number % 3])
            team.fire(session, "UserPromptSubmit", prompt=team.words(25))
            team.fire(session, "Stop", last_assistant_message=team.words(90))
            team.fire(session, "SessionEnd", reason="exit")
        team.project.settle()
    for _ in range(ROUNDS):
        for team in teams:
            team.fire(team.start("claude"), "SessionEnd", reason="exit")
    return [median(team.seconds["SessionStart"][-ROUNDS:]) for team in teams]


def measure(teams: list[Team], turns: int) -> list[tuple[str, float, float]]:
    """Each measure with its figure and its target."""
    young, old, *fresh = teams
    empty, version = old.kib(), []
    for team, count in ((young, YOUNG), (old, turns)):
        for _ in range(count):
            team.turn()
    old.project.settle()
    disk = (old.kib() - empty) / turns
    # From here on the two take turns, so that a busy machine slows them alike.
    (sync_young, sync_old), peak = syncs([young, old])
    for _ in range(ROUNDS):
        young.turn()
        old.turn()
        version.append(old.project.run("--version")[0])
    unit = median(version)
    end_young, end_old = (median(team.seconds["Stop"][-ROUNDS:]) for team in (young, old))
    few, many = starts(fresh, [6, 600])
    print(f"`--version` takes {unit * 1000:.1f} ms. Against it, median and slowest:")
    for event, seconds in old.seconds.items():
        print(f"- {event}: {median(seconds) / unit:.1f}, {max(seconds) / unit:.1f}")
    taken, mib = receiving_sync(old.project)
    print(f"A sync that receives one task takes {taken:.1f} s and {mib:.0f} MiB.")
    print(f"That is {taken / sync_old:.0f} times as long as one that sends it.")
    slowest = max(max(seconds) for seconds in old.seconds.values())
    return [
        ("The end of a turn, against `--version`", end_old / unit, 5),
        (f"The same, against that after {YOUNG} turns", end_old / end_young, 1.1),
        ("The slowest hook, against `--version`", slowest / unit, 100),
        ("KiB of disk for each turn", disk, 20),
        (f"A sync of one new task, against that after {YOUNG} turns", sync_old / sync_young, 2),
        ("Its peak MiB", peak, 50),
        ("A session's start with 600 ended sessions, against 6", many / few, 1.5),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calc", type=program)
    parser.add_argument("--turns", type=int, default=5000)
    given = parser.parse_args()
    with ExitStack() as stack:
        teams = [Team(stack.enter_context(scratch_project(given.calc, START))) for _ in range(4)]
        rows = measure(teams, given.turns)
    print(f"\n| After {given.turns:,} turns | Figure | At most | |\n| --- | --- | --- | --- |")
    for name, figure, most in rows:
        print(f"| {name} | {figure:.2f} | {most} | {verdict(figure <= most)} |")
    sys.exit(any(figure > most for _, figure, most in rows))


if __name__ == "__main__":
    main()
