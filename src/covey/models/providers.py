"""The way in to all models: opens them by name, lists them, and sets providers up."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import msgspec

from covey.models.catalog import Provider, resolve
from covey.models.discovery import fetch_models
from covey.models.facts import ModelFacts
from covey.models.http import ProviderHttp, UnreachableError
from covey.models.interface import Model, ModelError
from covey.models.pace import Pace, Ticket
from covey.models.presets import PRESETS
from covey.models.prices import PriceList
from covey.models.rejections import key_fix
from covey.models.remote import RemoteModel
from covey.models.retries import FOREGROUND_WAIT
from covey.models.search import Findings, can_search, search
from covey.protocol.base import is_web_address
from covey.protocol.errors import CoveyError, ErrorDetails, conflict, invalid, not_found
from covey.protocol.images import LoadImages
from covey.protocol.methods.providers import Models, ProviderConnect, ProviderInfo
from covey.settings.config import Config, ProviderConfig
from covey.settings.settings import Settings
from covey.settings.storage import FileEdit, read_text, revert
from covey.settings.toml_files import Keys, parse

NO_MODEL = (
    "No model is set up: set a provider's key, such as ANTHROPIC_API_KEY, and name a model with "
    '-m PROVIDER/MODEL or with model = "PROVIDER/MODEL" in config.toml; or run `covey web`.'
)

_SEARCH_HOLD = 30.0
"""Seconds for which a search may be held back by the provider's rate limit."""


