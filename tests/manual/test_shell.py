"""Each page's shell examples, typed in order into one scratch project."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest

from pages import examples
from support import BUILT, ROOT, cli, git

# What needs a tool, a server or a terminal of its own, and the tests that give it one.
ELSEWHERE = {
    "cargo install": "tests/bindings/test_installs.py",
    "cargo run -- demo": "tests/cli/demo.rs",
    "claude": "tests/agents/real_clis.rs",
    "calc run ": "tests/agents/real_clis.rs",
    "calc up": "tests/terminal/up.rs",
    "sudo ": "tests/common/postgres.rs",
    "calc migrate ": "tests/postgres/machines.rs",
    "calc join ": "tests/postgres/machines.rs",
}
# The commands that run the tests and the benchmarks themselves.
DEVELOPMENT = re.compile(r"cargo (bench|build|test)|tests/|benches/")
ENDLESS = ("calc bus subscribe", "calc bus listen", "calc bus request")

STAND_INS = """cat > .context/agents.yaml <<'END'
agents:
  one: {command: &agent [sh, -c, '
    cat >/dev/null; id=$(calc --json task list --status doing | grep -o "T-[0-9]*-[RS]" | head -1);
    if [ -n "$id" ]; then calc review approve "$id"; else echo Drafted > prd.md; fi']}
  two: {command: *agent}
stages: []
END
calc trust --yes"""
PLANNERS = """mkdir docs; echo Refunds > docs/PRD.md; cat > .context/agents.yaml <<'END'
agents:
  one: {command: &agent [sh, -c, 'cat >/dev/null; case $CALC_TASK in
    *-R) calc review approve $CALC_TASK;;
    T-001) mkdir -p docs; echo "- [ ] Pay" > docs/PRD.plan.md;;
    *) echo Paid > pay.txt;; esac']}
  two: {command: *agent}
END
calc trust --yes"""
REMOTE = "git clone -q --bare . ../remote.git && git remote add origin ../remote.git"

# What a page takes for granted, by the command before which it must be so.
BEFORE = {
    ("README", "cd my-project"): "ln -s . my-project",
    ("README", "calc --as claude task submit"): "echo Draft > prd.md",
    ("README", "calc orchestrate"): STAND_INS,
    ("agents", "cd my-project"): "ln -s . my-project",
    ("agents", "calc completions"): "mkdir -p ~/.local/share/bash-completion/completions",
    ("getting-started", "calc init"): "rm -rf .context .git/calc",
    ("guide", "calc --as gemini review show"): "echo 1 > a.rs; calc --as codex task submit T-001",
    ("guide", "calc --as codex lock"): "(sleep 1; calc --as claude unlock src/auth) &",
    ("import", "calc import TODO.md --dry-run"): "echo '- [ ] Paint' > TODO.md",
    ("import", "calc -C ../other"): "calc init ../other",
    ("orchestrator", "calc task add"): STAND_INS,
    ("overnight", "calc plan docs/PRD.md"): PLANNERS,
    ("planning", "calc --as gemini review reject"): (
        "calc --as codex task claim T-004; echo 1 > a.rs; calc --as codex task submit T-004"
    ),
    ("sync", "calc sync --no-push"): "for n in 1 2 3 4; do calc send codex 'key s3cret-key'; done",
    ("sync", "calc sync"): REMOTE,
    ("sync", "calc redact --text"): "echo s3cret-key > key.txt",
    ("bus", "calc bus respond"): "calc --as codex inbox --wait 60s --peek",
}


def shell(command, folder, **options):
    environment = {**os.environ, "PATH": f"{BUILT}:{os.environ['PATH']}"}
    environment["HOME"] = str(folder.parent)
    if command.startswith(("calc bus listen", "calc bus respond")):
        environment["CALC_AGENT"] = "codex"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    arguments = ["bash", "-eo", "pipefail", "-c", command]
    return subprocess.Popen(arguments, cwd=folder, env=environment, text=True, **pipes | options)


def succeed(command, folder):
    process = shell(command, folder)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, f"{command}\n{output}"
    return output


def stop(process):
    """It must have been still at work, or have ended well."""
    status = process.poll()
    process.send_signal(signal.SIGTERM)
    output = process.communicate()[0]
    assert status in (None, 0), f"{process.args[-1]}\n{output}"


def serve(folder, running):
    """On ports of its own: the default ones may be somebody's real bus."""
    server = shell("exec calc --json serve --http 0 --ws 0", folder, stderr=None)
    running.callback(stop, server)
    return re.search(r"127\.0\.0\.1:\d+", json.loads(server.stdout.readline())["http"])[0]


@pytest.mark.parametrize("page", sorted({example.page for example in examples("sh")}))
def test_the_commands_succeed(page, project):
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    steps = {start: step for (where, start), step in BEFORE.items() if where == page}
    address = "no server is running"
    with ExitStack() as running:
        for command in (line for each in examples("sh", page) for line in each.commands()):
            command = command.replace("127.0.0.1:8600", address)
            start = max(filter(command.startswith, steps), key=len, default=None)
            if start:
                step = steps.pop(start)
                if step.endswith("&"):
                    running.callback(stop, shell(step[:-1], project))
                else:
                    succeed(step, project)
            if covered := [test for start, test in ELSEWHERE.items() if command.startswith(start)]:
                assert (ROOT / covered[0]).exists()
            elif command == "calc serve":
                address = serve(project, running)
            elif command.startswith(ENDLESS):
                running.callback(stop, shell(f"exec {command}", project))
                time.sleep(0.3)
            elif not DEVELOPMENT.search(command):
                succeed(command, project)
    assert steps == {}, "the page no longer has these commands"
    if page in ("README", "orchestrator", "overnight", "getting-started"):
        assert cli(project, "task", "show", "T-001")["status"] == "done"


def test_the_event_on_the_bus_page_is_taken_as_it_stands(project):
    with ExitStack() as running:
        address = serve(project, running)
        for example in examples("json"):
            (project / "event.json").write_text(example.text)
            request = f'curl -fsS -H "Authorization: Bearer $(calc bus token)" {address}/events'
            succeed(f"{request} -d @event.json", project)
            stored = json.loads(succeed(request, project))["events"][-1]
            assert json.loads(example.text).items() <= stored.items()
