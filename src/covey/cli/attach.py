"""`covey attach`."""

import click

from covey.cli.signals import interrupt_on_stop


@click.command(short_help="Join a session in this terminal.")
@click.argument("session", metavar="[ID]", required=False)
def attach(session: str | None) -> int:
    """Show a session's recent history, and join in as in `covey chat`.

    The start of an ID is enough. Without one, it is this folder's session that is at work, or else
    its latest. If this folder has none, every folder counts.
    """
    interrupt_on_stop()
    from covey.cli.chat.start import start_chat

    return start_chat(None, attach_to=session)
