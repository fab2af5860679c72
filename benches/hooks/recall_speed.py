#!/usr/bin/env python3
"""Times the hooks that record and recall conversations, in units of `calc --version`.

Give it a release build. Fails if a figure is over its target. See README.md.
"""

import argparse
import sys
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from statistics import median

from project import Project, program, scratch_project, verdict
from transcripts import Transcribed, prose, question_about

ROUNDS = 61
SESSIONS, TURNS = 500, 200
LARGE = 100_000_000
IDLE = "Yes, do that"
REAL_QUESTION = "Prompt, a real question"

# What was measured, its cost in units, and its target if it has one.
Row = tuple[str, float, int | None]


def unit(project: Project) -> float:
    return project.run("--version")[0]


def write_history(project: Project, sessions: int) -> list[str]:
    """Writes transcripts from the last 30 days, and returns one reply from each."""
    replies = []
    for number in range(sessions):
        session = Transcribed(project, seed=number, days_ago=1 + 28 * number / sessions)
        lines = []
        for _ in range(TURNS):
            prompt, reply = prose(session.random, 4, 30), prose(session.random, 15, 120)
            lines += [session.user(prompt), session.says(reply)]
        session.append(*lines)
        replies.append(reply)
    return replies


def is_recorded(project: Project, text: str) -> bool:
    project.settle()
    return bool(project.turns_found(text))


def talk(session: Transcribed, prompt: str, reply: str) -> tuple[float, str]:
    """Plays a turn with no tools, and returns the prompt hook's seconds and text."""
    answer = session.hook("UserPromptSubmit", prompt=prompt)
    session.append(session.user(prompt), session.request(), session.says(reply))
    session.hook("Stop", stop_hook_active=False, last_assistant_message=reply)
    return answer


def turn(session: Transcribed, name: str, prompt: str, reply: str) -> Iterator[tuple[str, float]]:
    """Plays a turn with two shell commands, and yields each hook's name and seconds."""
    yield name, session.hook("UserPromptSubmit", prompt=prompt)[0]
    session.append(session.user(prompt))

    call, output = f"toolu_{uuid.uuid4().hex}", prose(session.random, 40, 160)
    session.append(session.shell(call, "make build", output, is_error=False))
    seconds, _ = session.hook(
        "PostToolUse",
        tool_name="Bash",
        tool_use_id=call,
        tool_input={"command": "make build"},
        tool_response={"stdout": output, "stderr": "", "interrupted": False},
    )
    yield "After a command that passed", seconds

    call = f"toolu_{uuid.uuid4().hex}"
    error = f"Exit code 2\n{output}\nerror: {prose(session.random, 5, 12)}"
    session.append(session.shell(call, "make test", error, is_error=True))
    seconds, _ = session.hook(
        "PostToolUseFailure",
        tool_name="Bash",
        tool_use_id=call,
        tool_input={"command": "make test"},
        error=error,
        is_interrupt=False,
    )
    yield "After a command that failed", seconds

    session.append(session.request(), session.says(reply))
    yield "Stop", session.hook("Stop", stop_hook_active=False, last_assistant_message=reply)[0]


def recording(calc: Path) -> Iterator[Row]:
    """Two projects take turns at each hook, so that a busy machine slows them alike."""
    with scratch_project(calc) as on, scratch_project(calc) as off:
        # Both files are edited, so that they cost the same to read.
        for project, enabled in ((on, "true"), (off, "false")):
            with (project.dir / ".context/agents.yaml").open("a") as settings:
                settings.write(f"\ncapture:\n  enabled: {enabled}\n")
        random = Random(0)
        earlier = [prose(random, 30, 120) for _ in range(ROUNDS)]
        sessions = []
        for project in (on, off):
            session = Transcribed(project, seed=1)
            session.hook("SessionStart", source="startup")
            for reply in earlier:
                talk(session, prose(session.random, 4, 30), reply)
            session.hook("SessionEnd", reason="prompt_input_exit")
            session = Transcribed(project, seed=2)
            session.hook("SessionStart", source="startup")
            session.append(session.preamble())
            sessions.append(session)
            project.settle()

        added, units = defaultdict(list), []
        for number, subject in enumerate(earlier):
            prompts = {"Prompt, idle": IDLE, REAL_QUESTION: question_about(random, subject)}
            # The second of a pair finds warmer caches, so the order alternates.
            sign = -1 if number % 2 else 1
            for name, prompt in prompts.items():
                reply = prose(random, 15, 120)
                pair = [turn(session, name, prompt, reply) for session in sessions[::sign]]
                for (hook, first), (_, second) in zip(*pair, strict=True):
                    added[hook].append(sign * (first - second))
                    units.append(unit(on))
        if not is_recorded(on, reply) or is_recorded(off, reply):
            sys.exit("Turns must be recorded with capture on, and only then.")
    for hook, seconds in added.items():
        target = None if hook == REAL_QUESTION else 1
        yield f"Added by recording: {hook.lower()}", median(seconds) / median(units), target


