"""Generated text, and transcripts in the shape that Claude Code writes."""

import json
import re
import uuid
from datetime import datetime, timedelta, timezone
from itertools import accumulate, product
from random import Random

from project import Json, Project, Session, stamp

COMMON = """the to a and of is in it that for we with on this not be as now are i you so from but
do what test file why when how did use error run add change code about function which""".split()
SYLLABLES = [first + second for first, second in product("bdfgklmnprstv", "aeiou")]
RARE = ["".join(parts) for parts in product(SYLLABLES, repeat=3)]
VOCABULARY = COMMON + Random(0).sample(RARE, 50_000)
# Zipf's law: the nth word is n times rarer than the first.
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def prose(random: Random, least: int, most: int) -> str:
    words = random.choices(VOCABULARY, cum_weights=WEIGHTS, k=random.randint(least, most))
    sentences = (" ".join(words[start : start + 14]) for start in range(0, len(words), 14))
    return " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def question_about(random: Random, text: str) -> str:
    """Mixes common words with up to six of the text's others, whether frequent or rare."""
    words = sorted(set(re.findall(r"\w+", text.lower())) - set(COMMON))
    subject = " ".join(random.sample(words, min(len(words), 6)))
    return f"Why did we change the {subject}, and what is it for?"


class Transcribed(Session):
    """A Claude Code session with a transcript. The methods make lines, and `append` writes them."""

    def __init__(self, project: Project, seed: int, days_ago: float = 0) -> None:
        super().__init__(project, "claude")
        self.random = Random(seed)
        self.at = datetime.now(timezone.utc) - timedelta(days=days_ago)
        self.parent: str | None = None
        folder = project.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.dir))
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{self.id}.jsonl"
        self.fields["transcript_path"] = str(self.path)

    def append(self, *lines: str) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(lines)

    def line(self, kind: str, **fields: object) -> str:
        self.at += timedelta(milliseconds=10)
        parent, self.parent = self.parent, str(uuid.uuid4())
        line = {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            **fields,
            "uuid": self.parent,
            "timestamp": stamp(self.at),
            "cwd": str(self.project.dir),
            "sessionId": self.id,
            "gitBranch": "main",
        }
        return json.dumps(line, separators=(",", ":")) + "\n"

    def user(self, content: str | list[Json], **fields: object) -> str:
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block: Json, stop_reason: str) -> str:
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "model": "a-model",
            "role": "assistant",
            "content": [block],
            "stop_reason": stop_reason,
            "usage": {"input_tokens": 900, "cache_read_input_tokens": 20000, "output_tokens": 80},
        }
        return self.line("assistant", message=message)

    def says(self, text: str, stop_reason: str = "end_turn") -> str:
        return self.assistant({"type": "text", "text": text}, stop_reason)

    def preamble(self) -> str:
        """About 100 KB of tool schemas and the like, as at a session's first turn."""
        tools = [{"description": prose(self.random, 90, 110)} for _ in range(16)]
        attachment = {"type": "prompt_snapshot", "tools": tools}
        return "".join(self.line("attachment", attachment=attachment) for _ in range(10))

    def request(self) -> str:
        """The lines of no interest that come with each request to the model."""
        kinds = ["api-request-route", "api-request-blob", "api-request", "last-prompt"]
        return "".join(self.line(kind, body=prose(self.random, 20, 100)) for kind in kinds)

    def shell(self, call: str, command: str, output: str, is_error: bool) -> str:
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        return (
            self.request()
            + self.says(prose(self.random, 8, 30), "tool_use")
            + self.assistant(use, "tool_use")
            + self.user([{**result, "is_error": is_error}], toolUseResult=output)
        )
