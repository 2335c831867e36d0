"""A history as a branch: whole turns, in which each call has its result."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from covey.common.text import cut_middle
from covey.features.imports.history import (
    Compaction,
    Ending,
    History,
    Item,
    Notice,
    Prompt,
    Reply,
    Result,
)
from covey.machine.images import load_image
from covey.models.estimate import BYTES_PER_TOKEN
from covey.protocol import events as ev
from covey.protocol.base import Delivery
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import Block, Image, Limits, Text, ToolCall, Usage

RESULT_CHARACTERS = 30_000
_GAP = "\n[{:,} characters were not imported.]\n"
"""A later import compares its entries with the stored ones, so this wording must stay."""

NO_RESULT = "Outcome unknown: the imported history holds no result for this call."
NO_START = "The start of this conversation is missing: it could not be imported."
UNFINISHED = ev.TurnEnd("interrupted", ev.Failure("agent", "The imported history ends here."))
LOST_IMAGE = "[An image was here, which could not be imported.]"


class Timed(NamedTuple):
    time: int
    entry: ev.Entry


@dataclass
class _Step:
    """An assistant's message, and the results of its calls."""

    time: int
    message_id: str | None
    blocks: list[Block] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    results: dict[str, Result] = field(default_factory=dict)

    def takes(self, reply: Reply) -> bool:
        if reply.message_id:
            return reply.message_id == self.message_id
        return not (reply.blocks and self.results)


def entries_of(history: History, default_time: int) -> list[Timed]:
    """A history that grows gives the same entries as before, up to where it was cut off."""
    first_time = next((item.time for item in history.items if item.time), default_time)
    branch = _Branch(first_time)
    if history.lacks_start or not isinstance(history.items[0], Prompt | Notice | Compaction):
        branch.open_turn(first_time)
        branch.add(first_time, ev.StepWarning(NO_START))
        branch.add(first_time, ev.ContextNote("import", NO_START))
    for item in history.items:
        branch.take(item)
    branch.close_turn()
    return branch.entries


class _Branch:
    def __init__(self, time: int) -> None:
        self.entries: list[Timed] = []
        self._time = time
        self._step: _Step | None = None
        self._is_in_turn = False
        self._is_answered = False

    def take(self, item: Item) -> None:
        match item:
            case Prompt():
                self._take_prompt(item)
            case Notice():
                self._take_notice(item)
            case Reply():
                self._take_reply(item)
            case Result() if self._step:
                self._step.results[item.call_id] = item
            case Compaction():
                self._close_step()
                tokens = len(item.summary.encode()) // BYTES_PER_TOKEN
                self.add(item.time, ContextSummary(item.summary, Usage(), tokens))
            case Ending() if self._is_in_turn:
                self._close_step()
                self.add(item.time, item.end)
                self._is_in_turn = False

    def add(self, time: int, entry: ev.Entry) -> None:
        self._time = max(self._time, time)
        self.entries.append(Timed(self._time, entry))

    def open_turn(self, time: int) -> None:
        if not self._is_in_turn:
            self.add(time, ev.TurnStart(Limits()))
            self._is_in_turn, self._is_answered = True, False

    def close_turn(self) -> None:
        self._close_step()
        if self._is_in_turn:
            self.add(self._time, ev.TurnEnd("completed") if self._is_answered else UNFINISHED)
            self._is_in_turn = False

    def _take_prompt(self, prompt: Prompt) -> None:
        self._close_step()
        if self._is_answered:
            self.close_turn()
        is_steer = self._is_in_turn and not isinstance(self.entries[-1].entry, ev.ContextNote)
        self.open_turn(prompt.time)
        text, images = _with_images(prompt.text, prompt.images)
        input_id = f"imported-{len(self.entries)}"
        delivery: Delivery = "steer" if is_steer else "queue"
        self.add(prompt.time, ev.UserMessage(input_id, delivery, text, images))

    def _take_notice(self, notice: Notice) -> None:
        """It opens no turn, since the model may never have answered it."""
        self._close_step()
        if self._is_answered:
            self.close_turn()
        self.add(notice.time, ev.ContextNote("notice", notice.text))

    def _take_reply(self, reply: Reply) -> None:
        if self._step and not self._step.takes(reply):
            self._close_step()
        if reply.blocks:
            self.open_turn(reply.time)
            self._step = self._step or _Step(reply.time, reply.message_id)
        if self._step:
            self._step.blocks += reply.blocks
            self._step.usage = reply.usage or self._step.usage

    def _close_step(self) -> None:
        step, self._step = self._step, None
        if step is None:
            return
        # With a model's name, a session that came back to this entry would try to use that model.
        message = ev.AssistantMessage("", _with_texts_apart(step.blocks), usage=step.usage)
        self.add(step.time, message)
        for call in message.calls:
            result = step.results.get(call.id)
            self.add(result.time if result else step.time, _result_of(call, result))
        self._is_answered = not message.calls


def _with_texts_apart(blocks: list[Block]) -> list[Block]:
    """Separate messages of the other program would otherwise run into each other."""
    joined: list[Block] = []
    for block in blocks:
        if joined and isinstance(last := joined[-1], Text) and isinstance(block, Text):
            joined[-1] = Text(f"{last.text}\n\n{block.text}")
        else:
            joined.append(block)
    return joined


def _result_of(call: ToolCall, result: Result | None) -> ev.ToolResult:
    if result is None:
        return ev.ToolResult(call.id, call.name, NO_RESULT, "unknown")
    text, images = _with_images(cut_middle(result.text, RESULT_CHARACTERS, _GAP), result.images)
    return ev.ToolResult(call.id, call.name, text, "failed" if result.failed else "done", images)


def _with_images(text: str, encoded: Sequence[str]) -> tuple[str, list[Image]]:
    images = [image for image in map(_load, encoded) if image]
    return (text if len(images) == len(encoded) else f"{text}\n{LOST_IMAGE}".strip()), images


def _load(encoded: str) -> Image | None:
    try:
        return load_image(base64.b64decode(encoded), "image")
    except ValueError:
        return None