def recalling(calc: Path) -> Iterator[Row]:
    with scratch_project(calc) as project:
        replies = write_history(project, SESSIONS)
        project.run("session", "import")
        if not all(is_recorded(project, reply) for reply in (replies[0], replies[-1])):
            sys.exit("Search finds nothing of the imported transcripts.")
        # This fails unless every transcript became a session.
        project.run("session", "show", f"S-{SESSIONS:03}")
        session = Transcribed(project, seed=SESSIONS)
        session.hook("SessionStart", source="startup")
        session.append(session.preamble())
        times, units, answered = [], [], 0
        for reply in session.random.choices(replies, k=ROUNDS):
            seconds, text = talk(session, question_about(session.random, reply), "I see.")
            times.append(seconds)
            units.append(unit(project))
            answered += bool(text)
        if not answered:
            sys.exit("The prompt hook answered none of the questions.")
    name = f"Prompt over {SESSIONS * TURNS:,} turns ({answered} of {ROUNDS} given text)"
    yield name, median(times) / median(units), 10


def ordinary_turn(session: Transcribed) -> str:
    random = session.random
    return (
        session.user(prose(random, 4, 30))
        + session.shell(f"toolu_{uuid.uuid4().hex}", "make", prose(random, 400, 2000), False)
        + session.says(prose(random, 15, 120))
    )


def write_large(session: Transcribed) -> None:
    session.append(session.preamble())
    while session.path.stat().st_size < LARGE:
        session.append(ordinary_turn(session), session.preamble())


def write_one_line(session: Transcribed) -> None:
    text = prose(session.random, 1000, 1000)
    session.append(session.says(text * (LARGE // len(text) + 1)))


def write_garbled(session: Transcribed) -> None:
    """Lines that are whole, cut short, random bytes or nested too deeply, and a cut last line."""
    random = session.random
    text = session.preamble() + "".join(ordinary_turn(session) for _ in range(100))
    lines = [b"[" * 100_000]
    for line in text.encode().splitlines():
        cut = line[: random.randrange(len(line))]
        lines.append(random.choice([line, line, cut, cut + random.randbytes(200)]))
    session.path.write_bytes(b"\n".join([*lines, session.says("Cut").encode()[:90]]))


def slowest_hook(calc: Path, name: str, write: Callable[[Transcribed], None]) -> Row:
    with scratch_project(calc) as project:
        session = Transcribed(project, seed=3)
        write(session)
        units = [unit(project) for _ in range(ROUNDS)]
        times = [("Start", session.hook("SessionStart", source="resume")[0])]
        for timing in turn(session, "Prompt", IDLE, prose(session.random, 15, 120)):
            times.append(timing)
            units.append(unit(project))
        times.append(("End", session.hook("SessionEnd", reason="prompt_input_exit")[0]))
    hook, seconds = max(times, key=lambda timing: timing[1])
    return f"Slowest hook, {name} ({hook.lower()})", seconds / median(units), 100


def rows(calc: Path) -> Iterator[Row]:
    yield from recording(calc)
    yield from recalling(calc)
    yield slowest_hook(calc, "a 100 MB transcript", write_large)
    yield slowest_hook(calc, "a single 100 MB line", write_one_line)
    yield slowest_hook(calc, "a cut and garbled transcript", write_garbled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calc", type=program, help="the calc program to measure")
    calc = parser.parse_args().calc
    print("| Measure | × `calc --version` | Target | Verdict |\n| --- | --- | --- | --- |")
    is_missed = False
    for name, cost, target in rows(calc):
        judged = f"at most {target} | {verdict(cost <= target)}" if target else "none |"
        print(f"| {name} | {cost:.2f} | {judged} |", flush=True)
        is_missed |= target is not None and cost > target
    if is_missed:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
