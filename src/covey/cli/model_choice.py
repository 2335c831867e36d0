"""The first `covey run`: a provider has its key, but no model has been chosen yet."""

import re
import shlex
import sys

import click

from covey.cli.keyboard import Keyboard
from covey.cli.output import complain, note
from covey.client.client import Client
from covey.protocol.errors import invalid
from covey.protocol.methods.providers import ModelList, Models
from covey.protocol.methods.settings import SettingsGet, SettingsUpdate

MODELS_SHOWN = 20

_NOT_FOR_CHAT = re.compile(
    "embed|rerank|moderation|guard|whisper|tts|audio|speech|transcribe|realtime|image|dall-e|sora"
)
"""Providers list these beside their chat models, with nothing but the name to tell them apart."""


async def ensure_default_model(client: Client, folder: str, keyboard: Keyboard | None) -> None:
    """Have the person choose one, or, with nobody to ask, name the command that would work.

    Where no provider is set up either, the turn fails with its own advice.
    """
    defaults = await client.call(SettingsGet(folder))
    if defaults.model:
        return
    listed = await client.call(ModelList())
    models = chat_models(listed)
    if not models:
        for provider, error in listed.errors.items():
            raise invalid(
                f"No model is chosen, and {provider} could not list its own. {error}\n"
                f"Name one, as in:\n  {_this_command_with(f'{provider}/MODEL')}"
            )
        return
    if keyboard is None:
        raise invalid(
            f"No model is chosen. These can be used now:\n{_numbered(models)}\n"
            f"Name one, as in:\n  {_this_command_with(models[0])}\n"
            f'To make it the default, put model = "{models[0]}" in {defaults.config_file}.'
        )
    model = await _pick(models, keyboard)
    await client.call(SettingsUpdate(model=model))
    complain(f"{model} is now the default, in {defaults.config_file}.")


def chat_models(listed: Models) -> list[str]:
    return [model.id for model in listed.models if not _NOT_FOR_CHAT.search(model.id.lower())]


async def _pick(models: list[str], keyboard: Keyboard) -> str:
    shown = models
    while True:
        note(f"Choose a model:\n{_numbered(shown)}\nType its number, or a part of its name:")
        try:
            typed = await keyboard.read_line()
        except EOFError:
            raise click.Abort from None
        numbered = {str(number): model for number, model in enumerate(shown[:MODELS_SHOWN], 1)}
        if typed in numbered or typed in models:
            return numbered.get(typed, typed)
        shown = [model for model in models if typed.lower() in model.lower()] or models


def _numbered(models: list[str]) -> str:
    lines = [f"{number:4}. {model}" for number, model in enumerate(models[:MODELS_SHOWN], 1)]
    if len(models) > MODELS_SHOWN:
        lines.append(f"      and {len(models) - MODELS_SHOWN} more")
    return "\n".join(lines)


def _this_command_with(model: str) -> str:
    arguments = sys.argv[1:]
    arguments.remove("run" if arguments[0] == "run" else "-p")
    return shlex.join(["covey", "run", "-m", model, *arguments])
