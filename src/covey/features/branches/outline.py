"""A session's tree as a person sees it: messages and whole replies, not single entries."""

from collections import Counter, defaultdict

from msgspec import Struct

from covey.host.tree import ROOT
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.state import SessionState
from covey.protocol.tree import EntryLabelled, Node, NodeKind, Siblings
from covey.store.log import Link
from covey.store.transaction import Transaction

PREVIEW_LENGTH = 120

_KINDS: dict[str, NodeKind] = {
    ev.UserMessage.TYPE: "user",
    ev.AssistantMessage.TYPE: "reply",
    ContextSummary.TYPE: "summary",
}


class _Run(Struct):
    """A node while it grows."""

    parent: "_Run | None"
    entry: int
    end: int
    shown: int
    """The entry whose text stands for it."""
    kind: NodeKind = "other"
    steps: int = 0
    on_branch: bool = False

    def accepts(self, link: Link) -> bool:
        if self.kind == "other":
            return True
        if self.kind == "user" or link.type == ev.TurnStart.TYPE:
            return False
        kind = _KINDS.get(link.type)
        return kind is None or kind == self.kind == "reply"

    def extend(self, link: Link) -> None:
        self.end = link.seq
        if kind := _KINDS.get(link.type):
            self.entry = link.seq if self.kind == "other" else self.entry
            self.kind, self.shown = kind, link.seq
            self.steps += kind == "reply"
        elif link.type == ev.TurnEnd.TYPE and self._is_unanswered():
            self.kind, self.entry, self.shown = "reply", link.seq, link.seq

    def _is_unanswered(self) -> bool:
        return self.kind == "other" and self.parent is not None and self.parent.kind == "user"


def labels_of(tx: Transaction, session: SessionState) -> dict[int, str]:
    events = tx.log.of_types(session.session_id, [EntryLabelled], session.seq)
    latest = {each.entry: each.label for each in (event.expect(EntryLabelled) for event in events)}
    return {entry: label for entry, label in latest.items() if label}


def nodes_of(tx: Transaction, session: SessionState) -> list[Node]:
    labels = labels_of(tx, session)
    runs = _runs(tx.log.links(session.session_id), session.head, {session.head, *labels})
    shown = {each.seq: each for each in tx.log.pick(session.session_id, [r.shown for r in runs])}
    return [
        Node(
            entry=run.entry,
            end=run.end,
            kind=run.kind,
            parent=run.parent.entry if run.parent else None,
            text=_preview(shown[run.shown]),
            time=shown[run.shown].time,
            steps=run.steps,
            label=labels.get(run.end, ""),
            on_branch=run.on_branch,
        )
        for run in runs
    ]


def siblings_of(tx: Transaction, session: SessionState) -> list[Siblings]:
    runs = _runs(tx.log.links(session.session_id), session.head, {session.head})
    families: defaultdict[int, list[_Run]] = defaultdict(list)
    parents = {run.parent.entry for run in runs if run.parent}
    for run in runs:
        # A dead end in which nothing was said is no alternative worth showing.
        if run.kind != "other" or run.on_branch or run.entry in parents:
            families[run.parent.entry if run.parent else ROOT].append(run)
    return [
        Siblings(run.entry, [each.entry for each in family])
        for family in families.values()
        for run in family
        if run.on_branch and len(family) > 1
    ]


def _runs(links: list[Link], head: int, ends: set[int]) -> list[_Run]:
    """Cut the tree at each fork, around each message of a user, and after each of `ends`."""
    children = Counter(link.parent for link in links)
    runs: list[_Run] = []
    run_of: dict[int, _Run] = {}
    for link in links:
        run = run_of.get(link.parent)
        if not run or children[link.parent] > 1 or link.parent in ends or not run.accepts(link):
            run = _Run(run, link.seq, link.seq, link.seq)
            runs.append(run)
        run.extend(link)
        run_of[link.seq] = run

    above = run_of.get(head)
    while above:
        above.on_branch, above = True, above.parent
    return runs


def _preview(event: ev.Event) -> str:
    match event.decode():
        case ev.AssistantMessage() as message:
            text = message.text or ", ".join(call.name for call in message.calls)
        case ev.UserMessage(text=text) | ContextSummary(text=text):
            pass
        case ev.TurnEnd(outcome, error):
            text = error.message if error else f"({outcome})"
        case _:
            text = ""
    line = " ".join(text[: 4 * PREVIEW_LENGTH].split())
    return line if len(line) <= PREVIEW_LENGTH else line[: PREVIEW_LENGTH - 1] + "…"
