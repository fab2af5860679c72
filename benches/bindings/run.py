#!/usr/bin/env python3
"""Times the same reads through Rust, Python and Node, in release builds, on one store on disk.

Run `tests/run` once first, for the Node tools. Fails if a binding takes over twice Rust's time.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
READS = ["show_task", "list_tasks", "status", "digest"]
# Rounds are shorter than a time slice, so that most of them escape a busy machine's scheduler.
ROUNDS, SECONDS_A_ROUND, LIMIT = 501, 0.001, 2.0

FILL = """
import calc
store = calc.init(agent="claude")
for number in range(1000):
    store.add_task(f"Task number {number}", body="What to do. " * 20, tags=["api", "bench"])
for agent in ["claude", "codex", "gemini"]:
    store.acting_as(agent).next_task()
"""


def build(scratch: Path) -> None:
    packages = ["-p", "calc-py", "-p", "calc-node", "-p", "calc-runtime"]
    cargo = ["cargo", "build", "--release", *packages, "--lib", "--example", "time-reads"]
    subprocess.run(cargo, cwd=ROOT, check=True)
    suffix = "dylib" if sys.platform == "darwin" else "so"
    shutil.copytree(ROOT / "calc-py/python/calc", scratch / "calc")
    shutil.copy(BUILT / f"libcalc_py.{suffix}", scratch / "calc/_native.abi3.so")
    tsc = ROOT / "calc-node/node_modules/.bin/tsc"
    subprocess.run([tsc, "-p", ROOT / "calc-node", "--outDir", scratch / "node"], check=True)
    shutil.copy(BUILT / f"libcalc_node.{suffix}", scratch / "node/calc.node")


def seconds_a_call(timer: "subprocess.Popen[str]", read: str, calls: int) -> float:
    assert timer.stdin and timer.stdout
    print(read, calls, file=timer.stdin, flush=True)
    return float(timer.stdout.readline())


def compare(read: str, timers: "list[subprocess.Popen[str]]") -> list[float]:
    """Prints a row. The languages take turns, so that a busy machine slows them alike."""
    warm = [seconds_a_call(timer, read, 1000) for timer in timers]
    calls = max(1, round(SECONDS_A_ROUND / warm[0]))
    rounds = [[seconds_a_call(timer, read, calls) for timer in timers] for _ in range(ROUNDS)]
    ratios = [median(times[column] / times[0] for times in rounds) for column in (1, 2)]
    rust = median(times[0] for times in rounds)
    print(f"| `{read}` | {rust * 1e6:.0f} µs | {ratios[0]:.2f}× | {ratios[1]:.2f}× |")
    return ratios


def main() -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        build(scratch)
        (project := scratch / "project").mkdir()
        os.chdir(project)
        os.environ["PYTHONPATH"] = str(scratch)
        subprocess.run(["git", "init", "-q"], check=True)
        subprocess.run([sys.executable, "-c", FILL], check=True)
        commands: list[list[str | Path]] = [
            [BUILT / "examples/time-reads"],
            [sys.executable, HERE / "reads.py"],
            ["node", HERE / "reads.cjs", scratch / "node"],
        ]
        pipe = subprocess.PIPE
        timers = [
            stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
            for command in commands
        ]
        print("| Read | Rust | Python | Node |\n| --- | --- | --- | --- |")
        worst = max(max(compare(read, timers)) for read in READS)
    if worst > LIMIT:
        sys.exit(f"A binding took {worst:.2f} times as long as Rust.")


if __name__ == "__main__":
    main()
