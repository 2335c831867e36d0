"""The export file: a header line, then a line for each event. Old ones must import for ever."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from covey.cli.output import json_line
from covey.client.client import Client
from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.events import Event
from covey.protocol.methods.sessions import Imported, SessionImport, SessionLog
from covey.protocol.sessions import Summary

FORMAT = "covey-session"
VERSION = 1

T = TypeVar("T")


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
