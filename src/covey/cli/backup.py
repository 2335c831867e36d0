"""`covey backup`."""

import click

from covey.cli.embedded import with_client
from covey.cli.output import say
from covey.protocol.errors import invalid
from covey.protocol.methods.host import HostBackup
from covey.settings.home import Home


@click.command(short_help="Copy the home, even while Covey runs.")
@click.argument("folder", metavar="DIR")
def backup(folder: str) -> None:
    """Copy the home to the new folder DIR: sessions, checkpoints, settings and keys.

    The copy is a home itself. To go back to it, stop Covey and put it in the home's place.
    """
    if not (database := Home.locate().database).exists():
        raise invalid(f"There is nothing to back up: {database} does not exist.")
    made = with_client(lambda client: client.call(HostBackup(folder)))
    say(f"The backup is in {made.path} ({made.size / 1e6:.1f} MB). It holds your keys.")
