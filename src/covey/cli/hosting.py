"""The long-running host behind its HTTP door, for `covey web` and `covey demo`."""

import asyncio
import errno
import os
import resource
import socket
import sys
from collections.abc import Awaitable, Callable

import click

from covey.app import open_host
from covey.cli.browser import show_in_browser
from covey.cli.group import WRONG_USAGE
from covey.cli.output import complain
from covey.cli.signals import HOST_EXIT_CODES, stop_signals
from covey.common.own_ports import marked_as_own
from covey.common.serving import listen, serving
from covey.doors.http.app import build_app
from covey.doors.http.authentication import Tickets
from covey.doors.http.site import Site, is_loopback, urls_of
from covey.host.access import Access, new_secret
from covey.host.host import Host, HostOptions
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.host import HostDescribe
from covey.settings.home import Home
from covey.settings.settings import Settings

OPEN_FILES = 10_240 if sys.platform == "darwin" else 65_536
SHORTEST_SAFE_TOKEN = 16


async def serve(
    home: Home,
    options: HostOptions,
    *,
    address: str,
    port: int,
    open_browser: bool,
    names: tuple[str, ...] = (),
    public_url: str | None = None,
    prepare: Callable[[Host], Awaitable[None]] | None = None,
) -> int:
    """Host `home` until a signal comes, and return the exit code.

    `prepare` runs once the host is up, before anybody is let in.
    """
    stopped = _exit_code_on_signal()
    _raise_open_file_limit()
    link_token = new_secret()
    tokens = [link_token, *_take_own_token()]
    site = Site((address, *names), public_url)
    tickets = Tickets()
    try:
        # Opening the host takes up open turns, so whatever can stop the start comes first.
        Settings(home).config()
        with _listen(address, port) as listener, marked_as_own(listener.fileno()):
            async with open_host(home, options) as host:
                if prepare:
                    await prepare(host)
                app = build_app(host, Access(host.store, tokens), site, tickets=tickets)
                async with serving(app, listener):
                    await _announce(host, listener, public_url, link_token)
                    if open_browser:
                        # The link stays on the browser's command line, where `ps` shows it.
                        ticket = tickets.issue(link_token)
                        show_in_browser(f"{urls_of(listener)[0]}?token={ticket}")
                    return await stopped
    except CoveyError as error:
        complain(error.message)
        return WRONG_USAGE


def _exit_code_on_signal() -> "asyncio.Future[int]":
    loop = asyncio.get_running_loop()
    stopped: asyncio.Future[int] = loop.create_future()

    def stop(code: int) -> None:
        if not stopped.done():
            stopped.set_result(code)

    for number in stop_signals():
        loop.add_signal_handler(number, stop, HOST_EXIT_CODES[number])
    return stopped


def _raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _take_own_token() -> list[str]:
    """Out of the environment, so that no child inherits it."""
    token = os.environ.pop("COVEY_TOKEN", "").strip()
    if 0 < len(token) < SHORTEST_SAFE_TOKEN:
        click.echo("Warning: COVEY_TOKEN is short enough to guess. Use `covey token`.", err=True)
    return [token] if token else []


def _listen(address: str, port: int) -> socket.socket:
    try:
        return listen(address.strip("[]"), port)
    except (OSError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            message = f"Port {port} is in use, perhaps by another Covey. Choose one with --port."
            raise invalid(message) from None
        raise invalid(f"Cannot listen on {address}, port {port}: {error}") from None


async def _announce(
    host: Host, listener: socket.socket, public_url: str | None, token: str
) -> None:
    """Print how to get in, all at once for a program that waits for it."""
    urls = urls_of(listener) + ([public_url] if public_url else [])
    links = [f"{url}?token={token}" for url in urls]
    sandbox = (await host.request(HostDescribe())).sandbox
    lines = ["Covey is running. Sign in with:", "", *(f"  {link}" for link in links), ""]
    lines.append("Sandbox: on." if sandbox.available else f"Sandbox: off. {sandbox.reason}")
    if not is_loopback(listener):
        lines.append("Other machines can connect, over plain HTTP. Use a network that you trust.")
    click.echo("\n".join(lines))
