"""Which providers exist: the built-in ones, overlaid with the person's settings."""

import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from covey.models.interface import ModelError
from covey.protocol.base import ModelProtocol, is_web_address
from covey.settings.config import Dialect, ModelConfig, ProviderConfig
from covey.settings.proxies import is_local

_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*|[A-Za-z_][A-Za-z0-9_]{0,29}")
"""Messages quote the name, so this leaves out what may be the key itself, pasted in its place."""


class BuiltIn(NamedTuple):
    dialect: Dialect
    protocol: ModelProtocol
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str | None = None


BUILT_IN = {
    "anthropic": BuiltIn(
        "anthropic",
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
    ),
    "openai": BuiltIn(
        "openai",
        "openai-responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
    ),
    "deepseek": BuiltIn(
        "deepseek", "openai-chat", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",)
    ),
    "openrouter": BuiltIn(
        "openrouter", "openai-chat", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)
    ),
    "gemini": BuiltIn(
        "gemini",
        "openai-chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "ollama": BuiltIn("ollama", "openai-chat", "http://127.0.0.1:11434/v1"),
    "llamacpp": BuiltIn("llamacpp", "openai-chat", "http://127.0.0.1:8080/v1"),
}


@dataclass(frozen=True)
class Provider:
    """All that it takes to talk to one provider."""

    name: str
    protocol: ModelProtocol
    base_url: str
    dialect: Dialect
    config: ProviderConfig
    key_variable: str | None
    """Set if and only if the provider needs a key."""
    key: str | None = field(repr=False)
    key_is_stored: bool

    @property
    def local(self) -> bool:
        """Whether the person runs the server, so that it has neither a key nor a price list."""
        if self.dialect in ("ollama", "llamacpp"):
            return True
        return self.name not in BUILT_IN and not self.key_variable and is_local(self.base_url)

    @property
    def address(self) -> str:
        """The base URL without the parts that may hold a secret."""
        try:
            parts = urlsplit(self.base_url)
        except ValueError:
            return "an invalid address"
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()

    @property
    def table(self) -> str:
        """Where its settings are, for messages."""
        return f"[providers.{self.name}] in config.toml"

    def url(self, path: str) -> str:
        """The address of one of the protocol's endpoints."""
        if self.protocol == "anthropic":
            return self.server_url(f"v1/{path}")
        parts = urlsplit(self.base_url)
        return parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()

    def server_url(self, path: str) -> str:
        """The address of something that lies beside `/v1`."""
        parts = urlsplit(self.base_url)
        root = parts.path.rstrip("/").removesuffix("/v1")
        return parts._replace(path=f"{root}/{path}").geturl()

    def headers(self) -> dict[str, str]:
        if self.protocol != "anthropic":
            return {"Authorization": f"Bearer {self.key}"} if self.key else {}
        version = {"anthropic-version": "2023-06-01"}
        return {**version, "x-api-key": self.key} if self.key else version

    def model_config(self, model: str) -> ModelConfig:
        own = self.config.models.get(model, ModelConfig())
        return ModelConfig(
            context_window=own.context_window or self.config.context_window,
            max_output_tokens=own.max_output_tokens or self.config.max_output_tokens,
            price=own.price or self.config.price,
        )

    def require_usable(self) -> None:
        """Raise a `setup` error if no request could work."""
        if not is_web_address(self.base_url):
            raise ModelError(
                "setup",
                f"The address of {self.name} must look like https://HOST/PATH: "
                f"correct base_url under {self.table}.",
            )
        if "@" in urlsplit(self.base_url).netloc and "Authorization" in self.headers():
            raise ModelError(
                "setup",
                f"A request cannot carry both a key and a user name: "
                f"take the user name out of base_url under {self.table}.",
            )
        if self.key_variable and not self.key:
            raise ModelError(
                "setup",
                f"There is no key for {self.name}: set {self.key_variable}, "
                "or add a key in the web app's settings.",
            )
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise ModelError(
                "setup", f"The key for {self.name} holds characters that no key has: copy it again."
            )


def resolve(name: str, config: ProviderConfig, stored_key: str | None) -> Provider:
    """Settings beat the environment, which beats what is built in."""
    variable = config.api_key_env
    if variable and not (_VARIABLE_NAME.fullmatch(variable) or variable in os.environ):
        raise ModelError(
            "setup",
            f"api_key_env under [providers.{name}] in config.toml must be the name of a variable, "
            'such as "MY_KEY": put the key itself in that variable.',
        )
    built_in = BUILT_IN.get(name)
    protocol, base_url = config.protocol, config.base_url
    key_variables: tuple[str, ...] = (variable,) if variable else ()
    if built_in:
        protocol = protocol or built_in.protocol
        base_url = base_url or _environment(built_in.url_variable) or built_in.base_url
        key_variables = key_variables or built_in.key_variables
    if not protocol or not base_url:
        missing = "base_url" if protocol else "protocol"
        raise ModelError(
            "setup", f"The provider {name} needs {missing} under [providers.{name}] in config.toml."
        )
    key_variable = next(filter(_environment, key_variables), next(iter(key_variables), None))
    return Provider(
        name=name,
        protocol=protocol,
        base_url=base_url,
        dialect=config.dialect or (built_in.dialect if built_in else _dialect_at(base_url)),
        config=config,
        key_variable=key_variable,
        key=stored_key or _environment(key_variable),
        key_is_stored=bool(stored_key),
    )


def _environment(variable: str | None) -> str | None:
    return os.environ.get(variable or "", "").strip() or None


def _dialect_at(url: str) -> Dialect:
    for built_in in BUILT_IN.values():
        if built_in.key_variables and _host(built_in.base_url) == _host(url):
            return built_in.dialect
    return "standard"


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
