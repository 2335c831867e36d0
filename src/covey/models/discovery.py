"""Asks a provider which models it has, and how large their windows are."""

import msgspec

from covey.models.catalog import Provider
from covey.models.interface import ModelError
from covey.models.rejections import Rejection, explain, wrong_address
from covey.models.transport import Transport
from covey.protocol.methods.providers import ModelInfo

_SERVER_OF_OWNER = {"library": "ollama", "llamacpp": "llamacpp"}


class _Listed(msgspec.Struct):
    id: str
    owned_by: str | None = None
    context_length: int | None = None
    context_window: int | None = None
    max_model_len: int | None = None
    max_input_tokens: int | None = None

    @property
    def window(self) -> int | None:
        return (
            self.context_length
            or self.context_window
            or self.max_model_len
            or self.max_input_tokens
        )


class _Listing(msgspec.Struct):
    data: list[_Listed] | None


class _Loaded(msgspec.Struct):
    name: str = ""
    context_length: int | None = None


class _OllamaProcesses(msgspec.Struct):
    models: list[_Loaded]


class _Generation(msgspec.Struct):
    n_ctx: int


class _LlamaProperties(msgspec.Struct):
    default_generation_settings: _Generation


async def fetch_models(transport: Transport, provider: Provider) -> list[ModelInfo]:
    provider.require_usable()
    try:
        if provider.dialect == "openrouter":
            await _check_openrouter_key(transport, provider)
        listing = await _listing(transport, provider)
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


async def fetch_window(transport: Transport, provider: Provider, model: str) -> int | None:
    """The window that the model has now. A local server may load less than was trained."""
    server: str | None = provider.dialect
    try:
        if server not in ("ollama", "llamacpp"):
            listing = await _listing(transport, provider)
            for listed in listing:
                if listed.id == model and listed.window:
                    return listed.window
            server = _SERVER_OF_OWNER.get(listing[0].owned_by or "") if listing else None
        if server == "ollama":
            text = await transport.get(provider, provider.server_url("api/ps"))
            loaded = msgspec.json.decode(text, type=_OllamaProcesses).models
            names = (model, f"{model}:latest")
            return next((each.context_length for each in loaded if each.name in names), None)
        if server == "llamacpp":
            text = await transport.get(provider, provider.server_url("props"))
            properties = msgspec.json.decode(text, type=_LlamaProperties)
            return properties.default_generation_settings.n_ctx or None
    except (ModelError, Rejection, msgspec.DecodeError):
        pass
    return None


async def _listing(transport: Transport, provider: Provider) -> list[_Listed]:
    url = provider.models_url
    if provider.dialect == "anthropic" and "?" not in url:
        url += "?limit=1000"
    text = await transport.get(provider, url)
    listing = msgspec.json.decode(text, type=_Listing | list[_Listed])
    return listing if isinstance(listing, list) else listing.data or []


async def _check_openrouter_key(transport: Transport, provider: Provider) -> None:
    """Its list of models is public, so fetching that says nothing about the key."""
    try:
        await transport.get(provider, provider.url("key"))
    except Rejection as rejection:
        if rejection.status == 401:
            raise
