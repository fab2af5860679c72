#!/usr/bin/env python3
"""Another orchestrator runs an agent of its own, and records the turn in CALC.

    record_agent.py "Why is the import slow?" my-agent --headless

The agent gets CALC's briefing and the prompt on stdin. Claude Code, Codex and Gemini CLI are
told of the conversation when they next start in this project.
"""

import subprocess
import sys
import uuid

import calc


def main() -> None:
    prompt, *command = sys.argv[1:]
    store = calc.open(".", agent="local", session=str(uuid.uuid4()))
    briefing = store.checkin().text
    # Recorded first, so that the request is kept even if the agent never answers.
    store.record_turn(prompt=prompt)
    run = subprocess.run(
        command, input=f"{briefing}\n{prompt}\n", stdout=subprocess.PIPE, text=True, check=False
    )
    store.record_turn(reply=run.stdout, ended="error" if run.returncode else "quit")
    store.end_session()
    print(run.stdout, end="")


if __name__ == "__main__":
    main()
