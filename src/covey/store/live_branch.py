"""The part of a branch that a turn needs, read at a cost that does not grow with the rest.

It begins at the latest summary before the turn. An agent other than Covey's keeps its own history,
so for it the live part begins with the last turn in which it replied. Ahead of that come the few
earlier entries that still count, such as the system prompt and the messages that a summary keeps.
Finding them takes one pass over what lies before, so the result is saved as a bookmark, and the
next pass starts there. An entry's ancestors never change, so a bookmark never goes stale.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary, Gap
from covey.protocol.content import Reasoning
from covey.store.log import Link
from covey.store.transaction import Transaction

RECORD = "bookmark"
"""Rename it whenever `_category_of` changes, or old bookmarks will lack the new categories."""
PAGE = 200
WORTH_A_BOOKMARK = 20
"""A pass over fewer entries is quicker than the commit that would save it."""
WARNINGS_KEPT = 100

Bookmark = dict[int, int]
"""The entry at which a live part begins, after the earlier ones that still count.

For the `seq` of each, it has the number of user messages before that entry on the whole branch.
"""


class LiveBranch(NamedTuple):
    entries: list[ev.Entry]
    new_bookmark: Bookmark | None
    """To be saved, so that the next turn need not find it again."""


def read_live_branch(
    tx: Transaction, session_id: str, head: int, turn: int, *, is_native: bool
) -> LiveBranch:
    """The branch that ends with `head`. All of it from the entry `turn` on is included."""
    links = tx.log.ancestry(session_id, head)
    live: list[int] = []
    has_reply = False
    for link in links:
        if link.seq < turn:
            has_reply = has_reply or link.type == ev.AssistantMessage.TYPE
            if _may_begin_at(link, is_native) and (is_native or has_reply):
                break
        live.append(link.seq)
    else:
        return LiveBranch(_with_gaps(_read(tx, session_id, {}, live)), None)

    passed: list[int] = []
    older = _saved_bookmark(tx, session_id, link, is_native)
    while not older:
        passed.append(link.seq)
        if (above := next(links, None)) is None:
            break
        link = above
        older = _saved_bookmark(tx, session_id, link, is_native)
    bookmark = _advance(tx, session_id, older, passed) if passed else older
    entries = _with_gaps(_read(tx, session_id, bookmark, live))
    return LiveBranch(entries, bookmark if len(passed) >= WORTH_A_BOOKMARK else None)


def save_bookmark(tx: Transaction, session_id: str, bookmark: Bookmark) -> None:
    tx.records.put(session_id, RECORD, str(max(bookmark)), bookmark)


def _may_begin_at(link: Link, is_native: bool) -> bool:
    return link.type == (ContextSummary.TYPE if is_native else ev.TurnStart.TYPE)


def _saved_bookmark(tx: Transaction, session_id: str, link: Link, is_native: bool) -> Bookmark:
    if not _may_begin_at(link, is_native):
        return {}
    return tx.records.get(session_id, RECORD, str(link.seq), Bookmark) or {}


class _Placed(NamedTuple):
    seq: int
    messages_before: int
    entry: ev.Entry


def _read(
    tx: Transaction, session_id: str, bookmark: Bookmark, later: list[int]
) -> Iterator[_Placed]:
    """The entries of a bookmark and those that follow it, oldest first, a page at a time."""
    seqs, messages = sorted([*bookmark, *later]), 0
    for start in range(0, len(seqs), PAGE):
        for event in tx.log.pick(session_id, seqs[start : start + PAGE]):
            if isinstance(entry := event.decode(), ev.Entry):
                messages = bookmark.get(event.seq, messages)
                yield _Placed(event.seq, messages, entry)
                messages += isinstance(entry, ev.UserMessage)


def _with_gaps(placed: Iterator[_Placed]) -> list[ev.Entry]:
    entries: list[ev.Entry] = []
    messages = 0
    for _, messages_before, entry in placed:
        if messages_before > messages:
            entries.append(Gap(messages_before - messages))
        entries.append(entry)
        messages = messages_before + isinstance(entry, ev.UserMessage)
    return entries


def _advance(tx: Transaction, session_id: str, older: Bookmark, later: list[int]) -> Bookmark:
    """The bookmark for the last of the entries that follow an older one, or the root."""
    last = max(later)
    beginning = tx.log.pick(session_id, [last])[0].decode()
    kept = set(beginning.kept) if isinstance(beginning, ContextSummary) else set()
    bookmark: Bookmark = {}
    latest: dict[Hashable, tuple[int, int]] = {}
    warnings: dict[str, tuple[int, int]] = {}
    for seq, messages_before, entry in _read(tx, session_id, older, later):
        if seq == last or (isinstance(entry, ev.UserMessage) and messages_before in kept):
            bookmark[seq] = messages_before
        if isinstance(entry, ev.StepWarning):
            warnings[entry.text] = seq, messages_before
        elif category := _category_of(entry):
            latest[category] = seq, messages_before
    return bookmark | dict([*latest.values(), *sorted(warnings.values())[-WARNINGS_KEPT:]])


def _category_of(entry: ev.Entry) -> Hashable:
    """Of the entries before the live part, the latest in each category still counts."""
    match entry:
        case ev.AssistantMessage():  # it tells of its model's window, output cap and reasoning
            reasons = any(isinstance(block, Reasoning) for block in entry.blocks)
            return entry.TYPE, entry.model, entry.stop, reasons
        case ev.ContextTrimmed():
            return entry.TYPE, entry.drop
        case ev.TurnEnd(outcome="failed") | ev.ContextSetup():
            return entry.TYPE
        case ev.UserMessage() | ev.ToolResult() | ev.ContextNote():  # whose turn it is to speak
            return entry.TYPE
    return None
