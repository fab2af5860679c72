#!/usr/bin/env python3
"""Times the two hooks around a shell command, in a tree of 50,000 files that two agents share.

Give it a release build. Fails if a figure is over its target.
"""

import argparse
import sys
import time
from collections import defaultdict
from statistics import median

from project import Project, Session, program, scratch_project, verdict

ROUNDS = 31
UNCOMMITTED = 20
STATUS, SILENT = "`git status`", "a silent hook"
READS = "cat src/0/0.txt | wc -l"
WRITERS = [
    ("a script that changes a file", "sh ../change.sh"),
    ("a script that adds a file", "sh ../add.sh"),
    ("a script that changes nothing", "sh ../check.sh"),
    ("a redirection", "date +%N > src/1/1.txt"),
    ("a redirection and a script", "sh ../check.sh > src/1/2.txt"),
    ("discarding one file", "git checkout -q -- src/1/1.txt"),
    ("discarding in the whole tree", "git clean -fq"),
    ("that and a script", "git clean -fq; sh ../check.sh"),
]


def fill(project: Project, files: int) -> None:
    for number in range(files):
        path = project.dir / f"src/{number // 100}/{number % 100}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"File {number}\n")
    (project.root / "change.sh").write_text("echo $$ >> src/1/0.txt\n")
    (project.root / "add.sh").write_text("echo $$ > new.txt\n")
    (project.root / "check.sh").write_text("true\n")
    # git reads every file that is as new as its index, which would slow `git status` unfairly.
    time.sleep(1.1)
    author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    project.timed(["git", "add", "."])
    project.timed(["git", *author, "-c", "gc.auto=0", "commit", "-qm", "Fill"])


def around(session: Session, command: str) -> tuple[float, float]:
    """Runs a command, and returns the seconds of the hook before it and of the one after."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    before, _ = session.hook("PreToolUse", **call)
    session.project.timed(["sh", "-c", command])
    return before, session.hook("PostToolUse", **call)[0]


def measure(project: Project) -> dict[str, float]:
    other, session = Session(project, "codex"), Session(project, "claude")
    for each in (other, session):
        each.hook("SessionStart", source="startup")
    around(other, f"for n in $(seq {UNCOMMITTED}); do echo work >> src/2/$n.txt; done")
    seconds = defaultdict(list)
    # The figures take turns, so that a busy machine slows them alike.
    for _ in range(ROUNDS):
        seconds[STATUS].append(project.timed(["git", "status"])[0])
        seconds[SILENT].append(session.hook("PostToolUse", tool_name="Glob", tool_input={})[0])
        before, after = around(session, READS)
        seconds["before"].append(before)
        seconds["after"].append(after)
        for name, command in WRITERS:
            seconds[name].append(sum(around(session, command)))
    if project.run("recover", "--all")[1].count("src/1/0.txt") != ROUNDS:
        sys.exit("The hooks did not copy every version, so their times mean nothing.")
    return {name: median(times) for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calc", type=program)
    parser.add_argument("--files", type=int, default=50_000)
    arguments = parser.parse_args()
    with scratch_project(arguments.calc) as project:
        fill(project, arguments.files)
        took = measure(project)
    rows = [(f"Both, around {name}", took[name], STATUS, 1.5) for name, _ in WRITERS]
    rows += [
        ("Before a command that only reads", took["before"], SILENT, 1),
        ("After it, which also records the command", took["after"], SILENT, 1),
        ("Both of those", took["before"] + took["after"], SILENT, 1),
    ]
    print(f"{STATUS}: {took[STATUS] * 1000:.1f} ms; {SILENT}: {took[SILENT] * 1000:.1f} ms\n")
    print("| Hooks | Cost | Target | |\n| --- | --- | --- | --- |")
    missed = False
    for name, seconds, unit, most in rows:
        ratio = round(seconds / took[unit], 1)
        missed |= ratio > most
        print(f"| {name} | {ratio} × {unit} | {most} | {verdict(ratio <= most)} |")
    sys.exit(missed)


if __name__ == "__main__":
    main()
