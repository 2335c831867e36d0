"""`covey demo`: the real host on a sample project, with a scripted model."""

import os
import signal
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import TYPE_CHECKING

import click

from covey.cli import event_loop
from covey.cli.signals import exit_on_stop

if TYPE_CHECKING:
    from covey.host.host import Host


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="By default, any free port.",
)
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option("--until-input-ends", is_flag=True, hidden=True)
def demo(port: int, no_open: bool, until_input_ends: bool) -> int:
    """Try Covey on a sample project, with a scripted model and no key."""
    click.echo("Setting up the demo. Its model is scripted, and all is removed when it ends.")
    _forget_own_models()
    if until_input_ends:
        exit_on_stop()
        Thread(target=_stop_when_input_ends, daemon=True).start()
    with TemporaryDirectory(prefix="covey-demo-") as temporary:
        return event_loop.run(_host_demo(Path(temporary).resolve(), port, open_browser=not no_open))


async def _host_demo(folder: Path, port: int, *, open_browser: bool) -> int:
    from covey.cli.hosting import Listening, serve
    from covey.client.client import client_over
    from covey.client.in_process import InProcessTransport
    from covey.host.host import HostOptions
    from covey.testing.demo import Demo

    sample = Demo(folder)

    async def stage(host: "Host") -> None:
        async with client_over(InProcessTransport(host)) as covey:
            await sample.stage(covey)

    options = HostOptions(resident=True, demo=True)
    async with sample.model_running():
        with chdir(sample.project):
            home, listening = sample.home, Listening(port=port)
            return await serve(home, options, listening, open_browser=open_browser, prepare=stage)


def _stop_when_input_ends() -> None:
    """For the host that started this demo. It writes a byte when it stops, and none if it dies."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _forget_own_models() -> None:
    """The demo must never spend anybody's money."""
    from covey.models.presets import KEY_VARIABLES

    for name in ("COVEY_MODEL", *KEY_VARIABLES):
        os.environ.pop(name, None)
