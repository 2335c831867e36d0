"""The foot of the terminal view: what is going on now, redrawn until it is history."""

import math
import time
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from covey.cli.output import one_line
from covey.cli.progress import drawing
from covey.protocol import events as ev
from covey.protocol.drafts import REPLY, drafts_ended_by
from covey.protocol.frames import DraftKind, SessionDelta
from covey.protocol.waits import Wait, WaitChanged, clock

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
REASONING_ROWS = 4
OUTPUT_ROWS = 6


@dataclass
class CallLine:
    name: str
    subject: str
    started: float | None = None
    was_previewed: bool = False
    """Its diff was shown for approval."""


class Activity:
    def __init__(self) -> None:
        self.calls: dict[str, CallLine] = {}
        """Those without a result."""
        self._awaits_children = False
        self._awaited_tasks: dict[str, ev.Task] = {}
        self._drafts: dict[tuple[DraftKind, str], str] = {}
        self._since = time.monotonic()
        self._wait: Wait | None = None

    def add(self, delta: SessionDelta) -> None:
        key = delta.kind, delta.call_id or REPLY
        text = delta.text if delta.reset else self._drafts.get(key, "") + delta.text
        self._drafts[key] = text[-drawing.TAIL_CHARACTERS :]

    def observe(self, payload: ev.Payload) -> None:
        if (ended := drafts_ended_by(payload)) is not None:
            self._drafts = {key: text for key, text in self._drafts.items() if key[1] != ended}
            self._since = time.monotonic()
        if isinstance(payload, ev.StatusChanged):
            self._awaits_children = payload.status == "waiting_for_children"
        if isinstance(payload, ev.TaskChanged):
            self._awaited_tasks.pop(payload.task.task_id, None)
            if payload.task.attached and payload.task.state == "running":
                self._awaited_tasks[payload.task.task_id] = payload.task
        if isinstance(payload, WaitChanged | ev.TurnEnd):
            self._wait = payload.wait if isinstance(payload, WaitChanged) else None
            self._since = time.monotonic()
        if isinstance(payload, ev.ToolStart) and payload.call_id in self.calls:
            self.calls[payload.call_id].started = time.monotonic()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.calls:
            yield from self._calls(console)
            return
        reasoning, text = (self._drafts.get((kind, REPLY)) for kind in ("reasoning", "text"))
        if text:
            yield drawing.tail(console, text, max(console.height - 4, 1))
        elif reasoning:
            yield drawing.indented(drawing.tail(console, reasoning, REASONING_ROWS, "dim italic"))
        if self._wait:
            yield drawing.line(spinner(), (f" {wait_line(self._wait)} · Ctrl-C stops", "yellow"))
            return
        awaited = ", ".join(task.command for task in self._awaited_tasks.values()) or "children"
        waiting = f"Waiting for {awaited if self._awaits_children else 'the model'}"
        doing = "Writing" if text else "Thinking" if reasoning else waiting
        doing = one_line(self._drafts.get(("activity", REPLY), doing))
        yield drawing.line(spinner(), (f" {doing} · {_age(self._since)} · Ctrl-C stops", "dim"))

    def _calls(self, console: Console) -> RenderResult:
        for call_id, call in self.calls.items():
            if call.started is None:
                yield call_line(console, Text("·", "dim"), call, "")
                continue
            yield call_line(console, spinner(), call, _age(call.started))
            if output := self._drafts.get(("output", call_id)):
                yield drawing.indented(drawing.tail(console, output, OUTPUT_ROWS, "dim"))


def call_line(console: Console, mark: Text, call: CallLine, remark: str) -> Text:
    """A long subject gives way to the remark."""
    head = Text.assemble(mark, " ", (call.name, "bold"), f" {call.subject}".rstrip())
    head.truncate(max(console.width - len(remark) - 2, 8), overflow="ellipsis")
    return drawing.line(head, (f"  {remark}", "dim"))


def wait_line(wait: Wait) -> str:
    headline = one_line(wait.headline)
    if wait.retry_at is None:
        return headline
    left = math.ceil(wait.retry_at / 1000 - time.time())
    when = f" at {clock(wait.retry_at)}" if left > 600 else f" in {left} s" if left > 0 else ""
    return f"Retrying{when} · {headline}"


def spinner() -> Text:
    return Text(SPINNER[int(time.monotonic() * 10) % len(SPINNER)], "cyan")


def _age(since: float) -> str:
    return f"{max(time.monotonic() - since, 0):.0f} s"
