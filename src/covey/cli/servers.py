"""`covey servers`, and the links in replies that lead to a folder's servers."""

import re

import click

from covey.cli.embedded import with_client
from covey.cli.output import say, visible
from covey.client.client import Client
from covey.protocol.methods.network import FolderServer, NetworkServers
from covey.protocol.methods.sessions import SessionList

_CODE_OR_LINK = re.compile(
    r"^ *(```|~~~).*?(?:^ *\1|\Z)|(https?)://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)",
    re.DOTALL | re.MULTILINE,
)


@click.command(short_help="List the servers that sandboxed commands run.")
def servers() -> None:
    """List the servers that sandboxed commands run, each with its folder, its port there, and the
    address at which your browser reaches it."""
    say("\n".join(with_client(_lines)) or "No sandboxed command runs a server.")


async def _lines(client: Client) -> list[str]:
    page = await client.call(SessionList())
    sessions = list(page.sessions)
    while page.next:
        page = await client.call(SessionList(after=page.next))
        sessions += page.sessions
    folders = {session.cwd: session.session_id for session in sessions}
    return [
        f"http://localhost:{server.public_port}  port {server.port} in {visible(folder)}"
        for folder, session_id in sorted(folders.items())
        for server in (await client.call(NetworkServers(session_id))).servers
    ]


def correct_links(text: str, servers: list[FolderServer]) -> str:
    """Blocks of code stay as they are, since they may be meant for the folder's own commands."""
    moved = {str(each.port): each.public_port for each in servers if each.port != each.public_port}

    def correct(match: re.Match[str]) -> str:
        return f"{match[2]}://localhost:{moved[match[3]]}" if match[3] in moved else match[0]

    return _CODE_OR_LINK.sub(correct, text)
