"""The keys that are Covey's own, which no child process gets and every output has masked."""

from collections.abc import Callable
from contextlib import suppress

from covey.machine.secrets.own_keys import NamedKeys, OwnKeys, configured_keys
from covey.models.presets import KEY_VARIABLES
from covey.protocol.errors import CoveyError
from covey.settings.config import Config
from covey.settings.settings import Settings
from covey.store.mcp_logins import login_secrets


def key_variables(config: Config) -> frozenset[str]:
    """Every environment variable that may hold the key of a built-in or a configured provider."""
    return KEY_VARIABLES | config.key_variables


def own_keys(settings: Settings, command_keys: Callable[[], list[str]]) -> OwnKeys:
    """`command_keys` gives the keys that an `api_key_command` has printed."""

    def find() -> NamedKeys:
        with suppress(CoveyError):  # A turn reports broken settings when it starts.
            config = settings.config()
            yield from configured_keys(settings.home, config, key_variables(config))
        yield from (("api_key", key) for key in command_keys())
        yield from login_secrets(settings.home)

    return OwnKeys(find)
