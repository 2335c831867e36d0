"""The parts of a host, put together."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from covey.agents.interface import Agent, Turn
from covey.agents.native.agent import NativeAgent
from covey.host import tasks
from covey.host.background import Background
from covey.host.scheduler import Scheduler
from covey.models.providers import Providers
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.events import Task, TurnEnd
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.store.store import Store
from covey.workspace.boundaries import Boundaries
from covey.workspace.files import Files
from covey.workspace.processes import Processes
from covey.workspace.workspace import Workspace


@dataclass(frozen=True)
class HostOptions:
    resident: bool = False
    """The web host: it runs what nobody owns, and its turns go on after it dies."""
    can_ask: bool = True
    """Without anybody to ask, an ask is denied at once."""
    demo: bool = False


class Services:
    def __init__(self, home: Home, store: Store, options: HostOptions) -> None:
        self.home = home
        self.store = store
        self.options = options
        self.cwd = Path.cwd()
        self.settings = Settings(home)
        self.providers = Providers(self.settings)
        self.processes = Processes(home)
        self.scheduler = Scheduler(store, self._run_agent, resident=options.resident)
        self._native = NativeAgent(self.settings, self.providers, self.processes, options.can_ask)
        self._task_records = Background()

    async def start(self) -> None:
        await self.processes.start()
        await self.scheduler.start()

    async def close(self) -> None:
        await self.scheduler.stop_runners()
        await asyncio.gather(self.processes.close(), self.providers.close())
        await self._task_records.finish()
        await self.scheduler.hand_back()
        await self.store.close()

    def agent(self, name: str) -> Agent:
        if name != "covey":
            raise invalid(f"There is no agent {name!r}. The only one is 'covey'.", field="$.agent")
        return self._native

    async def _run_agent(self, turn: Turn) -> TurnEnd:
        session = turn.session
        workspace = self._workspace(session.session_id, Path(session.cwd))
        return await self.agent(session.agent).run(turn, workspace)

    def _workspace(self, session_id: str, cwd: Path) -> Workspace:
        if not cwd.is_dir():
            raise invalid(f"The session's folder {cwd} is gone. Put it back, then resume.")
        boundaries = Boundaries(cwd, self.home, session_id)
        shell = self.processes.shell(
            session_id,
            boundaries,
            secret_variables=self.providers.key_variables(cwd),
            network=self.settings.config(cwd).sandbox.network,
            on_task=partial(self._on_task, session_id),
        )
        return Workspace(cwd, boundaries, Files(cwd, self.home.outputs(session_id)), shell)

    def _on_task(self, session_id: str, task: Task) -> None:
        self._task_records.start(self._record_task(session_id, task))

    async def _record_task(self, session_id: str, task: Task) -> None:
        # If this cannot be written, the task is settled as `lost` once this process has ended.
        with suppress(CoveyError):
            owner = self.store.presence.name
            await self.scheduler.write(lambda tx: tasks.record(tx, session_id, task, owner))
