"""`covey sessions import`: Covey's own exports, and the histories of Claude Code and Codex."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from covey.cli.archive import is_archive, read_archive
from covey.cli.output import complain, note, one_line, say
from covey.client.client import Client
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.imports import FoundHistory, ImportList, ImportRun

OUTCOMES = {
    "created": "imported",
    "updated": "brought up to date",
    "unchanged": "here already",
    "continued": "left alone, having gone on in Covey",
    "run-by-covey": "left out, since Covey ran them",
    "failed": "failed",
}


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
