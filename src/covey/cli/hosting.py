"""The long-running host behind its HTTP door, for `covey web`, `demo` and `chat`."""

import asyncio
import errno
import os
import resource
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import click
from msgspec import Struct

from covey.app import open_host
from covey.cli.background import (
    RunningHost,
    check_no_earlier_host,
    other_version,
    own_token,
    publish,
    request_pairing,
    running_hosts,
    starting,
)
from covey.cli.browser import show_in_browser
from covey.cli.group import WRONG_USAGE
from covey.cli.output import complain
from covey.cli.signals import HOST_EXIT_CODES, stop_signals
from covey.common.own_ports import marked_as_own
from covey.common.serving import listen, serving
from covey.doors.http.app import build_app
from covey.doors.http.previews import serving_previews
from covey.doors.http.site import Site, is_loopback, urls_of
from covey.host.access import Access, new_secret
from covey.host.host import Host, HostOptions
from covey.protocol.base import DEFAULT_ADDRESS, DEFAULT_PORT, DEFAULT_PREVIEW_PORT
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.host import HostDescribe
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.version import VERSION

OPEN_FILES = 10_240 if sys.platform == "darwin" else 65_536
SHORTEST_SAFE_TOKEN = 16


class Listening(Struct, frozen=True):
    """Where a host takes requests, and under which names."""

    address: str = DEFAULT_ADDRESS
    port: int | None = None
    """None if the person has not chosen one."""
    names: tuple[str, ...] = ()
    public_url: str | None = None
    preview_url: str | None = None
    preview_port: int = DEFAULT_PREVIEW_PORT

    def is_met_by(self, host: RunningHost) -> bool:
        """`--port 0` beside another `covey web` is how one asks for a second host."""
        ports = (None, urlsplit(host.url).port, *([0] if host.in_background else []))
        return self == Listening(port=self.port) and self.port in ports


async def serve(
    home: Home,
    options: HostOptions,
    listening: Listening,
    *,
    open_browser: bool,
    prepare: Callable[[Host], Awaitable[None]] | None = None,
) -> int:
    """Host `home` until a signal comes, or show the way to its running host. Gives the exit code.

    `prepare` runs once the host is up, before anybody is let in.
    """
    stopped = _exit_code_on_signal()
    try:
        async with AsyncExitStack() as stack:
            async with starting(home):
                others = running_hosts(home)
                running = next(filter(listening.is_met_by, others), None)
                if running and not options.extensions:
                    return await _show_running(running, open_browser=open_browser)
                listener = stack.enter_context(_listen(listening, others))
                host, running = await _start(stack, home, options, listening, listener, prepare)
            await _announce(host, listener, listening.public_url, running.link_token)
            if open_browser:
                await _open_browser(running)
            return await stopped
    except CoveyError as error:
        complain(error.message)
        return WRONG_USAGE


async def serve_in_background(home: Home, options: HostOptions) -> int:
    """Like `serve`, but it prints no link, and takes another port if the usual one is in use."""
    stopped = _exit_code_on_signal()
    async with AsyncExitStack() as stack:
        async with starting(home):
            if running_hosts(home):
                return 0
            check_no_earlier_host(home)
            listener = stack.enter_context(listen_in_background(home))
            await _start(stack, home, options, Listening(), listener, in_background=True)
        return await stopped


async def _start(
    stack: AsyncExitStack,
    home: Home,
    options: HostOptions,
    listening: Listening,
    listener: socket.socket,
    prepare: Callable[[Host], Awaitable[None]] | None = None,
    *,
    in_background: bool = False,
) -> tuple[Host, RunningHost]:
    _raise_open_file_limit()
    running = RunningHost(urls_of(listener)[0], os.getpid(), VERSION, in_background, new_secret())
    tokens = [running.link_token, *_take_given_token()]
    with _unless_disk_is_full():
        tokens.append(own_token(home))
    # Opening the host takes up open turns, so whatever can stop the start comes first.
    Settings(home).config()
    stack.enter_context(marked_as_own(listener.fileno()))
    host = await stack.enter_async_context(open_host(home, options))
    if prepare:
        await prepare(host)
    names = (listening.address, *listening.names)
    site = Site(
        names, listening.public_url, listener, listening.preview_url, listening.preview_port
    )
    access = Access(host.store, tokens)
    await stack.enter_async_context(serving_previews(host, access, site, listener.getsockname()[0]))
    await stack.enter_async_context(serving(build_app(host, access, site), listener))
    with _unless_disk_is_full():
        publish(home, host.store.presence.name, running)
    return host, running


@contextmanager
def _unless_disk_is_full() -> Iterator[None]:
    """A browser can still use such a host, and delete sessions to make room."""
    try:
        yield
    except OSError as error:
        complain(f"`covey chat` will not find this host: {error}")


async def _show_running(running: RunningHost, *, open_browser: bool) -> int:
    if running.version != VERSION:
        raise invalid(other_version(running.version))
    link = f"{running.url}?token={running.link_token}"
    click.echo(f"Covey is running already. Sign in with:\n\n  {link}\n\n`covey host stop` ends it.")
    if open_browser:
        await _open_browser(running)
    return 0


async def _open_browser(running: RunningHost) -> None:
    """The link stays on the browser's command line, where `ps` shows it, so it works only once."""
    pairing = await request_pairing(running.url, running.link_token)
    show_in_browser(f"{running.url}?token={pairing['ticket']}")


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


def _take_given_token() -> list[str]:
    """Out of the environment, so that no child inherits it."""
    token = os.environ.pop("COVEY_TOKEN", "").strip()
    if 0 < len(token) < SHORTEST_SAFE_TOKEN:
        click.echo("Warning: COVEY_TOKEN is short enough to guess. Use `covey token`.", err=True)
    return [token] if token else []


def listen_in_background(home: Home) -> socket.socket:
    """A host that cannot have the usual port keeps its other one, so open tabs find it again."""
    with suppress(OSError):
        return listen(DEFAULT_ADDRESS, DEFAULT_PORT)
    with suppress(OSError, ValueError, OverflowError):
        return listen(DEFAULT_ADDRESS, int(home.host_port.read_text()))
    listener = listen(DEFAULT_ADDRESS, 0)
    home.host_port.write_text(str(listener.getsockname()[1]))
    return listener


def _listen(listening: Listening, others: list[RunningHost]) -> socket.socket:
    address, port = listening.address, DEFAULT_PORT if listening.port is None else listening.port
    try:
        return listen(address.strip("[]"), port)
    except (OSError, TypeError) as error:
        if not (isinstance(error, OSError) and error.errno == errno.EADDRINUSE):
            raise invalid(f"Cannot listen on {address}, port {port}: {error}") from None
    if any(urlsplit(other.url).port == port for other in others):
        raise invalid(
            f"Port {port} is in use by this home's host, which was started with other options. "
            "End it with `covey host stop`, or choose another port with --port."
        )
    raise invalid(f"Port {port} is in use, perhaps by another Covey. Choose one with --port.")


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
    if public_url or not is_loopback(listener):
        lines.append("`covey host pair` shows a QR code that signs a phone in.")
    click.echo("\n".join(lines))
