"""A handle on one session."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from covey.client.connection import Connection, News
from covey.protocol.base import Delivery, Status
from covey.protocol.errors import CoveyError
from covey.protocol.frames import HostStorage, SessionRemoved, SessionStatus
from covey.protocol.methods import sessions as api
from covey.protocol.methods.scripts import ScriptWait
from covey.protocol.methods.waits import SessionRetryNow
from covey.protocol.sessions import Reply, Summary


@dataclass(frozen=True)
class IdleEvent:
    session_id: str
    event: Literal["idle"]
    previous_status: Status
    status: Status
    occurred_at: int
    """Milliseconds since the epoch."""


class Session:
    """Get one from `Client.create` or `Client.session`. A refusal raises `CoveyError`."""

    def __init__(self, connection: Connection, session_id: str) -> None:
        self.id = session_id
        self._connection = connection

    async def summary(self) -> Summary:
        return await self._connection.call(api.SessionGet(self.id))

    async def status(self) -> Status:
        return (await self.summary()).status

    async def child_ids(self) -> list[str]:
        """The direct children, pinned first, then latest updated."""
        ids: list[str] = []
        after = None
        while True:
            page = await self._connection.call(api.SessionList(parent_id=self.id, after=after))
            ids += [child.session_id for child in page.sessions]
            if (after := page.next) is None:
                return ids

    async def prompt(
        self, text: str, *, delivery: Delivery = "queue", key: str | None = None
    ) -> str:
        """Return the input's id once it is stored. The same `key` stores it only once."""
        queued = await self._connection.call(api.SessionPrompt(self.id, text, delivery, key=key))
        return queued.input_id

    async def run(self, text: str, *, key: str | None = None) -> Reply:
        """Prompt, and return the reply once the session is idle. The same `key` gives the same."""
        await self._refuse_deadlock()
        input_id = await self.prompt(text, key=key)
        try:
            while True:
                await self.wait_idle()
                state = await self._connection.call(api.SessionReply(self.id, input_id))
                if state.reply:
                    return state.reply
        except CoveyError as error:
            if error.code == "not-found":
                return Reply("deleted", "")
            raise

    async def cancel(self) -> None:
        await self._connection.call(api.SessionCancel(self.id))

    async def resume(self) -> None:
        await self._connection.call(api.SessionResume(self.id))

    async def retry_now(self) -> None:
        """Cut short the wait for a provider, in this session and its descendants."""
        await self._connection.call(SessionRetryNow(self.id))

    async def wait_idle(self) -> None:
        """Return at once if the session is idle, or else when it next is, however briefly."""
        await self._refuse_deadlock()
        watcher = self._connection.watcher
        queue = await watcher.watch(self.id)
        try:
            baseline = await self.summary()
            if baseline.status == "idle":
                return
            while not _is_new_idle(news := await queue.get(), baseline):
                if isinstance(news, SessionRemoved):
                    await self.summary()  # raises `not-found`
                if isinstance(news, HostStorage) and news.error:
                    raise CoveyError("storage", news.error)
        finally:
            watcher.unwatch(self.id, queue)

    async def on(
        self, event: Literal["idle"], listener: Callable[[IdleEvent], object]
    ) -> Callable[[], None]:
        """Call `listener`, which may be async, once for each later move to idle, in order.

        Returns a function after which no call follows. An exception in the listener ends the
        client's `async with` block.
        """
        if event != "idle":
            raise ValueError(f"There is no event {event!r}. The only one is 'idle'.")
        await self._refuse_deadlock()
        watcher = self._connection.watcher
        queue = await watcher.watch(self.id)
        try:
            baseline = await self.summary()
        except BaseException:
            watcher.unwatch(self.id, queue)
            raise
        listening = _Listening(queue, baseline, listener)
        self._connection.scope.start(listening.run())

        def unsubscribe() -> None:
            watcher.unwatch(self.id, queue)
            listening.stop()

        return unsubscribe

    async def _refuse_deadlock(self) -> None:
        """An attached script cannot see its starter go idle, nor anything that waits for that."""
        self._connection.check_open()
        starter = self._connection.starter
        if starter and starter.is_waiting:
            await self._connection.call(ScriptWait(self.id))


class _Listening(Struct):
    queue: "asyncio.Queue[News]"
    baseline: Summary
    listener: Callable[[IdleEvent], object]
    is_stopped: bool = False

    async def run(self) -> None:
        while not self.is_stopped:
            news = await self.queue.get()
            if self.is_stopped or not _is_new_idle(news, self.baseline):
                continue
            assert isinstance(news, SessionStatus)
            outcome = self.listener(
                IdleEvent(news.session_id, "idle", news.previous_status, "idle", news.occurred_at)
            )
            if inspect.isawaitable(outcome):
                await outcome

    def stop(self) -> None:
        """Wakes `run` instead of cancelling it, as a listener may be the one that unsubscribes."""
        self.is_stopped = True
        self.queue.put_nowait(SessionRemoved(self.baseline.session_id))


def _is_new_idle(news: News, baseline: Summary) -> bool:
    return isinstance(news, SessionStatus) and news.status == "idle" and news.seq > baseline.seq
