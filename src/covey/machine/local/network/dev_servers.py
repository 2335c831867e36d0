"""Finding the servers that run outside the sandbox, as from the person's terminal."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from covey.machine.local.network.listeners import coveys_ports


def ports_opened_in(cwd: Path) -> set[int]:
    """The machine's ports on which programs that work in this folder listen. It blocks."""
    import psutil

    ports = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and Path(process.cwd()).is_relative_to(cwd):
                sockets = process.net_connections("tcp")
                ports |= {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    return ports - own_ports()


def own_ports() -> set[int]:
    """The ports of Covey's own servers and relays. Only on Linux can they be told."""
    return coveys_ports() if sys.platform == "linux" else set()
