"""The slash commands for branches and compaction."""

from collections import defaultdict
from collections.abc import Iterator

from covey.host.branches.moves import ROOT
from covey.host.feature import SlashCommand
from covey.host.services import Services
from covey.protocol.errors import invalid, not_found, over_limit
from covey.protocol.methods import tree as api
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.protocol.tree import Node

FILES, SUMMARY = "--files", "--summary"
_SPEAKERS = {"user": "you: ", "reply": "reply: ", "summary": "summary: ", "other": "·"}


class TreeCommands:
    def __init__(self, host: Services) -> None:
        self._api = host.api

    def all(self) -> list[SlashCommand]:
        flags = f"[{FILES}] [{SUMMARY}]"
        commands = [
            ("compact", "Summarise the history to make room", "[WHAT TO KEEP]", self._compact),
            ("tree", "Show the session's branches", "", self._tree),
            ("branch", "Go to another place in the tree", f"ENTRY|LABEL {flags}", self._branch),
            ("fork", "Copy the branch into a new session", "[ENTRY|LABEL]", self._fork),
            ("retry", "Have the last message answered again", flags, self._retry),
            ("label", "Name this place in the tree", "[TEXT]", self._label),
        ]
        return [SlashCommand(Command(*about), run) for *about, run in commands]

    async def _compact(self, session: SessionState, note: str) -> str:
        if len(note) > api.NOTE_LENGTH:
            raise over_limit("note", api.NOTE_LENGTH, "characters")
        await self._api.request(api.SessionCompact(session.session_id, note))
        return "Compacting."

    async def _tree(self, session: SessionState, args: str) -> str:
        tree = await self._api.request(api.SessionTree(session.session_id))
        if not tree.nodes:
            return "Nothing has been said yet."
        return "\n".join(["```", *_draw(tree), "```", "Go to a number or a label with /branch."])

    async def _branch(self, session: SessionState, args: str) -> str:
        place, flags = _split(args)
        if not place:
            raise invalid("Say where to: /branch ENTRY. /tree shows the entries.", field="$.args")
        entry = await self._entry(session, place)
        moved = await self._api.request(
            api.SessionBranch(session.session_id, entry, FILES in flags, summarise=SUMMARY in flags)
        )
        return _report(f"Now at entry {moved.head}.", moved)

    async def _fork(self, session: SessionState, place: str) -> str:
        entry = await self._entry(session, place) if place else None
        fork = await self._api.request(api.SessionFork(session.session_id, entry))
        return f"Forked to session {fork.session_id}."

    async def _retry(self, session: SessionState, args: str) -> str:
        rest, flags = _split(args)
        if rest:
            raise invalid(f"/retry takes only {FILES} and {SUMMARY}.", field="$.args")
        request = api.SessionRetry(session.session_id, None, FILES in flags, SUMMARY in flags)
        return _report("Retrying.", await self._api.request(request))

    async def _label(self, session: SessionState, label: str) -> str:
        if len(label) > api.LABEL_LENGTH:
            raise over_limit("label", api.LABEL_LENGTH, "characters")
        if session.head == ROOT:
            raise invalid("There is nothing to label yet.", field="$.args")
        await self._api.request(api.SessionLabel(session.session_id, session.head, label))
        return f"Entry {session.head} is now {label!r}." if label else "The label is removed."

    async def _entry(self, session: SessionState, place: str) -> int:
        if place.isdecimal() and len(place) < 16:
            return int(place)
        tree = await self._api.request(api.SessionTree(session.session_id))
        for node in reversed(tree.nodes):
            if node.label == place:
                return node.end
        raise not_found("label", place)


def _split(args: str) -> tuple[str, set[str]]:
    words = args.split()
    flags = {word for word in words if word in (FILES, SUMMARY)}
    return " ".join(word for word in words if word not in flags), flags


def _report(done: str, moved: api.Moved) -> str:
    flag = f" {FILES}" if moved.restored else ""
    lines = [f"{done} /branch {moved.previous_head}{flag} goes back."]
    if restored := moved.restored:
        lines.append(f"Files put back: {len(restored.files)}.")
        lines += [f"Left as it is: {each.path} ({each.message})" for each in restored.conflicts]
        lines += restored.warnings
    return "\n".join(lines)


def _draw(tree: api.Tree) -> Iterator[str]:
    """Only a fork indents, so that a long conversation stays at the margin."""
    children: defaultdict[int | None, list[Node]] = defaultdict(list)
    for node in tree.nodes:
        children[node.parent].append(node)

    def below(parent: int | None, margin: str) -> list[tuple[Node, str, str]]:
        """Each child with its own margin and that of what follows it, the last first."""
        match children[parent]:
            case []:
                return []
            case [only]:
                return [(only, margin, margin)]
        *others, last = children[parent]
        earlier = [(node, f"{margin}├ ", f"{margin}│ ") for node in reversed(others)]
        return [(last, f"{margin}└ ", f"{margin}  "), *earlier]

    pending = below(None, "")
    while pending:
        node, own, margin = pending.pop()
        label = f" [{node.label}]" if node.label else ""
        here = "  ← here" if node.end == tree.head else ""
        yield f"{own}{node.end}{label} {_SPEAKERS[node.kind]}{node.text}{here}"
        pending += below(node.entry, margin)
