"""A seat's worker on a node. It sees its own copy of the checkout at the path that the host has.

So a path means the same on every node and at home: in the log, in rules and to the model.

POOL/repositories/NAME.git    what the node has fetched, shared by its workers
POOL/seats/SEAT-TERM/         one seat's `checkout`, and its worker's `home`
"""

import asyncio
import fcntl
import os
import secrets
import shutil
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import chdir, suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import IO

from covey.machine.bridge import cannot_write
from covey.machine.build import PACKAGE, build
from covey.machine.pool.cluster import ClusterError, Order
from covey.machine.rpc import PipeStreams
from covey.settings.home import Home

UNUSED_SECONDS = 3 * 86_400
"""After so long, a seat's folder is removed. Its work is at home."""
ENDING_SECONDS = 3.0
_SOCKET = "seat"


class NodeWorker:
    """It is killed when this process ends, so a node that is told of its own death stops work."""

    def __init__(self, order: Order, environment: Mapping[str, str], hidden: list[Path]) -> None:
        """`environment` is the worker's, and `hidden` are files that it must not read."""
        self._order = order
        self._environment = environment
        self._hidden = hidden
        cache = environment.get("XDG_CACHE_HOME") or Path(environment.get("HOME", "/"), ".cache")
        self._pool = Path(cache, "covey-pool", order.pool).resolve()
        self._seats = self._pool / "seats"
        self.repositories = self._pool / "repositories"
        self.term = order.term
        self._connection: asyncio.StreamWriter | None = None

    @property
    def _folder(self) -> Path:
        return self._seats / f"{self._order.seat}-{self.term}"

    @property
    def _home(self) -> Home:
        return Home(self._folder / "home")

    async def start(self) -> None:
        """Raises `ClusterError`."""
        if self._order.build != build():
            raise ClusterError(
                f"A node has Covey {build()}, and the host has {self._order.build}. "
                "Install the same on every node."
            )
        try:
            self._lock = await asyncio.to_thread(self._take_folder)
        except OSError as error:
            raise ClusterError(cannot_write(Home(self._pool), error)) from None
        try:
            await self._spawn(await self._launcher())
        except BaseException:
            self._lock.close()
            raise

    async def connect(self) -> PipeStreams:
        """It ends the previous connection. Raises `OSError` if the worker has ended."""
        self.disconnect()
        # A socket's path may have only about 100 bytes, so it is given from within its folder.
        with chdir(self._home.workers), socket.socket(socket.AF_UNIX) as connection:
            connection.connect(_SOCKET)
            connected = connection.dup()
        reader, self._connection = await asyncio.open_unix_connection(sock=connected)
        return PipeStreams(reader, self._connection)

    async def wait(self) -> None:
        """Until it has ended: its host has left it, its lease has lapsed, or it was stopped."""
        await self._process.wait()
        self.disconnect()
        with suppress(OSError):
            os.utime(self._folder)
        self._lock.close()

    async def stop(self, seconds: float = ENDING_SECONDS) -> None:
        """Kill it unless it ends within `seconds`, as it does once its host has left it."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), seconds)
        with suppress(ProcessLookupError):
            self._process.kill()
        await self.wait()

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()

    def _take_folder(self) -> IO[bytes]:
        """The folder of an older term is never used, since the work has gone on elsewhere."""
        self._pool.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.repositories.mkdir(exist_ok=True)
        lock = _try_lock(self._folder)
        if lock is None:
            self.term = secrets.token_hex(4)
            self._folder.mkdir(parents=True)
            lock = _try_lock(self._folder)
        assert lock
        (self._folder / "checkout").mkdir(exist_ok=True)
        self._home.create()
        self._home.workers.mkdir(exist_ok=True)
        self._sweep()
        return lock

    def _sweep(self) -> None:
        for folder in self._seats.iterdir():
            with suppress(OSError):
                is_outdated = folder.name.startswith(f"{self._order.seat}-")
                is_unused = time.time() - folder.stat().st_mtime > UNUSED_SECONDS
                if (is_outdated or is_unused) and (lock := _try_lock(folder)):
                    with lock:  # It is renamed first, so that half a folder is never taken up.
                        shutil.rmtree(folder.rename(f"{folder}-"), ignore_errors=True)

    async def _launcher(self) -> list[str]:
        program = shutil.which("bwrap", path=self._environment.get("PATH"))
        if program is None:
            raise ClusterError("A node has no bubblewrap. Install it on every node.")
        launcher = [program, "--die-with-parent", *await asyncio.to_thread(self._mounts), "--"]
        trial = await asyncio.create_subprocess_exec(
            *launcher, "/bin/sh", "-c", ":", stderr=asyncio.subprocess.PIPE
        )
        _, complaint = await trial.communicate()
        if trial.returncode:
            raise ClusterError(
                f"bubblewrap does not work on a node ({complaint.decode(errors='replace').strip()})"
                ". Allow user namespaces there, or run its container as privileged."
            )
        return launcher

    def _mounts(self) -> list[str]:
        root, home = Path(self._order.root), str(self._home.path)
        mounts = ["--dev-bind", "/", "/", *_room_for(root)]
        mounts += ["--bind", str(self._folder / "checkout"), str(root)]
        for needed in (Path(sys.prefix), PACKAGE, self._pool):
            if needed.is_relative_to(root):  # This node may be the host's own computer.
                mounts += ["--bind", str(needed), str(needed)]
        # By its second path, a checkout would be out of the reach of the rules for its files.
        mounts += ["--tmpfs", str(self._seats), "--bind", home, home]
        for file in filter(Path.is_file, self._hidden):
            mounts += ["--ro-bind", os.devnull, str(file.resolve())]
        return [*mounts, "--chdir", "/"]

    async def _spawn(self, launcher: list[str]) -> None:
        home = self._home
        (home.workers / _SOCKET).unlink(missing_ok=True)
        with chdir(home.workers):
            listener = socket.create_server(_SOCKET, family=socket.AF_UNIX)
        options = ["--home", str(home.path), "--listener", str(listener.fileno())]
        with listener, (home.workers / "log").open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *(*launcher, sys.executable, "-P", "-m", "covey", "worker", *options),
                env=self._environment,
                stdin=DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )


def _try_lock(folder: Path) -> IO[bytes] | None:
    """None if the folder is missing, or a worker uses it."""
    try:
        lock = (folder / "lock").open("ab")
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def _room_for(root: Path) -> list[str]:
    """Make the mount point. Where that is not allowed, give mounts that make it in memory."""
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
        return []
    above = next(it for it in root.parents if os.path.isdir(it) and os.access(it, os.R_OK))
    in_the_way = above / root.relative_to(above).parts[0]
    mounts = ["--tmpfs", str(above)]
    for entry in sorted(set(above.iterdir()) - {in_the_way}):
        if entry.is_symlink():
            mounts += ["--symlink", os.readlink(entry), str(entry)]
        else:
            mounts += ["--dev-bind", str(entry), str(entry)]
    return mounts
