"""The shape of `config.toml`."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from covey.protocol.base import Effort, Mode, ModelProtocol

Positive = Annotated[int, Meta(ge=1)]
Dialect = Literal[
    "standard", "anthropic", "openai", "deepseek", "openrouter", "gemini", "ollama", "llamacpp"
]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the file. An unknown key is a mistake, and is reported."""


class Price(Section, frozen=True):
    """US dollars for a million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]
    cache_read: Annotated[float, Meta(ge=0)] | None = None
    cache_write: Annotated[float, Meta(ge=0)] | None = None


class ModelConfig(Section, frozen=True):
    """What differs for one model from the rest of its provider's."""

    context_window: Positive | None = None
    max_output_tokens: Annotated[int, Meta(ge=16)] | None = None
    price: Price | None = None


class ProviderConfig(Section, frozen=True):
    """A provider of one's own, or changes to the built-in one of the same name."""

    protocol: ModelProtocol | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    dialect: Dialect | None = None
    """Whose variant of the protocol the server speaks, where its address does not tell."""
    context_window: Positive | None = None
    max_output_tokens: Annotated[int, Meta(ge=16)] | None = None
    price: Price | None = None
    idle_timeout: Annotated[float, Meta(gt=0, le=86_400)] = 300.0
    """Seconds of silence after which a request counts as lost."""
    require_ending: bool = True
    """False for a gateway that closes a whole reply's stream without saying that it is whole."""
    models: dict[str, ModelConfig] = {}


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
