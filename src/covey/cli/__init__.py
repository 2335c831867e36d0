"""The command line. It prints, and nothing below it does."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

INTERRUPTED = 130


def main() -> NoReturn:
    # Importing makes many objects and no garbage: the default threshold would search them in vain.
    gc.set_threshold(50_000)
    # The store's threads would wait 5 ms for the interpreter after each statement.
    sys.setswitchinterval(0.001)
    code: int | None = None
    # Registered first, so that it runs after all other handlers.
    atexit.register(lambda: _skip_teardown(code))
    try:
        from covey.cli.group import execute
        from covey.settings.locks import suspend_only_between_critical_sections

        suspend_only_between_critical_sections()
        code = execute(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    sys.exit(code)


def _skip_teardown(code: int | None) -> None:
    """All is closed by now, so taking the interpreter apart would only delay the exit."""
    if code is not None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(code)
