"""What an agent is told of a branch: its new messages, or a summary if it knows none of it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from covey.agents.interface import Turn
from covey.common.text import cut_middle
from covey.protocol import events as ev
from covey.protocol.base import JsonObject
from covey.protocol.compaction import ContextSummary, since_summary
from covey.protocol.content import Image, ToolCall
from covey.protocol.senders import with_heading
from covey.protocol.steps import entries_of

SUMMARY_CHARACTERS = 60_000
MESSAGE_CHARACTERS = 6_000
CALL_CHARACTERS = 400

SUMMARY = (
    "You are taking over a conversation that is not in your own history. Here is a shortened "
    "transcript. The files are as it left them; read them again before you rely on them.\n"
    "<transcript>\n{transcript}\n</transcript>"
)
CARRY_ON = "You were interrupted. Carry on from where you stopped, without repeating what is done."
STOPPED = ev.ContextNote("stop", "[You were stopped before you had answered the above.]")

Message = ev.UserMessage | ev.ContextNote


def text_block(text: str) -> JsonObject:
    return {"type": "text", "text": text}


def unanswered(branch: Sequence[ev.Entry]) -> list[Message]:
    """The messages since the agent last said or did anything.

    Those of a stopped turn are among them, since the agent may never have got them.
    """
    messages: list[Message] = []
    for entry in branch[_answered(branch) :]:
        if isinstance(entry, Message):
            messages.append(entry)
        elif messages and isinstance(entry, ev.TurnEnd) and entry.outcome == "cancelled":
            messages.append(STOPPED)
    return messages


def requests(branch: Sequence[ev.Entry]) -> list[ev.UserMessage]:
    """The unanswered messages that are to be acted on: neither injected nor stopped."""
    latest = takewhile(lambda message: message is not STOPPED, reversed(unanswered(branch)))
    return [it for it in latest if isinstance(it, ev.UserMessage) and it.delivery != "inject"]


def has_history(branch: Sequence[ev.Entry]) -> bool:
    return _answered(branch) > 0


async def with_data(turn: Turn, images: list[Image]) -> list[Image]:
    """The committed images of a turn's branch, with their data in place of references."""
    return await turn.read(lambda tx: tx.images.with_data(images)) if images else []


async def blocks_of(
    turn: Turn, messages: Iterable[Message], *, takes_images: bool
) -> list[JsonObject]:
    blocks = []
    for message in messages:
        if isinstance(message, ev.ContextNote):
            blocks.append(text_block(message.text))
            continue
        for file in message.files:
            blocks.append(text_block(f"<file name={file.name!r}>\n{file.text}\n</file>"))
        for image in await with_data(turn, message.images):
            if takes_images:
                blocks.append({"type": "image", "mimeType": image.media_type, "data": image.data})
            else:
                blocks.append(text_block(f"[The image {image.name} cannot be shown to you.]"))
        if text := with_heading(message.text, message.sender):
            blocks.append(text_block(text))
    return blocks


def carry_on(branch: Sequence[ev.Entry]) -> str:
    """The prompt after a crash. It repeats the last message, which may not have arrived."""
    last = next((it for it in reversed(branch) if isinstance(it, ev.UserMessage)), None)
    if last is None:
        return CARRY_ON
    return f"{CARRY_ON} The latest message to you was:\n{with_heading(last.text, last.sender)}"


def loose_ends(branch: Sequence[ev.Entry]) -> list[str]:
    """What became of the calls that the agent was last making, where it cannot know that."""
    results: list[ev.ToolResult] = []
    for entry in reversed(branch):
        if isinstance(entry, ev.ToolResult) and entry.state in ("not-run", "unknown"):
            results.insert(0, entry)
        elif isinstance(entry, ev.AssistantMessage) and entry.stop != "interrupted":
            calls = {call.id: call for call in entry.calls}
            return [fate(calls[it.call_id], it.text) for it in results if it.call_id in calls]
    return []


def fate(call: ToolCall, outcome: str) -> str:
    return f"[About your call {_describe(call)}] {_cut(outcome, MESSAGE_CHARACTERS)}"


async def summary(turn: Turn) -> str:
    """How the conversation opened, and as much of its end as fits. No model is asked."""
    session_id, head = turn.session.session_id, turn.session.head
    return await turn.read(lambda tx: _summary(entries_of(tx.log.branch(session_id, head))))


def _summary(branch: Sequence[ev.Entry]) -> str:
    earlier = branch[: _answered(branch)]
    lines = [line for entry in earlier for line in _lines(entry)]
    opening, lines = lines[:1], lines[1:]
    if earlier and isinstance(compacted := since_summary(earlier)[0], ContextSummary):
        opening.append(
            f"Summary of the earlier part: {_cut(compacted.text, SUMMARY_CHARACTERS // 2)}"
        )
    room, kept = SUMMARY_CHARACTERS - sum(map(len, opening)), 0
    for line in reversed(lines):
        if (room := room - len(line)) < 0:
            break
        kept += 1
    left_out = len(lines) - kept
    gap = [f"[{left_out} messages and calls are left out here.]"] if left_out else []
    return SUMMARY.format(transcript="\n\n".join([*opening, *gap, *lines[left_out:]]))


def _answered(branch: Sequence[ev.Entry]) -> int:
    """The position after the last thing that an agent said or did."""
    for index in reversed(range(len(branch))):
        if isinstance(branch[index], ev.AssistantMessage):
            after = index + 1
            while after < len(branch) and not isinstance(branch[after], Message):
                after += 1
            return after
    return 0


def _lines(entry: ev.Entry) -> Iterator[str]:
    match entry:
        case ev.UserMessage():
            yield f"User: {_cut(with_heading(entry.text, entry.sender), MESSAGE_CHARACTERS)}"
        case ev.AssistantMessage():
            if entry.text.strip():
                yield f"Assistant: {_cut(entry.text, MESSAGE_CHARACTERS)}"
            yield from (f"Call: {_describe(call)}" for call in entry.calls)
        case ev.ToolResult():
            yield f"Result ({entry.state}): {_cut(entry.text, CALL_CHARACTERS)}"
        case ev.TodoList():
            yield "Plan: " + "; ".join(f"{todo.text} ({todo.state})" for todo in entry.todos)


def _describe(call: ToolCall) -> str:
    return f"{call.name} {_cut(call.arguments, CALL_CHARACTERS)}"


def _cut(text: str, characters: int) -> str:
    return cut_middle(text, characters, " […] ")
