"""The shape of `config.toml`."""

from typing import Annotated

import msgspec
from msgspec import Meta

from covey.protocol.base import Effort, Mode, ModelProtocol

Positive = Annotated[int, Meta(ge=1)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the file. An unknown key is a mistake, and is reported."""


class Price(Section, frozen=True):
    """US dollars for a million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]
    cache_read: Annotated[float, Meta(ge=0)] | None = None
    cache_write: Annotated[float, Meta(ge=0)] | None = None


class ProviderConfig(Section, frozen=True):
    """A provider of one's own, or changes to the built-in one of the same name."""

    protocol: ModelProtocol | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    context_window: Positive | None = None
    price: Price | None = None


class RetryConfig(Section, frozen=True):
    attempts: Positive = 6
    first_delay: Annotated[float, Meta(ge=0)] = 1.0
    """Seconds. It doubles with each attempt, unless the provider says how long to wait."""
    max_wait: Annotated[float, Meta(ge=0)] = 300.0
    """Seconds that the retries of one request may wait in all."""


class LimitsConfig(Section, frozen=True):
    max_steps: Positive | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None


class SandboxConfig(Section, frozen=True):
    network: bool = True


class Config(Section, frozen=True):
    model: str | None = None
    effort: Effort = "default"
    mode: Mode = "auto"
    providers: dict[str, ProviderConfig] = {}
    retry: RetryConfig = RetryConfig()
    limits: LimitsConfig = LimitsConfig()
    sandbox: SandboxConfig = SandboxConfig()
