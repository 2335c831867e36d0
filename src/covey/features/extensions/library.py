"""The extensions that this host has loaded. Each is loaded once, until it is reloaded."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from covey.common.background import shielded
from covey.extension.link import ExtensionError
from covey.features.extensions.binding import HostParts
from covey.features.extensions.instance import Instance
from covey.features.extensions.program import Launcher, Program
from covey.machine.interface.extensions import ExtensionFiles, Source
from covey.protocol.errors import CoveyError
from covey.protocol.extensions import ExtensionProblem


class _Loaded(Struct):
    source: Source
    program: Program
    """After an error it is the last version that did load, if any did."""
    error: ExtensionProblem | None = None


class Library:
    def __init__(self, host: HostParts, machine: ExtensionFiles) -> None:
        self._host = host
        self._launcher = Launcher(machine)
        self._loads: dict[bytes, asyncio.Task[_Loaded]] = {}
        """By location."""
        self._instances: dict[bytes, dict[str, Instance]] = {}
        """By location and session."""

    async def instances(self, session_id: str, sources: list[Source]) -> list[Instance]:
        """Those that are not loaded yet are loaded side by side."""
        for source in sources:
            load = self._loads.get(source.location)
            if load is None or (load.done() and _is_worth_retrying(load, source)):
                self.reload(source)
        return [await self._instance(session_id, source) for source in sources]

    def reload(self, source: Source) -> None:
        previous, in_use = self._loads.get(source.location), self._instances.get(source.location)
        loading = self._load(source, previous, list((in_use or {}).values()))
        self._loads[source.location] = self._launcher.tasks.start(loading)
        self._instances[source.location] = {}

    async def forget(self, session_id: str) -> None:
        for instances in list(self._instances.values()):
            if instance := instances.pop(session_id, None):
                await instance.close()
                if process := instance.program.process:
                    process.runner.forget(session_id)

    async def close(self) -> None:
        await _close([each for group in self._instances.values() for each in group.values()])
        await self._launcher.close()

    async def _instance(self, session_id: str, source: Source) -> Instance:
        while session_id not in (instances := self._instances[source.location]):
            # A reload during this wait replaces `instances`, so the loop then goes round again.
            loaded = await shielded(self._loads[source.location])
            instance = Instance(self._host, source, loaded.program, loaded.error)
            instances.setdefault(session_id, instance)
        return instances[session_id]

    async def _load(
        self, source: Source, previous: asyncio.Task[_Loaded] | None, outdated: list[Instance]
    ) -> _Loaded:
        before = None
        with suppress(CoveyError):
            before = await shielded(previous) if previous else None
        await _close(outdated)
        program = Program(self._launcher, source)
        try:
            await program.connect()
        except ExtensionError as error:
            return _Loaded(source, before.program if before else program, error.problem)
        if before:
            before.program.retire()
        return _Loaded(source, program)


def _is_worth_retrying(load: asyncio.Task[_Loaded], now: Source) -> bool:
    """One that did not load is tried again if its file has changed, or its machine was away."""
    if load.exception():
        return True
    before, error = load.result().source, load.result().error
    return error is not None and (before.code, before.problem) != (now.code, now.problem)


async def _close(instances: list[Instance]) -> None:
    await asyncio.gather(*(instance.close() for instance in instances))
