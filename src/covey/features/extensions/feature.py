"""Extensions and prompt templates. A session that has none pays for one search in each turn."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec.structs import replace

from covey.agents.hooks import AllHooks, Hooks
from covey.agents.interface import Turn
from covey.agents.native.toolbox import BUILTIN_NAMES, FIND_TOOLS
from covey.agents.workspace import Workspace
from covey.common.locations import Location
from covey.features.extensions import templates, wording
from covey.features.extensions.binding import ASK_LEASE, HostParts, expire_ask
from covey.features.extensions.extension_set import ExtensionSet
from covey.features.extensions.hooks import TurnHooks
from covey.features.extensions.library import Library
from covey.host.feature import Change, Feature, Features, SlashCommand, warn_once
from covey.host.inputs import UnscreenedTurns
from covey.host.table import Context, handles
from covey.machine.interface.extensions import Source, Sources
from covey.machine.machines import Machines
from covey.protocol.events import Input
from covey.protocol.methods.extensions import (
    ExtensionCheck,
    ExtensionHealth,
    ExtensionList,
    ExtensionReload,
    SessionExtensions,
)
from covey.protocol.methods.sessions import Command, SessionCreate, SessionPrompt, SessionUpdate
from covey.protocol.seats import is_seat
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction

_LIST = Command("extensions", "List the extensions and prompt templates, with their problems")
_RELOAD = Command("reload", "Load the extensions afresh")
_NO_SESSION = ""
_GIVEN = ("extensions", "files")
"""The kind and name of the record that lists the files given to a session."""


class _Plan:
    """The `Change` that is committed with a new session, and what is known of it until then."""

    def __init__(self, files: list[str], on_stored: Callable[[], object]) -> None:
        self.files = files
        self._on_stored = on_stored
        self.changes: list[Change] = []

    def __call__(self, tx: Transaction, session: SessionState) -> None:
        if self.files:
            _give(tx, session, self.files)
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
    def __init__(
        self, host: HostParts, machines: Machines, features: Features, files: Sequence[Path]
    ) -> None:
        """`files` are for every session. The other `features` say which names are taken."""
        self._host = host
        self._machines = machines
        self._features = features
        self._files = list(files)
        self._libraries: dict[str | None, Library] = {}
        """By machine."""
        self._unscreened = UnscreenedTurns()
        self._plans: WeakValueDictionary[str, _Plan] = WeakValueDictionary()
        """Weak, so that a plan goes with its request, however that ends."""

    @handles(ExtensionList)
    async def list_extensions(
        self, ctx: Context[SessionExtensions], request: ExtensionList
    ) -> SessionExtensions:
        return await self._describe(await self._host.store.session(request.session_id))

    @handles(ExtensionCheck)
    async def check(
        self, ctx: Context[ExtensionHealth], request: ExtensionCheck
    ) -> ExtensionHealth:
        folder = await self._machines.existing(request.cwd, "$.cwd")
        found = (await self._sources(folder, [])).found
        loaded = await self._load(folder.machine, _NO_SESSION, found)
        return ExtensionHealth(len(found), loaded.load_failures())

    @handles(ExtensionReload)
    async def reload(
        self, ctx: Context[SessionExtensions], request: ExtensionReload
    ) -> SessionExtensions:
        return await self._reload(await self._host.store.session(request.session_id))

    async def close(self) -> None:
        for library in self._libraries.values():
            await library.close()

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        files = request.extensions
        if files:
            await self._machines.local.extensions.check([Path(file) for file in files])
        if isinstance(request, SessionCreate) and request.prompt is not None:
            drop = partial(self._plans.pop, session.session_id, None)
            plan = self._plans[session.session_id] = _Plan(files or [], drop)
            return plan
        return None if files is None else partial(_give, files=files)

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        if new.text.startswith("/"):
            name, *args = new.text.split(maxsplit=1)
            found = await self._machines.of(session).extensions.templates(Path(session.folder))
            if template := found.get(name[1:]):
                new = replace(new, text=templates.expand(template, "".join(args).strip()))
        if session in self._unscreened:
            return new
        seat = self._machines.remote_of(session) if is_seat(session.machine) else None
        if seat and seat.state != "connected":
            # A pool has the host's extensions, so it takes no seat to learn that none has a hook.
            at_home = await self._of(replace(session, machine=None))
            if not at_home.listens_to("input"):
                return new
            await seat.reach()
        plan, extensions = self._plans.get(session.session_id), None
        with self._unscreened.despite_cut(session):
            extensions = await self._of(session, plan.files if plan else [])
        if extensions is None or not extensions.listens_to("input"):
            return new
        self._unscreened.note(session, has_hook=True)
        return await extensions.rewrite_input(session, new, plan.changes if plan else None)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        commands = [SlashCommand(_LIST, self._show), SlashCommand(_RELOAD, self._reload_and_show)]
        commands += (await self._of(session)).commands()
        found = await self._machines.of(session).extensions.templates(Path(session.folder))
        for name, template in found.items():
            commands.append(SlashCommand(template.about.command, partial(self._send, name)))
        return commands

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _FoundAtTurnStart(partial(self._hooks_for, turn))

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        if files := _given_to(tx, origin):
            _give(tx, fork, files)

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == ASK_LEASE:
            expire_ask(tx, lease)

    async def head_moved(self, session: SessionState, previous_head: int) -> None:
        await (await self._of(session)).head_moved(session, previous_head)

    async def deleted(self, session: SessionState) -> None:
        for machine in {session.machine, None}:
            await self._library(machine).forget(session.session_id)

    async def _find(self, session: SessionState, planned: Sequence[str] = ()) -> Sources:
        given = await self._host.store.read(lambda tx: _given_to(tx, session))
        files = [Path(file) for file in (*given, *planned)]
        return await self._sources(Location(session.machine, Path(session.folder)), files)

    async def _sources(self, folder: Location, files: list[Path]) -> Sources:
        given = await self._machines.local.extensions.read(self._files, files)
        return await self._machines.named(folder.machine).extensions.find(folder.path, given)

    def _library(self, machine: str | None) -> Library:
        if machine not in self._libraries:
            files = self._machines.named(machine).extensions
            self._libraries[machine] = Library(self._host, files)
        return self._libraries[machine]

    async def _load(
        self, machine: str | None, session_id: str, sources: list[Source]
    ) -> ExtensionSet:
        declared = (tool.name for tool in self._features.declared_tools())
        taken = {*BUILTIN_NAMES, FIND_TOOLS, *declared}
        instances = await self._library(machine).instances(session_id, sources)
        return ExtensionSet(self._host, instances, taken)

    async def _of(self, session: SessionState, planned: Sequence[str] = ()) -> ExtensionSet:
        sources = await self._find(session, planned)
        return await self._load(session.machine, session.session_id, sources.found)

    async def _hooks_for(self, turn: Turn) -> list[Hooks]:
        sources = await self._find(turn.session)
        extensions = await self._load(turn.session.machine, turn.session.session_id, sources.found)
        self._unscreened.note(turn.session, has_hook=extensions.listens_to("input"))
        untrusted = [wording.untrusted_warning(folder) for folder in sources.untrusted]
        warn_once(turn, untrusted + extensions.warnings())
        return [TurnHooks(extensions, turn)] if sources.found else []

    async def _describe(self, session: SessionState) -> SessionExtensions:
        sources = await self._find(session)
        extensions = await self._load(session.machine, session.session_id, sources.found)
        taken = await self._coveys_commands(session)
        described = await self._host.store.read(lambda tx: extensions.describe(tx, session, taken))
        found = await self._machines.of(session).extensions.templates(Path(session.folder))
        abouts = [template.about for template in found.values()]
        return SessionExtensions(described, abouts, sources.untrusted)

    async def _reload(self, session: SessionState) -> SessionExtensions:
        self._machines.of(session).extensions.forget_packages()
        if found := (await self._find(session)).found:
            for source in found:
                self._library(session.machine).reload(source)
            extensions = await self._load(session.machine, session.session_id, found)
            self._unscreened.note(session, has_hook=extensions.listens_to("input"))
            await self._host.store.write(lambda tx: extensions.clear_diagnostics(tx, session))
            await extensions.start(session)
        return await self._describe(session)

    async def _coveys_commands(self, session: SessionState) -> set[str]:
        """The names that an extension's command cannot have: earlier features win."""
        names = {_LIST.name, _RELOAD.name}
        for feature in self._features[: self._features.index(self)]:
            names.update(command.about.name for command in await feature.commands(session))
        return names

    async def _send(self, template: str, session: SessionState, args: str) -> str:
        """Send the command as a prompt, in which `rewrite_input` expands the template."""
        await self._host.table.request(SessionPrompt(session.session_id, f"/{template} {args}"))
        return ""

    async def _show(self, session: SessionState, args: str) -> str:
        return wording.as_text(await self._describe(session))

    async def _reload_and_show(self, session: SessionState, args: str) -> str:
        return f"Reloaded.\n\n{wording.as_text(await self._reload(session))}"


def _give(tx: Transaction, session: SessionState, files: list[str]) -> None:
    tx.records.put(session.session_id, *_GIVEN, files)


def _given_to(tx: Transaction, session: SessionState) -> list[str]:
    """Its ancestors' files count too, or an agent could escape a guard by making a child."""
    lists = (tx.records.get(each.session_id, *_GIVEN, list[str]) for each in tx.lineage(session))
    return [file for files in lists for file in files or []]
