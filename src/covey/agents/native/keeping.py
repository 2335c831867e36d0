"""Choosing what stays word for word when the rest of a branch is summarised."""

from collections.abc import Sequence

from covey.agents.native.transcript import as_text, clip
from covey.models.estimate import BYTES_PER_TOKEN, estimate_tokens
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary, Gap


def live_request(
    branch: Sequence[ev.Entry], budget: int, *, is_under_way: bool
) -> dict[int, ev.UserMessage]:
    """The messages of the latest piece of work, by their number on the branch.

    While it is under way, the one that began it and those that the model has yet to read stay
    whatever their size. Of the others, the newest stay that fit in `budget` tokens.
    """
    messages: dict[int, ev.UserMessage] = {}
    count = answered = 0
    for entry in branch:
        match entry:
            case Gap():
                count += entry.user_messages
            case ev.AssistantMessage():
                answered = count
            case ev.UserMessage():
                messages[count] = entry
                count += 1
            case ev.TurnStart(purpose="input"):
                messages = {}
            case ContextSummary():
                messages = {number: messages[number] for number in entry.kept if number in messages}

    first = next((number for number, each in messages.items() if each.delivery != "inject"), None)
    kept = {}
    for number, message in reversed(messages.items()):
        size = estimate_tokens([message])
        is_unread = number >= answered and message.sender is None
        if is_under_way and (number == first or is_unread):
            kept[number] = message
        elif size <= budget:
            kept[number] = message
            budget -= size
    return dict(reversed(kept.items()))


def latest_steps(entries: Sequence[ev.Entry], budget: int) -> tuple[str, dict[str, str]]:
    """The last replies and results that fit in `budget` tokens, and the files that they show."""
    room = budget * BYTES_PER_TOKEN
    whole: list[ev.Entry] = []
    for entry in reversed(entries):
        if isinstance(entry, ev.AssistantMessage | ev.ToolResult):
            size = len(as_text(entry).encode())
            if size > room and not whole:
                return clip(as_text(entry), room), {}
            if size > room:
                break
            whole.insert(0, entry)
            room -= size

    seen: dict[str, str] = {}
    for result in whole:
        if isinstance(result, ev.ToolResult):
            # A change shows only part of a file, so it counts only after a read that stays too.
            shown = result.seen.keys() & seen.keys() if result.change else result.seen.keys()
            seen |= {path: result.seen[path] for path in shown}
    return "\n\n".join(map(as_text, whole)), seen
