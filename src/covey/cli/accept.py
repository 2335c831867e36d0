"""`covey accept`."""

import sys

import click

from covey.cli.embedded import with_client
from covey.cli.output import complain, say, visible
from covey.protocol.base import well_formed
from covey.protocol.errors import invalid
from covey.protocol.methods.acceptance import AcceptanceAccept, AcceptanceList, WaitingChange

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "\\": "yellow"}


@click.command(short_help="Review and accept the settings that commands have changed.")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--yes", is_flag=True, help="Accept what is printed without asking.")
def accept(folder: str | None, yes: bool) -> int:
    """Show what commands have changed in files that run code or widen permissions, such as
    .covey/rules.toml or .mcp.json, and ask whether to accept it.

    With DIR, only what applies there or lies below it. Exits with 1 if something still waits.
    """
    if folder is not None and well_formed(folder) != folder:
        raise invalid(f"The path of {folder!r} is not valid UTF-8 text.")
    changes = with_client(lambda client: client.call(AcceptanceList(folder))).changes
    if not changes:
        say("No change waits for your acceptance.")
    left = [change for change in changes if not _offer(change, yes=yes)]
    if left and not sys.stdin.isatty():
        complain("Nothing was accepted, as there is no terminal to ask at. `--yes` accepts it.")
    return 1 if left else 0


def _offer(change: WaitingChange, *, yes: bool) -> bool:
    """Whether it was accepted."""
    click.secho(f"In {visible(change.folder)}:", bold=True)
    for line in visible(change.diff.replace("\r\n", "\n")).removesuffix("\n").split("\n"):
        click.secho(line, fg=_COLOURS.get(line[:1]))
    if not (yes or (sys.stdin.isatty() and click.confirm("Accept these changes?"))):
        return False
    with_client(lambda client: client.call(AcceptanceAccept(change.folder, change.fingerprint)))
    say("Accepted.")
    return True
