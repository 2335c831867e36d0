"""What `covey worker` does: it joins its standard streams to a worker, which outlives it.

A worker is a process apart that listens on a Unix socket in its home. So it goes on when SSH drops,
and the next connection finds it. This module imports little, since one bridge runs beside each.
"""

import errno
import fcntl
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path

import msgspec

from covey.machine.build import build
from covey.machine.link import Hello, Welcome
from covey.settings.home import Home

_READ_BYTES = 2**18
_LOG_BYTES = 2000


class _Build(msgspec.Struct):
    """All of a hello that is the same in every version."""

    build: str


def run_bridge(given_home: Path | None) -> int:
    """Returns the exit code, once either the host or the worker has closed its end."""
    line = sys.stdin.buffer.readline()
    try:
        if (hosts := msgspec.json.decode(line, type=_Build).build) != build():
            return _refuse(
                f"Its worker is Covey {build()}, and the host is {hosts}. "
                "Run `covey machine add` again to install the matching one, or restart the host "
                "if Covey was upgraded there."
            )
        hello = msgspec.json.decode(line, type=Hello)
    except msgspec.DecodeError:
        return _refuse("Only a host of Covey can use this command. See `covey machine add`.")
    home = Home(given_home or Home.locate().path / "worker" / (hello.home or ""))
    try:
        worker = _connect(home, hello)
    except OSError as error:
        return _refuse(cannot_write(home, error))
    with worker:
        worker.sendall(line)
        threading.Thread(target=_copy_input, args=[worker], daemon=True).start()
        has_answered = _copy(worker.recv, _write_output)
    if not has_answered:
        sys.stderr.buffer.write((home.workers / "log").read_bytes()[-_LOG_BYTES:])
    return 0 if has_answered else 1


def cannot_write(home: Home, error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"Its disk is full. Make room for {home.path} there."
    return (
        f"Its worker cannot write in {home.path}: {error}. "
        "Mend that, or give `covey worker --home` another folder."
    )


def _refuse(reason: str) -> int:
    _write_output(Welcome(refusal=reason).as_line())
    return 1


def _connect(home: Home, hello: Hello) -> socket.socket:
    """A worker of another build is never taken up: it has a socket of another name."""
    home.create()
    home.workers.mkdir(mode=0o700, exist_ok=True)
    name, started_in = f"{hello.worker}-{build()}", Path.cwd()
    connection = socket.socket(socket.AF_UNIX)
    # A socket's path may have only about 100 bytes, so it is given from within its folder.
    with chdir(home.workers), open("log", "ab") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        try:
            if connection.connect_ex(name) == 0:
                return connection
            Path(name).unlink(missing_ok=True)
            with socket.create_server(name, family=socket.AF_UNIX) as listener:
                options = ["--home", str(home.path), "--listener", str(listener.fileno())]
                subprocess.Popen(
                    [sys.executable, "-P", "-m", "covey", "worker", *options],
                    cwd=started_in,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[listener.fileno()],
                    start_new_session=True,
                )
                connection.close()
                connection = socket.socket(socket.AF_UNIX)
                connection.connect(name)
                return connection
        finally:
            fcntl.flock(log, fcntl.LOCK_UN)  # The worker has the file open too.


def _copy_input(worker: socket.socket) -> None:
    _copy(lambda size: os.read(0, size), worker.sendall)
    with suppress(OSError):
        worker.shutdown(socket.SHUT_WR)


def _write_output(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _copy(read: Callable[[int], bytes], write: Callable[[bytes], None]) -> bool:
    """Until either side has gone. Tells whether anything came."""
    has_read = False
    with suppress(OSError):
        while data := read(_READ_BYTES):
            has_read = True
            write(data)
    return has_read
