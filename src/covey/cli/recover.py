"""`covey recover`."""

import time
from pathlib import Path

import click

from covey.cli.embedded import with_client
from covey.cli.output import complain, say
from covey.client.client import Client
from covey.common.presence import living_processes
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.sessions import SessionImport
from covey.settings.home import Home
from covey.store.upkeep import find_damage, salvage_logs


@click.command(short_help="Save the sessions of a corrupt database.")
@click.argument(
    "file",
    required=False,
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
)
def recover(file: Path | None) -> None:
    """Set a corrupt database aside, and copy what can be read of its sessions to a new one.

    With FILE, copy the sessions of that database into the home's, and set nothing aside.
    """
    damaged = file or _set_aside(Home.locate())
    with_client(lambda client: _import_sessions(client, damaged))


def _set_aside(home: Home) -> Path:
    if not find_damage(home.database):
        raise invalid(f"{home.database} is not corrupt, so there is nothing to recover.")
    if living_processes(home.processes):
        raise invalid("Covey still runs on this home. Stop all of its processes first.")
    folder = home.path / time.strftime("corrupt-%Y%m%d-%H%M%S")
    folder.mkdir(mode=0o700)
    # The database goes first: without it, SQLite ignores a write-ahead log that is left behind.
    for file in sorted(home.path.glob(f"{home.database.name}*")):
        file.rename(folder / file.name)
    say(f"The corrupt database is now {folder / home.database.name}.")
    return folder / home.database.name


async def _import_sessions(client: Client, damaged: Path) -> None:
    recovered = 0
    for session_id, events, is_cut, lost_images in salvage_logs(damaged):
        if not events:
            complain(f"Session {session_id} is lost, because the start of its log is.")
            continue
        try:
            await client.call(SessionImport(session_id, events))
        except CoveyError as error:
            if error.code == "storage":
                raise
            complain(f"Session {session_id} was not recovered. {error.message}")
            continue
        recovered += 1
        if is_cut:
            complain(f"Session {session_id} has lost what followed its event {len(events)}.")
        if lost_images:
            complain(f"Session {session_id} has lost {lost_images} of its images.")
    say(f"Sessions recovered: {recovered}.")
