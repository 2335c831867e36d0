"""Copies bytes between the standard streams and a worker's socket, until either side has gone.

`covey.machine.bridge` turns into this script, with the socket's descriptor and the worker's log as
arguments. One runs beside each worker, so it imports nothing of Covey's.
"""

import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

READ_BYTES = 2**18
LOG_BYTES = 2000


def main(worker: socket.socket, log_path: str) -> int:
    threading.Thread(target=_copy_input, args=[worker], daemon=True).start()
    if _copy(worker.recv, _write_output):
        return 0
    with open(log_path, "rb") as log:  # The worker died before it could answer.
        sys.stderr.buffer.write(log.read()[-LOG_BYTES:])
    return 1


def _copy_input(worker: socket.socket) -> None:
    _copy(lambda size: os.read(0, size), worker.sendall)
    with suppress(OSError):
        worker.shutdown(socket.SHUT_WR)


def _write_output(data: bytes) -> None:
    while data:
        data = data[os.write(1, data) :]


def _copy(read: Callable[[int], bytes], write: Callable[[bytes], None]) -> bool:
    """Tells whether anything came."""
    has_read = False
    with suppress(OSError):
        while data := read(READ_BYTES):
            has_read = True
            write(data)
    return has_read


if __name__ == "__main__":
    sys.exit(main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2]))
