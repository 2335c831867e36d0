"""One server, kept in a known state for all the sessions that share it."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from covey.features.mcp.servers.caller import Caller
from covey.features.mcp.servers.catalog import Catalog, ForgottenError, LinkError, RequestError
from covey.features.mcp.servers.config import ServerConfig
from covey.features.mcp.servers.loading import load_sdk
from covey.features.mcp.servers.process import ServerProcess, Tail
from covey.machine.local.children.guardian import Guardian
from covey.protocol.errors import CoveyError
from covey.protocol.mounts import Mount

if TYPE_CHECKING:
    from covey.features.mcp.servers.sdk.link import Link
    from covey.features.mcp.servers.sdk.oauth import Account

logger = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30, 60)
"""The pauses before a lost server is tried again. After the last, it takes a turn or a reload."""
STEADY_SECONDS = 60
"""A server that was ready for this long has all its retries anew."""
QUICK_SECONDS = 3
"""How long a call waits for a failed server. One that takes longer to fail holds up no turn."""
CLOSE_SECONDS = 1.5


@dataclass(frozen=True)
class Surroundings:
    guardian: Guardian
    environment: Callable[[Path], Mapping[str, str]]
    """For a process in this folder."""
    tokens: Path
    """The folder for OAuth's store."""


class Server:
    """One task owns the connection from its start to its end, as the SDK's contexts demand."""

    def __init__(
        self,
        config: ServerConfig,
        surroundings: Surroundings,
        on_change: Callable[["Server"], None],
    ) -> None:
        self.config = config
        self.key = config.key
        self.mount = Mount(config.name, "starting")
        self.catalog = Catalog()
        """It outlasts a failure, so that a brief one does not change the model's tools."""
        self.started_at = 0.0
        self._surroundings = surroundings
        self._on_change = on_change
        self._stderr = Tail()
        self._settled = asyncio.Event()
        self._listed = asyncio.Event()
        self._link: Link | None = None
        self._account: Account | None = None
        self._owner: asyncio.Task[None] | None = None
        self._retiring: set[asyncio.Task[None]] = set()
        self._is_connecting = False
        self._has_worked = False
        self._fails_slowly = False
        self._is_closed = False
        self.reload()

    @property
    def stderr(self) -> str:
        return self.config.redact(str(self._stderr))

    @property
    def is_settled(self) -> bool:
        return self._settled.is_set()

    async def settle(self) -> None:
        """This ends by the deadline of the start that is under way."""
        await self._settled.wait()

    def reload(self) -> None:
        self._settled.clear()
        self._restart()
        self._become(Mount(self.config.name, "starting"))

    def revive(self) -> None:
        """Try a failed server again. Its mount stays as it is until there is news."""
        if self._link is None and self.is_settled and not self._is_connecting:
            if not self._fails_slowly:
                self._settled.clear()
            self._restart()

    async def close(self) -> None:
        self._is_closed = True
        self._retire()
        self.mount = Mount(self.config.name, "failed", "It was closed.", retryable=True)
        self._settled.set()
        if self._retiring:
            await asyncio.wait(self._retiring)

    async def account(self) -> "Account":
        await load_sdk()
        from covey.features.mcp.servers.sdk.oauth import Account

        self._account = self._account or Account(self.config, self._surroundings.tokens)
        return self._account

    async def request(self, caller: Caller, send: Callable[["Link"], Awaitable[T]]) -> T:
        """Raises `LinkError` or `RequestError`. Only what has surely not run is sent again."""
        try:
            return await self._send(caller, send)
        except ForgottenError:
            return await self._send(caller, send)

    async def _send(self, caller: Caller, send: Callable[["Link"], Awaitable[T]]) -> T:
        link = await self._usable_link()
        async with caller.waiting():
            answer = await send(link)
        # A call that changes the lists is usually followed by a step that needs the new ones.
        if link.has_news.is_set() or not self._listed.is_set():
            await asyncio.sleep(0)
            await _briefly(self._listed.wait())
        return answer

    async def _usable_link(self) -> "Link":
        if self._link and self._link.failure:
            self._lose(self._link.failure)
            self._settled.clear()
            self._restart()
        self.revive()
        if self.mount.state in ("starting", "ready"):
            await self.settle()
        else:
            await _briefly(self.settle())
        if self._link is None:
            raise LinkError(self.mount.error or "It is starting again.", undelivered=True)
        return self._link

    def _restart(self) -> None:
        if self._is_closed:
            self._settled.set()
            return
        self._retire()
        self.started_at = time.time()
        self._is_connecting = True
        # With no context of the call that happens to start it.
        self._owner = asyncio.create_task(self._own(), context=contextvars.Context())

    def _retire(self) -> None:
        if self._owner:
            ending = asyncio.create_task(_end(self._owner))
            self._retiring.add(ending)
            ending.add_done_callback(self._retiring.discard)
            self._owner.cancel()
        self._owner = self._link = None

    async def _own(self) -> None:
        if self._retiring:  # the last process may hold a port or a lock
            await asyncio.wait(self._retiring)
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
            may_come_back = failure.retryable and (self._has_worked or bool(self.config.url))
            if not may_come_back or retries == len(RETRY_SECONDS):
                return
            await asyncio.sleep(RETRY_SECONDS[retries])
            retries += 1
            self._is_connecting = True

    async def _live(self) -> tuple[LinkError, bool]:
        """Connect, and stay so. Returns how that ended, and whether it had been ready."""
        was_ready, failure = False, None
        with suppress(Exception):  # closing what has failed may fail too
            async with AsyncExitStack() as stack:
                try:
                    link = await self._connect(stack)
                    was_ready = True
                    await self._follow(link)
                except Exception as error:
                    failure = self._explain(error)
                    if asyncio.current_task() is self._owner:
                        self._lose(failure)
        return failure or LinkError("It was closed."), was_ready

    async def _connect(self, stack: AsyncExitStack) -> "Link":
        config, process = self.config, None
        if config.transport == "stdio":
            self._stderr = Tail()
            environment = self._surroundings.environment(Path(config.folder))
            running = ServerProcess.run(
                config, self._surroundings.guardian, environment, self._stderr
            )
            process = await stack.enter_async_context(running)
        await load_sdk()
        from covey.features.mcp.servers.sdk.link import Link
        from covey.features.mcp.servers.sdk.wires import HttpWire, StdioWire

        account = await self.account() if config.uses_oauth else None
        wire = StdioWire(process) if process else HttpWire(config, account)
        link = Link(wire, Path(config.folder))
        deadline = asyncio.get_running_loop().call_later(config.startup_timeout, self._be_late)
        try:
            await stack.enter_async_context(link.open())
            self.catalog = await link.catalog()
        finally:
            deadline.cancel()
        self._link, self._is_connecting, self._has_worked = link, False, True
        self._listed.set()
        self._settle_as(Mount(config.name, "ready"), has_new_catalog=True)
        return link

    async def _follow(self, link: "Link") -> None:
        while True:
            await link.has_news.wait()
            link.has_news.clear()
            if link.failure:
                raise link.failure
            self._listed.clear()
            try:
                with suppress(TimeoutError, RequestError):  # then the old lists stand
                    async with asyncio.timeout(self.config.startup_timeout):
                        self.catalog = await link.catalog()
                    self._on_change(self)
            finally:
                self._listed.set()

    def _be_late(self) -> None:
        """The start goes on, since a late success still counts."""
        seconds = self.config.startup_timeout
        self._fail(LinkError(f"It was not ready within {seconds:g} s (startup_timeout_sec)."))

    def _lose(self, failure: LinkError) -> None:
        self._link, self._is_connecting = None, False
        if not (isinstance(failure, ForgottenError) and self.mount.state == "ready"):
            self._fail(failure)

    def _fail(self, failure: LinkError) -> None:
        cause = self.config.redact(str(failure))[:1000]
        mount = Mount(
            self.config.name, failure.state, cause, failure.retryable, self.stderr or None
        )
        self._settle_as(mount)

    def _settle_as(self, mount: Mount, *, has_new_catalog: bool = False) -> None:
        self._settled.set()
        if has_new_catalog or (mount.state, mount.error) != (self.mount.state, self.mount.error):
            self._become(mount)

    def _become(self, mount: Mount) -> None:
        if not self._is_closed:
            self.mount = mount
            self._on_change(self)

    def _explain(self, error: Exception) -> LinkError:
        if isinstance(error, LinkError):
            return error
        if isinstance(error, RequestError | CoveyError):
            return LinkError(str(error).rstrip(".") + ".")
        logger.exception("Connecting to the MCP server %s broke", self.config.name)
        return LinkError(f"A bug in Covey broke the connection: {error!r}")


async def _briefly(waiting: Awaitable[object]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(QUICK_SECONDS):
            await waiting


async def _end(owner: "asyncio.Task[None]") -> None:
    """See a cancelled task to its end, even if it waits for a server to hear its goodbye."""
    while not (await asyncio.wait([owner], timeout=CLOSE_SECONDS))[0]:
        owner.cancel()
