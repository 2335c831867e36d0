"""The command line. It prints, and nothing below it does."""

import gc
import sys
from typing import NoReturn

INTERRUPTED = 130


def main() -> NoReturn:
    # Importing makes many objects and no garbage: the default threshold would search them in vain.
    gc.set_threshold(50_000)
    # The store's threads would wait 5 ms for the interpreter after each statement.
    sys.setswitchinterval(0.001)
    try:
        from covey.cli.group import execute

        code = execute(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    # All is closed by now, so the interpreter's last collections would only delay the exit.
    gc.freeze()
    sys.exit(code)
