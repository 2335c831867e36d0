"""Extensions and prompt templates. What runs them is imported once a session has any."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec.structs import replace

from covey.agents.hooks import AllHooks, Hooks
from covey.agents.interface import Turn
from covey.features.extensions import asks, sources, wording
from covey.features.extensions.sources import Source
from covey.host.feature import Change, Feature, SlashCommand, warn_once
from covey.machine.local.paths import spell
from covey.machine.local.workspace import Workspace
from covey.protocol.events import Input
from covey.protocol.methods.extensions import ExtensionHealth, SessionExtensions
from covey.protocol.methods.sessions import Command, SessionCreate, SessionPrompt, SessionUpdate
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.extensions.library import Library
    from covey.features.extensions.lineup import Lineup
    from covey.features.extensions.templates import Template
    from covey.host.services import Services

_LIST = Command("extensions", "List the extensions and prompt templates, with their problems")
_RELOAD = Command("reload", "Load the extensions afresh")
_NO_SESSION = ""


class _Plan:
    """The `Change` that is committed with a new session, and what is known of it until then."""

    def __init__(self, files: list[str], on_stored: Callable[[], object]) -> None:
        self.files = files
        self._on_stored = on_stored
        self.changes: list[Change] = []

    def __call__(self, tx: Transaction, session: SessionState) -> None:
        if self.files:
            sources.give(tx, session, self.files)
        for change in self.changes:
            change(tx, session)
        tx.afterwards.append(self._on_stored)


class _FoundAtTurnStart(AllHooks):
    def __init__(self, find: Callable[[], Awaitable[list[Hooks]]]) -> None:
        super().__init__([])
        self._find = find

    async def before_turn(self) -> None:
        self._members = await self._find()
        await super().before_turn()


class Extensions(Feature):
    def __init__(self, host: "Services") -> None:
        super().__init__(host)
        self._library: Library | None = None
        self._packages: list[Source] | None = None
        self._plans: WeakValueDictionary[str, _Plan] = WeakValueDictionary()
        """Weak, so that a plan goes with its request, however that ends."""

    async def close(self) -> None:
        if self._library:
            await self._library.close()

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        files = request.extensions
        sources.check_files(files or [])
        if isinstance(request, SessionCreate) and request.prompt is not None:
            drop = partial(self._plans.pop, session.session_id, None)
            plan = self._plans[session.session_id] = _Plan(files or [], drop)
            return plan
        return None if files is None else partial(sources.give, files=files)

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        if new.text.startswith("/"):
            name, *args = new.text.split(maxsplit=1)
            if template := (await self._templates(session)).get(name[1:]):
                new = replace(new, text=template.expand("".join(args).strip()))
        plan = self._plans.get(session.session_id)
        found, _ = await self._survey(session, plan.files if plan else [])
        lineup = await self._lineup(session, found)
        if lineup is None:
            return new
        return await lineup.rewrite_input(session, new, plan.changes if plan else None)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        commands = [SlashCommand(_LIST, self._show), SlashCommand(_RELOAD, self._reload_and_show)]
        if lineup := await self._lineup(session, (await self._survey(session))[0]):
            commands += lineup.commands()
        for name, template in (await self._templates(session)).items():
            commands.append(SlashCommand(template.about.command, partial(self._send, name)))
        return commands

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _FoundAtTurnStart(partial(self._hooks_for, turn))

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        if files := sources.given_to(tx, origin):
            sources.give(tx, fork, files)

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == asks.ASK_LEASE:
            asks.expire(tx, lease)

    async def head_moved(self, session: SessionState, previous_head: int) -> None:
        if lineup := await self._lineup(session, (await self._survey(session))[0]):
            await lineup.head_moved(session, previous_head)

    async def deleted(self, session: SessionState) -> None:
        if self._library:
            await self._library.forget(session.session_id)

    async def describe(self, session: SessionState) -> SessionExtensions:
        found, untrusted = await self._survey(session)
        extensions = []
        if lineup := await self._lineup(session, found):
            taken = await self._coveys_commands(session)
            extensions = await self.host.store.read(lambda tx: lineup.describe(tx, session, taken))
        templates = [template.about for template in (await self._templates(session)).values()]
        return SessionExtensions(extensions, templates, untrusted)

    async def check(self, folder: Path) -> ExtensionHealth:
        found, _ = await self._survey_folder(folder)
        lineup = await self._open_library().lineup(_NO_SESSION, found) if found else None
        return ExtensionHealth(len(found), lineup.load_failures() if lineup else [])

    async def reload(self, session: SessionState) -> SessionExtensions:
        self._packages = None
        found, _ = await self._survey(session)
        if self._library:
            await self._library.unload(found)
        if lineup := await self._lineup(session, found):
            await self.host.store.write(lambda tx: lineup.clear_diagnostics(tx, session))
            await lineup.start(session)
        return await self.describe(session)

    async def _survey(
        self, session: SessionState, planned_files: Sequence[str] = ()
    ) -> tuple[list[Source], list[str]]:
        """The session's extensions in order, and the folders that are not trusted with any."""
        given = await self.host.store.read(lambda tx: sources.given_to(tx, session))
        return await self._survey_folder(Path(session.folder), [*given, *planned_files])

    async def _survey_folder(
        self, folder: Path, given: Sequence[str] = ()
    ) -> tuple[list[Source], list[str]]:
        if self._packages is None:
            self._packages = await asyncio.to_thread(sources.from_packages)
        in_folders, untrusted = sources.from_folders(self.host.settings, folder)
        unique: dict[str, Source] = {}
        for source in (
            *self._packages,
            *in_folders,
            *sources.from_files("host", self.host.options.extensions),
            *sources.from_files("session", given),
        ):
            unique.setdefault(source.location, source)
        # Only the home's file counts, so that no project can switch off the person's guard.
        off = self.host.settings.config().extensions.off if unique else []
        found = [source for source in unique.values() if source.name not in off]
        return found, [spell(folder) for folder in untrusted]

    async def _lineup(self, session: SessionState, found: list[Source]) -> "Lineup | None":
        return await self._open_library().lineup(session.session_id, found) if found else None

    def _open_library(self) -> "Library":
        if self._library is None:
            from covey.features.extensions.library import Library

            self._library = Library(self.host)
        return self._library

    async def _hooks_for(self, turn: Turn) -> list[Hooks]:
        found, untrusted = await self._survey(turn.session)
        lineup = await self._lineup(turn.session, found)
        warn_once(turn, [wording.untrusted_warning(folder) for folder in untrusted])
        if lineup is None:
            return []
        from covey.features.extensions.hooks import TurnHooks

        warn_once(turn, lineup.warnings())
        return [TurnHooks(lineup, turn)]

    async def _templates(self, session: SessionState) -> "dict[str, Template]":
        from covey.features.extensions.templates import find_templates

        return await asyncio.to_thread(find_templates, self.host.home, Path(session.folder))

    async def _coveys_commands(self, session: SessionState) -> set[str]:
        """The names that an extension's command cannot have: earlier features win."""
        names = {_LIST.name, _RELOAD.name}
        for feature in self.host.features[: self.host.features.index(self)]:
            names.update(command.about.name for command in await feature.commands(session))
        return names

    async def _send(self, template: str, session: SessionState, args: str) -> str:
        """`rewrite_input` expands it."""
        await self.host.api.request(SessionPrompt(session.session_id, f"/{template} {args}"))
        return ""

    async def _show(self, session: SessionState, args: str) -> str:
        return wording.as_text(await self.describe(session))

    async def _reload_and_show(self, session: SessionState, args: str) -> str:
        return f"Reloaded.\n\n{wording.as_text(await self.reload(session))}"
