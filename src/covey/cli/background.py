"""Finding the home's running host, and starting one in the background when there is none.

A host that serves HTTP publishes its address in the home, beside the lock that proves that it
lives. It also admits the home's own token, so a terminal that can read the home needs no other.
"""

import asyncio
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from covey.client.client import Client
from covey.common.atomic import write_atomically
from covey.common.locks import exclusive_soon
from covey.common.presence import living_processes, living_residents
from covey.protocol.base import PROTOCOL_VERSION, well_formed
from covey.protocol.errors import CoveyError, conflict, invalid
from covey.protocol.methods.host import HostDescribe, HostShareKeys
from covey.settings.home import Home
from covey.version import VERSION

POLL_SECONDS = 0.02
START_SECONDS = 60
LOG_BYTES = 1_000_000
"""A longer log is begun afresh at the next start."""

_FOR_ONE_SHELL = ("COVEY_MODEL", "COVEY_TOKEN", "COVEY_SESSION", "COVEY_ATTACHED")
"""A host that everybody shares must not take these from the shell that happens to start it."""


class RunningHost(Struct, frozen=True):
    """What a host publishes of itself."""

    url: str
    pid: int
    version: str
    in_background: bool
    link_token: str
    """That of its sign-in link. Unlike the home's own token, it ends with the process."""


class HostAddress(Struct, frozen=True):
    url: str
    token: str
    is_local: bool
    """Whether it is this home's host, as opposed to the one that `COVEY_URL` names."""
    notice: str | None = None
    """Something that the person should be told about it."""


async def find_or_start_host(home: Home, *, reconnecting: bool = False) -> HostAddress:
    """A host that answers. When `reconnecting`, one that the person has stopped stays stopped."""
    if url := os.environ.get("COVEY_URL"):
        return await _remote_host(url, os.environ.get("COVEY_TOKEN", ""))
    hosts = running_hosts(home)
    if not hosts:
        if reconnecting and home.host_stopped.exists():
            raise CoveyError("unavailable", "The host was stopped. `covey attach` starts it again.")
        hosts = await _start_host(home)
    host = next((host for host in hosts if host.version == VERSION), hosts[0])
    if host.version != VERSION:
        raise conflict(other_version(host.version), "host", host.version)
    token = own_token(home)
    async with Client.connect(host.url, token) as client:
        unused = (await client.call(HostShareKeys(shell_environment()))).unused
    notice = (
        f"The running host was started with other values of {', '.join(unused)}, and keeps them. "
        "To use this shell's, run `covey host stop` and start again."
    )
    return HostAddress(host.url, token, is_local=True, notice=notice if unused else None)


async def request_pairing(url: str, token: str) -> Any:
    """A local host's answer to `POST /pair`."""
    import aiohttp  # It is slow to load, and the chat shows its editor first.

    headers = {"Authorization": f"Bearer {token}"}
    async with (
        aiohttp.ClientSession(headers=headers, raise_for_status=True) as http,
        http.post(f"{url}pair") as response,
    ):
        return await response.json()


def shell_environment() -> dict[str, str]:
    """This process's variables, as far as JSON can carry them."""
    return {
        name: value
        for name, value in os.environ.items()
        if well_formed(f"{name}={value}") == f"{name}={value}"
    }


def other_version(version: str) -> str:
    return (
        f"The running host is Covey {version}, and this is {VERSION}. End it with "
        "`covey host stop`, and try again. Its sessions go on in the new host."
    )


def running_hosts(home: Home) -> list[RunningHost]:
    hosts = []
    for name in sorted(living_processes(home.processes)):
        with suppress(FileNotFoundError):
            published = (home.processes / f"{name}.address").read_bytes()
            hosts.append(msgspec.json.decode(published, type=RunningHost))
    return hosts


def check_no_earlier_host(home: Home) -> None:
    """Refuse a host of 0.1.0, which publishes no address. Call it under `starting`."""
    for name in living_residents(home.processes):
        if not (home.processes / f"{name}.address").exists():
            message = (
                "A `covey web` of an earlier version runs on this home. Stop it and try again. "
                "Its sessions go on in the new host."
            )
            raise conflict(message, "host", name)


def publish(home: Home, process_name: str, host: RunningHost) -> None:
    """The file goes when the process's lock does."""
    file = home.processes / f"{process_name}.address"
    write_atomically(file, msgspec.json.encode(host), mode=0o600)
    home.host_stopped.unlink(missing_ok=True)


def own_token(home: Home) -> str:
    """It outlasts a host, so that a request which a restart cut can be repeated without harm.

    The first call for a home is made under `starting`.
    """
    if not home.host_token.exists():
        secret = f"covey_{secrets.token_hex(24)}"
        write_atomically(home.host_token, secret.encode(), mode=0o600, durable=True)
    return home.host_token.read_text(encoding="ascii").strip()


@asynccontextmanager
async def starting(home: Home) -> AsyncIterator[None]:
    """Only one host of a home starts at a time, so the next one sees it."""
    home.create()
    with home.host_lock.open("a") as lock:
        async with exclusive_soon(lock):
            yield


async def _remote_host(url: str, token: str) -> HostAddress:
    async with Client.connect(url, token) as client:
        host = await client.call(HostDescribe())
    versions = f"The host at {url} is Covey {host.version}, and this is {VERSION}."
    if host.protocol_version != PROTOCOL_VERSION:
        raise conflict(f"{versions} Install the same version on both.", "host", host.version)
    notice = None if host.version == VERSION else f"{versions} Some things may not work."
    return HostAddress(url, token, is_local=False, notice=notice)


async def _start_host(home: Home) -> list[RunningHost]:
    """If two terminals start one each, the second process finds the first and ends."""
    with _opened_log(home) as (log, start):
        child = _spawn_host(home, log)
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
    with suppress(TimeoutError):
        async with asyncio.timeout(START_SECONDS):
            while True:
                has_ended = child.returncode is not None
                if hosts := running_hosts(home):
                    return hosts
                if has_ended:
                    said = home.host_log.read_bytes()[start:].decode(errors="replace").strip()
                    raise invalid(f"The host did not start. {said.removeprefix('covey: ')}")
                await asyncio.sleep(POLL_SECONDS)
    message = f"The host has not started within {START_SECONDS} s. See {home.host_log}."
    raise CoveyError("unavailable", message)


@contextmanager
def _opened_log(home: Home) -> Iterator[tuple[int, int]]:
    """Yields the descriptor, and the position at which this start's lines begin."""
    home.create()
    log = os.open(home.host_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        if os.fstat(log).st_size > LOG_BYTES:
            os.ftruncate(log, 0)
        yield log, os.fstat(log).st_size
    finally:
        os.close(log)


def _spawn_host(home: Home, log: int) -> "subprocess.Popen[bytes]":
    """It holds neither the terminal nor the project's folder, so both can go away."""
    inherited = {name: value for name, value in os.environ.items() if name not in _FOR_ONE_SHELL}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "covey", "host", "serve"],
        cwd=Path.home() if Path.home().is_dir() else "/",
        env=inherited | {"COVEY_HOME": str(home.path)},
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )
