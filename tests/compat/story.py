"""One team's day, which uses every kind of record and nearly every command."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support import BUILT, git, run

NOON = "2026-04-02T12:00:00Z"
SETTINGS = """\
agents:
  claude:
  codex:
  gemini:
  local:
    command: [sh, -c, 'cat >/dev/null; echo Done >notes.txt']
    consult: [sh, -c, 'cat >/dev/null; echo It is safe']
"""

# Every way to read the store that the story leaves.
READS = [
    ["status"],
    ["objective"],
    ["task", "list", "--all"],
    *(["task", "show", id] for id in ["T-001", "T-001-R", "T-002", "T-003", "T-004", "T-005"]),
    ["log", "--all"],
    ["decisions", "--superseded"],
    ["memory", "list", "--retired"],
    ["message", "list", "--all"],
    ["message", "thread", "M-002"],
    ["locks"],
    ["runs"],
    ["agent", "list"],
    ["events", "--topic", "build.*"],
]


class Clone:
    """Runs commands in one folder, and keeps each with what it printed."""

    def __init__(self, folder, told, now="2026-04-02T09:00:00Z", program=BUILT / "calc"):
        self.folder, self.told, self.now, self.program = folder, told, now, program
        self.store = folder / ".context"

    def __call__(self, *arguments, by="human", status=0, stdin=""):
        environment = {**os.environ, "CALC_NOW": self.now, "CALC_AGENT": by}
        # Its own list of projects, so that `--all-projects` does not show other tests'.
        environment["XDG_DATA_HOME"] = str(self.folder.parent / "data")
        if by in ("claude", "codex"):
            environment["CALC_SESSION"] = f"session-of-{by}"
        done = subprocess.run(
            [self.program, "--json", *arguments],
            cwd=self.folder,
            env=environment,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, f"{arguments}:\n{done.stdout}\n{done.stderr}"
        self.told.append((arguments, json.loads(done.stdout)))
        return self.told[-1][1]

    def hook(self, cli, by, event, **fields):
        environment = {**os.environ, "CALC_NOW": self.now, "CALC_AGENT": by}
        payload = json.dumps({"hook_event_name": event, "session_id": f"talk-of-{by}", **fields})
        run(self.program, "hook", cli, input=payload, cwd=self.folder, env=environment)

    def edit(self, name, change):
        path = self.store / name
        path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")


def tell(scratch: Path) -> Clone:
    folder = scratch / "shop"
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    git(scratch, "clone", "-q", "--bare", "shop", "remote.git")
    git(folder, "remote", "add", "origin", "../remote.git")
    calc = Clone(folder, [])
    calc("init")
    calc.edit("agents.yaml", lambda _: SETTINGS)
    for chapter in (review, board, talk, knowledge, by_hand, orchestrate, restore, converse, sync):
        chapter(calc)
    for chapter in (plan, consult, run_out, recover):
        chapter(calc)
    calc("lock", "src/**/*.rs", "--reason", "Renaming", "--ttl", "8h", by="claude")
    calc("checkin", by="gemini")
    return calc


def review(calc):
    calc("objective", "Ship CSV export")
    calc("checkin", by="claude")
    body = "Quote “like this”.\n\n## Not a heading"
    calc("task", "add", "Write the parser", "--body", body, "--tag", "csv", "--file", "parse.rs")
    calc("task", "add", "Wire it up", "--after", "T-001", "--to", "codex", "--priority", "1")
    calc("task", "next", by="claude")
    (calc.folder / "parse.rs").write_text("fn parse() {}\n")
    calc("task", "checkpoint", "T-001", "Quoting works", "--file", "parse.rs", by="claude")
    calc("task", "submit", "T-001", "--summary", "A first cut", by="claude")
    finding = ["--location", "parse.rs:1", "--evidence", "It is empty", "--fix", "Fill it"]
    calc("review", "finding", "T-001-R", "--severity", "major", *finding, by="codex")
    calc("review", "show", "T-001-R", by="codex")
    calc("review", "reject", "T-001-R", by="codex")
    (calc.folder / "parse.rs").write_text("fn parse() { todo!() }\n")
    git(calc.folder, "add", "parse.rs")
    git(calc.folder, "commit", "-q", "-m", "Parse")
    calc("task", "submit", "T-001", "--commit", "HEAD", by="claude")
    calc("review", "approve", "T-001-R2", "--summary", "Read it all", by="codex")
    calc("task", "verify", "T-001")


def board(calc):
    calc("task", "claim", "T-002", by="codex")
    calc("task", "claim", "T-002", by="claude", status=3)
    calc("task", "block", "T-002", "No credentials", by="codex")
    calc("task", "reopen", "T-002", by="codex")
    calc("task", "escalate", "T-002", "Which delimiter?", by="codex")
    calc("task", "answer", "T-002", "A comma")
    calc("task", "handover", "T-002", "--to", "claude")
    calc("task", "release", "T-002", by="claude")
    calc("task", "done", "T-002", "--wrote", "parse.rs", "--summary", "Wired")
    calc("task", "add", "Support TSV")
    calc("task", "edit", "T-003", "--priority", "4", "--tag", "later")
    calc("task", "comment", "T-003", "Nobody asked")
    calc("task", "drop", "T-003")
    calc("lock", "docs", by="codex")
    calc("unlock", "docs", by="codex")
    calc("route", "Review the parser")
    calc("agent", "set", "--status", "reading", by="gemini")


def talk(calc):
    calc("send", "codex", "The schema is final", "--task", "T-001", by="claude")
    calc("ask", "codex", "Is CRLF covered?", "--payload", '{"rows": 3}', by="claude")
    calc("inbox", by="codex")
    calc("reply", "M-002", "It is", by="codex")
    calc("message", "show", "M-002")
    calc("discover", "Spreadsheets add a BOM", by="codex")
    calc("publish", "build.finished", '{"ok": true}')
    calc("send", "gemini", "The key is not-a-real-key")
    calc("redact", "--text", "not-a-real-key")


def knowledge(calc):
    calc("decide", "Use semicolons", "--why", "Habit", "--file", "parse.rs")
    calc("decide", "Use commas", "--why", "The standard", "--supersedes", "D-001")
    calc("remember", "rule", "Test with a BOM")
    calc("remember", "skill", "Read the standard first")
    calc("promote", "K-001")
    calc("memory", "retire", "K-002")
    calc("checkout", "--summary", "Parser done", "--next", "Docs", "--to", "gemini", by="claude")
    calc("search", "parser")
    calc("digest")
    calc("export")


def converse(calc):
    calc.edit("agents.yaml", lambda settings: settings + "capture: {share: true}\n")
    failed = {
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "error": "Exit code 2\nNo rule",
    }
    for event, fields in (
        ("UserPromptSubmit", {"prompt": "Which dates does the parser take?"}),
        ("PostToolUseFailure", failed),
        ("Stop", {"last_assistant_message": "Only ISO dates."}),
        ("SessionEnd", {}),
    ):
        # Under a name of its own, so that Claude's mail stays unread.
        calc.hook("claude", "scribe", event, **fields)
    calc("session", "list")
    calc("session", "show", "S-001")
    calc("session", "show", "S-001", "--turn", "1")
    calc("session", "import")
    calc("search", "ISO")


def by_hand(calc):
    calc.edit("STATE.md", lambda board: board.replace("## Queue\n", "## Queue\n- [ ] Write docs\n"))
    calc.edit("STATE.md", lambda board: board + "\n## Notes\n\nThe demo is on Friday.\n")
    calc.edit("LOG.md", lambda log: log + "\n## Stand-up\n\nAll is well.\n")
    calc("task", "block", "T-004", "Waits for the demo")
    (calc.folder.parent / "TODO.md").write_text("## Queue\n\n- [ ] Write the notes @local\n")
    calc("import", "../TODO.md")


def orchestrate(calc):
    calc("trust", "--yes")
    calc("orchestrate", "--dry-run")
    calc("orchestrate", "--once")
    calc("review", "approve", "T-005")
    calc("task", "diff", "T-005")
    calc("task", "land", "T-005")
    calc("stop")


def restore(calc):
    calc("checkout", "--summary", "Before the accident")
    shutil.rmtree(calc.folder / ".git/calc/lifeline")
    shutil.rmtree(calc.store)
    calc("init")
    calc("doctor")


def sync(calc):
    calc("task", "add", "Release it")
    calc("sync")
    git(calc.folder.parent, "clone", "-q", "remote.git", "laptop")
    laptop = Clone(calc.folder.parent / "laptop", calc.told)
    laptop("init")
    for clone, agent in ((laptop, "gemini"), (calc, "codex")):
        clone("task", "next", by=agent)
        clone("task", "add", f"An idea from {agent}", by=agent)
        clone("objective", f"Ship what {agent} wrote")
        clone("sync")
    calc("dismiss", calc("status")["concerns"][0]["id"])


def plan(calc):
    (calc.folder / "PRD.md").write_text("# Refunds\n")
    planning = calc("plan", "PRD.md")["id"]
    calc("task", "claim", planning, by="codex")
    steps = "- [ ] 1 Store\n  - Files: db.rs\n  - Criterion: It lasts\n- [ ] 2 Pay\n  - After: 1\n"
    (calc.folder / "PRD.plan.md").write_text(f"# Plan: Refunds\n\n{steps}")
    calc("task", "submit", planning, by="codex")
    calc("review", "approve", f"{planning}-R", by="gemini")
    calc("plan", "show", planning)
    calc("plan", "accept", planning)
    whole = calc("task", "show", planning)["plan"]["accepted_as"]
    first = calc("task", "show", whole)["children"][0]
    calc("task", "claim", first, by="codex")
    (calc.folder / "db.rs").write_text("fn store() {}\n")
    calc("task", "submit", first, by="codex")
    calc("review", "reject", f"{first}-R", "--unmet", "1", by="gemini")
    calc("task", "list", "--tree", "--open")
    source = calc.folder.parent / "BACKLOG.md"
    for box, flags in ((" ", ["--dry-run"]), (" ", []), ("x", ["--update"])):
        source.write_text(f"- [{box}] S-1 Sand the floor\n")
        calc("import", "../BACKLOG.md", "--format", "board", *flags)


def consult(calc):
    calc("trust", "--yes")
    calc("consult", "local", "Is the parser safe?", "--file", "parse.rs")
    calc("decide", "Keep the header", "--why", "Tools expect it", "--pin")


def run_out(calc):
    window = {"used_percent": 95, "window_minutes": 300, "resets_at": 1775138400}
    tokens = {"total_token_usage": {"total_tokens": 70}, "last_token_usage": {"total_tokens": 70}}
    counted = {"type": "token_count", "info": tokens, "rate_limits": {"primary": window}}
    transcript = calc.folder.parent / "rollout.jsonl"
    line = {"timestamp": calc.now, "type": "event_msg", "payload": counted}
    transcript.write_text(json.dumps(line) + "\n")
    calc.hook("codex", "thrifty", "UserPromptSubmit", prompt="Go", transcript_path=str(transcript))
    calc.hook("claude", "spent", "UserPromptSubmit", prompt="Go")
    notice = "You've hit your limit · resets 2pm (UTC)"
    calc.hook("claude", "spent", "StopFailure", error="rate_limit", last_assistant_message=notice)
    calc("usage")
    calc("runs", "R-001")
    calc("status", "--since", "8:00")
    calc("status", "--all-projects")


def recover(calc):
    draft = calc.folder / "draft.txt"
    # Not an edit tool, whose lease would put this folder's path in a frozen store.
    write = {"tool_name": "Bash", "tool_input": {"command": "date > draft.txt"}}
    for text in ("First\n", "Second\n"):
        calc.hook("claude", "scribe", "PreToolUse", **write)
        draft.write_text(text)
        calc.hook("claude", "scribe", "PostToolUse", **write)
    calc("recover", "--copy", str(calc("recover", "--all")["copies"][-1]["copy"]))
