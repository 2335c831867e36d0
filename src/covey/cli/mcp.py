"""`covey mcp`."""

import asyncio
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import click

from covey.cli import event_loop
from covey.cli.browser import show_in_browser
from covey.cli.embedded import with_client
from covey.cli.finding import find_session
from covey.cli.output import complain, note, printable, say, say_json
from covey.client.client import Client
from covey.protocol.base import JsonObject
from covey.protocol.errors import CoveyError
from covey.protocol.methods import mcp as api
from covey.protocol.mount_wording import describe_mounts, describe_servers
from covey.protocol.mounts import Mount

Command = TypeVar("Command", bound=Callable[..., object])

folder_option = click.option("-C", "folder", metavar="DIR", help="The folder. Default: this one.")
project_option = click.option(
    "--project", is_flag=True, help="In the folder's .mcp.json, not in the home's mcp.json."
)


def place_options(command: Command) -> Command:
    session_option = click.option("--session", metavar="ID", help="A session's, not a folder's.")
    return folder_option(session_option(command))


@click.group(short_help="List, add, remove, reload and log in to MCP servers, or be one.")
def mcp() -> None:
    """Work with MCP servers."""


@mcp.command("list")
@place_options
@click.option("--tools", is_flag=True, help="Show each server's tools and prompts.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_servers(folder: str | None, session: str | None, tools: bool, as_json: bool) -> None:
    """Start the folder's servers and show how each fares, or show a session's stored states."""

    async def work(client: Client) -> api.McpServers:
        session_id = await _session_id(client, session)
        return await client.call(api.McpList(session_id, folder, connect=tools or not session))

    found = with_client(work)
    if as_json:
        say_json(found)
    else:
        say(printable(describe_servers(found, with_tools=tools)))


@mcp.command()
@click.argument("name")
@click.argument("target", nargs=-1, required=True, metavar="URL | -- COMMAND [ARG...]")
@click.option("-e", "--env", multiple=True, metavar="NAME=VALUE", help="For a command.")
@click.option("-H", "--header", multiple=True, metavar="'NAME: VALUE'", help="For a URL.")
@click.option("-t", "--transport", type=click.Choice(["stdio", "http", "sse"]))
@click.option("--replace", is_flag=True, help="Replace a server of the same name.")
@project_option
@folder_option
def add(
    name: str,
    target: tuple[str, ...],
    env: tuple[str, ...],
    header: tuple[str, ...],
    transport: str | None,
    replace: bool,
    project: bool,
    folder: str | None,
) -> None:
    """Add a server. Write ${NAME} in a value to keep a secret in the environment."""
    entry: JsonObject = {"type": transport} if transport else {}
    if transport in ("http", "sse") or re.match("https?://", target[0]):
        if env or target[1:]:
            raise click.UsageError("A URL takes neither --env nor arguments.")
        entry = {"type": "sse" if target[0].endswith("/sse") else "http"} | entry
        entry |= {"url": target[0], "headers": _pairs(header, ":", "--header")}
    else:
        if header:
            raise click.UsageError("A command takes no --header.")
        entry |= {"command": target[0], "args": target[1:], "env": _pairs(env, "=", "--env")}
    entry = {key: value for key, value in entry.items() if value}
    request = api.McpAdd(name, entry, _project(project, folder), replace)
    saved = with_client(lambda client: client.call(request))
    say(f"Added {name} to {saved.file}. `covey mcp list` shows whether it starts.")


@mcp.command()
@click.argument("name")
@project_option
@folder_option
def remove(name: str, project: bool, folder: str | None) -> None:
    """Remove a server."""
    saved = with_client(lambda client: client.call(api.McpRemove(name, _project(project, folder))))
    say(f"Removed {name} from {saved.file}.")


@mcp.command()
@click.argument("name", required=False)
@place_options
def reload(name: str | None, folder: str | None, session: str | None) -> int:
    """Restart one server or all, for every session that shares it. Exits with 1 if one fails."""

    async def work(client: Client) -> api.Reloaded:
        return await client.call(api.McpReload(await _session_id(client, session), name, folder))

    return _show([mount for mount in with_client(work).mounts if name in (None, mount.server)])


@mcp.command()
@click.argument("name")
@place_options
@click.option("--no-open", is_flag=True, help="Only print the address of the login page.")
def login(name: str, folder: str | None, session: str | None, no_open: bool) -> int:
    """Log in to a server by OAuth, in a browser on this or any other machine."""

    async def work(client: Client) -> Mount:
        page = await client.call(api.McpLogin(name, await _session_id(client, session), folder))
        say(page.url)
        note(
            "Log in at that address. If your browser is on another machine, it ends at a page "
            "that does not load: paste that page's address here."
        )
        if not no_open:
            show_in_browser(page.url)
        pasting = asyncio.create_task(_pass_on_pasted(client, page.login_id))
        try:
            return await client.call(api.McpFinishLogin(page.login_id))
        finally:
            pasting.cancel()

    return _show([with_client(work)])


@mcp.command()
@click.argument("name")
@place_options
def logout(name: str, folder: str | None, session: str | None) -> None:
    """Revoke and forget a server's tokens."""

    async def work(client: Client) -> None:
        await client.call(api.McpLogout(name, await _session_id(client, session), folder))

    with_client(work)
    say(f"Logged out of {name}.")


@mcp.command()
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    default=".",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder. Default: this one.",
)
def serve(folder: Path) -> None:
    """Give Covey's team tools to another agent, as an MCP server on stdio."""
    from covey.doors.mcp.server import serve_stdio

    event_loop.run(serve_stdio(folder))


async def _session_id(client: Client, prefix: str | None) -> str | None:
    return None if prefix is None else (await find_session(client, prefix)).session_id


def _project(project: bool, folder: str | None) -> str | None:
    if folder and not project:
        raise click.UsageError("-C goes with --project.")
    return (folder or ".") if project else None


def _pairs(given: tuple[str, ...], separator: str, option: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in given]
    if not all(name.strip() and found for name, found, _ in parts):
        raise click.UsageError(f"{option} takes NAME{separator}VALUE.")
    return {name.strip(): value.lstrip() if separator == ":" else value for name, _, value in parts}


def _show(mounts: list[Mount]) -> int:
    say(printable(describe_mounts(mounts)))
    return 1 if any(mount.error for mount in mounts) else 0


async def _pass_on_pasted(client: Client, login_id: str) -> None:
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        # Unbuffered, since a thread that holds the lock of `sys.stdin` breaks Python's exit.
        with suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as stdin:
            for line in stdin:
                loop.call_soon_threadsafe(lines.put_nowait, line)

    threading.Thread(target=read, daemon=True).start()
    while True:
        address = (await lines.get()).decode(errors="replace")
        try:
            await client.call(api.McpFinishLogin(login_id, address))
        except CoveyError as error:
            if error.details.field == "$.address":  # The wait for the browser reports any other.
                complain(error.message)
