"""Runs scenario steps through the `calc` command: a request a line in, an answer a line out."""

import json
import subprocess
import sys

# Words in capitals are the fields that a command takes by position. Other fields become flags.
COMMANDS = {
    "accept_plan": "plan accept ID",
    "add_finding": "review finding ID",
    "add_task": "task add TITLE",
    "answer_task": "task answer ID TEXT",
    "append_to_notepad": "notepad append TEXT",
    "approve_review": "review approve ID",
    "ask": "ask TO TEXT",
    "block_task": "task block ID",
    "check_notepad": "notepad check",
    "checkpoint": "task checkpoint ID TEXT",
    "claim_task": "task claim ID",
    "close_notepad": "notepad close",
    "classify_pane": "pane classify CLI",
    "comment_on_task": "task comment ID TEXT",
    "consult": "consult AGENTS QUESTION",
    "decide": "decide TITLE",
    "diff_task": "task diff ID",
    "discover": "discover TEXT",
    "dismiss_concern": "dismiss ID",
    "drop_task": "task drop ID",
    "edit_task": "task edit ID",
    "escalate_task": "task escalate ID",
    "finish_task": "task done ID",
    "forget_sessions": "session forget IDS",
    "hand_over_task": "task handover ID",
    "handle_hook": "hook CLI",
    "import_from": "import PATH",
    "inject": "pane inject TO TEXT",
    "land_tasks": "task land IDS",
    "list_decisions": "decisions",
    "list_events": "events",
    "list_locks": "locks",
    "list_memories": "memory list",
    "list_messages": "message list",
    "list_notepads": "notepad list",
    "list_panes": "pane list",
    "list_sessions": "session list",
    "list_tasks": "task list",
    "lock": "lock PATHS",
    "new_notepad": "notepad new TITLE",
    "next_task": "task next",
    "publish": "publish TOPIC PAYLOAD",
    "recover": "recover PATHS",
    "reject_review": "review reject ID",
    "pin_in_digest": "digest --pin ID",
    "release_task": "task release ID",
    "remember": "remember KIND TEXT",
    "reopen_task": "task reopen ID",
    "reply": "reply ID TEXT",
    "request_review": "review request TITLE",
    "route": "route TEXT",
    "search": "search TEXT",
    "send": "send TO TEXT",
    "set_agent_status": "agent set",
    "set_objective": "objective TEXT",
    "show_message": "message show ID",
    "show_plan": "plan show ID",
    "show_review": "review show ID",
    "show_run": "runs ID",
    "show_session": "session show ID",
    "show_task": "task show ID",
    "show_thread": "message thread ID",
    "start_plan": "plan DOCUMENT",
    "submit_task": "task submit ID",
    "unlock": "unlock PATHS",
    "verify_task": "task verify ID",
    "wake_panes": "pane wake",
}
PIPED = {"classify_pane": "screen", "handle_hook": "payload"}
FLAGS = {
    "add_after": "after",
    "copies": "copy",
    "criteria": "criterion",
    "sections": "section",
    "tags": "tag",
    "topics": "topic",
}


def texts(name, value):
    if name == "payload":
        return [json.dumps(value)]
    return [str(each) for each in value] if isinstance(value, list) else [str(value)]


def arguments(operation, fields):
    for word in COMMANDS.get(operation, operation).split():
        yield from texts(word.lower(), fields.pop(word.lower(), [])) if word.isupper() else [word]
    for name, value in fields.items():
        flag = "--" + FLAGS.get(name, name).replace("_", "-")
        yield from [flag] if value is True else (f"{flag}={text}" for text in texts(name, value))


for line in sys.stdin:
    step = json.loads(line)
    # The command does these only as a part of a hook or of `consult`.
    if step["op"] in ("record_turn", "start_consultation", "record_answer"):
        print(json.dumps({"not_offered": True}), flush=True)
        continue
    piped = step["input"].pop(PIPED.get(step["op"]), "")
    command = [sys.argv[1], "--json", "--as", step["as"], *arguments(step["op"], step["input"])]
    text = piped if isinstance(piped, str) else json.dumps(piped)
    done = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE)
    printed = json.loads(done.stdout or "null")
    # `pane inject` prints its result with an error added, when it could only queue the message.
    if done.returncode and len(printed) == 1:
        answer = printed
    elif step["op"] == "wake_panes":
        answer = {"result": printed["wakes"]}
    else:
        answer = {"result": printed and {key: printed[key] for key in printed.keys() - {"error"}}}
    print(json.dumps(answer), flush=True)
