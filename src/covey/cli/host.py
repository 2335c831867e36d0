"""`covey host`: looking after the host that runs in the background."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import Any

import click

from covey.cli import event_loop
from covey.cli.background import (
    POLL_SECONDS,
    RunningHost,
    check_no_earlier_host,
    other_version,
    own_token,
    request_pairing,
    running_hosts,
    starting,
)
from covey.cli.finding import all_sessions
from covey.cli.group import FAILED
from covey.cli.output import say, say_json
from covey.cli.signals import exit_on_stop
from covey.client.client import Client
from covey.common.presence import living_residents
from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.host import HostDescribe
from covey.settings.home import Home
from covey.version import VERSION

STOP_SECONDS = 30


class HostStatus(Wire):
    url: str
    version: str
    working: int
    """How many sessions are not idle."""
    pid: int | None = None
    in_background: bool = False


@click.group()
def host() -> None:
    """See, stop or pair a phone with the home's running host.

    `covey chat` and `covey attach` start one in the background when none runs.
    """


@host.command()
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each host.")
def status(as_json: bool) -> int:
    """Say where the host runs. The exit code is 1 if none does."""
    home = Home.locate()
    statuses = event_loop.run(_statuses(home))
    for each in statuses:
        if as_json:
            say_json(each)
        else:
            say(_describe(each, home))
    if not (statuses or as_json):
        say("No host is running. `covey chat` or `covey web` starts one.")
    return 0 if statuses else FAILED


@host.command()
def stop() -> None:
    """End the host and its jobs. Open turns go on when a host starts again."""
    if url := os.environ.get("COVEY_URL"):
        raise invalid(f"COVEY_URL names the host at {url}. Stop that one on its own machine.")
    stopped = event_loop.run(_stop_all(Home.locate()))
    for each in stopped:
        say(f"Stopped the host at {each.url}. Open turns go on when a host starts again.")
    if not stopped:
        say("No host is running.")


@host.command()
def pair() -> None:
    """Show a QR code that signs a phone in."""
    import segno

    pairing = event_loop.run(_pairing(Home.locate()))
    for each in pairing["links"]:
        segno.make_qr(each["link"]).terminal(compact=True)
        say(each["link"])
    say(f"It signs one device in, within {pairing['seconds'] // 60} minutes.")


@host.command(hidden=True)
def serve() -> int:
    """Be the background host, unless the home has a host."""
    exit_on_stop()
    from covey.cli import hosting
    from covey.host.host import HostOptions

    return event_loop.run(hosting.serve_in_background(Home.locate(), HostOptions(resident=True)))


async def _pairing(home: Home) -> Any:
    for running in await _settled_hosts(home):
        if (pairing := await request_pairing(running.url, running.link_token))["links"]:
            return pairing
    raise invalid(
        "No host of this home listens where a phone can reach it. Run `covey host stop`, and then "
        "`covey web --host 0.0.0.0`, or `covey web --public-url URL` behind a proxy."
    )


async def _statuses(home: Home) -> list[HostStatus]:
    if url := os.environ.get("COVEY_URL"):
        return [await _ask_status(url, None)]
    statuses = []
    for running in await _settled_hosts(home):
        found = await _ask_status(running.url, own_token(home))
        found.pid, found.in_background = running.pid, running.in_background
        statuses.append(found)
    return statuses


async def _settled_hosts(home: Home) -> list[RunningHost]:
    """A host that is just starting is waited for."""
    if not home.path.exists():
        return []
    async with starting(home):
        hosts = running_hosts(home)
        if not hosts:
            check_no_earlier_host(home)
        return hosts


async def _ask_status(url: str, token: str | None) -> HostStatus:
    async with Client.connect(url, token) as client:
        version = (await client.call(HostDescribe())).version
        working = [each async for each in all_sessions(client) if each.status != "idle"]
    return HostStatus(url, version, len(working))


def _describe(status: HostStatus, home: Home) -> str:
    lines = [f"Covey {status.version} is running at {status.url}"]
    if status.pid is not None:
        where = f"in the background; its log is {home.host_log}"
        lines.append(f"Process {status.pid}, {where if status.in_background else 'by `covey web`'}")
    lines.append(f"Sessions at work: {status.working}")
    if status.pid is not None and status.version != VERSION:
        lines.append(other_version(status.version))
    return "\n".join(lines)


async def _stop_all(home: Home) -> list[RunningHost]:
    hosts = await _settled_hosts(home)
    if not hosts:
        return []
    names = set(living_residents(home.processes))
    home.host_stopped.touch()
    for running in hosts:
        with suppress(ProcessLookupError):
            os.kill(running.pid, signal.SIGTERM)
            os.kill(running.pid, signal.SIGCONT)  # A suspended process handles no signal.
    try:
        async with asyncio.timeout(STOP_SECONDS):
            while names.intersection(living_residents(home.processes)):  # noqa: ASYNC110
                await asyncio.sleep(POLL_SECONDS)
    except TimeoutError:
        pids = " ".join(str(running.pid) for running in hosts)
        message = f"The host has not ended within {STOP_SECONDS} s. `kill -9 {pids}` loses nothing."
        raise CoveyError("unavailable", message) from None
    return hosts
