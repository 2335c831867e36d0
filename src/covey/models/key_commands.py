"""Keys that a provider's `api_key_command` prints."""

import asyncio
import os
from collections import defaultdict
from pathlib import Path
from subprocess import DEVNULL, PIPE

from covey.models.catalog import Provider, is_header_value
from covey.models.rejections import quote

TIMEOUT_SECONDS = 60
"""Long enough for a person to unlock their password manager."""


class KeyCommandError(Exception):
    """The message names the cause, and never quotes what the command printed as its key."""


class KeyCommands:
    """Each command runs once for all sessions, and again when its key has been refused."""

    def __init__(self) -> None:
        self._keys: dict[tuple[str, ...], str] = {}
        self._locks: defaultdict[tuple[str, ...], asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def keys(self) -> list[str]:
        return list(self._keys.values())

    async def key_for(self, provider: Provider, *, refused: str | None = None) -> str:
        command = provider.key_command
        async with self._locks[command]:
            if self._keys.get(command) in (None, refused):
                self._keys[command] = await _run(provider)
            return self._keys[command]


async def _run(provider: Provider) -> str:
    subject = f"The api_key_command under {provider.table}"
    try:
        # In the person's home folder, so that no project can supply the program or its settings.
        process = await asyncio.create_subprocess_exec(
            *map(os.path.expanduser, provider.key_command),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            cwd=Path.home(),
        )
    except (OSError, ValueError) as error:
        raise KeyCommandError(f"{subject} did not start: {error}.") from None
    try:
        printed, complaint = await asyncio.wait_for(process.communicate(), TIMEOUT_SECONDS)
    except TimeoutError:
        raise KeyCommandError(f"{subject} gave no key within {TIMEOUT_SECONDS} s.") from None
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        cause = quote(complaint.decode(errors="replace"), provider) or "no message"
        raise KeyCommandError(f"{subject} failed with exit code {process.returncode} ({cause}).")
    # `pass` prints notes below the secret, so only the first line counts.
    key = printed.decode("utf-8-sig", errors="replace").strip().partition("\n")[0].strip()
    if not (key and is_header_value(key)):
        raise KeyCommandError(f"{subject} must print the key on its first line.")
    return key
