"""Adding the errors that an edit has brought to its result."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from covey.machine.local.access import Access
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.language_servers.catalog import Installed
from covey.machine.local.language_servers.connection import ServerError
from covey.machine.local.language_servers.folder import LanguageServers
from covey.machine.local.language_servers.server import CodeError, LanguageServer
from covey.machine.needs import EditFile, Need
from covey.machine.tools import Output
from covey.protocol.base import Mode

ERRORS_SHOWN = 20
MESSAGE_LENGTH = 400

Texts = Mapping[Path, str | None]


class NewErrors(Observer):
    """It has the server judge the texts before and after, so old errors are never reported."""

    def __init__(self, servers: LanguageServers) -> None:
        self._servers = servers
        self._unchecked: dict[Path, str | None] = {}
        """What each edited file held before. If a check times out, its files join the next one."""
        self._concerned: dict[str, Installed] = {}
        """The servers for the files that the running call edits. Such calls never overlap."""
        self._failed: set[str] = set()

    async def before_effect(self, call: LocalCall, need: Need) -> None:
        if not isinstance(need, EditFile):
            return
        installed = await self._servers.server_for(need.path, call.mode)
        if installed and installed.name not in self._failed:
            self._concerned[installed.name] = installed
            if need.path not in self._unchecked:
                self._unchecked |= await self._servers.read([need.path], call.mode)

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        concerned, self._concerned = self._concerned, {}
        if (output.failed and not output.changes) or not concerned:
            return output
        checks = (self._report(installed, call.mode) for installed in concerned.values())
        reports = await asyncio.gather(*checks)
        text = "\n".join([output.text, *(report.text for report in reports if report.text)])
        warnings = [warning for report in (output, *reports) for warning in report.warnings]
        return replace(output, text=text, warnings=warnings)

    async def _report(self, installed: Installed, mode: Mode) -> Output:
        name, access = installed.name, self._servers.access
        wait = access.config.lsp.wait
        try:
            async with asyncio.timeout(wait):
                errors = await self._check(installed, mode)
        except TimeoutError:
            return Output(f"[Not checked for errors yet: {name} took more than {wait:g} s.]")
        except ServerError as error:
            self._failed.add(name)
            cause = access.secrets.masker.mask(f"The language server {name} {error}")
            return Output(f"[Not checked for errors: {name} failed.]", warnings=[cause])
        return Output(f"New errors, from {name}:\n{listing(errors, access)}" if errors else "")

    async def _check(self, installed: Installed, mode: Mode) -> list[CodeError]:
        languages = installed.languages
        earlier = {path: old for path, old in self._unchecked.items() if path.suffix in languages}
        async with self._servers.use(installed, mode) as server:
            others = [path for path in server.judged_files if path not in earlier]
            after = await self._servers.read([*others, *earlier], mode)
            before = after | earlier
            old = await _errors_with(server, before)
            new = await _errors_with(server, after)
        for path in earlier:
            self._unchecked.pop(path, None)
        # Lines move, so an error is known by its message: first on the same text, then anywhere.
        old, new = _cancel_out(old, _with_line(before), new, _with_line(after))
        moved = {path for path in earlier if None in (before[path], after.get(path))}

        def wherever_moved(error: CodeError) -> Hashable:
            """A file that has gone may have become one that is new."""
            return error.message if error.path in moved else _anywhere(error)

        return _cancel_out(old, wherever_moved, new, wherever_moved)[1]


def listing(errors: Sequence[CodeError], access: Access) -> str:
    lines = []
    for error in errors[:ERRORS_SHOWN]:
        message = " ".join(access.secrets.masker.mask(error.message).split())[:MESSAGE_LENGTH]
        lines.append(f"{access.files.name(error.path)}:{error.line + 1}: {message}")
    if len(errors) > ERRORS_SHOWN:
        lines.append(f"[And {len(errors) - ERRORS_SHOWN} more.]")
    return "\n".join(lines)


async def _errors_with(server: LanguageServer, texts: Texts) -> list[CodeError]:
    """The errors of the files with these texts, those of the last file first."""
    server.show(texts)
    present = [path for path, text in texts.items() if text is not None]
    return [error for path in reversed(present) for error in await server.errors(path)]


Identity = Callable[[CodeError], Hashable]


def _anywhere(error: CodeError) -> Hashable:
    return error.path, error.message


def _with_line(texts: Texts) -> Identity:
    lines = {path: (text or "").split("\n") for path, text in texts.items()}
    return lambda error: (_anywhere(error), *lines[error.path][error.line : error.line + 1])


def _cancel_out(
    old: list[CodeError], of_old: Identity, new: list[CodeError], of_new: Identity
) -> tuple[list[CodeError], list[CodeError]]:
    """What is left of each list without the errors that both have."""
    shared = Counter(map(of_old, old)) & Counter(map(of_new, new))
    return _without(old, of_old, shared.copy()), _without(new, of_new, shared)


def _without(
    errors: list[CodeError], identity: Identity, counts: Counter[Hashable]
) -> list[CodeError]:
    rest = []
    for error in errors:
        counts[identity(error)] -= 1
        if counts[identity(error)] < 0:
            rest.append(error)
    return rest
