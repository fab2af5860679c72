#!/usr/bin/env python3
"""Measures how often search and the prompt hook find the turn that answers a question.

Fails if either falls short of its share of SQLite's FTS5, or the hook says too much. See README.md.
"""

import argparse
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from project import Project, Session, program, scratch_project, stamp, verdict

SET = Path(__file__).resolve().parent.parent / "recall"
SPLITS = ["tuning", "held-out"]
TOKENIZERS = ["unicode61", "porter"]
START = datetime(2026, 3, 2, 9, tzinfo=timezone.utc)
MOST_BYTES = 1500

# A session's id and the number of a turn in it.
Place = tuple[str, int]


@dataclass
class Turn:
    place: Place
    label: str
    prompt: str
    reply: str


@dataclass
class Question:
    text: str
    answers: set[Place]


def read_conversations(split: str) -> list[list[Turn]]:
    text = (SET / split / "conversations.txt").read_text(encoding="utf-8")
    conversations = []
    for session, conversation in enumerate(re.split(r"(?m)^# .*\n", text)[1:], 1):
        turns = []
        for number, turn in enumerate(re.split(r"(?m)^>", conversation)[1:], 1):
            first_line, reply = turn.split("\n", 1)
            label, prompt = first_line.split(" ", 1)
            turns.append(Turn((f"S-{session:03}", number), label, prompt, reply.strip()))
        conversations.append(turns)
    return conversations


def read_lines(split: str, name: str) -> list[str]:
    return (SET / split / name).read_text(encoding="utf-8").splitlines()


def read_questions(split: str, turns: list[Turn]) -> list[Question]:
    places = {turn.label: turn.place for turn in turns if turn.label}
    if len(places) != sum(bool(turn.label) for turn in turns):
        sys.exit(f"Two turns of {split} have the same label.")
    rows = (line.split(" | ", 1) for line in read_lines(split, "questions.txt"))
    return [Question(text, {places[label] for label in labels.split()}) for labels, text in rows]


def baseline(turns: list[Turn], questions: list[Question], tokenizer: str) -> list[list[Place]]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE turns USING fts5(text, tokenize = {tokenizer})")
        rows = [(row, f"{turn.prompt}\n{turn.reply}") for row, turn in enumerate(turns)]
        db.executemany("INSERT INTO turns (rowid, text) VALUES (?, ?)", rows)
        select = "SELECT rowid FROM turns WHERE turns MATCH ? ORDER BY bm25(turns) LIMIT 5"
        found = []
        for question in questions:
            query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.text))
            found.append([turns[row].place for (row,) in db.execute(select, [query])])
        return found


def play(project: Project, conversations: list[list[Turn]]) -> None:
    """Records one conversation a day, and leaves the clock a week after the last."""
    for day, turns in enumerate(conversations):
        project.now = START + timedelta(days=day)
        session = Session(project, "claude")
        session.hook("SessionStart", source="startup")
        for turn in turns:
            project.now += timedelta(minutes=2)
            session.hook("UserPromptSubmit", prompt=turn.prompt)
            project.now += timedelta(minutes=1)
            session.hook("Stop", stop_hook_active=False, last_assistant_message=turn.reply)
        session.hook("SessionEnd", reason="prompt_input_exit")
    project.now = START + timedelta(days=len(conversations) + 6)


def injected(project: Project, prompts: list[str]) -> list[str]:
    """What the hook adds to each prompt, as the first of a new session over the same store."""
    assert project.now
    project.settle()
    saved = shutil.copytree(project.dir, project.root / "saved")
    texts = []
    for prompt in prompts:
        session = Session(project, "gemini")
        session.hook("SessionStart", source="startup", timestamp=stamp(project.now))
        texts.append(session.hook("BeforeAgent", prompt=prompt, timestamp=stamp(project.now))[1])
        project.settle()
        # The copy goes back to the same path, since sessions remember their worktree.
        shutil.rmtree(project.dir)
        shutil.copytree(saved, project.dir)
    return texts


def named_in(text: str) -> list[Place]:
    return [(session, int(turn)) for session, turn in re.findall(r"(S-\d+) turn (\d+)", text)]


def names(places: list[Place]) -> str:
    return ", ".join(f"{session} turn {turn}" for session, turn in places) or "nothing"


def misses(questions: list[Question], found: list[list[Place]]) -> list[str]:
    return [
        f"{question.text} (wanted {names(sorted(question.answers))}; got {names(places)})"
        for question, places in zip(questions, found, strict=True)
        if question.answers.isdisjoint(places)
    ]


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.0%})"


def measure(calc: Path, split: str, lists_misses: bool) -> bool:
    """Prints a split's table, and says whether every target was met."""
    conversations = read_conversations(split)
    turns = [turn for conversation in conversations for turn in conversation]
    questions, idle = read_questions(split, turns), read_lines(split, "idle.txt")
    found = {f"FTS5, {name}": baseline(turns, questions, name) for name in TOKENIZERS}
    baselines = list(found)
    with scratch_project(calc, START) as project:
        play(project, conversations)
        found["Search"] = [project.turns_found(question.text) for question in questions]
        texts = injected(project, [question.text for question in questions] + idle)
    found["Prompt hook"] = [named_in(text) for text in texts[: len(questions)]]

    missed = {name: misses(questions, places) for name, places in found.items()}
    hits = {name: len(questions) - len(lines) for name, lines in missed.items()}
    best = max(hits[name] for name in baselines)
    noise = [
        f"{prompt} (got {names(named_in(text))}, in {len(text.encode())} bytes)"
        for prompt, text in zip(idle, texts[len(questions) :], strict=True)
        if text
    ]
    largest = max(len(text.encode()) for text in texts)
    figures = {name: share(count, len(questions)) for name, count in hits.items()}
    figures["Idle prompts given text"] = share(len(noise), len(idle))
    figures["Largest text"] = f"{largest} bytes"
    targets = {
        "Search": ("at least the better FTS5", hits["Search"] >= best),
        "Prompt hook": ("at least 80% of the better FTS5", hits["Prompt hook"] * 5 >= best * 4),
        "Idle prompts given text": ("at most 10%", len(noise) * 10 <= len(idle)),
        "Largest text": (f"at most {MOST_BYTES} bytes", largest <= MOST_BYTES),
    }

    print(f"\n{split}: {len(turns)} turns in {len(conversations)} conversations\n")
    print("| Measure | Result | Target | Verdict |\n| --- | --- | --- | --- |")
    for name in baselines:
        print(f"| {name} | {figures[name]} | | |")
    for name, (target, is_met) in targets.items():
        print(f"| {name} | {figures[name]} | {target} | {verdict(is_met)} |")
    if lists_misses:
        for name, lines in {**missed, "Idle prompts": noise}.items():
            print(f"\n{name}: {len(lines)} wrong", *lines, sep="\n- ")
    return all(is_met for _, is_met in targets.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calc", type=program, help="the calc program to measure")
    parser.add_argument("--split", choices=SPLITS, help="measure only this split")
    parser.add_argument("--misses", action="store_true", help="list what was missed")
    args = parser.parse_args()
    splits = [args.split] if args.split else SPLITS
    failed = [split for split in splits if not measure(args.calc, split, args.misses)]
    if failed:
        sys.exit(f"A target was missed in: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
