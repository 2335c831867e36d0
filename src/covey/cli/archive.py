"""Export files, and `covey sessions import`, which also takes other programs' histories.

An export is a header line, then a line for each event.
"""

import codecs
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from covey.cli.output import complain, json_line, note, one_line, say
from covey.client.client import Client
from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.events import Event
from covey.protocol.methods.imports import FoundHistory, ImportList, ImportRun
from covey.protocol.methods.sessions import Imported, SessionImport, SessionLog
from covey.protocol.sessions import Summary

OUTCOMES = {
    "created": "imported",
    "updated": "brought up to date",
    "unchanged": "here already",
    "continued": "left alone, having gone on in Covey",
    "run-by-covey": "left out, since Covey ran them",
    "failed": "failed",
}

FORMAT = "covey-session"
VERSION = 1

T = TypeVar("T")


class Importer:
    """Prints the id of each session that it makes or changes, and goes on past a bad file."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._outcomes: Counter[str] = Counter()
        self._skipped_lines = 0

    async def run(self, paths: Sequence[str]) -> bool:
        """Whether nothing failed. A path that holds nothing to import is refused."""
        if not paths:
            await self._import_found([])
        for path in paths:
            if path == "-" or is_archive(Path(path)):
                await self._restore(path)
            else:
                await self._import_place(path)
        self._sum_up()
        return not self._outcomes["failed"]

    async def _restore(self, path: str) -> None:
        if path == "-":
            archive = read_archive("<stdin>", sys.stdin.buffer)
        else:
            with open(path, "rb") as file:  # noqa: ASYNC230 (nothing else runs meanwhile)
                archive = read_archive(path, file)
        imported = await archive.restore(self._client)
        if not imported.created:
            note("This session is here already, so nothing changed.")
        say(imported.session.session_id)

    async def _import_place(self, path: str) -> None:
        archives = list(_archives_in(path))
        for archive in archives:
            try:
                await self._restore(archive)
            except CoveyError as error:
                self._fail(error.message)
        if not (await self._import_found([path]) or archives):
            raise invalid(
                f"{path} is not a file from `covey sessions export`, a conversation of Claude "
                "Code or Codex, or a folder that holds one.",
                file=path,
            )

    async def _import_found(self, paths: list[str]) -> bool:
        """Whether there was anything."""
        found = await self._client.call(ImportList(paths))
        self._outcomes["run-by-covey"] += found.run_by_covey
        for problem in found.problems:
            self._fail(problem)
        due = [history for history in reversed(found.histories) if history.state != "imported"]
        self._outcomes["unchanged"] += len(found.histories) - len(due)
        for number, history in enumerate(due, start=1):
            note(f"[{number}/{len(due)}] {history.source}: {one_line(history.title)}")
            await self._import(history)
        if found.histories or found.run_by_covey or found.problems:
            return True
        if not paths:
            note(f"No history of Claude Code or Codex is in {', '.join(found.searched)}.")
        return False

    async def _import(self, history: FoundHistory) -> None:
        try:
            report = await self._client.call(ImportRun(history.path))
        except CoveyError as error:
            if error.code == "storage":
                raise
            self._fail(error.message)
            return
        self._outcomes[report.outcome] += 1
        self._skipped_lines += report.skipped_lines
        if report.session and report.outcome in ("created", "updated"):
            say(report.session.session_id)

    def _fail(self, cause: str) -> None:
        complain(cause)
        self._outcomes["failed"] += 1

    def _sum_up(self) -> None:
        counts = self._outcomes
        if parts := [f"{counts[name]} {words}" for name, words in OUTCOMES.items() if counts[name]]:
            note(f"Sessions: {'; '.join(parts)}.")
        if self._skipped_lines:
            note(f"Torn or unknown lines that were skipped: {self._skipped_lines}.")


def _archives_in(place: str) -> Iterator[str]:
    for folder, _, names in os.walk(place):
        files = (Path(folder, name) for name in sorted(names) if name.endswith(".jsonl"))
        yield from (str(file) for file in files if file.is_file() and is_archive(file))


class Signature(Wire):
    """What the first line holds in every version."""

    format: str
    version: int


class Header(Signature):
    session_id: str
    events: int
    """How many lines follow, so that a file that was cut short is noticed."""


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    data: bytes

    def decode(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.data.decode(), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self.mistake(str(error)) from None

    def mistake(self, problem: str) -> CoveyError:
        return invalid(f"{self.file}, line {self.number}: {problem}", file=self.file)


@dataclass(frozen=True)
class Archive:
    session_id: str
    events: list[Event]
    sources: list[Line]
    """Where each event came from."""

    async def restore(self, client: Client) -> Imported:
        try:
            return await client.call(SessionImport(self.session_id, self.events))
        except CoveyError as error:
            if place := re.match(r"\$\.events\[(\d+)\]", error.details.field or ""):
                raise self.sources[int(place[1])].mistake(error.message) from None
            raise


async def export_lines(client: Client, session: Summary) -> list[str]:
    events: list[Event] = []
    while True:
        page = await client.call(SessionLog(session.session_id, after=len(events)))
        events += page.events
        if not page.has_more:
            header = Header(FORMAT, VERSION, session.session_id, len(events))
            return [json_line(each) for each in (header, *events)]


def is_archive(path: Path) -> bool:
    """A pipe is taken for one, since looking would use it up."""
    if not path.is_file():
        return not path.is_dir()
    try:
        with path.open("rb") as file:
            first = next(_lines(path.name, file), None)
    except OSError:
        return False
    return first is not None and _is_covey_export(first)


def read_archive(name: str, file: Iterable[bytes]) -> Archive:
    lines = _lines(name, file)
    first = next(lines, None)
    if first and _is_covey_export(first):
        return _read_covey_export(first, list(lines))
    raise invalid(f"{name} is not a JSON Lines file from `covey sessions export`.", file=name)


def _lines(name: str, file: Iterable[bytes]) -> Iterator[Line]:
    for number, data in enumerate(file, 1):
        if data := data.removeprefix(codecs.BOM_UTF8).strip():
            yield Line(name, number, data)


def _is_covey_export(first: Line) -> bool:
    try:
        return first.decode(Signature).format == FORMAT
    except CoveyError:
        return False


def _read_covey_export(first: Line, rest: list[Line]) -> Archive:
    if (version := first.decode(Signature).version) > VERSION:
        raise first.mistake(f"A newer Covey wrote this (format {version}). Upgrade Covey.")
    header = first.decode(Header)
    events = [line.decode(Event) for line in rest]
    if len(events) != header.events:
        problem = "is cut short" if len(events) < header.events else "has too many lines"
        message = f"{first.file} {problem}: it holds {len(events)} events, not {header.events}."
        raise invalid(message, file=first.file)
    return Archive(header.session_id, events, rest)
