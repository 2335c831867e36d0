"""Slash commands."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from covey.host.feature import SlashCommand
from covey.host.services import Services
from covey.host.table import Context, handles
from covey.protocol.errors import not_found
from covey.protocol.methods.sessions import (
    CommandOutput,
    Commands,
    SessionCommand,
    SessionCommands,
)
from covey.protocol.state import SessionState


@handles(SessionCommands)
async def list_commands(ctx: Context[Commands], request: SessionCommands) -> Commands:
    session = await ctx.host.session(request.session_id)
    return Commands([command.about async for command in _commands(ctx.host, session)])


@handles(SessionCommand)
async def run_command(ctx: Context[CommandOutput], request: SessionCommand) -> CommandOutput:
    session = await ctx.host.session(request.session_id)
    async with aclosing(_commands(ctx.host, session)) as commands:
        async for command in commands:
            if command.about.name == request.name:
                return CommandOutput(await command.run(session, request.args.strip()))
    raise not_found("command", f"/{request.name}")


async def _commands(host: Services, session: SessionState) -> AsyncGenerator[SlashCommand, None]:
    """Of two with one name, the earlier feature's wins."""
    names = set()
    for feature in host.features:
        for command in await feature.commands(session):
            if command.about.name not in names:
                names.add(command.about.name)
                yield command
