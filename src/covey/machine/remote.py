"""A machine behind a carrier, as a host has it: connected when needed, and again after each cut."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Protocol

from msgspec.structs import replace

from covey.common.background import Background
from covey.machine import mirror
from covey.machine.carrier import Carrier, CarrierError, Connection, RefusedLoginError
from covey.machine.interface import Machine
from covey.machine.interface.worker import SettingsFiles, Worker
from covey.machine.link import SILENCE_SECONDS, Hello, Link, Welcome, greet
from covey.machine.rpc import DisconnectedError, Peer, deferred
from covey.protocol.base import now
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.methods.machines import MachineFacts, MachineState
from covey.protocol.seats import owner_of_paths, shown_machine
from covey.settings.home import Home

CONNECT_SECONDS = 30.0
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0
LEASE_MARGIN_SECONDS = 5.0
CLOSING_SECONDS = 5.0
"""How long a host that is ending waits for a worker to end its processes."""


class Watcher(Protocol):
    """Work that waits for its machine, such as a turn. Neither method may wait."""

    def changed(self) -> None:
        """The machine's `problem` has come, changed or gone."""

    def lost(self) -> None:
        """The worker has gone, with all that it had handed out. No call has failed yet."""


class Owner(Protocol):
    """What a remote machine needs of its host."""

    home: Home
    host_name: str

    async def prepare(
        self, remote: "RemoteMachine", worker: Worker, earlier: list[Machine]
    ) -> None:
        """A worker has started or was taken over, and does no other work until this returns."""

    def lose(self, remote: "RemoteMachine") -> None:
        """Its worker has gone."""


