"""The calls that a worker runs once, whatever becomes of the host that asked for them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.common.atomic import write_atomically
from covey.machine.interface.workspace import Caller, CallTicket, Terms
from covey.machine.rpc import DisconnectedError
from covey.machine.tools import CallLostError, Output
from covey.protocol.asks import Approval
from covey.protocol.errors import CoveyError

OUTPUT_CHARACTERS = 30_000
FINISH_SECONDS = 2.0
"""How long an ending worker waits for calls that may have been held up only by their host."""
_LAPSED = "[The worker ended this call: it lost its host for too long, or was told to stop.]"

Work = Callable[[Caller], Awaitable[Output]]


class _Saved(Struct):
    key: str
    output: Output


class _Call(Caller):
    """The `Caller` of a running call. It forwards to whichever host now waits for the call."""

    def __init__(
        self, ticket: CallTicket, work: Work, caller: Caller, is_backed_up: Callable[[], bool]
    ) -> None:
        self._is_backed_up = is_backed_up
        self._held_back = ""
        self.key = ticket.key
        self.turn = ticket.turn
        self.caller = caller
        self.has_begun = False
        self.is_orphan = False
        """Its host has gone, so a cancel does not mean that anybody wants it stopped."""
        self.shown = ""
        self.task = asyncio.ensure_future(work(self))
        self.task.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def get_approval(self, approval: Approval, flag: str) -> Terms:
        return await self.caller.get_approval(approval, flag)

    async def begin(self) -> None:
        await self.caller.begin()
        self.has_begun = True

    def show(self, output: str) -> None:
        """While the link is backed up, only the end of the output is kept. A host shows no more."""
        self.shown = (self.shown + output)[-OUTPUT_CHARACTERS:]
        self._held_back = (self._held_back + output)[-OUTPUT_CHARACTERS:]
        if not self._is_backed_up():
            self.caller.show(self._held_back)
            self._held_back = ""

    def join(self, caller: Caller) -> None:
        """A new runner has seen none of the output."""
        self.caller, self.is_orphan, self._held_back = caller, False, ""
        if self.shown and not self.task.done():
            caller.show(self.shown)

    async def stop(self) -> None:
        if not self.task.cancelling():  # A second cancel would cut its clean-up short.
            self.task.cancel()
        await asyncio.wait([self.task])


class KeptCalls:
    """Each session's latest call that may have effects. Its host runs those one at a time.

    So a call's result is kept until the session's next one, or until `release`.
    """

    def __init__(self, folder: Path, is_backed_up: Callable[[], bool]) -> None:
        self._folder = folder
        self._is_backed_up = is_backed_up
        self._calls: dict[str, _Call] = {}
        self._epochs: dict[str, int] = {}

    def sessions(self) -> list[str]:
        return [*self._calls, *(file.name for file in self._folder.glob("[!.]*"))]

    def have_effects(self) -> bool:
        """Whether any call has begun, so that the next host will want its result."""
        return any(call.has_begun for call in self._calls.values())

    async def run(self, ticket: CallTicket, work: Work, caller: Caller) -> Output:
        session_id = ticket.session_id
        if ticket.epoch < self._epochs.get(session_id, 0):
            raise CoveyError("busy", "Another runner has taken this session over.")
        self._epochs[session_id] = ticket.epoch

        call = self._calls.get(session_id)
        if call and call.key == ticket.key and call.has_begun:
            call.join(caller)
            return await self._outcome(call)
        if call:
            await call.stop()
        if not ticket.has_started:
            call = self._calls[session_id] = _Call(ticket, work, caller, self._is_backed_up)
            return await self._outcome(call)
        saved = _Saved(call.key, _last_word(call)) if call else self._load(session_id)
        if saved is None or saved.key != ticket.key:
            raise CallLostError
        return saved.output

    def release(self, session_id: str, open_turn: int | None) -> None:
        if (call := self._calls.get(session_id)) and call.turn != open_turn:
            del self._calls[session_id]
            if not call.task.cancelling():
                call.task.cancel()
        if open_turn is None:
            self._file(session_id).unlink(missing_ok=True)

    def orphan(self) -> dict[str, "asyncio.Future[Output]"]:
        """The host has gone. Gives the calls that go on without it, by session."""
        going_on: dict[str, asyncio.Future[Output]] = {}
        for session_id, call in self._calls.items():
            call.is_orphan = True
            if call.has_begun and not call.task.done():
                going_on[session_id] = call.task
        return going_on

    async def close(self, *, save: bool) -> None:
        """Stop them all. With `save`, the next worker can tell a host how each has ended."""
        calls = dict(self._calls)
        if save and calls:
            await asyncio.wait([call.task for call in calls.values()], timeout=FINISH_SECONDS)
        await asyncio.gather(*(call.stop() for call in calls.values()))
        for session_id, call in calls.items() if save else ():
            saved = _Saved(call.key, _last_word(call))
            with suppress(OSError):  # The outcome is then unknown.
                write_atomically(
                    self._file(session_id), msgspec.msgpack.encode(saved), mode=0o600, parents=True
                )

    async def _outcome(self, call: _Call) -> Output:
        try:
            await asyncio.wait([call.task])
        except asyncio.CancelledError:
            if not (call.is_orphan and call.has_begun):
                await call.stop()
            raise
        # A call that needed an earlier host has failed for a reason that is not this one's.
        if call.task.cancelled() or isinstance(call.task.exception(), DisconnectedError):
            raise CallLostError
        return call.task.result()

    def _load(self, session_id: str) -> _Saved | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.msgpack.decode(self._file(session_id).read_bytes(), type=_Saved)
        return None

    def _file(self, session_id: str) -> Path:
        return self._folder / session_id


def _last_word(call: _Call) -> Output:
    """The result of a call that has ended, however that was."""
    if not call.has_begun:
        return Output("Not run: Covey was interrupted first.", failed=True)
    if call.task.cancelled():
        return Output(f"{call.shown.rstrip()}\n{_LAPSED}".lstrip(), failed=True)
    if error := call.task.exception():
        return Output(str(error), failed=True)
    return call.task.result()
