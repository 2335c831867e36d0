"""One running language server: the texts that it has been shown, and the questions it answers."""

import asyncio
import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import unquote_to_bytes, urlsplit

import msgspec
from msgspec import Struct

from covey.machine.local.children.piped import PipedProcess
from covey.machine.local.language_servers.catalog import Installed
from covey.machine.local.language_servers.connection import Connection, ServerError

T = TypeVar("T")

OPEN_FILES = 12
"""The files used last stay open. An edit's errors are looked for in all of them."""
SETTLE_SECONDS = 0.15
"""A server that publishes errors may do so in several rounds, of which the last counts."""

_ERROR = 1
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_PULL = "textDocument/diagnostic"
_TSSERVER = "typescript.tsserverRequest"
_CAPABILITIES = {
    "workspace": {"configuration": True, "didChangeWatchedFiles": {"dynamicRegistration": True}},
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "definition": {},
        "references": {},
    },
}


class Position(Struct, frozen=True):
    """Both count from 0, and `character` counts UTF-16 units."""

    line: int
    character: int


class CodeError(Struct, frozen=True):
    path: Path
    line: int
    """From 0."""
    message: str


class _Range(Struct):
    start: Position


class _Diagnostic(Struct):
    range: _Range
    message: str
    severity: int | None = None


class _Report(Struct):
    items: list[_Diagnostic] = []


class _Published(Struct):
    uri: str
    diagnostics: list[_Diagnostic]
    version: int | None = None


class _Location(Struct):
    uri: str
    range: _Range


class _TsPlace(Struct):
    line: int


class _TsDiagnostic(Struct):
    start: _TsPlace
    text: str
    category: str


class _TsAnswer(Struct):
    body: list[_TsDiagnostic] = []


class _Document(Struct):
    text: str
    version: int
    published: list[_Diagnostic] | None = None
    """None until the server has published diagnostics for this text."""


