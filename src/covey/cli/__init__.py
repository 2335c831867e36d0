"""The command line. It prints, and nothing below it does."""

import signal
import sys
from typing import NoReturn

from covey.cli import collector


def main() -> NoReturn:
    collector.begin_phase(collector.WHILE_IMPORTING)
    # The store's threads would wait 5 ms for the interpreter after each statement.
    sys.setswitchinterval(0.001)
    try:
        from covey.cli.group import execute
        from covey.common.locks import suspend_only_between_critical_sections

        suspend_only_between_critical_sections()
        code = execute(sys.argv[1:])
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    collector.skip_last_collection()
    sys.exit(code)
