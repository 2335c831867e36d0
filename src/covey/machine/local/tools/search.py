"""The `grep` and `glob` tools."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from covey.common.threads import in_thread
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.globs import Glob, split_glob
from covey.machine.local.search import SEARCH_SECONDS, Query, Results
from covey.machine.needs import ReadPath
from covey.machine.tools import Output

MAX_MATCHES = 100
MAX_PATHS = 200


class Grep(Struct):
    pattern: str
    path: Annotated[str, Meta(description="File or folder")] | None = None
    glob: Annotated[str, Meta(description="Only these files, e.g. *.py")] | None = None


class FindFiles(Struct):
    pattern: str
    path: Annotated[str, Meta(description="Folder")] | None = None


async def _grep(arguments: Grep, call: LocalCall) -> Output:
    files = call.access.files
    target = await in_thread(files.resolve, arguments.path or ".")
    await call.require(ReadPath(target))
    query = Query(
        arguments.pattern,
        Glob(arguments.glob.removeprefix("./")) if arguments.glob else None,
        readable=lambda path: path == target or call.may_read(path),
        limit=MAX_MATCHES,
    )
    results = await files.match_lines(target, query)
    rows = [f"{files.name(match.path)}:{match.line}:{match.text}" for match in results.hits]
    if any(match.cut for match in results.hits):
        rows.append("[… marks a cut in a long line. For more, read it with limit=1 or use bash.]")
    return _report(rows or ["No matches."], results)


async def _glob(arguments: FindFiles, call: LocalCall) -> Output:
    files = call.access.files
    start, glob = split_glob(arguments.pattern)
    base = arguments.path if arguments.path and not start.startswith(("/", "~")) else ""
    folder = await in_thread(files.resolve, f"{base}/{start}" if base else start)
    await call.require(ReadPath(folder))
    results = await files.match_paths(folder, glob, call.may_read, MAX_PATHS)
    return _report([files.name(path) for path in results.hits] or ["No files match."], results)


def _report(rows: list[str], results: Results[Any]) -> Output:
    if results.end == "limit":
        rows.append(f"[Only {len(results.hits)} are shown. Narrow the pattern or the path.]")
    elif results.end == "timeout":
        rows.append(f"[Stopped after {SEARCH_SECONDS} s, so there may be more. Narrow the path.]")
    return Output("\n".join(rows))


GREP = BuiltinTool(
    "grep",
    "Find lines that match a regular expression; prefix (?i) to ignore case. "
    "Skips git-ignored files.",
    Grep,
    _grep,
    read_only=True,
)
GLOB = BuiltinTool(
    "glob",
    "List files that match a pattern such as src/**/*.{ts,tsx}, or *.py at any depth. "
    "Skips git-ignored files.",
    FindFiles,
    _glob,
    read_only=True,
)
