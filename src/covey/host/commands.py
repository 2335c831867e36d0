"""Listing and running slash commands, and those that every session has."""

from contextlib import aclosing
from functools import partial

import msgspec

from covey.host.added_folders import ADD_DIR, add_dir_command
from covey.host.feature import Feature, Features, SlashCommand
from covey.host.inputs import attaching
from covey.host.table import Context, MethodTable, handles
from covey.machine.machines import Machines
from covey.protocol.content import Usage
from covey.protocol.errors import invalid, not_found
from covey.protocol.events import SessionCreated
from covey.protocol.methods.sessions import (
    Command,
    CommandOutput,
    Commands,
    FolderCommands,
    SessionCommand,
    SessionCommands,
    SessionUpdate,
)
from covey.protocol.spending import total_usages
from covey.protocol.state import SessionState
from covey.store.store import Store

SETTINGS = {
    "model": "PROVIDER/MODEL",
    "effort": "default|off|low|medium|high|max",
    "mode": "plan|ask|auto|full",
    "agent": "NAME",
    "title": "TEXT",
    "cwd": "FOLDER",
}


class BasicCommands(Feature):
    def __init__(
        self, store: Store, table: MethodTable, features: Features, machines: Machines
    ) -> None:
        self._store = store
        self._table = table
        self._features = features
        self._machines = machines

    @handles(SessionCommands)
    async def list_commands(self, ctx: Context[Commands], request: SessionCommands) -> Commands:
        session = await self._store.session(request.session_id)
        return Commands([command.about async for command in self._features.commands(session)])

    @handles(FolderCommands)
    async def list_for_folder(self, ctx: Context[Commands], request: FolderCommands) -> Commands:
        folder = await self._machines.existing(request.cwd, "$.cwd")
        created = SessionCreated(
            str(folder.path), request.agent, None, "default", "plan", "", machine=folder.machine
        )
        unstored = SessionState.begin("", created, 0)
        return Commands([command.about async for command in self._features.commands(unstored)])

    @handles(SessionCommand)
    async def run_command(
        self, ctx: Context[CommandOutput], request: SessionCommand
    ) -> CommandOutput:
        session = await self._store.session(request.session_id)
        async with aclosing(self._features.commands(session)) as commands:
            async for command in commands:
                if command.about.name == request.name:
                    with attaching(request.attachments) as left:
                        text = await command.run(session, request.args.strip())
                        return CommandOutput(text, attached=len(left) < len(request.attachments))
        raise not_found("command", f"/{request.name}")

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        settings = [
            SlashCommand(
                Command(name, f"Show or change the {name}", usage), partial(self._show_or_set, name)
            )
            for name, usage in SETTINGS.items()
        ]
        usage = SlashCommand(Command("usage", "Show the tokens used and their cost"), self._usage)
        add_dir = SlashCommand(
            ADD_DIR,
            partial(add_dir_command, self._machines.of(session).folders, self._table.request),
        )
        return [*settings, add_dir, usage]

    async def _show_or_set(self, setting: str, session: SessionState, value: str) -> str:
        if not value:
            return f"The {setting} is {getattr(session, setting) or 'the default'}."
        try:
            update = msgspec.convert(
                {"sessionId": session.session_id, setting: value}, SessionUpdate
            )
        except msgspec.ValidationError:
            message = f"That is no valid {setting}. Use /{setting} {SETTINGS[setting]}"
            raise invalid(message, field="$.args") from None
        summary = await self._table.request(update)
        return f"The {setting} is now {summary.cwd if setting == 'cwd' else value}."

    async def _usage(self, session: SessionState, args: str) -> str:
        team = await self._store.read(lambda tx: tx.sessions.team(session.root_id))
        total = total_usages(member.summary() for member in team)[session.session_id]
        own = f"{_in_words(session.usage)} The context holds {session.context_tokens:,}."
        return own if total == session.usage else f"{own}\nWith its children: {_in_words(total)}"


def _in_words(usage: Usage) -> str:
    cost = "no price is known" if usage.cost is None else f"${usage.cost:.4f}"
    return (
        f"{usage.input_tokens:,} tokens in ({usage.cache_read_tokens:,} from the cache), "
        f"{usage.output_tokens:,} out; {cost}."
    )
