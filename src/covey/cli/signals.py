"""Ctrl-C, SIGTERM and SIGHUP all mean "stop" to `covey run`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]


def interrupt_on_stop() -> None:
    """For start-up, when there is nothing to put in order: raise `KeyboardInterrupt`."""
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)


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
