#!/usr/bin/env python3
"""A Claude Code `PreToolUse` hook that locks each file before it is edited.

If another agent holds the file, the edit is denied, and an `edit.denied` event says so.
`calc install` sets up fuller hooks; start from this one to add a policy of your own.

In .claude/settings.json:

    {"hooks": {"PreToolUse": [{"matcher": "Edit|Write",
      "hooks": [{"type": "command", "command": "python3 scripts/lock_hook.py"}]}]}}
"""

import json
import sys
from datetime import timedelta
from typing import Any

import calc


def objection(event: dict[str, Any]) -> str | None:
    """Why the edit must not go ahead, if it must not."""
    path = event["tool_input"]["file_path"]
    store = calc.open(event["cwd"], agent="claude", session=event["session_id"], lock_wait="2s")
    try:
        store.lock(path, ttl=timedelta(minutes=10), reason="being edited")
    except calc.RefusedError as refusal:
        store.publish("edit.denied", {"path": path})
        return str(refusal)
    return None


def main() -> None:
    try:
        reason = objection(json.load(sys.stdin))
    except (calc.CalcError, KeyError, ValueError) as error:
        # A hook that is in trouble must not stop the agent.
        print(f"lock_hook: {error}", file=sys.stderr)
        return
    if reason:
        decision = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
        json.dump({"hookSpecificOutput": decision}, sys.stdout)


if __name__ == "__main__":
    main()
