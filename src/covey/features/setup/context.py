"""`/context`: what a session has loaded, what that costs, and what was left out."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from msgspec.structs import replace

from covey.agents.native.context import latest_setup
from covey.features.setup.subfolders import files_given
from covey.host.feature import Feature, Features, SlashCommand
from covey.host.places import Places
from covey.machine.interface.workspace import Place
from covey.machine.machines import Machines
from covey.models.estimate import estimate_tokens
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.compaction import since_summary
from covey.protocol.events import ContextSetup, Entry
from covey.protocol.methods.sessions import Command
from covey.protocol.methods.setup import LeftOut, SetupItem, SetupKind, SetupReport
from covey.protocol.state import SessionState
from covey.protocol.steps import entries_of
from covey.store.store import Store

_CONTEXT = Command("context", "Show what is loaded, what it costs, and what was left out")
_HEADINGS: dict[SetupKind, str] = {
    "instructions": "Instructions",
    "skill": "Skills",
    "command": "Commands",
    "role": "Roles",
    "rules": "Claude Code's rules",
    "hook": "Hooks",
}


class ContextCommand(Feature):
    def __init__(
        self, store: Store, machines: Machines, places: Places, features: Features
    ) -> None:
        """The `features` before this one say which names of commands are taken."""
        self._store = store
        self._machines = machines
        self._places = places
        self._features = features

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        """Another agent loads its own set-up, and may have a `/context` of its own."""
        return [SlashCommand(_CONTEXT, self._show)] if session.agent == NATIVE_AGENT else []

    async def _show(self, session: SessionState, args: str) -> str:
        place = await place_now(self._places, session)
        report = await self._machines.of(session).setup.report(place, session.mode)
        earlier = self._features[: self._features.index(self) + 1]
        taken = {each.about.name for feature in earlier for each in await feature.commands(session)}
        for item in report.loaded:
            if item.kind in ("command", "skill") and item.name in taken:
                why = f"Covey has a /{item.name} of its own. Rename it to use it as a command."
                report.left_out.append(LeftOut("command", item.file, why))
        events = await self._store.read(lambda tx: tx.log.branch(session.session_id, session.head))
        return _as_text(session, entries_of(events), report)


async def place_now(places: Places, session: SessionState) -> Place:
    """A worktree may not exist before the session's first turn, so its checkout stands in."""
    place = await places.of(session)
    has_run = session.turn or session.last_outcome
    return place if has_run else replace(place, cwd=Path(session.folder))


def _as_text(session: SessionState, branch: Sequence[Entry], report: SetupReport) -> str:
    sections = ["\n".join(_sizes(session, branch))]
    for kind, heading in _HEADINGS.items():
        if items := [item for item in report.loaded if item.kind == kind]:
            total = _cost(sum(item.tokens for item in items))
            sections.append("\n".join([heading + total, *(_line(session, it) for it in items)]))
    left_out = [
        f"- {_short(session, each.file)}: {each.why}" if each.file else f"- {each.why}"
        for each in report.left_out
    ]
    sections.append("\n".join(["Left out", *left_out]) if left_out else "Nothing was left out.")
    return "\n\n".join(sections)


def _sizes(session: SessionState, branch: Sequence[Entry]) -> Iterator[str]:
    setup = latest_setup(branch)
    if setup is None:
        yield "No request has been made yet. The figures below are estimates."
        return
    window = f" of {session.context_window:,}" if session.context_window else ""
    yield f"The context holds {session.context_tokens:,}{window} tokens. By estimate:"
    yield f"- System prompt{_cost(estimate_tokens([ContextSetup(setup.system, [])]))}"
    of_servers = [tool for tool in setup.tools if tool.name.startswith("mcp__")]
    own = [tool for tool in setup.tools if tool not in of_servers]
    for name, tools in (("tools", own), ("tools of MCP servers", of_servers)):
        if tools:
            yield f"- {len(tools)} {name}{_cost(estimate_tokens([ContextSetup('', tools)]))}"
    said = (entry for entry in since_summary(branch) if not isinstance(entry, ContextSetup))
    yield f"- Conversation{_cost(estimate_tokens(said))}"
    if session.role:
        yield f"This session has the role {session.role.name}."
    if noted := [_short(session, file) for file in files_given(branch)]:
        yield f"Loaded as the agent worked: {', '.join(noted)}."


def _line(session: SessionState, item: SetupItem) -> str:
    file = _short(session, item.file) if item.file else "comes with Covey"
    name = f"/{item.name}" if item.kind == "command" else item.name
    return f"- {file if item.kind == 'instructions' else f'{name} ({file})'}{_cost(item.tokens)}"


def _cost(tokens: int) -> str:
    return f": {tokens:,} tokens" if tokens else ""


def _short(session: SessionState, file: str) -> str:
    path = PurePath(file)
    return str(path.relative_to(session.cwd)) if path.is_relative_to(session.cwd) else file
