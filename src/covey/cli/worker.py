"""`covey worker`."""

from pathlib import Path

import click

from covey.cli import event_loop
from covey.machine.bridge import run_bridge
from covey.settings.home import Home


@click.command(short_help="Serve this machine to a host, on standard input and output.")
@click.option(
    "--home",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Keep checkpoints and outputs here, and not in `worker` within COVEY_HOME.",
)
@click.option("--listener", type=int, hidden=True)
def worker(home: Path | None, listener: int | None) -> int:
    """Run tools, commands and all else that touches a folder, for the host that started this.

    The host's settings replace those in the worker's home, which is why it has one of its own.
    """
    if home is None or listener is None:
        return run_bridge(home)
    from covey.machine.worker import serve_socket

    event_loop.run(serve_socket(Home(home), listener))
    return 0
