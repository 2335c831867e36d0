"""A provider as it stands: its preset, if it has one, overlaid with the person's settings."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urljoin, urlsplit

from covey.common.proxies import is_local
from covey.models.interface import ModelError
from covey.models.presets import PRESETS, Preset
from covey.protocol.base import ModelProtocol, is_web_address
from covey.settings.config import Dialect, ModelConfig, ProviderConfig

_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*|[A-Za-z_][A-Za-z0-9_]{0,29}")
"""Messages quote the name, so this leaves out what may be the key itself, pasted in its place."""
_VARIABLE = re.compile(r"\$\{(\w+)\}(/?)")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True)
class Provider:
    """All that it takes to talk to one provider."""

    name: str
    protocol: ModelProtocol
    base_url: str
    dialect: Dialect
    config: ProviderConfig
    preset: Preset | None
    key_variable: str | None
    """The variable that holds its key. None if it needs no key, or if a command prints it."""
    key: str | None = field(repr=False)
    key_is_stored: bool

    @property
    def key_command(self) -> tuple[str, ...]:
        """The command that prints its key. A key that was saved in the app wins over it."""
        return () if self.key_is_stored else tuple(self.config.api_key_command or ())

    @property
    def local(self) -> bool:
        """Whether the person runs the server, so that it has neither a key nor a price list."""
        if self.dialect in ("ollama", "llamacpp"):
            return True
        if self.preset:
            return not self.preset.key_variables
        return not (self.key_variable or self.key_command) and is_local(self.base_url)

    @property
    def is_at_vendor(self) -> bool:
        """Whether its address is that of its hosted preset, which nobody can have mistyped."""
        return not self.local and bool(self.preset and self.preset.base_url == self.base_url)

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

    @property
    def models_url(self) -> str:
        if self.preset and self.preset.models_path:
            return urljoin(self.base_url, self.preset.models_path)
        return self.url("models")

    def server_url(self, path: str) -> str:
        """The address of something that lies beside `/v1`."""
        parts = urlsplit(self.base_url)
        root = parts.path.rstrip("/").removesuffix("/v1")
        return parts._replace(path=f"{root}/{path}").geturl()

    def headers(self, key: str | None) -> dict[str, str]:
        """The names are in lower case, so that the person's headers replace the protocol's."""
        headers = {"anthropic-version": "2023-06-01"} if self.protocol == "anthropic" else {}
        if key and self.protocol == "anthropic" and not (self.preset and self.preset.bearer):
            headers["x-api-key"] = key
        elif key:
            headers["authorization"] = f"Bearer {key}"
        return headers | self._own_headers()

    def model_config(self, model: str) -> ModelConfig:
        own = self.config.models.get(model, ModelConfig())
        return ModelConfig(
            context_window=own.context_window or self.config.context_window,
            max_output_tokens=own.max_output_tokens or self.config.max_output_tokens,
            price=own.price or self.config.price,
        )

    def require_usable(self) -> None:
        """Raise a `setup` error if no request could work."""
        if unset := _VARIABLE.search(self.base_url):
            raise ModelError(
                "setup",
                f"The address of {self.name} is not complete: set {unset[1]}, "
                f"or give all of it as base_url under {self.table}.",
            )
        if not is_web_address(self.base_url):
            raise ModelError(
                "setup",
                f"The address of {self.name} must look like https://HOST/PATH: "
                f"correct base_url under {self.table}.",
            )
        if "@" in urlsplit(self.base_url).netloc and "authorization" in self.headers(self.key):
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
        if self.key and not is_header_value(self.key):
            raise ModelError(
                "setup", f"The key for {self.name} holds characters that no key has: copy it again."
            )
        for name, value in self._own_headers().items():
            self._check_header(name, value)

    def _own_headers(self) -> dict[str, str]:
        variables = self.preset.header_variables if self.preset else {}
        usual = {name: value for name in variables if (value := _environment(variables[name]))}
        return usual | {name.lower(): _filled(value) for name, value in self.config.headers.items()}

    def _check_header(self, name: str, value: str) -> None:
        subject = f"The header {name!r} under {self.table}"
        if unset := _VARIABLE.search(value):
            raise ModelError("setup", f"{subject} needs the variable {unset[1]}: set it.")
        if not (_HEADER_NAME.fullmatch(name) and is_header_value(value)):
            raise ModelError("setup", f"{subject} holds characters that no header may have.")


def resolve(name: str, config: ProviderConfig, stored_key: str | None) -> Provider:
    """Settings beat the environment, which beats what is built in."""
    variable = config.api_key_env
    if variable and not (_VARIABLE_NAME.fullmatch(variable) or variable in os.environ):
        raise ModelError(
            "setup",
            f"api_key_env under [providers.{name}] in config.toml must be the name of a variable, "
            'such as "MY_KEY": put the key itself in that variable.',
        )
    preset = _preset_for(name, config)
    protocol, base_url = config.protocol, config.base_url
    key_variables: tuple[str, ...] = (variable,) if variable else ()
    if preset:
        protocol = protocol or preset.protocol
        base_url = base_url or _environment(preset.url_variable) or _filled(preset.base_url)
        key_variables = key_variables or preset.key_variables
    if config.api_key_command:
        key_variables = ()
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
        dialect=config.dialect or (preset.dialect if preset else _dialect_at(base_url)),
        config=config,
        preset=preset,
        key_variable=key_variable,
        key=stored_key or _environment(key_variable),
        key_is_stored=bool(stored_key),
    )


def is_header_value(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _preset_for(name: str, config: ProviderConfig) -> Preset | None:
    """A table with both a protocol and an address describes a server of the person's own.

    People name such a server for its model, as in `qwen`, and it must not get that vendor's key.
    Only a name that is also a dialect says which vendor is behind the address.
    """
    preset = PRESETS.get(name)
    if preset and config.protocol and config.base_url and preset.dialect != name:
        return None
    return preset


def _filled(template: str) -> str:
    """Replace each `${NAME}` with that variable's value. One that is not set stays as it is."""

    def fill(found: re.Match[str]) -> str:
        value = _environment(found[1])
        if value is None:
            return found[0]
        return value.removesuffix(found[2]) + found[2]

    return _VARIABLE.sub(fill, template)


def _environment(variable: str | None) -> str | None:
    return os.environ.get(variable or "", "").strip() or None


def _dialect_at(url: str) -> Dialect:
    for preset in PRESETS.values():
        if preset.key_variables and _host(url) and _host(preset.base_url) == _host(url):
            return preset.dialect
    return "standard"


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
