"""`/mcp`, and the commands of the servers' prompts."""

from functools import partial
from typing import TYPE_CHECKING

from covey.host.feature import SlashCommand
from covey.host.mounts.stored import Share
from covey.mounts.prompts import name_prompts, usage_of
from covey.protocol.errors import invalid
from covey.protocol.methods import mcp
from covey.protocol.methods.sessions import Command, SessionPrompt
from covey.protocol.mount_wording import describe_mounts, describe_servers
from covey.protocol.state import SessionState

if TYPE_CHECKING:
    from covey.host.host import Host

USAGE = "[tools | reload [SERVER] | off SERVER [TOOL] | on SERVER [TOOL] | login SERVER]"


def commands_of(api: "Host", shares: list[Share]) -> list[SlashCommand]:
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
    """`Mounts.rewrite_input` fetches its text."""
    await api.request(SessionPrompt(session.session_id, f"/{name} {args}"))
    return f"Sent the prompt /{name}."
