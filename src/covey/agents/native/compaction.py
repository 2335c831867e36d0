"""Keeping the context within the model's window, by putting a summary in place of its past."""

from collections.abc import Sequence

from msgspec.structs import replace

from covey.agents.hooks import CompactionAdvice, Hooks
from covey.agents.interface import Turn
from covey.agents.native.context import awaits_reply, fact_notes, latest_setup
from covey.agents.native.replies import Replies
from covey.agents.native.summaries import Summariser, SummaryError, as_text, clip
from covey.models.estimate import BYTES_PER_TOKEN, estimate_tokens
from covey.models.interface import ModelError
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary, Gap, SummaryRejected, since_summary
from covey.protocol.content import Usage
from covey.settings.config import CompactionConfig

LARGEST_RESERVE = 32_000
LARGEST_RECENT = 16_000
"""Both in tokens. In a small window, each is a share of it instead."""

TURNED_OFF = "Automatic compaction is off, so use /compact, or a model with a larger window."
NO_ROOM = (
    "The system prompt, the tools and the live request alone take about {floor:,} tokens. "
    "Use a model with a larger window, fewer tools or a shorter request."
)
STILL_TOO_LONG = (
    "It is too long even after compaction. Use a model with a larger window, fewer tools or a "
    "shorter request."
)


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


class Compactor:
    def __init__(
        self, turn: Turn, replies: Replies, hooks: Hooks, config: CompactionConfig
    ) -> None:
        self._turn = turn
        self._replies = replies
        self._hooks = hooks
        self._is_automatic = config.automatic
        self._looks_ahead = config.automatic
        """Whether to compact before the window is full. It stops once that has not helped."""

    async def on_request(self, note: str) -> ev.TurnEnd:
        """Run a whole turn whose purpose is `compact`."""
        ends = ContextSummary | ev.TurnStart
        latest = next(entry for entry in reversed(self._turn.branch) if isinstance(entry, ends))
        if isinstance(latest, ContextSummary):
            return ev.TurnEnd("completed")  # The host died just before the turn's end.
        try:
            await self._compact(self._replies.window() or self._replies.tokens(), note=note)
        except SummaryError as error:
            return ev.TurnEnd("failed", ev.Failure("agent", f"Nothing was compacted. {error}"))
        return ev.TurnEnd("completed")

    async def make_room(self) -> None:
        """Before a request: compact if the window is nearly full."""
        window = self._replies.window() if self._looks_ahead else None
        if window is None or self._replies.tokens() <= _usable(window):
            return
        try:
            await self._compact(window, needs_room=True)
        except (SummaryError, ModelError) as error:
            self._looks_ahead = False
            warning = f"The context is nearly full, and could not be compacted. {error}"
            self._turn.add(ev.StepWarning(warning))
            await self._turn.commit()
        else:
            self._looks_ahead = self._replies.tokens() <= _usable(window) - window // 20

    async def recover_from(self, overflow: ModelError, *, again: bool) -> None:
        """After the provider has refused a request as too long: compact, or raise with advice."""
        if again:
            raise _with(overflow, STILL_TOO_LONG)
        if not self._is_automatic:
            raise _with(overflow, TURNED_OFF)
        refused = self._replies.tokens()
        try:
            await self._compact(min(self._replies.window() or refused, refused))
        except SummaryError as error:
            raise _with(overflow, f"It could not be compacted. {error}") from None

    async def _compact(
        self, window: int, *, note: str | None = None, needs_room: bool = False
    ) -> None:
        """Commit a complete summary that shrinks the context, or raise and change nothing.

        There is a `note`, perhaps empty, when a person asked for it between two pieces of work.
        """
        summariser = Summariser(self._replies.aside, window)
        try:
            self._turn.add(await self._summary(summariser, window, note, needs_room=needs_room))
        except (SummaryError, ModelError):
            if summariser.usage != Usage():
                rejected = SummaryRejected(summariser.usage)
                await self._turn.transact(lambda tx, session: tx.append(session, rejected))
            raise
        await self._turn.commit()

    async def _summary(
        self, summariser: Summariser, window: int, note: str | None, *, needs_room: bool
    ) -> ContextSummary:
        branch, before = self._turn.branch, self._replies.tokens()
        past = since_summary(branch)
        if not any(isinstance(entry, ev.AssistantMessage | ev.UserMessage) for entry in past):
            raise SummaryError("There is nothing new to summarise.")
        bare, floor = self._without_summary(window, is_under_way=note is None)
        room = _usable(window) - floor
        if note is not None and before <= floor:
            raise SummaryError("The conversation is shorter than a summary would be.")
        if floor >= min(before, window) or (needs_room and room < window // 10):
            raise SummaryError(NO_ROOM.format(floor=floor))

        share = max(min(room, before - floor), 0) // 4
        text = await self._write(summariser, share, note)
        summary = replace(bare, text=text, usage=summariser.usage, tokens_before=before)
        if note is None:
            budget = min(share, summariser.window // 5, LARGEST_RECENT)
            summary.recent, summary.seen = latest_steps(past, budget) if budget else ("", {})
        added = estimate_tokens([summary]) - estimate_tokens([bare])
        if added > (before - floor) * 3 // 4:
            raise SummaryError("The summary was hardly shorter than what it would replace.")
        return replace(summary, context_tokens=floor + added)

    def _without_summary(self, window: int, *, is_under_way: bool) -> tuple[ContextSummary, int]:
        """What stays whatever the summary says, and the size of a request with only that."""
        branch, setup = self._turn.branch, latest_setup(self._turn.branch)
        is_live = is_under_way or awaits_reply(branch)
        request = live_request(branch, window // 10, is_under_way=is_under_way) if is_live else {}
        todos, notes = self._turn.session.todos, fact_notes(branch)
        bare = ContextSummary("", Usage(), 0, kept=list(request), todos=todos, notes=notes)
        return bare, estimate_tokens([*([setup] if setup else []), *request.values(), bare])

    async def _write(self, summariser: Summariser, tokens: int, note: str | None) -> str:
        past = since_summary(self._turn.branch)
        self._turn.stream("activity", "Summarising earlier messages")
        try:
            advice = await self._hooks.before_compact(past) or CompactionAdvice()
            if given := (advice.summary or "").strip():
                return given
            instructions = f"{advice.instructions}\n{note or ''}".strip()
            return await summariser.summarise(past, tokens, instructions)
        finally:
            self._turn.stream("activity", "")


def _usable(window: int) -> int:
    """The rest is reserved for the reply, and for the error in our count."""
    return window - min(window // 5, LARGEST_RESERVE)


def _with(error: ModelError, advice: str) -> ModelError:
    return ModelError(error.kind, f"{error.message} {advice}")
