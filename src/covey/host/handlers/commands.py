"""Slash commands."""

from covey.host.commands import BUILTIN_COMMANDS
from covey.host.table import Context, handles
from covey.protocol.errors import not_found
from covey.protocol.methods.sessions import (
    CommandOutput,
    Commands,
    SessionCommand,
    SessionCommands,
)


@handles(SessionCommands)
async def list_commands(ctx: Context[Commands], request: SessionCommands) -> Commands:
    await ctx.host.store.read(lambda tx: tx.session(request.session_id))
    return Commands([command.about for command in BUILTIN_COMMANDS.values()])


@handles(SessionCommand)
async def run_command(ctx: Context[CommandOutput], request: SessionCommand) -> CommandOutput:
    session = await ctx.host.store.read(lambda tx: tx.session(request.session_id))
    if request.name not in BUILTIN_COMMANDS:
        raise not_found("command", f"/{request.name}")
    return CommandOutput(
        await BUILTIN_COMMANDS[request.name].run(ctx.host, session, request.args.strip())
    )
