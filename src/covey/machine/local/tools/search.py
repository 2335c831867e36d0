"""The `grep` and `glob` tools."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.files import lookalikes
from covey.machine.local.files.files import Files
from covey.machine.local.files.globs import Glob, split_glob
from covey.machine.local.files.search import (
    SEARCH_SECONDS,
    Query,
    Results,
    count_lines,
    match_lines,
)
from covey.machine.needs import ReadPath
from covey.machine.tools import Output, ToolError

MAX_MATCHES = 100
MAX_PATHS = 200
MAX_ROWS = 400
"""The most rows of a search with context, or of one that gives its own limit."""
MAX_CONTEXT = 100
LOOKALIKES = 5

_PLAIN_TEXT = re.compile(r"[^\\^$*+?()\[\]{}|]{1,200}")


class Grep(Struct):
    pattern: str
    path: Annotated[str, Meta(description="File or folder")] | None = None
    glob: Annotated[str, Meta(description="Only these files, e.g. *.py")] | None = None
    context: int | None = None
    output: Literal["lines", "files", "count"] | None = None
    before: int | None = None
    after: int | None = None
    ignore_case: bool | None = None
    literal: bool | None = None
    multiline: bool | None = None
    type: str | None = None
    limit: int | None = None
    offset: int | None = None

    @property
    def margins(self) -> tuple[int, int]:
        """How many lines of context go before and after a match."""
        if self.output in ("files", "count"):
            return 0, 0
        before, after = self.before or self.context or 0, self.after or self.context or 0
        return min(before, MAX_CONTEXT), min(after, MAX_CONTEXT)

    @property
    def rows(self) -> int:
        if any(self.margins):
            return min((self.limit or MAX_ROWS) * (1 + sum(self.margins)), MAX_ROWS)
        usual = MAX_PATHS if self.output in ("files", "count") else MAX_MATCHES
        return min(self.limit or usual, MAX_ROWS)

    @property
    def options(self) -> tuple[str, ...]:
        before, after = self.margins
        wanted = {
            f"--before-context={before}": before,
            f"--after-context={after}": after,
            "--ignore-case": self.ignore_case,
            "--fixed-strings": self.literal,
            "--multiline": self.multiline,
            "--multiline-dotall": self.multiline,
            f"--type={self.type}": self.type,
            "--max-count=1": self.output == "files",
            "--sort=path": self.limit or self.offset,  # Pages need one order.
        }
        return tuple(option for option, is_wanted in wanted.items() if is_wanted)


class FindFiles(Struct):
    pattern: str
    path: Annotated[str, Meta(description="Folder")] | None = None
    limit: Annotated[int, Meta(ge=0)] | None = None


async def _grep(arguments: Grep, call: LocalCall) -> Output:
    files, skipped = call.access.files, arguments.offset or 0
    if min(*arguments.margins, arguments.rows, skipped) < 0:
        raise ToolError("context, limit and offset cannot be negative.")
    found = await in_thread(files.locate, arguments.path or ".", call.may_read)
    target = found.path
    await call.require(ReadPath(target))
    await files.check_exists(target)
    query = Query(
        arguments.pattern,
        Glob(arguments.glob.removeprefix("./")) if arguments.glob else None,
        readable=lambda path: path == target or call.may_read(path),
        limit=skipped + arguments.rows,
        options=arguments.options,
    )
    search = _count_rows if arguments.output in ("files", "count") else _line_rows
    rows, results = await search(target, query, arguments, files)
    if not results.hits and results.end == "complete":
        rows = await _lookalike_lines(target, query, files)
    await call.access.secrets.learn_from({hit.path for hit in results.hits})
    return _report(rows or ["No matches."], results, skipped, found.note)


async def _line_rows(
    target: Path, query: Query, arguments: Grep, files: Files
) -> tuple[list[str], Results[Any]]:
    results = await match_lines(target, query)
    rows: list[str] = []
    following = None
    for match in results.hits[arguments.offset :]:
        if rows and any(arguments.margins) and (match.path, match.line) != following:
            rows.append("--")
        mark = "-" if match.is_context else ":"
        rows.append(f"{files.name(match.path)}{mark}{match.line}{mark}{match.text}")
        following = match.path, match.line + 1
    if any(match.cut for match in results.hits):
        rows.append("[… marks a cut in a long line. For more, read it with limit=1 or use bash.]")
    return rows, results


async def _count_rows(
    target: Path, query: Query, arguments: Grep, files: Files
) -> tuple[list[str], Results[Any]]:
    results = await count_lines(target, query)
    counts = results.hits[arguments.offset :]
    if arguments.output == "files":
        return [files.name(count.path) for count in counts], results
    rows = [f"{files.name(count.path)}:{count.lines}" for count in counts]
    if len(counts) > 1 and results.end == "complete":
        rows.append(f"[{sum(count.lines for count in counts)} lines in {len(counts)} files.]")
    return rows, results


async def _lookalike_lines(target: Path, query: Query, files: Files) -> list[str]:
    """Where plain text has no match, the lines that seem to have one."""
    if not _PLAIN_TEXT.fullmatch(query.pattern):
        return []
    options = tuple(option for option in query.options if option != "--fixed-strings")
    pattern = lookalikes.loose_pattern(query.pattern)
    loose = replace(query, pattern=pattern, limit=LOOKALIKES, options=options)
    hits = [hit for hit in (await match_lines(target, loose)).hits if not hit.is_context]
    if not hits:
        return []
    spans = lookalikes.find_text(hits[0].text, query.pattern, 1)
    actual = hits[0].text[slice(*spans[0])] if spans else hits[0].text
    difference = lookalikes.describe(actual, query.pattern)
    heading = f"No exact matches, but this text looks the same ({difference}):"
    return [heading, *(f"{files.name(hit.path)}:{hit.line}:{hit.text}" for hit in hits)]


class _LookalikeGlob(Glob):
    def __init__(self, pattern: str) -> None:
        super().__init__(lookalikes.fold(pattern))

    def matches(self, path: str) -> bool:
        return super().matches(lookalikes.fold(path))


async def _glob(arguments: FindFiles, call: LocalCall) -> Output:
    files, limit = call.access.files, min(arguments.limit or MAX_PATHS, MAX_PATHS)
    start, glob = split_glob(arguments.pattern)
    base = arguments.path if arguments.path and not start.startswith(("/", "~")) else ""
    found = await in_thread(files.locate, f"{base}/{start}" if base else start, call.may_read)
    await call.require(ReadPath(found.path))
    results = await files.match_paths(found.path, glob, call.may_read, limit)
    heading = []
    if not results.hits and results.end == "complete":
        loose = _LookalikeGlob(glob.pattern)
        results = await files.match_paths(found.path, loose, call.may_read, limit)
        heading = ["No exact matches, but these names differ only by look-alike characters:"]
    names = [files.name(path) for path in results.hits]
    return _report(heading + names if names else ["No files match."], results, 0, found.note)


def _report(rows: list[str], results: Results[Any], skipped: int, note: str) -> Output:
    if results.end == "limit":
        shown = len(results.hits) - skipped
        rows.append(f"[Only {shown} are shown. Narrow the pattern or the path.]")
    elif results.end == "timeout":
        rows.append(f"[Stopped after {SEARCH_SECONDS} s, so there may be more. Narrow the path.]")
    return Output("\n".join([*rows, note] if note else rows))


GREP = BuiltinTool(
    "grep",
    "Find lines that match a regular expression; prefix (?i) to ignore case. "
    "Skips git-ignored files.",
    Grep,
    _grep,
    read_only=True,
    unlisted=("before", "after", "ignore_case", "literal", "multiline", "type", "limit", "offset"),
)
GLOB = BuiltinTool(
    "glob",
    "List files that match a pattern such as src/**/*.{ts,tsx}, or *.py at any depth. "
    "Skips git-ignored files.",
    FindFiles,
    _glob,
    read_only=True,
    unlisted=("limit",),
)
