"""Named machines: managing them, and squaring the log with a worker that comes or goes."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Protocol

import msgspec
from msgspec.structs import asdict

from covey.common.background import Background
from covey.common.threads import in_thread
from covey.host import tasks
from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.machine.interface.worker import Worker
from covey.machine.machines import Machines
from covey.machine.remote import LONGEST_PAUSE, RemoteMachine
from covey.protocol.errors import CoveyError, busy, conflict, invalid
from covey.protocol.events import Task
from covey.protocol.methods import machines as api
from covey.protocol.methods.request import Done
from covey.protocol.seats import is_seat, shown_machine
from covey.protocol.state import SessionState
from covey.settings.config import MachineConfig
from covey.settings.settings import Settings
from covey.settings.storage import FileEdit, revert
from covey.settings.toml_files import parse
from covey.store.leases import WORKER
from covey.store.store import Store
from covey.store.transaction import Transaction

FACTS_SECONDS = 3.0
"""A list does not wait longer for a link that was cut a moment ago."""
LOW_DISK_BYTES = 500 * 2**20


class Pools(Protocol):
    async def check(self, name: str, config: MachineConfig) -> None:
        """Raises if no session could work there."""

    async def describe(
        self, name: str, config: MachineConfig, connect: bool
    ) -> api.MachineInfo: ...

    async def has_lost(self, seat: str) -> bool:
        """Whether its cluster says that the seat is neither placed nor in line."""


class NamedMachines(Feature):
    def __init__(
        self,
        store: Store,
        settings: Settings,
        machines: Machines,
        recorder: tasks.TaskRecorder,
        pools: Pools,
    ) -> None:
        self._pools = pools
        self._recorder = recorder
        self._store = store
        self._settings = settings
        self._machines = machines
        self._workers: dict[str | None, Worker] = {}
        """Each machine's latest, from the start of its take-over, so that it misses no Stop."""
        self._work = Background()
        machines.on_worker_start.append(self._take_over)
        machines.on_worker_loss.append(self._note_loss)

    async def start(self) -> None:
        names = await self._store.read(_machines_at_work)
        for name in names if names and self._machines.hands_over else ():
            self._work.start(self._seek(name))

    async def close(self) -> None:
        await self._work.cancel()

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        if session.machine and session.turn is None:
            tx.afterwards.append(partial(self._release, session))

    async def deleted(self, session: SessionState) -> None:
        self._release(session)

    @handles(api.MachineList)
    async def list_machines(
        self, ctx: Context[api.MachineInfos], request: api.MachineList
    ) -> api.MachineInfos:
        async def describe(name: str, config: MachineConfig) -> api.MachineInfo:
            if config.ray:
                return await self._pools.describe(name, config, request.connect)
            remote = self._machines.remote(name)
            if request.connect:
                with suppress(CoveyError):
                    await remote.reach()
            return await self._describe(name, config, remote)

        configured = sorted(self._settings.config().machines.items())
        return api.MachineInfos(await asyncio.gather(*(describe(*each) for each in configured)))

    @handles(api.MachineTest)
    async def test(
        self, ctx: Context[api.MachineReport], request: api.MachineTest
    ) -> api.MachineReport:
        name, config = request.name, self._machines.config(request.name)
        if config.ray:
            return await self._report_pool(name, config)
        return await self._report(name, config, self._machines.remote(name))

    @handles(api.MachineAdd)
    async def add(
        self, ctx: Context[api.MachineReport], request: api.MachineAdd
    ) -> api.MachineReport:
        name, config = request.name, MachineConfig(request.command)
        trial = self._machines.on_trial(name, config)
        try:
            report = await self._report(name, config, trial)
        finally:
            await trial.close()
        await self._save(name, {"command": request.command, "ray": None})
        if not report.machine.sessions:
            await self._machines.forget(name)
        self._machines.remote(name).retry_now()
        return report

    @handles(api.MachineFindWorker)
    async def find_worker(
        self, ctx: Context[api.InstalledWorker], request: api.MachineFindWorker
    ) -> api.InstalledWorker:
        from covey.machine import installer  # Its imports would slow every start.

        if (request.ssh is None) == (not request.via):
            raise invalid("Give either `ssh` or `via`.")
        there = installer.Installer(request.ssh, request.via, request.python)
        command = await in_thread(there.find)
        if command is None and request.install:
            command = await in_thread(there.install)
        return api.InstalledWorker(command, installer.FOLDER)

    @handles(api.MachineAddPool)
    async def add_pool(
        self, ctx: Context[api.MachineReport], request: api.MachineAddPool
    ) -> api.MachineReport:
        given: dict[str, object] = {"ray": request.address, "command": request.command}
        given |= asdict(request.needs or api.Needs())
        try:
            config = msgspec.convert(given, MachineConfig)
        except msgspec.ValidationError as error:
            raise invalid(f"{error}.", field="$.needs") from None
        report = await self._report_pool(request.name, config)
        await self._save(request.name, {key: value or None for key, value in given.items()})
        return report

    @handles(api.MachineRemove)
    async def remove(self, ctx: Context[Done], request: api.MachineRemove) -> Done:
        name = request.name
        config = self._machines.config(name)
        at_work = await self._store.read(lambda tx: _at_work_on(tx, name))
        if at_work and (config.ray or self._machines.remote(name).state != "unreachable"):
            raise busy(f"Sessions are at work on {name}. Stop them and their jobs.", at_work[0])
        removal = await asyncio.to_thread(self._settings.edit_config, {("machines", name): None})
        ctx.undo = lambda: asyncio.to_thread(self._put_back, name, removal)
        await self._machines.forget(name)
        return Done()

    def _put_back(self, name: str, removal: FileEdit) -> None:
        if name in self._machines.names():
            raise conflict(f"{name} has been set up again since.", "machine", name)
        if not revert(self._settings.home, removal):
            table = parse(removal.path, removal.before)["machines"][name]
            self._settings.edit_config({("machines", name): table})

    async def _save(self, name: str, keys: Mapping[str, object]) -> None:
        await asyncio.to_thread(
            self._settings.edit_config, {("machines", name, key): it for key, it in keys.items()}
        )

    async def _report_pool(self, name: str, config: MachineConfig) -> api.MachineReport:
        await self._pools.check(name, config)
        return api.MachineReport(await self._pools.describe(name, config, True), None, [])

    async def _report(
        self, name: str, config: MachineConfig, remote: RemoteMachine
    ) -> api.MachineReport:
        await remote.reach()
        sandbox = await remote.machine.sandbox()
        info = await self._describe(name, config, remote)
        warnings = []
        if not sandbox.available:
            warnings.append(f"It has no sandbox, so each command asks. {sandbox.reason}")
        elif sandbox.network_problem:
            warnings.append(sandbox.network_problem)
        if info.facts and info.facts.free_disk_bytes < LOW_DISK_BYTES:
            warnings.append("Its disk is nearly full. Make room, or checkpoints will fail.")
        return api.MachineReport(info, sandbox, warnings)

    async def _describe(
        self, name: str, config: MachineConfig, remote: RemoteMachine
    ) -> api.MachineInfo:
        facts, round_trip = None, None
        if remote.state == "connected":
            # Not cancelled if it is late, since a cancel waits for the machine too.
            asking = self._work.start(_measure(remote))
            if (await asyncio.wait([asking], timeout=FACTS_SECONDS))[0]:
                facts, round_trip = asking.result()
        sessions = await self._store.read(lambda tx: _at_work_on(tx, name))
        problem = str(remote.problem) if remote.problem else None
        return api.MachineInfo(
            name, config.command, remote.state, problem, sessions, facts, round_trip
        )

    def _release(self, session: SessionState) -> None:
        if worker := self._workers.get(session.machine):
            worker.release(session.session_id, None)

    async def _seek(self, name: str) -> None:
        """Find the worker that the last host has left, for as long as it may still live."""
        remote = self._machines.remote(name)
        with suppress(CoveyError, TimeoutError):
            async with asyncio.timeout(self._machines.config(name).lease):
                # To reach a seat that has gone would take a new one, which nobody needs.
                while not (is_seat(name) and await self._pools.has_lost(name)):
                    with suppress(CoveyError):
                        await remote.reach()
                        return
                    await asyncio.sleep(LONGEST_PAUSE)
        if remote.worker is None:  # A turn may have found it during the last pause.
            await self._store.write(lambda tx: tasks.lose_all(tx, tasks.held_on(tx, name, WORKER)))

    async def _take_over(self, name: str | None, worker: Worker) -> None:
        """Log what has become of the jobs, and end the work that nobody waits for any more."""
        self._workers[name] = worker
        owner = tasks.owner_on(name, self._machines)
        held = await self._store.read(lambda tx: _jobs_held(tx, owner, name))
        underway = await worker.underway()
        for session_id in underway.calls:
            session = await self._find(name, session_id)
            # A turn may have been stopped during a cut, and the next one begun.
            worker.release(session_id, session.turn.seq if session and session.turn else None)
        for session_id, task in underway.jobs:
            session = await self._find(name, session_id)
            logged = session and _state_of(session, task.task_id)
            is_over = session is None or logged not in (None, "running")
            if is_over and task.state == "running":
                await worker.machine.jobs.stop(session_id, task.task_id)
            elif _is_job(task) and not is_over and logged != task.state:
                self._recorder.note(name, session_id, task)
        known = {(session_id, task.task_id) for session_id, task in underway.jobs}
        if gone := [(at, it) for at, it in held if (at.session_id, it.task_id) not in known]:
            await self._store.write(lambda tx: tasks.lose_all(tx, gone))

    async def _find(self, name: str | None, session_id: str) -> SessionState | None:
        return await self._store.read(lambda tx: tx.find_on(name, session_id))

    def _note_loss(self, name: str | None) -> None:
        self._workers.pop(name, None)
        self._work.start(self._lose_jobs(name))

    async def _lose_jobs(self, name: str | None) -> None:
        owner = tasks.owner_on(name, self._machines)
        with suppress(CoveyError):  # If this cannot be written, the next worker's start does it.
            await self._store.write(lambda tx: tasks.lose_all(tx, _jobs_held(tx, owner, name)))


