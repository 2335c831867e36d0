"""Providers and their models."""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import ModelProtocol, Wire
from covey.protocol.methods.request import Done, Request

ProviderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]


class ProviderInfo(Wire):
    name: str
    title: str
    """For people: the vendor's name, or else `name`."""
    protocol: ModelProtocol
    base_url: str
    """It holds `${NAME}` where that variable, or an address of one's own, is still needed."""
    built_in: bool
    local: bool
    """A server that the person runs, such as Ollama, which needs no key."""
    key: Literal["stored", "environment", "command", "missing", "not-needed"]
    """Where its key comes from. The key itself never leaves the host."""
    key_variable: str | None
    configured: bool = False
    """Whether the home's `config.toml` has a table for it."""


class Providers(Wire):
    providers: list[ProviderInfo]


class ProviderList(Request[Providers]):
    """The built-in providers and the configured ones."""

    METHOD = "provider.list"


class ModelInfo(Wire):
    id: str
    """`provider/model`."""
    context_window: int | None = None


class Models(Wire):
    models: list[ModelInfo]
    errors: dict[str, str] = {}
    """Why a provider's models are missing, by its name."""


class ModelList(Request[Models]):
    """Ask one provider for its models, or all that are configured or have a key."""

    METHOD = "model.list"
    provider: str | None = None


class ProviderConnect(Request[Models]):
    """Try a provider by fetching its models, and save what is given only if that works.

    A new provider needs `protocol` and `baseUrl`. A saved key is never sent to a new address.
    """

    METHOD = "provider.connect"
    MUTATES = True
    name: ProviderName
    api_key: str | None = None
    base_url: str | None = None
    protocol: ModelProtocol | None = None
    is_new: bool = False
    """With it, a name that is in use is a `conflict`."""


class ProviderRemove(Request[Done]):
    """Forget a provider's stored key and settings, and a default model that needs them.

    `request.undo` puts them back.
    """

    METHOD = "provider.remove"
    MUTATES = True
    name: ProviderName


class Prices(Wire):
    """The published list of prices and context windows."""

    models: int
    """How many it has."""
    updated_at: int | None
    """When it was downloaded. Null for the list that came with Covey."""
    url: str
    """Where an update comes from."""


class PriceGet(Request[Prices]):
    """Describe the list of prices that is in use."""

    METHOD = "price.get"


class PriceUpdate(Request[Prices]):
    """Download the newest list of prices. If that fails, the list stays as it was."""

    METHOD = "price.update"
    MUTATES = True


class Demo(Wire):
    link: str
    """Signs a browser in to the demo, which listens on the loopback of the host's machine."""


class DemoStart(Request[Demo]):
    """Run `covey demo` beside this host until the host ends, unless it is running already."""

    METHOD = "demo.start"
    # Not `MUTATES`: a repeat is harmless, and a receipt would store the link's token.