class Providers:
    """One for each process, so that all sessions share its connections."""

    def __init__(
        self, settings: Settings, load_images: LoadImages, default_wait: float = FOREGROUND_WAIT
    ) -> None:
        self.default_wait = default_wait
        """The seconds for which this process waits for a provider, unless `max_wait` is set."""
        self._settings = settings
        self._load_images = load_images
        self._http = ProviderHttp()
        self.prices = PriceList(settings.home)
        self._facts: dict[str, list[ModelFacts]] = {}
        self._paces: dict[tuple[str, str], Pace] = {}
        self.answered: set[tuple[str, str]] = set()
        """The names and addresses that this process has stored as having answered."""

    def open(self, name: str | None, config: Config, session_id: str = "") -> Model:
        """A model for one branch. Raises a `setup` error if no request to it could work.

        Some providers route a session's requests to its prompt cache by `session_id`.
        """
        if not name:
            raise ModelError("setup", NO_MODEL)
        provider_name, model = _split(name, config)
        provider = self._provider(provider_name, config)
        provider.require_usable()
        facts = self._facts_about(provider, model)
        return RemoteModel(self._http, facts, model, session_id, self._load_images)

    def can_search(self, name: str, config: Config) -> bool:
        """Whether a model's provider has a web search."""
        try:
            return can_search(self.provider_of(name, config))
        except ModelError:
            return False

    async def search(self, name: str, config: Config, query: str) -> Findings:
        """One attempt, which stands in line with the provider's other requests."""
        provider, model = self.provider_of(name, config), _split(name, config)[1]
        pace = self.pace_of(provider)
        ticket = Ticket(name, is_first=False, not_before=0, deadline=time.time() + _SEARCH_HOLD)
        with pace.line_up(ticket):
            await ticket.granted.wait()
            findings = await search(self._http, self._facts_about(provider, model), model, query)
            pace.served(ticket)
        return findings

    def provider_of(self, name: str, config: Config) -> Provider:
        return self._provider(_split(name, config)[0], config)

    def pace_of(self, provider: Provider) -> Pace:
        pace = self._paces.setdefault((provider.name, provider.base_url), Pace())
        pace.max_concurrent = provider.config.max_concurrent
        return pace

    def check(self, name: str, config: Config) -> None:
        """Refuse a name that is not PROVIDER/MODEL with a known provider."""
        try:
            _split(name, config)
        except ModelError as error:
            raise invalid(error.message, field="$.model") from None

    def describe(self) -> list[ProviderInfo]:
        """All providers, except any whose table is incomplete or wrong.

        `list_models` reports those.
        """
        config = self._settings.config()
        described = []
        for name in _names(config):
            with suppress(ModelError):
                described.append(_describe(self._provider(name, config)))
        return described

    async def list_models(self, provider: str | None) -> Models:
        """The models of one provider, or of all that are configured or have a key."""
        config = self._settings.config()
        if provider is None:
            names = [name for name in _names(config) if self._is_set_up(name, config)]
        elif provider in _names(config):
            names = [provider]
        else:
            raise not_found("provider", provider)

        async def list_one(name: str) -> Models:
            try:
                return Models(await fetch_models(self._http, self._provider(name, config)))
            except ModelError as error:
                return Models([], {name: error.message})

        lists = await asyncio.gather(*map(list_one, names))
        return Models(
            models=[model for each in lists for model in each.models],
            errors={name: error for each in lists for name, error in each.errors.items()},
        )

    async def connect(self, request: ProviderConnect) -> Models:
        """Try a provider, and save what the request gives only if that works."""
        if request.is_new and request.name in _names(self._settings.config()):
            message = (
                f"There is a provider {request.name} already. Edit it, or choose another name."
            )
            raise conflict(message, "provider", request.name)
        given = {"protocol": request.protocol, "base_url": (request.base_url or "").strip()}
        changes = {key: value for key, value in given.items() if value}
        key = (request.api_key or "").strip()
        try:
            provider = self._candidate(request.name, changes, key)
        except ModelError as error:
            raise invalid(error.message) from None
        try:
            models = await fetch_models(self._http, provider)
        except ModelError as error:
            raise _refusal(error, provider) from None
        if not (changes or provider.key_variable or provider.key or provider.key_command):
            # Without a key, only its table shows that a built-in local server is in use.
            changes = {"base_url": provider.base_url}
        await asyncio.to_thread(self._save, provider, changes)
        return Models(models)

    async def remove(self, name: str) -> Callable[[], Awaitable[None]]:
        """Remove a provider and its saved key. Returns the function that puts them back."""
        if name not in _names(self._settings.config()):
            raise not_found("provider", name)
        key = self._settings.secrets.get(name)
        changes: dict[Keys, None] = {("providers", name): None}
        lives_on = name in PRESETS and resolve(name, ProviderConfig(), None).key
        file = self._settings.home.config_file
        if parse(file, read_text(file)).get("model", "").startswith(f"{name}/") and not lives_on:
            changes[("model",)] = None
        await asyncio.to_thread(self._settings.secrets.remove, name)
        removal = await asyncio.to_thread(self._settings.edit_config, changes)
        return lambda: asyncio.to_thread(self._put_back, name, key, removal)

    def command_keys(self) -> list[str]:
        """The keys that an `api_key_command` has printed in this process."""
        return self._http.key_commands.keys

    async def close(self) -> None:
        for variants in self._facts.values():
            for facts in variants:
                await facts.close()
        await self._http.close()

    def _provider(self, name: str, config: Config) -> Provider:
        own = config.providers.get(name, ProviderConfig())
        return resolve(name, own, self._settings.secrets.get(name))

    def _is_set_up(self, name: str, config: Config) -> bool:
        in_use = (config.model or "").partition("/")[0] == name
        return in_use or name in config.providers or bool(self._provider(name, config).key)

    def _facts_about(self, provider: Provider, model: str) -> ModelFacts:
        """Each configuration of a model has its own, as projects differ and settings change."""
        variants = self._facts.setdefault(f"{provider.name}/{model}", [])
        for facts in variants:
            if facts.provider == provider:
                return facts
        variants.append(ModelFacts(self._http, self.prices, provider, model))
        return variants[-1]

    def _candidate(self, name: str, changes: dict[str, str], key: str) -> Provider:
        """The provider as it would be with these changes."""
        config = self._settings.config()
        if name not in _names(config) and len(changes) < 2:
            raise invalid(f"The new provider {name} needs both a protocol and an address.")
        own = config.providers.get(name, ProviderConfig())
        candidate = resolve(name, msgspec.structs.replace(own, **changes), key or None)
        if key or name not in _names(config):
            return candidate
        current = self._provider(name, config)
        has_key = current.key or current.key_command
        if has_key and current.base_url.rstrip("/") != candidate.base_url.rstrip("/"):
            message = f"The key of {name} is not sent to a new address: give a key with it."
            raise invalid(message, field="$.apiKey")
        return replace(candidate, key=current.key, key_is_stored=current.key_is_stored)

    def _put_back(self, name: str, key: str | None, removal: FileEdit) -> None:
        """The key comes last, so that it is never saved with another address."""
        if name in self._settings.config().providers or self._settings.secrets.get(name):
            raise conflict(f"{name} has been set up again since.", "provider", name)
        if not revert(self._settings.home, removal):
            before = parse(removal.path, removal.before)
            table = before.get("providers", {}).get(name)
            model = self._settings.config().model
            restored: dict[Keys, object] = {} if model else {("model",): before.get("model")}
            self._settings.edit_config({("providers", name): table, **restored})
        if key:
            self._settings.secrets.set(name, key)

    def _save(self, provider: Provider, changes: dict[str, str]) -> None:
        """In this order, no crash leaves a saved key with an address that it was not meant for."""
        secrets, name = self._settings.secrets, provider.name
        key = provider.key if provider.key_is_stored else None
        if changes:
            if secrets.get(name) != key:
                secrets.remove(name)
            self._settings.edit_config(
                {("providers", name, setting): value for setting, value in changes.items()}
            )
        if key:
            secrets.set(name, key)