Route = Callable[[], tuple[Carrier, Hello]]
"""How to reach a worker, by the settings as they are now. Raises `CoveyError`."""

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class RemoteMachine:
    """A call that is under way waits through a cut, and so does a new one within `watched_by`.

    Any other new call, such as that for a person's click, is refused while the link is cut.
    """

    def __init__(self, name: str | None, route: Route, owner: Owner) -> None:
        self.name = name
        self.machine: Machine = deferred(Machine, self._find_machine, self._machine_now)
        """It stays the same when the worker changes."""
        self.problem: CarrierError | None = None
        """Why it cannot be reached."""
        self.lease: float | None = None
        self.clock_lead = 0
        """The milliseconds by which its clock is ahead of the host's."""
        self.is_closed = False
        """Whether this host has left it for good."""
        self._route = route
        self._owner = owner
        self._link: Link | None = None
        self._worker: Worker | None = None
        """It is set once the worker has been prepared."""
        self._serving: asyncio.Task[CarrierError | None]
        self._has_connection = False
        self._has_worked = False
        """Whether the latest connection got as far as a prepared worker."""
        self._has_logged_in = False
        """Whether any connection has been welcomed."""
        self._watchers: set[Watcher] = set()
        self._connecting: asyncio.Task[None] | None = None
        self._tasks = Background()
        self._changed = asyncio.Event()
        self._hurry = asyncio.Event()

    @property
    def state(self) -> MachineState:
        if self.problem:
            return "unreachable"
        if self._worker:
            return "connected"
        return "connecting" if self._is_trying() else "idle"

    @property
    def is_awaited(self) -> bool:
        """Whether it cannot be reached, and is tried again."""
        return self.problem is not None and self._is_trying()

    @property
    def is_patient(self) -> bool:
        """Whether a call from the present task would wait through a cut."""
        return _watcher.get() in self._watchers

    @property
    def worker(self) -> Worker | None:
        """The present worker, even while the link to it is cut."""
        return self._worker

    @contextmanager
    def watched_by(self, watcher: Watcher) -> Iterator[None]:
        """Within the block, and in the tasks that it starts, calls wait for the machine."""
        token = _watcher.set(watcher)
        self._watchers.add(watcher)
        try:
            yield
        finally:
            self._watchers.discard(watcher)
            _watcher.reset(token)

    def retry_now(self) -> None:
        self._hurry.set()

    async def reach(self) -> Worker:
        """Try now, whatever came of the last attempt. Raises `unavailable`."""
        if self.state != "connected":
            await self._next_attempt()
        return await self._find_worker()

    async def measure(self) -> tuple[MachineFacts, float]:
        """Its facts, and the milliseconds that it took to ask."""
        return await self._measure(await self._find_worker())

    def leave(self) -> None:
        """Give up the worker for good. Every call fails from now on, and nothing is cancelled."""
        self.is_closed = True
        self._drop_link()
        if self._connecting and not self._has_connection:
            self._connecting.cancel()

    async def disconnect(self) -> None:
        """Give up the present worker, as if it had died. The next call starts afresh."""
        self._drop_link()
        if connecting := self._connecting:
            connecting.cancel()
            await asyncio.wait([connecting])
        self._announce(None)

    async def close(self) -> None:
        """A worker closes the connection once it has ended the processes that are to end."""
        self.leave()
        if self._connecting:
            await asyncio.wait([self._connecting], timeout=CLOSING_SECONDS)
        await self._tasks.cancel()

    def unavailable(self) -> CoveyError:
        """The error that tells a person of the `problem`."""
        name = self.name and shown_machine(self.name)
        subject = f"The machine {name}" if name else "The machine"
        message = f"{subject} cannot be reached. {self.problem}"
        return CoveyError("unavailable", message, ErrorDetails(kind="machine", id=name))

    async def _find_machine(self) -> Machine:
        return (await self._find_worker()).machine

    def _machine_now(self) -> Machine | None:
        return self._worker.machine if self._worker else None

    async def _find_worker(self) -> Worker:
        while True:
            is_patient = self.is_patient
            if self.is_closed:
                raise DisconnectedError(self.name or "the worker")
            if self._worker and (is_patient or not self.problem):
                return self._worker
            if self.is_awaited and not is_patient:
                raise self.unavailable()
            await self._next_attempt(hurry=False)
            if self.problem and not (self._is_trying() and is_patient) and not self.is_closed:
                raise self.unavailable()

    async def _next_attempt(self, *, hurry: bool = True) -> None:
        if not (self._is_trying() or self.is_closed):
            self._route()  # A machine that is not in the settings is an error of its own kind.
            self.problem = None
            self._connecting = self._tasks.start(self._keep_connected())
        if hurry:
            self.retry_now()
        if not self.is_closed:
            await self._changed.wait()

    def _is_trying(self) -> bool:
        return self._connecting is not None and not self._connecting.done()

    async def _keep_connected(self) -> None:
        pause = FIRST_PAUSE
        while not self.is_closed:
            problem = await self._use_connection()
            pause = FIRST_PAUSE if self._has_worked else min(2 * pause, LONGEST_PAUSE)
            if self.is_closed:
                return
            if self._link and self._has_lapsed(self._link):
                self._drop_link()
            # While there is a link, commands may run behind it, so any problem is waited out.
            is_passing = self.lease is not None and self._may_pass(problem)
            goes_on = self._link is not None or (bool(self._watchers) and is_passing)
            self._hurry.clear()
            self._announce(problem)
            if not goes_on:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurry.wait(), pause * random.uniform(0.75, 1))

    def _may_pass(self, problem: CarrierError) -> bool:
        if isinstance(problem, RefusedLoginError):
            return self._has_logged_in
        return not problem.needs_person

    def _has_lapsed(self, link: Link) -> bool:
        """Whether the worker has ended its processes by now, if it still lived."""
        silence = asyncio.get_running_loop().time() - link.heard_at
        return self.lease is None or silence > self.lease + LEASE_MARGIN_SECONDS

    async def _use_connection(self) -> CarrierError:
        """Connect, carry the link for as long as that works, and say why it no longer does."""
        try:
            carrier, hello = self._route()
            self.lease = hello.lease
            async with carrier.connect() as connection:
                try:
                    return await self._carry(connection, hello)
                except TimeoutError:
                    return CarrierError("It does not answer.")
                except OSError:
                    return await connection.explain_end()
                except ValueError as error:
                    self._drop_link()
                    return CarrierError(f"That is no worker: {error}.", needs_person=True)
                finally:
                    self._has_connection = False
        except CarrierError as error:
            return error
        except (CoveyError, OSError) as error:
            return CarrierError(str(error), needs_person=True)

    async def _carry(self, connection: Connection, hello: Hello) -> CarrierError:
        if link := self._link:
            hello = replace(hello, link_id=link.id, received=link.received)
        async with asyncio.timeout(CONNECT_SECONDS):
            welcome, early = await greet(connection, hello)
        if welcome.refusal:
            return CarrierError(welcome.refusal, needs_person=True)
        self._has_connection = self._has_logged_in = True
        link, serving = self._take_up(welcome)
        silence = None if hello.lease is None else SILENCE_SECONDS
        try:
            await link.carry(connection, welcome.received, early, silence)
        except OSError:
            if self._link is link:
                raise
        if self._link is link:
            self._drop_link()
        return await serving or CarrierError("Its worker has ended.")

    def _take_up(self, welcome: Welcome) -> tuple[Link, Awaitable[CarrierError | None]]:
        if self._link and self._link.id == welcome.link_id:
            if self._worker:
                self._announce(None)
        else:
            self._drop_link()
            self._link, self.problem = Link(welcome.link_id), None
            self._serving = self._tasks.start(self._serve(self._link))
        return self._link, asyncio.shield(self._serving)

    async def _serve(self, link: Link) -> CarrierError | None:
        """Prepare a link's worker, and serve its calls. Gives its refusal, if it does not start."""
        peer = Peer(self.name or "the worker", link)
        peer.before_close = lambda: self._drop_link() if self._link is link else None
        running = self._tasks.start(peer.run())
        try:
            await self._start(peer)
        except DisconnectedError:
            pass
        except Exception as error:
            link.close()
            await running
            return CarrierError(str(error), needs_person=True)
        await running
        return None

    async def _start(self, peer: Peer) -> None:
        worker = peer.root(Worker)
        settings = _SettingsSender(self._owner.home, worker, owner_of_paths(self.name))
        earlier = await worker.start(self._owner.host_name, settings.read())
        peer.before_request = settings.send_if_changed
        await asyncio.gather(self._measure(worker), self._owner.prepare(self, worker, earlier))
        self._worker = worker
        self._announce(None)

    async def _measure(self, worker: Worker) -> tuple[MachineFacts, float]:
        loop = asyncio.get_running_loop()
        asked_at = loop.time()
        facts = await worker.facts()
        round_trip = (loop.time() - asked_at) * 1000
        lead = facts.time - (now() - round_trip / 2)
        # A lead within the error of the measurement is more likely none at all.
        self.clock_lead = round(lead) if abs(lead) > round_trip / 2 + 1 else 0
        return facts, round(round_trip, 1)

    def _drop_link(self) -> None:
        link, worker = self._link, self._worker
        self._link = self._worker = None
        if worker and not self.is_closed:
            while self._watchers:
                self._watchers.pop().lost()
            self._owner.lose(self)
        if link:
            link.end()
        if self.is_closed:
            self._changed.set()

    def _announce(self, problem: CarrierError | None) -> None:
        self.problem, self._has_worked = problem, problem is None
        self._changed, changed = asyncio.Event(), self._changed
        changed.set()
        for watcher in list(self._watchers):
            watcher.changed()


class _SettingsSender:
    def __init__(self, home: Home, worker: Worker, machine: str | None) -> None:
        self._home = home
        self._worker = worker
        self._machine = machine
        self._fingerprint: Sequence[object] = ()
        self._has_just_looked = False

    def read(self) -> SettingsFiles:
        self._fingerprint = mirror.fingerprint(self._home)
        return mirror.read_settings(self._home, self._machine)

    def send_if_changed(self) -> None:
        """The files are checked at most once in each pass of the event loop."""
        if self._has_just_looked:
            return
        self._has_just_looked = True
        asyncio.get_running_loop().call_soon(setattr, self, "_has_just_looked", False)
        if mirror.fingerprint(self._home) != self._fingerprint:
            self._worker.mirror(self.read())
