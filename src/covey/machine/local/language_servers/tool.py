"""The `lsp` tool."""

import asyncio
import re
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.files.encodings import readable_text
from covey.machine.local.language_servers.connection import ServerError
from covey.machine.local.language_servers.folder import LanguageServers
from covey.machine.local.language_servers.new_errors import listing
from covey.machine.local.language_servers.server import Position
from covey.machine.needs import ReadPath
from covey.machine.tools import Output, ToolError

SECONDS = 60
PLACES_SHOWN = 100
LINE_LENGTH = 200

DESCRIPTION = "Ask a language server about a symbol in a file (at line), or for the file's errors."


class Question(Struct):
    action: Literal["definition", "references", "errors"]
    path: str
    symbol: str = ""
    line: int | None = None


def lsp_tool(servers: LanguageServers) -> BuiltinTool[Question]:
    return BuiltinTool("lsp", DESCRIPTION, Question, partial(_ask, servers), read_only=True)


async def _ask(servers: LanguageServers, question: Question, call: LocalCall) -> Output:
    files, mode = call.access.files, call.mode
    path = await in_thread(files.resolve, question.path)
    await call.require(ReadPath(path))
    installed = await servers.server_for(path, mode)
    if installed is None:
        suffixes = " ".join(suffix for it in await servers.usable(mode) for suffix in it.languages)
        served = f"They cover the files in the session's folder that end in: {suffixes or 'none'}."
        raise ToolError(f"No language server covers {files.name(path)}. {served}")
    data = await files.read_whole(path)
    if data is None:
        raise ToolError(f"{files.name(path)} does not exist.")
    text, action = readable_text(data), question.action
    position = Position(0, 0) if action == "errors" else _position_in(text, question)
    try:
        async with asyncio.timeout(SECONDS), servers.use(installed, mode) as server:
            server.show({path: text})
            # This also waits until the server has loaded the project, or it would know too little.
            errors = await server.errors(path)
            if action == "errors":
                return Output(listing(errors, call.access) or "No errors.")
            places = await server.locate(action, path, position)
    except TimeoutError:
        raise ToolError(f"{installed.name} did not answer within {SECONDS} s. Use grep.") from None
    except ServerError as error:
        raise ToolError(f"The language server {installed.name} {error}") from None
    lines = await _describe(places, servers, call)
    return Output("\n".join(lines) or f"{installed.name} found no {action}.")


def _position_in(text: str, question: Question) -> Position:
    """Without a line, the symbol's first place is taken. That of `a.b` is where `b` stands."""
    symbol, wanted = question.symbol.strip(), question.line
    if not symbol:
        raise ToolError("Give the symbol, as the file spells it.")
    word = re.compile(rf"(?<![\w$]){re.escape(symbol)}(?![\w$])")
    found = {}
    for number, line in enumerate(text.split("\n"), 1):
        if match := word.search(line):
            found[number] = line[: match.start() + symbol.rfind(".") + 1]
    if not found:
        raise ToolError(f"{symbol!r} is not in this file.")
    number = wanted or min(found)
    if number not in found:
        nearest = min(found, key=lambda each: abs(each - number))
        raise ToolError(f"{symbol!r} is not on line {number}. The nearest is line {nearest}.")
    return Position(number - 1, len(found[number].encode("utf-16-le")) // 2)


async def _describe(
    places: list[tuple[Path, int]], servers: LanguageServers, call: LocalCall
) -> list[str]:
    """Like `grep`, it leaves out the files that the agent may not read without asking."""
    readable = await servers.may_read({path for path, _ in places}, call.mode)
    places = sorted({(path, line) for path, line in places if path in readable})
    shown, mask = places[:PLACES_SHOWN], call.access.secrets.masker.mask
    texts = await servers.read({path for path, _ in shown}, call.mode)
    sources = {path: (text or "").split("\n") for path, text in texts.items()}
    lines = []
    for path, line in shown:
        source = mask("".join(sources[path][line : line + 1])).strip()[:LINE_LENGTH]
        lines.append(f"{call.access.files.name(path)}:{line + 1}: {source}")
    if len(places) > len(shown):
        lines.append(f"[And {len(places) - len(shown)} more.]")
    return lines
