"""The command line. It prints, and nothing below it does."""

import gc
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Imports make many objects and little garbage, so a collection among them would be in vain.
    # `event_loop.run` lowers this threshold when they are done.
    gc.set_threshold(500_000)
    # The store's threads would wait 5 ms for the interpreter after each statement.
    sys.setswitchinterval(0.001)
    try:
        from covey.cli.group import execute
        from covey.common.locks import suspend_only_between_critical_sections

        suspend_only_between_critical_sections()
        code = execute(sys.argv[1:])
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    gc.freeze()  # Everything is closed by now, so a last collection would only delay the exit.
    sys.exit(code)
