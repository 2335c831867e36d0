"""Asks a provider which models it has, and what it says of them."""

import re
from typing import Any

import msgspec

from covey.models.catalog import Provider
from covey.models.effort import LEVELS, Level
from covey.models.http import ProviderHttp
from covey.models.interface import ModelError
from covey.models.rejections import Rejection, explain, wrong_address
from covey.protocol.methods.providers import ModelInfo
from covey.settings.config import Price

_SERVER_OF_OWNER = {"library": "ollama", "llamacpp": "llamacpp"}
_HIGHEST_RATE = 10_000
"""Dollars for a million tokens. A higher figure is in some other unit."""


class Listed(msgspec.Struct, frozen=True):
    """What a provider says of one of its models."""

    window: int | None = None
    output_cap: int | None = None
    missing_levels: frozenset[Level] = frozenset()
    price: Price | None = None
    loaded_by: str | None = None
    """The dialect of the local server, if it chose the window when it loaded the model."""


class _Entry(msgspec.Struct):
    id: str
    owned_by: str | None = None
    context_length: int | None = None
    context_window: int | None = None
    max_model_len: int | None = None
    max_input_tokens: int | None = None
    max_context_length: int | None = None
    # Vendors give these different shapes, and an unknown one must not spoil the list.
    max_tokens: Any = None
    max_completion_tokens: Any = None
    top_provider: Any = None
    capabilities: Any = None
    reasoning: Any = None
    pricing: Any = None

    @property
    def window(self) -> int | None:
        return (
            self.context_length
            or self.context_window
            or self.max_model_len
            or self.max_input_tokens
            or self.max_context_length
        )


class _Listing(msgspec.Struct):
    data: list[_Entry] | None


class _Loaded(msgspec.Struct):
    name: str = ""
    context_length: int | None = None


class _OllamaProcesses(msgspec.Struct):
    models: list[_Loaded]


class _Generation(msgspec.Struct):
    n_ctx: int


class _LlamaProperties(msgspec.Struct):
    default_generation_settings: _Generation


async def fetch_models(http: ProviderHttp, provider: Provider) -> list[ModelInfo]:
    provider.require_usable()
    try:
        if provider.dialect == "openrouter":
            await _check_openrouter_key(http, provider)
        listing = await _listing(http, provider)
    except Rejection as rejection:
        if rejection.status == 404 and provider.is_at_vendor:
            return []  # The address is right, and this vendor publishes no list.
        raise explain(rejection, provider) from None
    except msgspec.DecodeError:
        raise wrong_address(provider, "something other than a list of models") from None
    models = []
    for listed in listing:
        name = listed.id.removeprefix("models/") if provider.dialect == "gemini" else listed.id
        window = provider.model_config(name).context_window or listed.window
        models.append(ModelInfo(f"{provider.name}/{name}", window))
    return models


async def fetch_listed(http: ProviderHttp, provider: Provider, model: str) -> Listed | None:
    """What the provider says of a model, if anything. A local server gives the window it loaded."""
    server: str | None = provider.dialect
    try:
        if server not in ("ollama", "llamacpp"):
            listing = await _listing(http, provider)
            entry = _find(listing, model)
            server = _SERVER_OF_OWNER.get(listing[0].owned_by or "") if listing else None
            if entry and (entry.window or not server):
                return Listed(entry.window, _cap(entry), _missing_levels(entry), _price(entry))
        window = await _loaded_window(http, provider, server, model)
    except (ModelError, Rejection, msgspec.DecodeError):
        return None
    return Listed(window, loaded_by=server) if window else None


async def _loaded_window(
    http: ProviderHttp, provider: Provider, server: str | None, model: str
) -> int | None:
    if server == "ollama":
        text = await http.get(provider, provider.server_url("api/ps"))
        loaded = msgspec.json.decode(text, type=_OllamaProcesses).models
        names = (model, f"{model}:latest")
        return next((each.context_length for each in loaded if each.name in names), None)
    if server == "llamacpp":
        text = await http.get(provider, provider.server_url("props"))
        return msgspec.json.decode(text, type=_LlamaProperties).default_generation_settings.n_ctx
    return None


def _find(listing: list[_Entry], model: str) -> _Entry | None:
    """Anthropic lists some models only by the dated name that their alias stands for."""
    dated = (each for each in listing if re.fullmatch(rf"{re.escape(model)}-\d{{8}}", each.id))
    return next((each for each in listing if each.id == model), None) or next(dated, None)


def _cap(entry: _Entry) -> int | None:
    routed = _inside(entry.top_provider, "max_completion_tokens")
    cap = entry.max_tokens or entry.max_completion_tokens or routed
    return cap if isinstance(cap, int) and cap > 0 else None


def _missing_levels(entry: _Entry) -> frozenset[Level]:
    """The levels that a model lacks, by Anthropic's `capabilities` or OpenRouter's `reasoning`."""
    missing: set[Level] = set()
    thinking = _inside(entry.capabilities, "thinking")
    if _inside(thinking, "supported") is False:
        return frozenset(LEVELS)
    if _inside(thinking, "types", "adaptive", "supported"):
        efforts = _inside(entry.capabilities, "effort")
        missing = {level for level in LEVELS if _inside(efforts, level, "supported") is False}
    if isinstance(supported := _inside(entry.reasoning, "supported_efforts"), list):
        missing = {level for level in LEVELS if level not in ("none", *supported)}
    can_be_off = _inside(thinking, "types", "disabled", "supported")
    if can_be_off is False or _inside(entry.reasoning, "mandatory"):
        missing.add("none")
    return frozenset(missing)


def _price(entry: _Entry) -> Price | None:
    """Routers give dollars for one token, as strings. Others give numbers, for a million."""

    def rate(*names: str) -> float | None:
        given = next(filter(None, (_inside(entry.pricing, name) for name in names)), None)
        try:
            dollars = float(given or 0) * (1_000_000 if isinstance(given, str) else 1)
        except (TypeError, ValueError):
            return None
        return dollars if 0 < dollars < _HIGHEST_RATE else None

    prompt, completion = rate("prompt", "input"), rate("completion", "output")
    if not (prompt and completion):
        return None
    cache_read, cache_write = rate("input_cache_read", "cached_input"), rate("input_cache_write")
    return Price(prompt, completion, cache_read, cache_write)


def _inside(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


async def _listing(http: ProviderHttp, provider: Provider) -> list[_Entry]:
    url = provider.models_url
    if provider.dialect == "anthropic" and "?" not in url:
        url += "?limit=1000"
    text = await http.get(provider, url)
    listing = msgspec.json.decode(text, type=_Listing | list[_Entry])
    return listing if isinstance(listing, list) else listing.data or []


async def _check_openrouter_key(http: ProviderHttp, provider: Provider) -> None:
    """Its list of models is public, so fetching that says nothing about the key."""
    try:
        await http.get(provider, provider.url("key"))
    except Rejection as rejection:
        if rejection.status == 401:
            raise
