"""One server, kept in a known state for all the sessions that share it."""

import asyncio
import contextvars
import importlib
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from covey.common.background import Background
from covey.features.mcp.caller import Caller
from covey.features.mcp.catalog import Catalog, ForgottenError, RequestError, UnavailableError
from covey.features.mcp.process import ServerProcess, StartProcess
from covey.machine.interface.mcp import Mcp, ServerConfig, ServerStartError
from covey.protocol.errors import CoveyError
from covey.protocol.mounts import Mount

if TYPE_CHECKING:
    from covey.features.mcp.sdk.connection import Connection
    from covey.features.mcp.sdk.oauth import Account

logger = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30, 60)
"""The pauses before a lost server is tried again. After the last, only a turn or a reload tries."""
STEADY_SECONDS = 60
"""Once a server has been ready for this long, its retries are counted from zero again."""
QUICK_SECONDS = 3
"""How long a call waits for a failed server. One that takes longer to fail holds up no turn."""
CLOSE_SECONDS = 1.5


class Server:
    """One task owns the connection from its start to its end, as the SDK's contexts demand."""

    def __init__(
        self,
        config: ServerConfig,
        start_process: StartProcess,
        via: Mcp | None,
        tokens: Path,
        on_change: Callable[["Server"], None],
    ) -> None:
        self.config = config
        self.key = config.key
        self.mount = Mount(config.name, "starting")
        self.catalog = Catalog()
        """It outlasts a failure, so that a brief one does not change the model's tools."""
        self.started_at = 0.0
        self._start_process = start_process
        self._via = via
        """The machine that makes its HTTP requests, unless the host does."""
        self._tokens = tokens
        self._on_change = on_change
        self._process: ServerProcess | None = None
        self._settled = asyncio.Event()
        self._listed = asyncio.Event()
        self._connection: Connection | None = None
        self._account: Account | None = None
        self._owner: asyncio.Task[None] | None = None
        self._retiring = Background()
        self._is_connecting = False
        self._has_worked = False
        self._fails_slowly = False
        self._is_closed = False
        self.reload()

    @property
    def stderr(self) -> str:
        """As of the last `fetch_stderr`."""
        return self.config.redact(self._process.stderr) if self._process else ""

    async def fetch_stderr(self) -> None:
        if self._process:
            await self._process.fetch_stderr()

    @property
    def is_settled(self) -> bool:
        return self._settled.is_set()

    async def wait_settled(self) -> None:
        """Wait until it is ready or has failed, which is by the deadline of its start."""
        await self._settled.wait()

    def reload(self) -> None:
        self._settled.clear()
        self._restart()
        self._become(Mount(self.config.name, "starting"))

    def revive(self) -> None:
        """Try a failed server again. Its mount stays as it is until there is news."""
        if self._connection is None and self.is_settled and not self._is_connecting:
            if not self._fails_slowly:
                self._settled.clear()
            self._restart()

    async def close(self) -> None:
        self._is_closed = True
        self._retire()
        self.mount = Mount(self.config.name, "failed", "It was closed.", retryable=True)
        self._settled.set()
        await self._retiring.finish()

    async def account(self) -> "Account":
        await asyncio.to_thread(_load_sdk)
        from covey.features.mcp.sdk.oauth import Account

        self._account = self._account or Account(self.config, self._tokens, self._via)
        return self._account

    async def request(self, caller: Caller, send: Callable[["Connection"], Awaitable[T]]) -> T:
        """Raises `UnavailableError` or `RequestError`. It resends only what has surely not run."""
        try:
            return await self._send(caller, send)
        except ForgottenError:
            return await self._send(caller, send)

    async def _send(self, caller: Caller, send: Callable[["Connection"], Awaitable[T]]) -> T:
        connection = await self._usable_connection()
        async with caller.waiting():
            answer = await send(connection)
        # A call that changes the lists is usually followed by a step that needs the new ones.
        if connection.has_news.is_set() or not self._listed.is_set():
            await asyncio.sleep(0)
            await _briefly(self._listed.wait())
        return answer

    async def _usable_connection(self) -> "Connection":
        if self._connection and self._connection.failure:
            self._lose(self._connection.failure)
            self._settled.clear()
            self._restart()
        self.revive()
        if self.mount.state in ("starting", "ready"):
            await self.wait_settled()
        else:
            await _briefly(self.wait_settled())
        if self._connection is None:
            raise UnavailableError(self.mount.error or "It is starting again.", undelivered=True)
        return self._connection

    def _restart(self) -> None:
        if self._is_closed:
            self._settled.set()
            return
        self._retire()
        self.started_at = time.time()
        self._is_connecting = True
        # The task must not inherit the context of the call that happens to start it.
        self._owner = asyncio.create_task(self._own(), context=contextvars.Context())

    def _retire(self) -> None:
        if self._owner:
            self._retiring.start(_end(self._owner))
            self._owner.cancel()
        self._owner = self._connection = None

    async def _own(self) -> None:
        await self._retiring.finish()  # The last process may hold a port or a lock.
        retries = 0
        while True:
            began = time.monotonic()
            failure, is_lost = await self._live()
            if asyncio.current_task() is not self._owner:
                return
            self._is_connecting = False
            self._fails_slowly = not is_lost and time.monotonic() - began > QUICK_SECONDS
            if is_lost and time.monotonic() - began > STEADY_SECONDS:
                retries = 0
            # The next turn or call revives it. A retry would take back the seat of an idle session.
            if self._process and self._process.has_lost_worker:
                return
            may_come_back = failure.retryable and (self._has_worked or bool(self.config.url))
            if not may_come_back or retries == len(RETRY_SECONDS):
                return
            await asyncio.sleep(RETRY_SECONDS[retries])
            retries += 1
            self._is_connecting = True

    async def _live(self) -> tuple[UnavailableError, bool]:
        """Connect, and stay connected. Returns why that ended, and whether it had been ready."""
        was_ready, failure = False, None
        with suppress(Exception):  # Closing what has failed may fail too.
            async with AsyncExitStack() as stack:
                try:
                    connection = await self._connect(stack)
                    was_ready = True
                    await self._follow(connection)
                except Exception as error:
                    failure = self._explain(error)
                    await self.fetch_stderr()
                    if asyncio.current_task() is self._owner:
                        self._lose(failure)
        return failure or UnavailableError("It was closed."), was_ready

    async def _connect(self, stack: AsyncExitStack) -> "Connection":
        config = self.config
        process = self._process = None
        if config.transport == "stdio":
            running = ServerProcess.run(self._start_process, config)
            process = self._process = await stack.enter_async_context(running)
        await asyncio.to_thread(_load_sdk)
        from covey.features.mcp.sdk.connection import Connection
        from covey.features.mcp.sdk.wires import HttpWire, StdioWire

        account = await self.account() if config.uses_oauth else None
        wire = StdioWire(process) if process else HttpWire(config, account, self._via)
        connection = Connection(wire, Path(config.folder))
        deadline = asyncio.create_task(self._fail_when_late())
        try:
            await stack.enter_async_context(connection.open())
            self.catalog = await connection.catalog()
        finally:
            deadline.cancel()
        self._connection, self._is_connecting, self._has_worked = connection, False, True
        self._listed.set()
        self._report_outcome(Mount(config.name, "ready"), has_new_catalog=True)
        return connection

    async def _follow(self, connection: "Connection") -> None:
        while True:
            await connection.has_news.wait()
            connection.has_news.clear()
            if connection.failure:
                raise connection.failure
            self._listed.clear()
            try:
                with suppress(TimeoutError, RequestError):  # Then the old lists stay in use.
                    async with asyncio.timeout(self.config.startup_timeout):
                        self.catalog = await connection.catalog()
                    self._on_change(self)
            finally:
                self._listed.set()

    async def _fail_when_late(self) -> None:
        """The start goes on, since a late success still counts."""
        seconds = self.config.startup_timeout
        await asyncio.sleep(seconds)
        await self.fetch_stderr()
        self._fail(
            UnavailableError(f"It was not ready within {seconds:g} s (startup_timeout_sec).")
        )

    def _lose(self, failure: UnavailableError) -> None:
        self._connection, self._is_connecting = None, False
        if not (isinstance(failure, ForgottenError) and self.mount.state == "ready"):
            self._fail(failure)

    def _fail(self, failure: UnavailableError) -> None:
        cause = self.config.redact(str(failure))[:1000]
        mount = Mount(
            self.config.name, failure.state, cause, failure.retryable, self.stderr or None
        )
        self._report_outcome(mount)

    def _report_outcome(self, mount: Mount, *, has_new_catalog: bool = False) -> None:
        self._settled.set()
        if has_new_catalog or (mount.state, mount.error) != (self.mount.state, self.mount.error):
            self._become(mount)

    def _become(self, mount: Mount) -> None:
        if not self._is_closed:
            self.mount = mount
            self._on_change(self)

    def _explain(self, error: Exception) -> UnavailableError:
        if isinstance(error, UnavailableError):
            return error
        if isinstance(error, RequestError | ServerStartError | CoveyError):
            return UnavailableError(str(error).rstrip(".") + ".")
        logger.exception("Connecting to the MCP server %s broke", self.config.name)
        return UnavailableError(f"A bug in Covey broke the connection: {error!r}")


@cache
def _load_sdk() -> None:
    """This takes about a second, so it runs in a thread. Afterwards `sdk` imports at once."""
    # What it would log of a server's faults reaches the person as that mount's error.
    for name in ("mcp.client", "mcp.shared", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    importlib.import_module("covey.features.mcp.sdk.connection")


async def _briefly(waiting: Awaitable[object]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(QUICK_SECONDS):
            await waiting


async def _end(owner: "asyncio.Task[None]") -> None:
    """See a cancelled task to its end, even if it waits for a server to hear its goodbye."""
    while not (await asyncio.wait([owner], timeout=CLOSE_SECONDS))[0]:
        owner.cancel()