class LanguageServer:
    """Its methods raise `ServerError`. One user at a time may call them."""

    def __init__(self, installed: Installed, cwd: Path, process: PipedProcess) -> None:
        self.installed = installed
        self._cwd = cwd
        self._documents: dict[Path, _Document] = {}
        """The open files, in the order of their last use."""
        self._judged: set[Path] = set()
        self._versions = itertools.count(1)
        self._stamps: Mapping[str, int] | None = None
        self._can_pull = self._has_tsserver = False
        self._news = asyncio.get_running_loop().create_future()
        handlers = {
            "textDocument/publishDiagnostics": self._take_published,
            "workspace/configuration": self._tell_settings,
            "client/registerCapability": self._register,
            "client/unregisterCapability": lambda _: None,
            "workspace/diagnostic/refresh": lambda _: None,
            "window/workDoneProgress/create": lambda _: None,
        }
        self.connection = Connection(process, handlers)

    @property
    def open_files(self) -> list[Path]:
        return list(self._documents)

    @property
    def judged_files(self) -> list[Path]:
        """The open files that it has answered for. Some servers stay silent on what they skip."""
        return [path for path in self._documents if path in self._judged]

    async def initialize(self) -> None:
        root = self._cwd.as_uri()
        params = {
            "processId": None,  # In the sandbox it cannot see Covey's, and would exit at once.
            "rootUri": root,
            "workspaceFolders": [{"uri": root, "name": "project"}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.installed.options,
        }
        match await self.connection.request("initialize", params):
            case {"capabilities": {"executeCommandProvider": {"commands": list(names)}}} if (
                _TSSERVER in names
            ):
                self._has_tsserver = True
            case {"capabilities": {"diagnosticProvider": dict()}}:
                self._can_pull = True
        self.connection.notify("initialized", {})
        settings = {"settings": self.installed.settings}
        self.connection.notify("workspace/didChangeConfiguration", settings)

    def note_files(self, stamps: Mapping[str, int]) -> None:
        """Tell it what has changed on disk, given each source file's time of change."""
        before, self._stamps = self._stamps, stamps
        if before is None:
            return
        kinds = dict.fromkeys(before.keys() - stamps.keys(), _DELETED)
        for name, stamp in stamps.items():
            if before.get(name) != stamp:
                kinds[name] = _CHANGED if name in before else _CREATED
        if kinds:
            changes = [{"uri": Path(name).as_uri(), "type": kind} for name, kind in kinds.items()]
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    def show(self, texts: Mapping[Path, str | None]) -> None:
        """Have it take these texts for the files' contents. None closes a file."""
        for path, text in texts.items():
            if text is None:
                self._close(path)
            else:
                self._open(path, text)
        for path in self.open_files[: -max(OPEN_FILES, len(texts))]:
            self._close(path)

    async def errors(self, path: Path) -> list[CodeError]:
        """The errors of an open file, as it was last shown. Warnings and hints are left out."""
        ask = self._errors_of_tsserver if self._has_tsserver else self._diagnostics
        errors = await ask(path)
        self._judged.add(path)
        return errors

    async def locate(
        self, question: Literal["definition", "references"], path: Path, position: Position
    ) -> list[tuple[Path, int]]:
        """Files, each with a line that counts from 0."""
        params: dict[str, object] = {"textDocument": {"uri": path.as_uri()}, "position": position}
        if question == "references":
            params["context"] = {"includeDeclaration": True}
        answer = await self.connection.request(f"textDocument/{question}", params)
        locations = _decode([answer] if isinstance(answer, dict) else answer or [], list[_Location])
        files = (each for each in locations if each.uri.startswith("file:"))
        return [(_path_of(each.uri), each.range.start.line) for each in files]

    async def _diagnostics(self, path: Path) -> list[CodeError]:
        document, has_waited = self._documents[path], False
        while document.published is None and not self._can_pull:
            await self.connection.wait_for(self._news)
            has_waited = True
        if self._can_pull:
            answer = await self.connection.request(_PULL, {"textDocument": {"uri": path.as_uri()}})
            diagnostics = _decode(answer, _Report).items
        else:
            await asyncio.sleep(SETTLE_SECONDS if has_waited else 0)
            diagnostics = document.published or []
        errors = (each for each in diagnostics if each.severity in (_ERROR, None))
        return [CodeError(path, each.range.start.line, each.message) for each in errors]

    async def _errors_of_tsserver(self, path: Path) -> list[CodeError]:
        """This server publishes nothing for a file that stays clean, so its engine is asked."""
        problems = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            params = {"command": _TSSERVER, "arguments": [command, {"file": path.as_uri()}]}
            answer = await self.connection.request("workspace/executeCommand", params)
            errors = (each for each in _decode(answer, _TsAnswer).body if each.category == "error")
            problems += [CodeError(path, each.start.line - 1, each.text) for each in errors]
        return problems

    def _open(self, path: Path, text: str) -> None:
        document = self._documents.pop(path, None)
        if document and document.text == text:
            self._documents[path] = document
            return
        version = next(self._versions)
        self._documents[path] = _Document(text, version)
        name = {"uri": path.as_uri(), "version": version}
        if document:
            change = {"textDocument": name, "contentChanges": [{"text": text}]}
            self.connection.notify("textDocument/didChange", change)
        else:
            item = {**name, "languageId": self.installed.languages[path.suffix], "text": text}
            self.connection.notify("textDocument/didOpen", {"textDocument": item})

    def _close(self, path: Path) -> None:
        self._judged.discard(path)
        if self._documents.pop(path, None):
            params = {"textDocument": {"uri": path.as_uri()}}
            self.connection.notify("textDocument/didClose", params)

    def _take_published(self, params: Any) -> None:
        published = msgspec.convert(params, _Published)
        document = self._documents.get(_path_of(published.uri))
        if document and published.version in (None, document.version):
            document.published = published.diagnostics
            self._announce()

    def _register(self, params: Any) -> None:
        if any(each["method"] == _PULL for each in params["registrations"]):
            self._can_pull = True
            self._announce()

    def _announce(self) -> None:
        self._news.set_result(None)
        self._news = asyncio.get_running_loop().create_future()

    def _tell_settings(self, params: Any) -> list[object]:
        return [_section(self.installed.settings, it.get("section")) for it in params["items"]]


def _section(settings: Any, name: str | None) -> object:
    for key in name.split(".") if name else ():
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _decode(answer: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(answer, shape)
    except msgspec.ValidationError as error:
        raise ServerError(f"does not keep to the protocol: {error}") from None


def _path_of(uri: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(urlsplit(uri).path)))
