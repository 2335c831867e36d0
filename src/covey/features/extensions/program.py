"""An extension's code, and the process that runs it for as long as it is needed."""

import asyncio
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO, TypeVar
from weakref import WeakSet

from msgspec.structs import replace

from covey.common.background import Background, shielded
from covey.common.threads import in_thread
from covey.extension.link import Clock, Declarations, ExtensionError, Runner
from covey.machine.interface.extensions import ExtensionFiles, Printed, Source, Started
from covey.machine.rpc import DisconnectedError, ForeignError, Peer
from covey.protocol.errors import CoveyError
from covey.protocol.extensions import ExtensionProblem

T = TypeVar("T")

LOAD_SECONDS = 30
IDLE_SECONDS = 600
YIELD_SECONDS = 2.0
"""How long a function may go on after its time-out or a cancel, before its process is ended."""
EXIT_SECONDS = 3.0
"""How long a process may take to end by itself, as for its `atexit` handlers."""
LAST_SECONDS = 0.5
"""How long to wait for what is on its way: an answer, printed text, or an exit after SIGTERM."""


class Launcher:
    """Starts the processes of extensions, and ends them all when the host closes."""

    def __init__(self, machine: ExtensionFiles) -> None:
        self.tasks = Background()
        self._machine = machine
        self._running: WeakSet[RunningProcess] = WeakSet()
        self._is_closed = False

    async def start(self, name: str) -> "RunningProcess":
        """A machine that is out of reach raises its own error, as that is no fault of the code."""
        try:
            process = RunningProcess(name, await self._machine.start(), self.tasks)
        except (OSError, CoveyError) as error:
            if isinstance(error, CoveyError) and error.details.kind == "machine":
                raise
            raise ExtensionError(ExtensionProblem(f"Its process did not start: {error}")) from None
        self._running.add(process)
        if self._is_closed:
            process.end()
        return process

    async def close(self) -> None:
        self._is_closed = True
        for process in self._running:
            process.end()
        await self.tasks.finish()


class RunningProcess:
    def __init__(self, name: str, started: Started, tasks: Background) -> None:
        peer = Peer(f"the extension {name}", started.process)
        self.runner = peer.root(Runner)
        self.machine_error: CoveyError | None = None
        """Set if it has ended because its machine was lost."""
        self._tasks = tasks
        self._is_stuck = False
        self._should_end = asyncio.Event()
        self._life = tasks.start(self._live(peer, started))

    @property
    def is_up(self) -> bool:
        return not self._should_end.is_set()

    def end(self) -> None:
        """End it gracefully: work is cancelled, `atexit` handlers run and files are flushed."""
        self._should_end.set()

    async def supervise(self, work: Coroutine[Any, Any, T], clock: Clock | None = None) -> T:
        """Await a request to the process, and end a process that keeps the caller waiting.

        Raises `TimeoutError` if the clock runs out, and `ExtensionError` if the process ends first.
        """
        request = self._tasks.start(work)
        request.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            async with (clock or Clock(None)).running():
                await asyncio.wait([request])
        except asyncio.CancelledError:
            request.cancel()
            await shielded(self._tasks.start(self._end_unless_done(request, YIELD_SECONDS)))
            raise
        except TimeoutError:
            # If it is Covey that was suspended or busy, the answer may be there already.
            if await shielded(self._tasks.start(self._end_unless_done(request, LAST_SECONDS))):
                raise
        if request.cancelled():  # The caller did not do that, so it must get no `CancelledError`.
            raise ExtensionError(ExtensionProblem("It was cancelled within its process."))
        try:
            return request.result()
        except DisconnectedError:
            raise ExtensionError(ExtensionProblem(await shielded(self._life))) from None

    async def _end_unless_done(self, request: asyncio.Task[Any], seconds: float) -> bool:
        await asyncio.wait([request], timeout=seconds)
        if request.done():
            return False
        self._is_stuck = True
        self.end()
        await asyncio.wait([self._life])
        return True

    async def _live(self, peer: Peer, started: Started) -> str:
        """Returns why it ended."""
        process, helpers = started.process, Background()
        helpers.start(self._read(peer))
        helpers.start(_show(started.output, is_error=False))
        helpers.start(_show(started.errors, is_error=True))
        try:
            await self._should_end.wait()
            if not self._is_stuck:
                process.close_input()
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), EXIT_SECONDS)
            await process.stop(LAST_SECONDS)
            if self._is_stuck:
                return "Its process was ended, because it did not yield."
            return _why_it_ended(await process.wait(), await process.last_errors())
        except CoveyError as error:
            self.machine_error = error
            return error.message
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(helpers.finish(), LAST_SECONDS)
            await helpers.cancel()

    async def _read(self, peer: Peer) -> None:
        try:
            with suppress(CoveyError):
                await peer.run()
        finally:
            self.end()


