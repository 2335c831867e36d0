"""Locks that other Covey processes wait for. This process is never suspended while it holds one."""

import asyncio
import fcntl
import signal
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import IO, Any

_POLL_SECONDS = 0.02


class _Suspension:
    """Puts off a request to suspend the process until no thread is in a critical section."""

    def __init__(self) -> None:
        # Reentrant, because a signal's handler may interrupt the main thread while it holds it.
        self._mutex = threading.RLock()
        self._sections = 0
        self._is_requested = False

    @contextmanager
    def put_off(self) -> Iterator[None]:
        with self._mutex:
            self._sections += 1
        try:
            yield
        finally:
            with self._mutex:
                self._sections -= 1
                self._suspend_if_due()

    def request(self, *_: object) -> None:
        with self._mutex:
            self._is_requested = True
            self._suspend_if_due()

    def withdraw(self, *_: object) -> None:
        self._is_requested = False

    def _suspend_if_due(self) -> None:
        """The mutex is held during the stop, so that no other thread can enter a section first."""
        if self._is_requested and not self._sections:
            self._is_requested = False
            signal.raise_signal(signal.SIGSTOP)


_suspension = _Suspension()

critical_section = _suspension.put_off
"""Wrap in this whatever holds a lock for which another process may be waiting."""


def suspend_only_between_critical_sections() -> None:
    """Take over Ctrl-Z, and the stop of a background job that uses its terminal."""
    for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _suspension.request)
    signal.signal(signal.SIGCONT, _suspension.withdraw)


@contextmanager
def exclusive(file: IO[Any] | int) -> Iterator[None]:
    """Hold the lock of an open file or folder. It may wait, so call it in a thread."""
    with critical_section():
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)


@asynccontextmanager
async def exclusive_soon(file: IO[Any]) -> AsyncIterator[None]:
    """`exclusive` for a coroutine. It polls, because a wait in `flock` cannot be cancelled."""
    while True:
        with critical_section():
            if _try_lock(file):
                try:
                    yield
                finally:
                    fcntl.flock(file, fcntl.LOCK_UN)
                return
        await asyncio.sleep(_POLL_SECONDS)


def _try_lock(file: IO[Any]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
