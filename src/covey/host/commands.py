"""The slash commands that every session has."""

from functools import partial

import msgspec

from covey.features.added_folders import ADD_DIR, add_dir_command
from covey.host.feature import Feature, SlashCommand
from covey.protocol.content import Usage
from covey.protocol.errors import invalid
from covey.protocol.methods.sessions import Command, SessionUpdate
from covey.protocol.spending import total_usages
from covey.protocol.state import SessionState

SETTINGS = {
    "model": "PROVIDER/MODEL",
    "effort": "default|off|low|medium|high|max",
    "mode": "plan|ask|auto|full",
    "agent": "NAME",
    "title": "TEXT",
    "cwd": "FOLDER",
}


class BasicCommands(Feature):
    async def commands(self, session: SessionState) -> list[SlashCommand]:
        settings = [
            SlashCommand(
                Command(name, f"Show or change the {name}", usage), partial(self._show_or_set, name)
            )
            for name, usage in SETTINGS.items()
        ]
        usage = SlashCommand(Command("usage", "Show the tokens used and their cost"), self._usage)
        add_dir = SlashCommand(ADD_DIR, partial(add_dir_command, self.host.api.request))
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
        summary = await self.host.api.request(update)
        return f"The {setting} is now {summary.cwd if setting == 'cwd' else value}."

    async def _usage(self, session: SessionState, args: str) -> str:
        team = await self.host.store.read(lambda tx: tx.sessions.team(session.root_id))
        total = total_usages(member.summary() for member in team)[session.session_id]
        own = f"{_in_words(session.usage)} The context holds {session.context_tokens:,}."
        return own if total == session.usage else f"{own}\nWith its children: {_in_words(total)}"


def _in_words(usage: Usage) -> str:
    cost = "no price is known" if usage.cost is None else f"${usage.cost:.4f}"
    return (
        f"{usage.input_tokens:,} tokens in ({usage.cache_read_tokens:,} from the cache), "
        f"{usage.output_tokens:,} out; {cost}."
    )
