"""`/mcp`, and the commands of the servers' prompts."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from covey.features.mcp.pool import Pool
from covey.features.mcp.servers.catalog import Prompt
from covey.features.mcp.servers.prompts import expand, name_prompts, usage_of
from covey.features.mcp.stored import shares_of
from covey.host.feature import SlashCommand
from covey.protocol.errors import invalid, not_found
from covey.protocol.events import Input
from covey.protocol.methods import mcp
from covey.protocol.methods.sessions import Command, SessionPrompt
from covey.protocol.mount_wording import describe_mounts, describe_servers
from covey.protocol.state import SessionState

if TYPE_CHECKING:
    from covey.host.host import Host
    from covey.host.services import Services

USAGE = "[tools | reload [SERVER] | off SERVER [TOOL] | on SERVER [TOOL] | login SERVER]"


async def commands_of(host: "Services", session: SessionState) -> list[SlashCommand]:
    api = host.api
    shares = await host.store.read(lambda tx: shares_of(tx, session.session_id).values())
    own = Command("mcp", "Show, reload or switch the MCP servers", USAGE)
    prompts = name_prompts({share.server: share.prompts for share in shares})
    return [
        SlashCommand(own, partial(_manage, api)),
        *(
            SlashCommand(
                Command(name, prompt.description or f"A prompt of {server}", usage_of(prompt)),
                partial(_send_prompt, api, name),
            )
            for name, (server, prompt) in sorted(prompts.items())
        ),
    ]


async def with_prompt(host: "Services", pool: Pool, session: SessionState, new: Input) -> Input:
    """Put a server's prompt in place of its command."""
    command, *args = new.text[1:].split(maxsplit=1)
    is_stored = await host.store.read(lambda tx: tx.find(session.session_id) is not None)
    lineup = await pool.mount(session.session_id if is_stored else Path(session.cwd))

    def find() -> tuple[str, Prompt] | None:
        offered = {name: each.catalog.prompts for name, each in lineup.servers.items()}
        return name_prompts(offered).get(command)

    if find() is None:
        await lineup.settle()
    if (found := find()) is None:
        raise not_found("command", f"/{command}")
    server, prompt = found
    content = await expand(lineup.servers[server], prompt, "".join(args).strip())
    return replace(new, text="\n\n".join(content.texts), images=[*new.images, *content.images])


async def _manage(api: "Host", session: SessionState, args: str) -> str:
    session_id = session.session_id
    match args.split():
        case [] | ["tools"]:
            found = await api.request(mcp.McpList(session_id, connect=bool(args)))
            return describe_servers(found, with_tools=bool(args))
        case ["reload" | "reconnect", *name]:
            reloaded = await api.request(mcp.McpReload(session_id, " ".join(name) or None))
            return describe_mounts(reloaded.mounts)
        case ["on" | "off" as position, server, *tool] if len(tool) <= 1:
            await api.request(mcp.McpSwitch(session_id, server, position == "on", *tool))
            return f"{' of '.join([*tool, server])} is {position} for this session."
        case ["login", server]:
            page = await api.request(mcp.McpLogin(server, session_id))
            return f"Open this page in a browser on Covey's machine:\n{page.url}"
    raise invalid(f"Use /mcp {USAGE}", field="$.args")


async def _send_prompt(api: "Host", name: str, session: SessionState, args: str) -> str:
    """`with_prompt` fetches its text, as for a command that is typed as a message."""
    await api.request(SessionPrompt(session.session_id, f"/{name} {args}"))
    return f"Sent the prompt /{name}."
