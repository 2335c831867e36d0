"""The parts of a host, put together."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from covey.agents.hooks import AllHooks
from covey.agents.interface import Turn
from covey.agents.native.agent import NativeAgent
from covey.agents.workspace import Workspace
from covey.host import tasks
from covey.host.failures import failure_of
from covey.host.feature import Feature, Features
from covey.host.places import own_keys, place_of
from covey.host.scheduler import Scheduler
from covey.machine.configs import Configs
from covey.machine.interface import Machine
from covey.machine.local.machine import LocalMachine
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.models.providers import Providers
from covey.models.retries import FOREGROUND_WAIT, RESIDENT_WAIT
from covey.protocol.events import TurnEnd
from covey.protocol.state import SessionState
from covey.settings.home import Home
from covey.store.claims import ClaimLostError
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.host.host import Host

SomeFeature = TypeVar("SomeFeature", bound=Feature)


class HostOptions(Struct, frozen=True):
    resident: bool = False
    """The web host: it runs what nobody owns, and its turns go on after it dies."""
    can_ask: bool = True
    """Without anybody to ask, an ask is denied at once."""
    demo: bool = False
    extensions: tuple[Path, ...] = ()
    """For every session that this process runs."""

    @property
    def default_wait(self) -> float:
        return RESIDENT_WAIT if self.resident else FOREGROUND_WAIT


class Services:
    def __init__(
        self,
        api: "Host",
        home: Home,
        store: Store,
        machine: Machine,
        options: HostOptions,
    ) -> None:
        self.api = api
        """The method table, for a feature that acts as a client."""
        self.home = home
        self.store = store
        self.options = options
        self.cwd = Path.cwd()
        self.settings = (
            machine.settings if isinstance(machine, LocalMachine) else LocalSettings(home)
        )
        self.configs = Configs(self.settings, machine)
        self.providers = Providers(self.settings, store.load_images, options.default_wait)
        self.machine = machine
        self.processes = machine.processes if isinstance(machine, LocalMachine) else Processes(home)
        self.scheduler = Scheduler(store, self._run_turn, self._lose, resident=options.resident)
        self.native = NativeAgent(self.configs, self.providers, options.can_ask)
        self._task_records = tasks.TaskRecorder(store)
        self.own_keys = own_keys(self.settings, self.providers.command_keys)
        self.features = Features()

    async def start(self, features: Sequence[Feature]) -> None:
        await self.machine.jobs.listen(self._task_records)
        self.features.extend(features)
        for feature in features:
            self.store.follow_changes_with(feature.settle)
        for feature in self.features:
            await feature.start()
        await self.scheduler.start()

    async def close(self) -> None:
        await self.scheduler.stop_runners()
        for feature in reversed(self.features):
            await feature.close()
        await asyncio.gather(self.machine.close(), self.processes.close(), self.providers.close())
        await self._task_records.finish()
        await self.scheduler.hand_back()

    def feature(self, kind: type[SomeFeature]) -> SomeFeature:
        return next(feature for feature in self.features if isinstance(feature, kind))

    async def session(self, session_id: str) -> SessionState:
        return await self.store.read(lambda tx: tx.session(session_id))

    async def _open(self, session: SessionState) -> Workspace:
        place = place_of(session, self.settings)
        handle = await self.machine.open(place)
        return Workspace(place, handle, self.own_keys.for_folder(place.cwd))

    async def _run_turn(self, turn: Turn) -> TurnEnd:
        for feature in self.features:
            await feature.prepare_folder(turn)
        workspace = await self._open(turn.session)
        agent = self.features.agent(turn.session.agent, await self.configs.of(workspace.cwd))
        parts = (feature.hooks(turn, workspace) for feature in self.features)
        hooks = AllHooks([part for part in parts if part])
        try:
            await hooks.before_turn()
            end = await agent.run(turn, workspace, hooks)
            await hooks.before_end(end)
        except asyncio.CancelledError:
            if turn.session.turn and turn.session.turn.cancelled:  # else the turn stays open
                await hooks.after_turn(TurnEnd("cancelled"))
            raise
        except ClaimLostError:
            raise
        except Exception as error:
            end = failure_of(turn, error)
        await hooks.after_turn(end)
        return end

    def _lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == tasks.LEASE:
            tasks.lose(tx, lease)
        for feature in self.features:
            feature.lose(tx, lease)
