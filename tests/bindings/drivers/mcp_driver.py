"""Runs scenario steps through `calc mcp`. Its results are words, which it answers as `text`."""

import json
import subprocess
import sys

# Each operation's tool, and its action if the tool has several.
TOOLS = {
    "add_finding": "review finding",
    "add_task": "task add",
    "approve_review": "review approve",
    "ask": "message ask",
    "block_task": "task block",
    "checkin": "checkin",
    "checkout": "checkout",
    "checkpoint": "task checkpoint",
    "claim_task": "task claim",
    "consult": "consult",
    "decide": "record decide",
    "digest": "digest",
    "discover": "message discover",
    "escalate_task": "task escalate",
    "finish_task": "task done",
    "hand_over_task": "task handover",
    "inbox": "message inbox",
    "list_locks": "lock list",
    "list_sessions": "session list",
    "list_tasks": "task list",
    "lock": "lock take",
    "next_task": "task next",
    "pin_in_digest": "record pin",
    "reject_review": "review reject",
    "release_task": "task release",
    "remember": "record remember",
    "reply": "message reply",
    "request_review": "review request",
    "search": "search",
    "send": "message send",
    "show_review": "review show",
    "show_session": "session show",
    "show_task": "task show",
    "status": "status",
    "submit_task": "task submit",
    "unlock": "lock release",
}
CLIENT = {"name": "driver", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}


def request(agent, method, params):
    """Each request has a server of its own, since a server acts as one agent."""
    messages = [
        {"id": 1, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": method, "params": params},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.argv[1], "--as", agent, "mcp"], **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        server.stdout.readline()
        result = json.loads(server.stdout.readline())["result"]
        server.stdin.close()
        assert server.wait() == 0
    return result


ARGUMENTS = {
    tool["name"]: tool["inputSchema"]["properties"]
    for tool in request("script", "tools/list", {})["tools"]
}
assert set(TOOLS.values()) == {
    f"{tool} {action}".strip()
    for tool, arguments in ARGUMENTS.items()
    for action in arguments.get("action", {"enum": [""]})["enum"]
}, "TOOLS is not what the server offers"


def perform(step):
    tool, _, action = TOOLS.get(step["op"], "").partition(" ")
    if not tool or not step["input"].keys() <= ARGUMENTS[tool].keys():
        return {"not_offered": True}
    arguments = {**step["input"], "action": action}
    result = request(step["as"], "tools/call", {"name": tool, "arguments": arguments})
    text = result["content"][0]["text"]
    if result.get("isError"):
        return {"error": {"code": text.partition(":")[0]}, "text": text}
    return {"text": text}


for line in sys.stdin:
    print(json.dumps(perform(json.loads(line))), flush=True)
