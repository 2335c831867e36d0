"""`covey web`: the long-running host."""

import asyncio
import errno
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from covey.cli.output import complain
from covey.cli.signals import stop_signals
from covey.protocol.errors import CoveyError, invalid
from covey.settings.home import Home

if TYPE_CHECKING:
    from covey.host.host import Host
    from covey.host.services import HostOptions

DEFAULT_ADDRESS = "127.0.0.1"
DEFAULT_PORT = 4680
EXIT_CODES = {signal.SIGTERM: 0, signal.SIGINT: 130, signal.SIGHUP: 129}
OPEN_FILES = 10_240 if sys.platform == "darwin" else 65_536
SHORTEST_SAFE_TOKEN = 16


def _public_url(context: click.Context, option: click.Parameter, url: str | None) -> str | None:
    if url is None:
        return None
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}/"
    raise click.BadParameter("expected a URL such as https://covey.example.com/")


def _names(context: click.Context, option: click.Parameter, names: list[str]) -> tuple[str, ...]:
    if any("/" in name or "*" in name for name in names):
        raise click.BadParameter("expected one host name, such as desktop.local")
    return tuple(names)


@click.command()
@click.option(
    "--host",
    "address",
    default=DEFAULT_ADDRESS,
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen. 0.0.0.0 lets other machines in.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    metavar="PORT",
    help="0 takes any free port.",
)
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    callback=_names,
    metavar="NAME",
    help="Answer to this host name too. May be repeated.",
)
@click.option(
    "--public-url",
    callback=_public_url,
    metavar="URL",
    help="The address at which a reverse proxy shows this host.",
)
@click.option(
    "--extension",
    "extensions",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Load this extension in every session. May be repeated.",
)
def web(
    address: str,
    port: int,
    no_open: bool,
    names: tuple[str, ...],
    public_url: str | None,
    extensions: tuple[Path, ...],
) -> None:
    """Run the host, with the web app and the API."""
    for number in stop_signals():  # until `serve` takes them, there is nothing to put in order
        signal.signal(number, lambda number, _: sys.exit(EXIT_CODES[signal.Signals(number)]))

    from covey.host.services import HostOptions

    hosting = serve(
        Home.locate(),
        HostOptions(resident=True, extensions=extensions),
        address=address,
        port=port,
        open_browser=not no_open,
        names=names,
        public_url=public_url,
    )
    sys.exit(asyncio.run(hosting))


async def serve(
    home: Home,
    options: "HostOptions",
    *,
    address: str = DEFAULT_ADDRESS,
    port: int,
    open_browser: bool,
    names: tuple[str, ...] = (),
    public_url: str | None = None,
    prepare: "Callable[[Host], Awaitable[None]] | None" = None,
) -> int:
    """Host `home` until a signal comes, and return the exit code.

    `prepare` runs once the host is up, before anybody is let in.
    """
    stopped = _exit_code_on_signal()

    from covey.doors.http.addresses import urls_of
    from covey.doors.http.app import build_app
    from covey.doors.http.authentication import Tickets
    from covey.doors.http.server import serving
    from covey.doors.http.site import Site
    from covey.host.access import Access, new_secret
    from covey.host.host import Host
    from covey.settings.settings import Settings

    _raise_open_file_limit()
    link_token = new_secret()
    tokens = [link_token, *_take_own_token()]
    site = Site((address, *names), public_url)
    tickets = Tickets()
    try:
        # Opening the host takes up open turns, so whatever can stop the start comes first.
        Settings(home).config()
        with _listen(address, port) as listener:
            async with Host.open(home, options) as host:
                if prepare:
                    await prepare(host)
                app = build_app(host, Access(host.services.store, tokens), site, tickets=tickets)
                async with serving(app, listener):
                    await _announce(host, listener, public_url, link_token)
                    if open_browser:
                        # The link stays on the browser's command line, where `ps` shows it.
                        _open_browser(f"{urls_of(listener)[0]}?token={tickets.issue(link_token)}")
                    return await stopped
    except CoveyError as error:
        complain(error.message)
        return 2


def _exit_code_on_signal() -> "asyncio.Future[int]":
    loop = asyncio.get_running_loop()
    stopped: asyncio.Future[int] = loop.create_future()

    def stop(code: int) -> None:
        if not stopped.done():
            stopped.set_result(code)

    for number in stop_signals():
        loop.add_signal_handler(number, stop, EXIT_CODES[number])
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
    from covey.doors.http.server import listen

    try:
        return listen(address.strip("[]"), port)
    except (OSError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            message = f"Port {port} is in use, perhaps by another Covey. Choose one with --port."
            raise invalid(message) from None
        raise invalid(f"Cannot listen on {address}, port {port}: {error}") from None


async def _announce(
    host: "Host", listener: socket.socket, public_url: str | None, token: str
) -> None:
    """Print how to get in, all at once for a program that waits for it."""
    from covey.doors.http.addresses import is_loopback, urls_of

    urls = urls_of(listener) + ([public_url] if public_url else [])
    links = [f"{url}?token={token}" for url in urls]
    sandbox = await host.services.processes.sandbox()
    lines = ["Covey is running. Sign in with:", "", *(f"  {link}" for link in links), ""]
    lines.append("Sandbox: on." if sandbox.available else f"Sandbox: off. {sandbox.reason}")
    if not is_loopback(listener):
        lines.append("Other machines can connect, over plain HTTP. Use a network that you trust.")
    click.echo("\n".join(lines))


def _open_browser(link: str) -> None:
    import webbrowser

    # Without a desktop, `webbrowser` would start a text browser on the host's own terminal.
    has_desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if has_desktop or sys.platform == "darwin":
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
