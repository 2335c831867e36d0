"""Ctrl-C, SIGTERM and SIGHUP all mean "stop"."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

HOST_EXIT_CODES: dict[int, int] = {signal.SIGTERM: 0, signal.SIGINT: 130, signal.SIGHUP: 129}


def stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]


def interrupt_on_stop() -> None:
    """For start-up, when there is nothing to put in order: raise `KeyboardInterrupt`."""
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)


def exit_on_stop() -> None:
    """The same for the start-up of a host, whose exit code tells the signals apart."""
    for number in stop_signals():
        signal.signal(number, lambda number, _: sys.exit(HOST_EXIT_CODES[number]))


@contextmanager
def calling_on_stop(callback: Callable[[], object]) -> Iterator[None]:
    """Within the block, the event loop calls `callback` instead."""
    import asyncio

    loop = asyncio.get_running_loop()
    for number in stop_signals():
        loop.add_signal_handler(number, callback)
    try:
        yield
    finally:
        for number in stop_signals():
            loop.remove_signal_handler(number)
        interrupt_on_stop()
