"""`/mcp`, and the slash commands of the servers' prompts."""

import shlex
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from covey.common.locations import Location
from covey.features.mcp.caller import Caller
from covey.features.mcp.catalog import Prompt, RequestError, UnavailableError, name_prompts
from covey.features.mcp.pool import Pool
from covey.features.mcp.server import Server
from covey.features.mcp.stored import shares_of
from covey.features.mcp.tools import Content
from covey.host.feature import SlashCommand
from covey.host.table import MethodTable
from covey.protocol.errors import CoveyError, ErrorDetails, invalid, not_found
from covey.protocol.events import Input
from covey.protocol.methods import mcp
from covey.protocol.methods.sessions import Command, SessionPrompt
from covey.protocol.mount_wording import describe_mounts, describe_servers
from covey.protocol.seats import owner_of_paths
from covey.protocol.state import SessionState
from covey.store.store import Store

USAGE = "[tools | reload [SERVER] | off SERVER [TOOL] | on SERVER [TOOL] | login SERVER]"


async def commands_of(
    store: Store, table: MethodTable, session: SessionState
) -> list[SlashCommand]:
    shares = await store.read(lambda tx: shares_of(tx, session.session_id).values())
    own = Command("mcp", "Show, reload or switch the MCP servers", USAGE)
    prompts = name_prompts({share.server: share.prompts for share in shares})
    return [
        SlashCommand(own, partial(_manage, table)),
        *(
            SlashCommand(
                Command(name, prompt.description or f"A prompt of {server}", prompt.usage),
                partial(_send_prompt, table, name),
            )
            for name, (server, prompt) in sorted(prompts.items())
        ),
    ]


async def with_prompt(store: Store, pool: Pool, session: SessionState, new: Input) -> Input:
    """Put a server's prompt in place of its command."""
    command, *args = new.text[1:].split(maxsplit=1)
    is_stored = await store.read(lambda tx: tx.find(session.session_id) is not None)
    # Until a new session is stored, the servers of its folder stand in for its own.
    folder = Location(owner_of_paths(session.machine), Path(session.cwd))
    mounted = await pool.mount(session.session_id if is_stored else folder)

    def find() -> tuple[str, Prompt] | None:
        offered = {name: each.catalog.prompts for name, each in mounted.servers.items()}
        return name_prompts(offered).get(command)

    if find() is None:
        await mounted.wait_settled()
    if (found := find()) is None:
        raise not_found("command", f"/{command}")
    server, prompt = found
    content = await _expand(mounted.servers[server], prompt, "".join(args).strip())
    return replace(new, text="\n\n".join(content.texts), images=[*new.images, *content.images])


async def _manage(table: MethodTable, session: SessionState, args: str) -> str:
    session_id = session.session_id
    match args.split():
        case [] | ["tools"]:
            found = await table.request(mcp.McpList(session_id, connect=bool(args)))
            return describe_servers(found, with_tools=bool(args))
        case ["reload" | "reconnect", *name]:
            reloaded = await table.request(mcp.McpReload(session_id, " ".join(name) or None))
            return describe_mounts(reloaded.mounts)
        case ["on" | "off" as position, server, *tool] if len(tool) <= 1:
            await table.request(mcp.McpSwitch(session_id, server, position == "on", *tool))
            return f"{' of '.join([*tool, server])} is {position} for this session."
        case ["login", server]:
            page = await table.request(mcp.McpLogin(server, session_id))
            return f"Open this page in a browser on Covey's machine:\n{page.url}"
    raise invalid(f"Use /mcp {USAGE}", field="$.args")


async def _send_prompt(table: MethodTable, name: str, session: SessionState, args: str) -> str:
    """`with_prompt` fetches its text, as for a command that is typed as a message."""
    await table.request(SessionPrompt(session.session_id, f"/{name} {args}"))
    return f"Sent the prompt /{name}."


async def _expand(server: Server, prompt: Prompt, args: str) -> Content:
    name, arguments = server.config.name, _read_arguments(prompt, args)
    caller = Caller(name, server.config.tool_timeout)
    try:
        result = await server.request(
            caller, lambda connection: connection.get_prompt(prompt.name, arguments, caller)
        )
    except (UnavailableError, RequestError) as error:
        message = f"The MCP server {name} did not give its prompt {prompt.name}: {error}"
        raise CoveyError("unavailable", message, ErrorDetails(kind="MCP server", id=name)) from None
    return await Content.of([message["content"] for message in result["messages"]])


def _read_arguments(prompt: Prompt, args: str) -> dict[str, str]:
    """By position or as `name=value`. The last parameter takes all the words that are left."""
    names = [each.name for each in prompt.parameters]
    arguments, unnamed = {}, []
    for word in [args] if len(names) == 1 and args else _words(args):
        name, has_name, value = word.partition("=")
        if has_name and name in names:
            arguments[name] = value
        else:
            unnamed.append(word)
    free = [name for name in names if name not in arguments]
    if free and len(unnamed) > len(free):
        unnamed[len(free) - 1 :] = [" ".join(unnamed[len(free) - 1 :])]
    arguments |= dict(zip(free, unnamed, strict=False))
    is_complete = all(each.name in arguments for each in prompt.parameters if each.required)
    if not is_complete or len(unnamed) > len(free):
        usage = prompt.usage or "no arguments"
        raise invalid(f"The prompt {prompt.name} takes: {usage}", field="$.args")
    return arguments


def _words(args: str) -> list[str]:
    """Only double quotes group words, so that an apostrophe or a backslash stays text."""
    lexer = shlex.shlex(args, posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    try:
        return list(lexer)
    except ValueError:
        return args.split()