def _refusal(error: ModelError, provider: Provider) -> CoveyError:
    """Why a provider could not be set up. Its advice names the form's fields, not files."""
    message, field = error.message, None
    is_unreachable = isinstance(error, UnreachableError)
    address_setting = re.compile(f"base_url( and protocol)? under {re.escape(provider.table)}")
    if key_fix(provider) in message and not provider.key_command:
        message, field = message.replace(key_fix(provider), "enter a valid API key"), "$.apiKey"
    elif address_setting.search(message):
        message, field = address_setting.sub(r"the address\1", message), "$.baseUrl"
        root = provider.address.rstrip("/")
        lacks_version = provider.protocol != "anthropic" and "/v1" not in root
        if lacks_version and is_web_address(root) and not is_unreachable:
            message += f" Most addresses end in /v1: try {root}/v1"
    if error.kind == "transient" or is_unreachable:
        details = ErrorDetails(kind="provider", id=provider.name, field=field)
        return CoveyError("unavailable", message, details)
    return invalid(message, field=field)


def _names(config: Config) -> list[str]:
    return list(dict.fromkeys([*PRESETS, *config.providers]))


def _split(name: str, config: Config) -> tuple[str, str]:
    provider, _, model = name.partition("/")
    known = ", ".join(_names(config))
    if not (provider and model.strip()):
        message = f"Name the model as PROVIDER/MODEL, not {name!r}; the providers are {known}."
        raise ModelError("setup", message)
    if provider not in _names(config):
        raise ModelError(
            "setup",
            f"There is no provider {provider!r}: use one of {known}, "
            f"or add [providers.{provider}] to config.toml.",
        )
    return provider, model


def _describe(provider: Provider) -> ProviderInfo:
    key: Literal["stored", "environment", "command", "missing", "not-needed"]
    if provider.key:
        key = "stored" if provider.key_is_stored else "environment"
    elif provider.key_command:
        key = "command"
    else:
        key = "missing" if provider.key_variable else "not-needed"
    return ProviderInfo(
        name=provider.name,
        title=provider.preset.title if provider.preset else provider.name,
        protocol=provider.protocol,
        base_url=provider.address,
        built_in=provider.preset is not None,
        local=provider.local,
        key=key,
        key_variable=provider.key_variable,
    )
