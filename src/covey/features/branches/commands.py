"""The slash commands for branches and compaction."""

import re
from collections.abc import Iterator

from msgspec import Struct

from covey.features.branches.moves import before_last_turn, require_idle
from covey.host.feature import SlashCommand
from covey.host.table import MethodTable
from covey.host.tree import ROOT
from covey.protocol.checkpoints import describe_restore
from covey.protocol.errors import invalid, not_found, over_limit
from covey.protocol.methods import tree as api
from covey.protocol.methods.changes import ChangesPreviewRestore
from covey.protocol.methods.sessions import Command
from covey.protocol.methods.waits import SessionRetryNow
from covey.protocol.state import SessionState
from covey.protocol.tree import outline
from covey.store.store import Store

FILES, SUMMARY, PREVIEW = "--files", "--summary", "--preview"
_PATHS = "[--include PATH] [--exclude PATH]"
_PATH_OPTION = re.compile(r"""--(include|exclude)[=\s]\s*(?:"([^"]+)"|'([^']+)'|(\S+))""")
_SPEAKERS = {"user": "you: ", "reply": "reply: ", "summary": "summary: ", "other": "·"}


class _Options(Struct):
    rest: str = ""
    flags: set[str] = set()
    include: list[str] = []
    exclude: list[str] = []

    @classmethod
    def parse(cls, args: str) -> "_Options":
        """`--include` and `--exclude` imply `--files`."""
        options = cls()
        for name, *forms in _PATH_OPTION.findall(args):
            (options.include if name == "include" else options.exclude).append("".join(forms))
            options.flags.add(FILES)
        words = _PATH_OPTION.sub("", args).split()
        options.flags.update(word for word in words if word in (FILES, SUMMARY, PREVIEW))
        options.rest = " ".join(word for word in words if word not in options.flags)
        return options


class TreeCommands:
    def __init__(self, store: Store, table: MethodTable) -> None:
        self._store = store
        self._table = table

    def all(self) -> list[SlashCommand]:
        flags = f"[{FILES}] [{SUMMARY}] {_PATHS}"
        commands = [
            ("compact", "Summarise the history to make room", "[WHAT TO KEEP]", self._compact),
            (
                "undo",
                "Take back the last turn, with its files",
                f"[{PREVIEW}] {_PATHS}",
                self._undo,
            ),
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
        await self._table.request(api.SessionCompact(session.session_id, note))
        return "Compacting."

    async def _tree(self, session: SessionState, args: str) -> str:
        tree = await self._table.request(api.SessionTree(session.session_id))
        if not tree.nodes:
            return "Nothing has been said yet."
        return "\n".join(["```", *_draw(tree), "```", "Go to a number or a label with /branch."])

    async def _undo(self, session: SessionState, args: str) -> str:
        options = _Options.parse(args)
        if options.rest:
            raise invalid(f"/undo takes only {PREVIEW}, {SUMMARY} and {_PATHS}.", field="$.args")
        require_idle(session)
        options.flags.add(FILES)
        entry = await self._store.read(lambda tx: before_last_turn(tx, session))
        return await self._go(session, entry, options, "The last turn is undone.")

    async def _branch(self, session: SessionState, args: str) -> str:
        options = _Options.parse(args)
        if not options.rest:
            raise invalid("Say where to: /branch ENTRY. /tree shows the entries.", field="$.args")
        entry = await self._entry(session, options.rest)
        return await self._go(session, entry, options, f"Now at entry {entry}.")

    async def _go(self, session: SessionState, entry: int, options: _Options, done: str) -> str:
        session_id, include, exclude = session.session_id, options.include, options.exclude
        if PREVIEW in options.flags:
            plan = await self._table.request(
                ChangesPreviewRestore(session_id, entry, include, exclude)
            )
            return "\n".join(describe_restore(plan, is_preview=True)) or "No file would change."
        request = api.SessionBranch(
            session_id,
            entry,
            restore_files=FILES in options.flags,
            summarise=SUMMARY in options.flags,
            include=include,
            exclude=exclude,
        )
        return _report(done, await self._table.request(request))

    async def _fork(self, session: SessionState, place: str) -> str:
        entry = await self._entry(session, place) if place else None
        fork = await self._table.request(api.SessionFork(session.session_id, entry))
        return f"Forked to session {fork.session_id}."

    async def _retry(self, session: SessionState, args: str) -> str:
        if session.wait and not args:
            await self._table.request(SessionRetryNow(session.session_id))
            return "Trying again now."
        options = _Options.parse(args)
        if options.rest or PREVIEW in options.flags:
            raise invalid(f"/retry takes only {FILES}, {SUMMARY} and {_PATHS}.", field="$.args")
        request = api.SessionRetry(
            session.session_id,
            restore_files=FILES in options.flags,
            summarise=SUMMARY in options.flags,
            include=options.include,
            exclude=options.exclude,
        )
        return _report("Retrying.", await self._table.request(request))

    async def _label(self, session: SessionState, label: str) -> str:
        if len(label) > api.LABEL_LENGTH:
            raise over_limit("label", api.LABEL_LENGTH, "characters")
        if session.head == ROOT:
            raise invalid("There is nothing to label yet.", field="$.args")
        await self._table.request(api.SessionLabel(session.session_id, session.head, label))
        return f"Entry {session.head} is now {label!r}." if label else "The label is removed."

    async def _entry(self, session: SessionState, place: str) -> int:
        if place.isdecimal() and len(place) < 16:
            return int(place)
        tree = await self._table.request(api.SessionTree(session.session_id))
        for node in reversed(tree.nodes):
            if node.label == place:
                return node.end
        raise not_found("label", place)


def _report(done: str, moved: api.Moved) -> str:
    flag = f" {FILES}" if moved.restored else ""
    lines = [f"{done} /branch {moved.previous_head}{flag} goes back."]
    if restored := moved.restored:
        lines.append(f"Files put back: {len(restored.files)}.")
        lines += describe_restore(restored)
    return "\n".join(lines)


def _draw(tree: api.Tree) -> Iterator[str]:
    for node, own in outline(tree.nodes):
        label = f" [{node.label}]" if node.label else ""
        here = "  ← here" if node.end == tree.head else ""
        yield f"{own}{node.end}{label} {_SPEAKERS[node.kind]}{node.text}{here}"
