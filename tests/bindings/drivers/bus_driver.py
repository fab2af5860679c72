"""Runs scenario steps through `calc serve`: its WebSocket, its events and the board's routes."""

import json
import subprocess
import sys
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from websockets.sync.client import connect

# The board reads as the server, and writes as `human`.
BOARD_READS = {"list_decisions", "list_messages", "log", "search", "show_task", "show_thread"}
BOARD_WRITES = {
    "add_task",
    "answer_task",
    "comment_on_task",
    "dismiss_concern",
    "edit_task",
    "reply",
    "send",
}


def http(path, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = Request(SERVED["http"] + path, data, {"Content-Type": "application/json"})
    try:
        with urlopen(request) as response:
            return {"result": json.load(response)}
    except HTTPError as failure:
        return json.load(failure)


def without_markdown(value):
    """The board's routes add each text's parsed markdown, for the page to draw."""
    if isinstance(value, dict):
        return {key: without_markdown(item) for key, item in value.items() if key != "markdown"}
    return list(map(without_markdown, value)) if isinstance(value, list) else value


def socket(agent):
    return connect(f"{SERVED['ws']}?as={agent}", proxy=None)


def command(agent, fields, result):
    with socket(agent) as bus:
        bus.send(json.dumps({"ref": 1, **fields}))
        answer = json.loads(bus.recv(60))
    return {"error": answer["error"]} if answer["op"] == "error" else {"result": result(answer)}


def listen(agent):
    """Takes one message, and returns once the server has marked it as delivered."""
    with socket(agent) as bus:
        bus.send(json.dumps({"op": "listen"}))
        assert json.loads(bus.recv(60))["op"] == "listening"
        message = json.loads(bus.recv(60))["message"]
        # The server reads the next command only when the delivery is over.
        bus.send(json.dumps({"op": "unsubscribe"}))
        bus.recv(60)
    return {"result": {"messages": [message], "omitted": 0}}


def events(fields):
    query = [("type", topic) for topic in fields["topics"]] + [("after", fields["after"])]
    page = http("/events?" + urlencode(query))["result"]
    shared = [
        {"topic": event["type"], "source": event["source"], "payload": event["payload"]}
        for event in page["events"]
    ]
    return {"result": {"events": shared}, "partial": True}


def perform(step):
    agent, operation, fields = step["as"], step["op"], step["input"]
    is_shared_read = operation in BOARD_READS and not fields.get("owed")
    if is_shared_read or (operation in BOARD_WRITES and agent == "human"):
        answer = without_markdown(http(f"/board/api/run/{operation}", fields))
        answer.get("result", {}).pop("warnings", None)
        return answer
    if operation == "reply":
        return command(agent, {"op": "respond", **fields}, lambda answer: answer["message"])
    if operation == "publish":
        published = command(
            agent,
            {"op": "publish", **fields},
            lambda answer: {"id": answer["event_id"], "topic": fields["topic"]},
        )
        return {**published, "partial": True}
    if operation == "inbox" and "wait" in fields and "error" not in step:
        return listen(agent)
    if operation == "list_events":
        return events(fields)
    # `request` is not quite `ask`: it always waits, and its request expires with the wait.
    return {"not_offered": True}


serve = [sys.argv[1], "--json", "serve", "--no-auth", "--http", "127.0.0.1:0"]
with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
    try:
        SERVED = json.loads(server.stdout.readline())
        for line in sys.stdin:
            print(json.dumps(perform(json.loads(line))), flush=True)
    finally:
        server.terminate()
