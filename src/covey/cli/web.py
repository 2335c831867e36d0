"""`covey web`: its options. What is slow to import waits until signals are handled."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import click

from covey.cli.signals import exit_on_stop
from covey.protocol.base import DEFAULT_ADDRESS, DEFAULT_PORT, DEFAULT_PREVIEW_PORT, is_web_address


def _public_url(context: click.Context, option: click.Parameter, url: str | None) -> str | None:
    if url is None:
        return None
    if not is_web_address(url):
        raise click.BadParameter("expected a URL such as https://covey.example.com/")
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}/"


def _preview_url(context: click.Context, option: click.Parameter, url: str | None) -> str | None:
    if url is not None and not re.fullmatch(r"https?://\*(\.[\w-]+)+(:\d+)?/?", url):
        raise click.BadParameter("expected a URL such as https://*.preview.example.com")
    return url and url.rstrip("/")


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
    metavar="PORT",
    help=f"0 takes any free port.  [default: {DEFAULT_PORT}]",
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
    "--preview-url",
    callback=_preview_url,
    metavar="URL",
    help="Where a reverse proxy shows previews, such as https://*.preview.example.com.",
)
@click.option(
    "--preview-port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PREVIEW_PORT,
    show_default=True,
    metavar="PORT",
    help="With --preview-url, the one port of all previews.",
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
    port: int | None,
    no_open: bool,
    names: tuple[str, ...],
    public_url: str | None,
    preview_url: str | None,
    preview_port: int,
    extensions: tuple[Path, ...],
) -> int:
    """Run the host, with the web app and the API, or open the one that runs already."""
    exit_on_stop()
    from covey.cli import event_loop
    from covey.cli.hosting import Listening, serve
    from covey.host.host import HostOptions
    from covey.settings.home import Home

    hosting = serve(
        Home.locate(),
        HostOptions(resident=True, extensions=extensions),
        Listening(address, port, names, public_url, preview_url, preview_port),
        open_browser=not no_open,
    )
    return event_loop.run(hosting)