async def _measure(remote: RemoteMachine) -> tuple[api.MachineFacts | None, float | None]:
    with suppress(CoveyError):
        return await remote.measure()
    return None, None


def _state_of(session: SessionState, task_id: str) -> str | None:
    return next((task.state for task in session.tasks if task.task_id == task_id), None)


def _jobs_held(tx: Transaction, owner: str, name: str | None) -> list[tuple[SessionState, Task]]:
    return [(session, task) for session, task in tasks.held_on(tx, name, owner) if _is_job(task)]


def _is_job(task: Task) -> bool:
    """Not a script or a person's command: whoever waits for one of those logs its end."""
    return not (task.script or task.by_person)


def _at_work(tx: Transaction) -> list[SessionState]:
    """Those on named machines that are not idle, or whose jobs outlast a host."""
    with_jobs = [tx.session(lease.session_id) for lease in tx.leases.of(WORKER)]
    return [*tx.sessions.active_on_machines(), *with_jobs]


def _at_work_on(tx: Transaction, name: str) -> list[str]:
    return list(
        {it.session_id: None for it in _at_work(tx) if shown_machine(it.machine or "") == name}
    )


def _machines_at_work(tx: Transaction) -> set[str]:
    return {it.machine for it in _at_work(tx) if it.machine and _is_worth_seeking(it)}


def _is_worth_seeking(session: SessionState) -> bool:
    """A turn that goes on finds its own seat, and an idle session's is given back."""
    has_jobs = any(task.state == "running" for task in session.tasks)
    is_stopping = session.turn is not None and session.turn.cancelled
    return not is_seat(session.machine) or has_jobs or is_stopping
