"""The slash commands that every session has."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from covey.host.services import Services
from covey.protocol.errors import invalid
from covey.protocol.events import SessionChanged
from covey.protocol.methods.sessions import Command, SessionUpdate
from covey.protocol.state import SessionState


@dataclass(frozen=True)
class SlashCommand:
    about: Command
    run: Callable[[Services, SessionState, str], Awaitable[str]]
    """Takes what follows the name, and returns what to show to the person."""


async def _show_or_set(setting: str, host: Services, session: SessionState, value: str) -> str:
    if not value:
        return f"The {setting} is {getattr(session, setting) or 'the default'}."
    try:
        msgspec.convert({"sessionId": session.session_id, setting: value}, SessionUpdate)
    except msgspec.ValidationError:
        usage = BUILTIN_COMMANDS[setting].about.usage
        raise invalid(
            f"That is no valid {setting}. Use /{setting} {usage}", field="$.args"
        ) from None
    if setting == "model":
        host.providers.check(value, Path(session.cwd))
    change = msgspec.convert({setting: value}, SessionChanged)
    await host.scheduler.write(lambda tx: tx.append(tx.session(session.session_id), change))
    return f"The {setting} is now {value}."


async def _usage(host: Services, session: SessionState, args: str) -> str:
    usage = session.usage
    cost = "no price is known" if usage.cost is None else f"${usage.cost:.4f}"
    return (
        f"{usage.input_tokens:,} tokens in ({usage.cache_read_tokens:,} from the cache), "
        f"{usage.output_tokens:,} out; {cost}. The context holds {session.context_tokens:,}."
    )


def _setting(name: str, usage: str) -> SlashCommand:
    return SlashCommand(
        Command(name, f"Show or change the {name}", usage), partial(_show_or_set, name)
    )


BUILTIN_COMMANDS = {
    command.about.name: command
    for command in (
        _setting("model", "PROVIDER/MODEL"),
        _setting("effort", "default|off|low|medium|high|max"),
        _setting("mode", "plan|ask|auto|full"),
        _setting("title", "TEXT"),
        SlashCommand(Command("usage", "Show the tokens used and their cost"), _usage),
    )
}
