"""Finding the machine on which a session's folder is."""

import asyncio
import fcntl
import os
import secrets
from collections.abc import Awaitable, Callable, Sequence, Set
from contextlib import suppress
from functools import cached_property, partial

from covey.common.atomic import write_atomically
from covey.common.locations import Location, split_machine
from covey.machine.build import build
from covey.machine.carrier import Carrier, CommandCarrier
from covey.machine.interface import Machine
from covey.machine.interface.worker import Worker
from covey.machine.link import Hello
from covey.machine.remote import CLOSING_SECONDS, RemoteMachine
from covey.protocol.errors import CoveyError, ErrorDetails, invalid
from covey.protocol.seats import is_seat, shown_machine
from covey.protocol.state import SessionState
from covey.settings.config import MachineConfig
from covey.settings.settings import Settings

Preparation = Callable[[str | None, Machine], Awaitable[None]]
"""Takes a machine's name and the machine, before that does any other work."""

_HOSTS_OWN_VARIABLES = ("COVEY_TOKEN", "COVEY_WORKER")


class Machines:
    """A machine's name is that of its `[machines.NAME]`. None stands for the host's own.

    Looking one up takes no time, and connects to nothing. Do it at each use, since a session's
    machine may change. A path means something only together with its machine.
    """

    def __init__(
        self,
        local: Machine | Sequence[str],
        settings: Settings,
        key_variables: Callable[[], Set[str]],
        host_name: str,
        *,
        resident: bool,
    ) -> None:
        """`local` may be the command of a worker that stands in for the host's own machine."""
        self.home = settings.home
        self.host_name = host_name
        self.on_worker_start: list[Callable[[str | None, Worker], Awaitable[None]]] = []
        """They run after the preparations, and before the worker does any other work."""
        self.on_worker_loss: list[Callable[[str | None], None]] = []
        self.make_seat: Callable[[str], RemoteMachine]
        """Gives the machine of a worktree in a pool. See `covey.protocol.seats`."""
        self.after_close: list[Callable[[], Awaitable[None]]] = []
        self._settings = settings
        self._key_variables = key_variables
        self._is_resident = resident
        self._preparations: list[Preparation] = []
        self._remotes: dict[str | None, RemoteMachine] = {}
        self._lock: int | None = None
        if not isinstance(local, Machine):
            self._remotes[None] = RemoteMachine(None, partial(self._tied_route, local), self)
            local = self._remotes[None].machine
        self.local = local

    def of(self, session: SessionState) -> Machine:
        """If its machine has been removed, each call says so."""
        remote = self.remote_of(session)
        return remote.machine if remote else self.local

    def remote_of(self, session: SessionState) -> RemoteMachine | None:
        """None if this process serves the session's folder itself."""
        return self.remote(session.machine) if session.machine else self._remotes.get(None)

    def named(self, name: str | None) -> Machine:
        """The name of a pool gives the host's machine, since a pool works on the host's folders."""
        if name is None or (name not in self._remotes and self.pool_of(name) == name):
            return self.local
        return self.remote(name).machine

    def remote(self, name: str) -> RemoteMachine:
        if name not in self._remotes and is_seat(name):
            self._remotes[name] = self.make_seat(name)
        elif name not in self._remotes:
            self._remotes[name] = RemoteMachine(name, partial(self._route, name), self)
        return self._remotes[name]

    def clock_lead(self, name: str | None) -> int:
        """The milliseconds to add to a time in the log, to compare it with a file's there."""
        return self._remotes[name].clock_lead if name in self._remotes else 0

    def connected(self) -> list[str]:
        """The names of the connected machines. Seats are left out: their folders are the host's."""
        names = (name for name, it in self._remotes.items() if it.state == "connected")
        return [name for name in names if name and not is_seat(name)]

    def pool_of(self, name: str | None) -> str | None:
        """The name of the pool that this is, or that it is a seat in."""
        config = self._settings.config().machines.get(shown_machine(name)) if name else None
        return shown_machine(name) if name and config and config.ray else None

    def names(self) -> list[str]:
        return sorted(self._settings.config().machines)

    def config(self, name: str) -> MachineConfig:
        """Only the home's file counts, since a machine's command runs on the host."""
        is_in_pool, name = is_seat(name), shown_machine(name)
        config = self._settings.config().machines.get(name)
        if config and (config.ray or not is_in_pool):
            return config
        message = f"There is no machine {name!r}. `covey machine add {name}` adds it."
        raise CoveyError("not-found", message, ErrorDetails(kind="machine", id=name))

    def on_trial(self, name: str, config: MachineConfig) -> RemoteMachine:
        """Reach a machine that is not saved yet, through a separate worker. Close it afterwards."""
        hello = Hello(build(), self._home_on(name), f"trial-{secrets.token_hex(4)}", lease=None)
        return RemoteMachine(name, lambda: (self.carrier(config.command), hello), _Trial(self))

    async def forget(self, name: str) -> None:
        """Leave its worker. The next use connects anew."""
        if remote := self._remotes.get(name):
            await remote.disconnect()

    async def existing(self, given: str, field: str) -> Location:
        """The folder that a request names without a session: `PATH` or `MACHINE:PATH`."""
        name, path = split_machine(given)
        name = None if self.pool_of(name) else name
        return Location(name, await self.named(name).folders.existing(path, field))

    def running(self) -> list[Machine]:
        """The machines that can have processes of this host's on them."""
        started = [remote.machine for remote in self._remotes.values() if remote.worker]
        return started if None in self._remotes else [self.local, *started]

    async def prepare_each(self, prepare: Preparation) -> None:
        """Have `prepare` run for the host's own machine now, and for each worker at its start.

        A worker may speak only of its own sessions, so a listener finds them with `tx.find_on`.
        """
        self._preparations.append(prepare)
        for name, remote in self._remotes.items():
            if remote.worker:
                await prepare(name, remote.machine)
        if None not in self._remotes:
            await prepare(None, self.local)

    @cached_property
    def hands_over(self) -> bool:
        """Whether the next host takes over this one's workers. One web host of a home does so."""
        if not self._is_resident:
            return False
        self._lock = os.open(self.home.machines_lock, os.O_CREAT | os.O_RDONLY, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    async def prepare(self, remote: RemoteMachine, worker: Worker, earlier: list[Machine]) -> None:
        machines = [*earlier, worker.machine]
        await asyncio.gather(
            *(prepare(remote.name, each) for each in machines for prepare in self._preparations)
        )
        for started in self.on_worker_start:
            await started(remote.name, worker)

    def lose(self, remote: RemoteMachine) -> None:
        for lost in self.on_worker_loss:
            lost(remote.name)

    def limit_closing(self) -> None:
        """The host begins to end, and no worker may hold that up for long."""
        asyncio.get_running_loop().call_later(CLOSING_SECONDS, self._leave_all)

    def hand_over(self) -> None:
        """Call it just before the turns are stopped, without waiting in between.

        Commands that the next host takes over must not be cancelled with their turns.
        """
        for name, remote in self._remotes.items():
            if remote.state != "connected" or (name and self.hands_over):
                remote.leave()

    def _leave_all(self) -> None:
        for remote in self._remotes.values():
            remote.leave()

    async def close(self) -> None:
        if None not in self._remotes:
            await self.local.close()
        await asyncio.gather(*(remote.close() for remote in self._remotes.values()))
        for close in self.after_close:
            await close()
        if self._lock is not None:
            os.close(self._lock)

    def hello(self, name: str) -> Hello:
        config = self.config(name)
        worker = "host" if self.hands_over else self.host_name
        home = self._home_on(shown_machine(name))
        return Hello(build(), home, worker, config.lease, self.hands_over)

    def _route(self, name: str) -> tuple[Carrier, Hello]:
        if (config := self.config(name)).ray:
            raise invalid(f"{name} is now a pool, with no folders of its own.", field="$.machine")
        return self.carrier(config.command), self.hello(name)

    def _tied_route(self, command: Sequence[str]) -> tuple[Carrier, Hello]:
        return self.carrier(command), Hello(build(), None, self.host_name, lease=None)

    def carrier(self, command: Sequence[str]) -> Carrier:
        return CommandCarrier(command, {*_HOSTS_OWN_VARIABLES, *self._key_variables()})

    def _home_on(self, name: str) -> str:
        """The folder of its worker's home. Two hosts, or two names, never share one."""
        file = self.home.id_file
        if not file.exists():
            draft = file.with_suffix(f".{self.host_name}")
            write_atomically(draft, secrets.token_hex(4).encode(), durable=True)
            with suppress(FileExistsError):  # Unlike a rename, this lets the first process win.
                file.hardlink_to(draft)
            draft.unlink()
        return f"{name}-{file.read_text().strip()}"


class _Trial:
    """The owner of a worker that runs no session."""

    def __init__(self, machines: Machines) -> None:
        self.home = machines.home
        self.host_name = machines.host_name

    async def prepare(self, remote: RemoteMachine, worker: Worker, earlier: list[Machine]) -> None:
        pass

    def lose(self, remote: RemoteMachine) -> None:
        pass
