"""Writing history files as Claude Code and Codex do."""

import itertools
import json
import os
from datetime import UTC, datetime
from pathlib import Path

START = 1_750_000_000_000
"""The time of a file's first line. Each later one is a second on."""


class HistoryFile:
    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._seconds = itertools.count(START // 1000)

    def write(self, **line):
        line["timestamp"] = datetime.fromtimestamp(next(self._seconds), UTC).isoformat()
        text = json.dumps(line, ensure_ascii=False)
        self.raw(text.encode(errors="backslashreplace") + b"\n")

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)


class Claude(HistoryFile):
    """Each line hangs from the one before, unless `parent` is given. It returns its uuid."""

    def __init__(self, cwd, name="c1", home=None):
        home = home or Path(os.environ["HOME"], ".claude")
        super().__init__(home / "projects/-project" / f"{name}.jsonl")
        self._common = {"cwd": str(cwd), "sessionId": name}
        self._numbers = itertools.count()
        self.last = None

    def node(self, kind, parent=..., **fields):
        parent = self.last if parent is ... else parent
        self.last = f"u{next(self._numbers)}"
        self.write(type=kind, uuid=self.last, parentUuid=parent, **self._common, **fields)
        return self.last

    def user(self, content, **fields):
        return self.node("user", message={"role": "user", "content": content}, **fields)

    def block(self, block, message=None, **fields):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
        body = {"id": message or f"m-{self.last}", "model": "claude-x", "usage": usage}
        return self.node("assistant", message=body | {"content": [block]}, **fields)

    def say(self, text, **fields):
        return self.block({"type": "text", "text": text}, **fields)

    def call(self, call_id, command, **fields):
        block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}
        return self.block(block, **fields)

    def result(self, call_id, content, failed=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "is_error": failed}
        return self.user([block | {"content": content}], **fields)

    def exchange(self, prompt, reply, **fields):
        self.user(prompt, **fields)
        return self.say(reply)


class Codex(HistoryFile):
    def __init__(self, cwd, name="x1", home=None, day="15", first_ordinal=0, **meta):
        self.home = home or Path(os.environ["HOME"], ".codex")
        super().__init__(self.home / f"sessions/2025/06/{day}/rollout-2025-06-{day}-{name}.jsonl")
        self.name, self.ordinal = name, first_ordinal
        self.line("session_meta", **{"id": name, "cwd": str(cwd), "source": "cli"} | meta)

    def line(self, kind, /, **payload):
        if self.ordinal is None:
            return self.write(type=kind, payload=payload)
        self.ordinal += 1
        return self.write(type=kind, ordinal=self.ordinal - 1, payload=payload)

    def item(self, kind, **fields):
        self.line("response_item", type=kind, **fields)

    def event(self, kind, **fields):
        self.line("event_msg", type=kind, **fields)

    def message(self, role, text):
        self.item("message", role=role, content=[{"type": "input_text", "text": text}])

    def exchange(self, prompt, reply):
        self.message("user", prompt)
        self.event("user_message", message=prompt)
        self.message("assistant", reply)

    def here(self):
        """A `history_base` for a fork from this point."""
        return {
            "thread_id": self.name,
            "end_ordinal_exclusive": self.ordinal,
            "end_byte_offset": self.path.stat().st_size,
        }
