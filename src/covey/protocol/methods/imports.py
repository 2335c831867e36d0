"""Bringing in other programs' histories."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request
from covey.protocol.sessions import Summary

HistorySource = Literal["claude", "codex"]


class FoundHistory(Wire):
    source: HistorySource
    path: str
    title: str
    cwd: str
    updated_at: int
    """When its file was last written."""
    state: Literal["new", "changed", "imported"]
    """`changed`: its file has changed since it was imported, and its session here has not."""
    session_id: str | None
    """Null unless it was imported."""


class FoundHistories(Wire):
    histories: list[FoundHistory]
    """The latest first."""
    searched: list[str]
    """The files and folders that were looked at."""
    run_by_covey: int
    """How many were left out because Covey itself ran them."""
    problems: list[str]
    """Why a file could not be read, a sentence for each."""


class ImportList(Request[FoundHistories]):
    """Find Claude Code's and Codex's conversations on the host. It reads only a part of each."""

    METHOD = "import.list"
    paths: list[str] = []
    """Files or folders to search, in place of `CLAUDE_CONFIG_DIR` and `CODEX_HOME`."""


class ImportReport(Wire):
    outcome: Literal["created", "updated", "unchanged", "continued", "run-by-covey"]
    """`continued`: its session has gone on in Covey, so what the file has gained was left out."""
    session: Summary | None
    """Null with `run-by-covey`."""
    skipped_lines: int
    """How many were torn or of an unknown kind."""


class ImportRun(Request[ImportReport]):
    """Import one history, all or nothing, or bring the session that it became up to date."""

    METHOD = "import.run"
    MUTATES = True
    path: str
