"""What `covey worker` does: it joins its standard streams to a worker, which outlives it.

A worker is a process apart that listens on a Unix socket in its home. So it goes on when SSH drops,
and the next connection finds it. This module imports little, since it runs at each connection.
"""

import errno
import fcntl
import os
import socket
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path
from typing import IO

import msgspec

from covey.machine.build import build
from covey.machine.link import Hello, Welcome
from covey.settings.home import Home

_PUMP = Path(__file__).with_name("pump.py")


class _Build(msgspec.Struct):
    """All of a hello that is the same in every version."""

    build: str


def run_bridge(given_home: Path | None) -> int:
    """Returns an exit code if the host is refused. Otherwise this process becomes the pump."""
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
    worker.sendall(line)
    worker.set_inheritable(True)
    pump = [str(_PUMP), str(worker.fileno()), str(home.workers / "log")]
    return os.execv(sys.executable, [sys.executable, "-I", "-S", *pump])


def cannot_write(home: Home, error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"Its disk is full. Make room for {home.path} there."
    return (
        f"Its worker cannot write in {home.path}: {error}. "
        "Mend that, or give `covey worker --home` another folder."
    )


def _refuse(reason: str) -> int:
    sys.stdout.buffer.write(Welcome(refusal=reason).as_line())
    return 1


def _connect(home: Home, hello: Hello) -> socket.socket:
    """A worker of another build is never taken up: it has a socket of another name."""
    home.create()
    home.workers.mkdir(mode=0o700, exist_ok=True)
    name, started_in = f"{hello.worker}-{build()}", Path.cwd()
    # A socket's path may have only about 100 bytes, so it is given from within its folder.
    with chdir(home.workers), open("log", "ab") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        try:
            with suppress(FileNotFoundError, ConnectionRefusedError):
                return _connect_to(name)
            Path(name).unlink(missing_ok=True)
            with socket.create_server(name, family=socket.AF_UNIX) as listener:
                _start_worker(home, listener, log, started_in)
                return _connect_to(name)
        finally:
            fcntl.flock(log, fcntl.LOCK_UN)  # The worker has the file open too.


def _connect_to(path: str) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        return connection.dup()


def _start_worker(home: Home, listener: socket.socket, log: IO[bytes], cwd: Path) -> None:
    options = ["--home", str(home.path), "--listener", str(listener.fileno())]
    subprocess.Popen(
        [sys.executable, "-P", "-m", "covey", "worker", *options],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        pass_fds=[listener.fileno()],
        start_new_session=True,
    )
