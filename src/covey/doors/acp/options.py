"""What a person can choose in an editor's menus: the mode, the model and the effort."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import get_args

import msgspec

from covey.client.client import Client
from covey.client.scope import Scope
from covey.protocol.base import Effort, JsonObject, Mode
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.providers import ModelList
from covey.protocol.methods.sessions import SessionUpdate

MODES: dict[Mode, str] = {
    "plan": "Reads and plans, and changes nothing",
    "ask": "Asks before each edit and command",
    "auto": "Edits the folder and runs sandboxed commands, and asks for the rest",
    "full": "Does everything without asking, and without a sandbox",
}

MODEL_LIST_SECONDS = 2
"""How long a slow provider can hold up the first session. Its models are added when they come."""


class ModelChoices:
    """The models of the providers that are set up, fetched once."""

    def __init__(self, client: Client, scope: Scope, on_arrival: Callable[[], None]) -> None:
        self.names: list[str] = []
        self._client = client
        self._scope = scope
        self._on_arrival = on_arrival
        self._fetching: asyncio.Task[None] | None = None

    async def fetch(self) -> None:
        if self._fetching is None:
            self._fetching = self._scope.start(self._ask_providers())
            await asyncio.wait([self._fetching], timeout=MODEL_LIST_SECONDS)

    async def _ask_providers(self) -> None:
        # Whatever is wrong with the settings, the first prompt reports it.
        with suppress(CoveyError):
            self.names = [model.id for model in (await self._client.call(ModelList())).models]
            self._on_arrival()


def mode_state(mode: Mode) -> JsonObject:
    modes = [{"id": name, "name": name.title(), "description": MODES[name]} for name in MODES]
    return {"currentModeId": mode, "availableModes": modes}


def config_options(
    mode: Mode, effort: Effort, model: str | None, models: list[str]
) -> list[JsonObject]:
    modes = [{"value": name, "name": name.title(), "description": MODES[name]} for name in MODES]
    efforts = [{"value": name, "name": name.title()} for name in get_args(Effort)]
    names = models if model in models else [model or "", *models]
    choices = [{"value": name, "name": name or "None is set up"} for name in names]
    return [
        _select("mode", "mode", mode, modes),
        _select("model", "model", model or "", choices),
        _select("effort", "thought_level", effort, efforts),
    ]


def _select(option: str, category: str, current: str, choices: list[dict[str, str]]) -> JsonObject:
    return {
        "type": "select",
        "id": option,
        "name": option.title(),
        "category": category,
        "currentValue": current,
        "options": choices,
    }


def update_for(session_id: str, option: str, value: str | bool) -> SessionUpdate:
    accepted = {
        "mode": ", ".join(MODES),
        "model": "PROVIDER/MODEL",
        "effort": ", ".join(get_args(Effort)),
    }
    if option not in accepted:
        raise invalid(f"There is no option {option!r}. The options are: {', '.join(accepted)}.")
    try:
        return msgspec.convert({"sessionId": session_id, option: value}, SessionUpdate)
    except msgspec.ValidationError:
        raise invalid(f"{value!r} is no valid {option}. Use {accepted[option]}.") from None
