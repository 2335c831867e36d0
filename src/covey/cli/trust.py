"""`covey trust`."""

import click

from covey.cli.embedded import with_client
from covey.cli.output import say
from covey.protocol.base import well_formed
from covey.protocol.errors import invalid
from covey.protocol.methods.acceptance import AcceptanceList
from covey.protocol.methods.folders import FolderTrust


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--remove", is_flag=True, help="Stop trusting it.")
def trust(folder: str, remove: bool) -> None:
    """Let the project settings in DIR and below it load.

    They can change providers and permissions, so read what is in .covey/ first.
    """
    if well_formed(folder) != folder:
        raise invalid(f"The path of {folder!r} is not valid UTF-8 text.")
    result = with_client(lambda client: client.call(FolderTrust(folder, trusted=not remove)))
    if not result.trusted:
        say(f"{result.path} is not trusted: its settings and allow rules are ignored.")
        return
    say(f"{result.path} and the folders below it are trusted.")
    if with_client(lambda client: client.call(AcceptanceList(folder))).changes:
        say("What commands have changed in its settings still waits. `covey accept` shows it.")
    if result.needs_trust:
        say(
            "The repository has settings above it, which stay ignored until that folder is trusted."
        )
