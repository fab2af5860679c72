"""The bus's examples, which use stock WebSocket clients and nothing of CALC's."""

import json
import subprocess
import sys
from contextlib import contextmanager

from support import BUILT, ROOT, cli


@contextmanager
def running(*command, cwd=None):
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


@contextmanager
def serving(project, ws="127.0.0.1:0"):
    with running(BUILT / "calc", "--json", "serve", "--http", "0", "--ws", ws, cwd=project) as out:
        yield json.loads(out.readline())["ws"]


def test_the_typescript_watcher_resumes_after_a_restart(project, monkeypatch):
    monkeypatch.setenv("CALC_BUS_TOKEN", "example")
    with serving(project) as url:
        pass
    with running("node", ROOT / "calc-node/compiled/examples/bus-watch.js", url) as watcher:
        with serving(project, url):
            assert watcher.readline() == "Watching.\n"
            cli(project, "--as", "codex", "discover", "The cache is stale")
            assert watcher.readline().startswith("calc.discovery codex {")
        cli(project, "publish", "unwanted", "1")
        cli(project, "task", "add", "Added while it was down")
        with serving(project, url):
            assert watcher.readline() == "Watching.\n"
            assert '"title":"Added while it was down"' in watcher.readline()


def test_the_python_responder_answers_and_publishes(project, monkeypatch):
    monkeypatch.setenv("CALC_BUS_TOKEN", "example")
    example = ROOT / "examples/bus_responder.py"
    with serving(project) as url, running(sys.executable, example, url) as responder:
        assert responder.readline() == "Listening.\n"
        response = cli(project, "bus", "request", "counter", "one two three", "--wait", "1m")
        assert (response["answer_text"], response["answer_payload"]) == ("3 words", {"words": 3})
        event = cli(project, "bus", "subscribe", "counter.*", "--after", "start", "-n", "1")
        assert (event["source"], event["payload"]) == ("counter", {"words": 3})
