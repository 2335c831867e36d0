"""The secrets that Covey itself holds."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.secrets.masking import MASK, Masker
from covey.machine.secrets.recognition import Secret, is_credential, secrets_of_variable, spellings
from covey.machine.tools import DeniedError
from covey.protocol.errors import CoveyError
from covey.settings.config import Config
from covey.settings.home import Home
from covey.settings.secrets import Secrets

NamedKeys = Iterable[tuple[str, str]]
"""Pairs of the name to show in a mask and the key itself."""

_HOST = "host."


class OwnKeys:
    """The host masks its keys in whatever a machine sends, so that no machine has to be told them.

    The machine in the host's own process is given `find`, and so has masked them already.
    """

    def __init__(self, find: Callable[[], NamedKeys], cwd: Path = Path("/")) -> None:
        """`find` is called in a worker thread."""
        self.masker = Masker()
        self.find = find
        self._cwd = cwd

    def for_folder(self, cwd: Path) -> "OwnKeys":
        return OwnKeys(self.find, cwd)

    async def refresh(self) -> None:
        def find() -> list[Secret]:
            keys = ((_HOST + name, key) for name, key in self.find())
            return maskable_in(self._cwd, secrets_of_keys(keys))

        self.masker.learn(await in_thread(find))

    def refuse_masks(self, arguments: str) -> None:
        """The machine could not put the value back, so the mask would be saved over it."""
        for mask in filter(self.masker.knows, MASK.findall(arguments)):
            raise DeniedError(
                f"Not run: {mask} only stands for a key of Covey's own, and here it would be used "
                "or saved in place of the real value. Leave that part of the file as it is."
            )


def configured_keys(home: Home, config: Config, variables: frozenset[str]) -> NamedKeys:
    """The keys in a home's store, in the given variables and in providers' headers. It blocks."""
    with suppress(CoveyError):  # The next request to a model reports a damaged store.
        yield from Secrets(home).all().items()
    yield from ((name, os.environ[name]) for name in sorted(variables) if name in os.environ)
    for provider in config.providers.values():
        yield from (header for header in provider.headers.items() if is_credential(*header))


def secrets_of_keys(keys: NamedKeys) -> Iterator[Secret]:
    for name, key in keys:
        yield from spellings(name, key)
        yield from secrets_of_variable(name, key)


def maskable_in(cwd: Path, secrets: Iterable[Secret]) -> list[Secret]:
    """To mask a part of the folder's own path would leave the model unable to name its files."""
    return [secret for secret in secrets if secret.before or secret.value not in str(cwd)]
