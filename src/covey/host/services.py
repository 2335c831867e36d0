"""The parts of a host, put together."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from covey.agents.hooks import AllHooks
from covey.agents.interface import Turn
from covey.agents.native.agent import NativeAgent
from covey.common.background import Background
from covey.host import tasks
from covey.host.failures import failure_of
from covey.host.feature import Feature, Features
from covey.host.scheduler import Scheduler
from covey.machine.configs import Configs
from covey.machine.interface import Machine
from covey.machine.local.boundaries import Boundaries, Grants
from covey.machine.local.files import Files
from covey.machine.local.machine import LocalMachine
from covey.machine.local.policy.denied_files import masks_for
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.secrets.variables import Variables
from covey.machine.local.workspace import Workspace
from covey.machine.secrets.masking import Masker
from covey.machine.secrets.recognition import is_credential
from covey.models.providers import Providers
from covey.models.retries import FOREGROUND_WAIT, RESIDENT_WAIT
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.events import Task, TurnEnd
from covey.protocol.state import SessionState
from covey.settings.config import Config
from covey.settings.home import Home
from covey.store.claims import ClaimLostError
from covey.store.leases import Lease
from covey.store.mcp_logins import login_secrets
from covey.store.store import Store
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.host.host import Host

FOLDERS_MASKED = 256
"""For so many folders, a secret stays masked in later turns although its file has gone."""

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
        self.native = NativeAgent(
            self.settings, self.configs, self.providers, self.processes, options.can_ask
        )
        self._task_records = Background()
        self._masker_of = lru_cache(FOLDERS_MASKED)(lambda cwd: Masker())
        self.features = Features()

    async def start(self, features: Sequence[Feature]) -> None:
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

    def workspace(self, session: SessionState) -> Workspace:
        session_id, cwd = session.session_id, Path(session.cwd)
        if not cwd.is_dir():
            remedy = "Put it back, or follow it with `/cwd FOLDER`. Then resume."
            raise invalid(f"The session's folder {cwd} is gone. {remedy}")
        config = self.settings.config(cwd)
        key_variables = self.providers.key_variables(config)
        sandbox = config.sandbox
        grants = Grants(sandbox.writable, sandbox.readable, sandbox.pass_env, session.add_dirs)
        boundaries = Boundaries(cwd, self.home, session_id, grants)
        own_keys = partial(self._own_keys, config, key_variables)
        secrets = KnownSecrets(boundaries, self.home, self._masker_of(cwd), own_keys)
        shell = self.processes.shell(
            session_id,
            boundaries,
            variables=Variables(key_variables, sandbox.pass_env),
            secrets=secrets,
            network=sandbox.network,
            find_masks=partial(masks_for, self.settings, boundaries),
            on_task=partial(self._on_task, session_id),
        )
        files = Files(cwd, self.home.outputs(session_id), secrets.masker)
        return Workspace(cwd, boundaries, files, shell, secrets)

    def _own_keys(self, config: Config, variables: frozenset[str]) -> Iterator[tuple[str, str]]:
        """Every secret that Covey itself holds, with a name for its mask."""
        with suppress(CoveyError):  # the next request to a model reports a damaged store
            yield from self.settings.secrets.all().items()
        yield from ((name, os.environ[name]) for name in sorted(variables) if name in os.environ)
        yield from (("api_key", key) for key in self.providers.command_keys())
        yield from login_secrets(self.home)
        for provider in config.providers.values():
            yield from (header for header in provider.headers.items() if is_credential(*header))

    async def _run_turn(self, turn: Turn) -> TurnEnd:
        for feature in self.features:
            await feature.prepare_folder(turn)
        workspace = self.workspace(turn.session)
        agent = self.features.agent(turn.session.agent, workspace.cwd)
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

    def _on_task(self, session_id: str, task: Task) -> None:
        self._task_records.start(self._record_task(session_id, task))

    async def _record_task(self, session_id: str, task: Task) -> None:
        # If this cannot be written, the task is settled as `lost` once this process has ended.
        with suppress(CoveyError):
            owner = self.store.presence.name
            await self.store.write(lambda tx: tasks.record(tx, session_id, task, owner))
