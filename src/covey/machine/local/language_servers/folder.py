"""A folder's language servers, as one turn uses them.

A server reads the project's settings and loads its plugins, compilers and interpreters, so it runs
whatever the project brings. Hence its sandbox is the strictest that Covey has: it can write
nothing, has no network and no credentials, and does not see what a rule denies.
"""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.access import Access
from covey.machine.local.children.piped import PipedProcess
from covey.machine.local.files.encodings import readable_text
from covey.machine.local.files.reading import read_start
from covey.machine.local.language_servers.catalog import Installed, find_servers
from covey.machine.local.language_servers.connection import ServerError
from covey.machine.local.language_servers.pool import ServerPool
from covey.machine.local.language_servers.server import LanguageServer
from covey.machine.local.paths import real
from covey.machine.local.programs import output_of, ripgrep
from covey.machine.local.sandbox.masks import MaskError, Masks
from covey.protocol.base import Mode
from covey.settings.trust import Trust

LARGEST_FILE = 2_000_000

_CACHES = {"XDG_CACHE_HOME": "/dev/shm/cache", "GOCACHE": "/dev/shm/cache/go-build"}
"""The sandbox has a `/dev/shm` of its own, which is all that a server can write to."""


class LanguageServers:
    def __init__(self, access: Access, pool: ServerPool, trust: Trust) -> None:
        self.access = access
        self._pool = pool
        self._trust = trust
        self._installed: list[Installed] = []

    def look_for_servers(self) -> None:
        """It blocks, and is part of the turn's survey."""
        config, cwd = self.access.config.lsp, self.access.cwd
        search_path = os.get_exec_path(self.access.boundaries.environment)
        found = find_servers(config, cwd, search_path, trusted=self._trust.is_trusted(cwd))
        self._installed = [each for each in found if isinstance(each, Installed)]

    async def usable(self, mode: Mode) -> list[Installed]:
        """Without a sandbox, only a mode that runs any code unasked may start one."""
        if self._installed and (mode == "full" or await self._has_sandbox()):
            return self._installed
        return []

    async def server_for(self, path: Path, mode: Mode) -> Installed | None:
        if not path.is_relative_to(self.access.cwd):
            return None
        return next((it for it in await self.usable(mode) if path.suffix in it.languages), None)

    @asynccontextmanager
    async def use(self, installed: Installed, mode: Mode) -> AsyncIterator[LanguageServer]:
        """The server, told of all that has changed on disk. Raises `ServerError`."""
        access = self.access
        try:
            masks = await access.shell.find_masks("", True)
        except MaskError as error:
            raise ServerError(f"was not started: {error}") from None
        setup = await in_thread(self._setup_stamps, installed)
        key = (access.cwd, access.place.add_dirs, installed.name)
        terms = (installed, masks, setup, access.config.sandbox)
        launch = partial(self._launch, installed, masks)
        async with self._pool.use(key, terms, launch, access.config.lsp.idle_timeout) as server:
            server.note_files(await self._source_stamps(installed))
            server.show(await self.read(server.open_files, mode))
            yield server

    async def read(self, paths: Iterable[Path], mode: Mode) -> dict[Path, str | None]:
        """None for a file that is gone, too large, or not readable without asking."""
        return await in_thread(lambda: {path: self._text_of(path, mode) for path in paths})

    async def may_read(self, paths: Iterable[Path], mode: Mode) -> set[Path]:
        """Those of the paths that are readable without asking."""
        return await in_thread(lambda: {path for path in paths if self._may_read(path, mode)})

    def _may_read(self, path: Path, mode: Mode) -> bool:
        return self.access.policy.may_read(real(path), mode)

    def _text_of(self, path: Path, mode: Mode) -> str | None:
        try:
            data = read_start(path, LARGEST_FILE + 1) if self._may_read(path, mode) else None
        except OSError:
            return None
        return None if data is None or len(data) > LARGEST_FILE else readable_text(data)

    async def _has_sandbox(self) -> bool:
        return (await self.access.shell.sandbox.state()).available

    async def _launch(self, installed: Installed, masks: Masks) -> LanguageServer:
        shell, cwd, argv = self.access.shell, self.access.cwd, installed.command
        environment = shell.variables.for_command("", "none")
        try:
            if await self._has_sandbox():
                launcher = partial(shell.sandbox.launcher, writable=False, network=False)
                argv = [*await in_thread(launcher, shell.boundaries, masks), "--", *argv]
                environment |= _CACHES
            process = await PipedProcess.start(
                shell.guardian, argv, cwd=cwd, environment=environment
            )
        except OSError as error:
            raise ServerError(f"could not be started: {error}") from None
        return LanguageServer(installed, cwd, process)

    def _setup_stamps(self, installed: Installed) -> dict[str, int]:
        cwd = self.access.cwd
        return _stamps(str(path) for glob in installed.setup_files for path in cwd.glob(glob))

    async def _source_stamps(self, installed: Installed) -> dict[str, int]:
        """Most servers leave it to the editor to watch files, and commands change them too."""
        cwd, suffixes = self.access.cwd, tuple(installed.languages)
        names: list[str] = []
        with suppress(OSError):
            async with output_of(await in_thread(ripgrep, cwd, "--files"), cwd) as listing:
                names = os.fsdecode(await listing.read()).split("\0")
        sources = (os.path.join(cwd, name) for name in names if name.endswith(suffixes))
        return await in_thread(_stamps, sources)


def _stamps(paths: Iterable[str]) -> dict[str, int]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            stamps[path] = os.stat(path).st_ctime_ns
    return stamps
