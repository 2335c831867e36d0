"""Working the agent in `puppet.py` from a test."""

import itertools
import json
import sys
from pathlib import Path

import psutil


class Puppet:
    def __init__(self, folder):
        self.folder = folder
        self.command = [
            sys.executable,
            "-IS",
            str(Path(__file__).with_name("puppet.py")),
            str(folder),
        ]
        self._numbers = itertools.count()
        for name in ("plays", "history"):
            (folder / name).mkdir(parents=True)
        (folder / "heard").touch()
        self.quirks()

    def quirks(self, **quirks):
        (self.folder / "quirks").write_text(json.dumps(quirks))

    def play(self, *actions):
        """What it does for one more prompt. A string is said."""
        actions = [("say", action) if isinstance(action, str) else action for action in actions]
        (self.folder / "plays" / f"{next(self._numbers):04}").write_text(json.dumps(actions))

    def heard(self, kind):
        *lines, _unfinished = (self.folder / "heard").read_text().split("\n")
        return [value for each, value in map(json.loads, lines) if each == kind]

    @property
    def prompts(self):
        return [text_of(params) for params in self.heard("session/prompt")]

    @property
    def running(self):
        return [start["pid"] for start in self.heard("start") if psutil.pid_exists(start["pid"])]

    def forget(self):
        for file in (self.folder / "history").iterdir():
            file.unlink()


def text_of(params):
    return "\n".join(block["text"] for block in params["prompt"])


def update(kind, /, **fields):
    return "update", {"sessionUpdate": kind, **fields}


def command(text, call_id="c"):
    return {"toolCallId": call_id, "kind": "execute", "title": text, "rawInput": {"command": text}}


def edit(path, call_id="c"):
    diff = {"type": "diff", "path": str(path), "oldText": "old\n", "newText": "new\n"}
    return {"toolCallId": call_id, "kind": "edit", "title": "Edit", "content": [diff]}


def begins(call):
    return update("tool_call", status="in_progress", **call)


def ends(call_id="c", output="", status="completed"):
    return update("tool_call_update", toolCallId=call_id, status=status, rawOutput=output)


def uses(tool, /, **arguments):
    return "mcp", {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