class Program:
    """One version of an extension. A process that has ended starts again with the same code."""

    def __init__(self, launcher: Launcher, source: Source) -> None:
        self.declared = Declarations()
        """What its latest process has declared."""
        self.process: RunningProcess | None = None
        """The latest process that has loaded it. That may have ended."""
        self._launcher = launcher
        self._source = source
        self._starting: asyncio.Task[RunningProcess] | None = None
        self._users: WeakSet[object] = WeakSet()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._is_retired = False

    async def connect(self) -> RunningProcess:
        """Raises `ExtensionError` if it does not load, or `CoveyError` if its machine is away."""
        if self.process and self.process.is_up:
            return self.process
        if self._starting is None or self._starting.done():
            self._starting = self._launcher.tasks.start(self._start())
        return await shielded(self._starting)

    def hold(self, user: object) -> None:
        """Keep the process until `user` is released, or is collected as garbage."""
        self._users.add(user)

    def release(self, user: object) -> None:
        self._users.discard(user)
        self._end_later()

    @contextmanager
    def held_by(self, user: object) -> Iterator[None]:
        self.hold(user)
        try:
            yield
        finally:
            self.release(user)

    def retire(self) -> None:
        """A newer version has loaded, so the process ends as soon as nothing uses it."""
        self._is_retired = True
        self._end_later()

    async def _start(self) -> RunningProcess:
        source = self._source
        try:
            if source.problem:
                raise ExtensionError(ExtensionProblem(source.problem))
            process = await self._launcher.start(source.name)
            self.declared = await self._load(process)
        except ExtensionError as error:
            file = error.problem.file or source.shown_location
            raise ExtensionError(replace(error.problem, file=file)) from None
        self.process = process
        self._end_later()
        return process

    async def _load(self, process: RunningProcess) -> Declarations:
        source = self._source
        loading = process.runner.load(source.module, source.location, source.code)
        try:
            declared = await process.supervise(loading, Clock(LOAD_SECONDS))
        except TimeoutError:
            problem = ExtensionProblem(f"Loading took more than {LOAD_SECONDS} s.")
        except ExtensionError:
            if process.machine_error:  # The code is not at fault, so it must not count as broken.
                raise process.machine_error from None
            raise
        except (ForeignError, CoveyError) as error:  # What it declared could not be sent.
            problem = ExtensionProblem(str(error))
        else:
            if declared.error is None:
                return declared
            problem = declared.error
        process.end()
        raise ExtensionError(problem)

    def _end_later(self) -> None:
        self._set_timer(0 if self._is_retired else IDLE_SECONDS)

    def _set_timer(self, seconds: float) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = asyncio.get_running_loop().call_later(seconds, self._end_if_unused)

    def _end_if_unused(self) -> None:
        if self._users:
            self._set_timer(IDLE_SECONDS)
        elif self.process:
            self.process.end()


async def _show(printed: Printed, *, is_error: bool) -> None:
    """What an extension prints appears where Covey's own output does."""
    with suppress(CoveyError):
        while text := await printed.read():
            await in_thread(_write, sys.stderr if is_error else sys.stdout, text)


def _write(stream: TextIO, text: str) -> None:
    with suppress(OSError, ValueError):
        print(text, end="", file=stream, flush=True)


def _why_it_ended(code: int, last_errors: str) -> str:
    how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
    return " ".join([f"Its process {how}.", *last_errors.strip().splitlines()[-1:]])
