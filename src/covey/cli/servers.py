"""`covey servers`."""

import click

from covey.cli.embedded import with_client
from covey.cli.finding import all_sessions
from covey.cli.output import say, visible
from covey.client.client import Client
from covey.protocol.methods.network import NetworkServers


@click.command(short_help="List the servers that sandboxed commands run.")
def servers() -> None:
    """List the servers that sandboxed commands run, each with its folder, its port there, and the
    address at which your browser reaches it."""
    say("\n".join(with_client(_lines)) or "No sandboxed command runs a server.")


async def _lines(client: Client) -> list[str]:
    """A server on another machine has no address on this one."""
    folders = {it.cwd: it.session_id async for it in all_sessions(client) if not it.machine}
    return [
        f"http://localhost:{server.public_port}  port {server.port} in {visible(folder)}"
        for folder, session_id in sorted(folders.items())
        for server in (await client.call(NetworkServers(session_id))).servers
    ]
