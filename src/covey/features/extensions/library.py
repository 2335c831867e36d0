"""The extensions that this process has loaded. Each is loaded once, until it is reloaded."""

import asyncio
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from covey.common.background import Background, shielded
from covey.features.extensions.declarations import DeclaredHook
from covey.features.extensions.instance import Instance
from covey.features.extensions.lineup import Lineup
from covey.features.extensions.loading import Loaded, forget_modules, load
from covey.features.extensions.sources import Source

if TYPE_CHECKING:
    from covey.host.services import Services


class Library:
    def __init__(self, host: "Services") -> None:
        self._host = host
        self._loading = Background()
        self._loads: dict[str, asyncio.Task[Loaded]] = {}
        self._instances: dict[tuple[str, str], Instance] = {}
        """By session and location."""
        self._guards: dict[str, list[DeclaredHook]] = {}
        """By location: the `tool_call` hooks of the last version that loaded."""
        self._failures: dict[str, int | str | None] = {}
        """By location, for each that did not load: when its file had last changed."""

    async def lineup(self, session_id: str, sources: list[Source]) -> Lineup:
        """One that did not load is tried again once its file has changed."""
        for source in sources:
            if source.location in self._failures:
                changed_at = await asyncio.to_thread(_changed_at, source)
                if self._failures.get(source.location, changed_at) != changed_at:
                    await self.unload([source])
        return Lineup(self._host, [await self._instance(session_id, each) for each in sources])

    async def unload(self, sources: list[Source]) -> None:
        for source in sources:
            self._failures.pop(source.location, None)
            if self._loads.pop(source.location, None):
                forget_modules(source)
        await self._close(lambda _, location: location not in self._loads)

    async def forget(self, session_id: str) -> None:
        await self._close(lambda owner, _: owner == session_id)

    async def close(self) -> None:
        await self._loading.cancel()
        await self._close(lambda *_: True)

    async def _instance(self, session_id: str, source: Source) -> Instance:
        key = (session_id, source.location)
        while key not in self._instances:
            if source.location not in self._loads:
                self._loads[source.location] = self._loading.start(self._load(source))
            loading = self._loads[source.location]
            loaded = await shielded(loading)
            if self._loads.get(source.location) is loading:  # else a reload came in between
                self._instances.setdefault(key, Instance(self._host, source, loaded))
        return self._instances[key]

    async def _load(self, source: Source) -> Loaded:
        """A typo in a guard must not switch it off."""
        changed_at = await asyncio.to_thread(_changed_at, source)
        loaded = await load(source)
        hooks = loaded.declared.hooks
        if loaded.error:
            self._failures[source.location] = changed_at
            hooks += self._guards.get(source.location, [])
        self._guards[source.location] = [hook for hook in hooks if hook.event == "tool_call"]
        return loaded

    async def _close(self, is_due: Callable[[str, str], bool]) -> None:
        due = [self._instances.pop(key) for key in list(self._instances) if is_due(*key)]
        await asyncio.gather(*(instance.close() for instance in due))


def _changed_at(source: Source) -> int | str | None:
    """None for a package, and for a file that is gone. A project's file goes by its content."""
    if source.accepted:
        return source.accepted.digest
    try:
        return os.stat(source.location).st_ctime_ns
    except OSError:
        return None
