"""A server's prompts, as slash commands."""

import shlex
from collections.abc import Mapping

from covey.features.mcp.servers.caller import Caller
from covey.features.mcp.servers.catalog import LinkError, Prompt, RequestError
from covey.features.mcp.servers.content import Content
from covey.features.mcp.servers.names import full_names
from covey.features.mcp.servers.server import Server
from covey.protocol.errors import CoveyError, ErrorDetails, invalid


def name_prompts(prompts: Mapping[str, list[Prompt]]) -> dict[str, tuple[str, Prompt]]:
    """The server and the prompt of each command, from the prompts of each server."""
    offers = {(server, each.name): each for server in prompts for each in prompts[server]}
    return {name: (pair[0], offers[pair]) for pair, name in full_names(offers).items()}


def usage_of(prompt: Prompt) -> str:
    return " ".join(each.name if each.required else f"[{each.name}]" for each in prompt.parameters)


async def expand(server: Server, prompt: Prompt, args: str) -> Content:
    name, arguments = server.config.name, _read_arguments(prompt, args)
    caller = Caller(name, server.config.tool_timeout)
    try:
        result = await server.request(
            caller, lambda link: link.get_prompt(prompt.name, arguments, caller)
        )
    except (LinkError, RequestError) as error:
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
        usage = usage_of(prompt) or "no arguments"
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
