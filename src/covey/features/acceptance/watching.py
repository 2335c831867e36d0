"""Noting the guarded files before and after whatever may change them. It all blocks."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from covey.common.worktree_paths import worktree_around
from covey.machine.local.project.command_log import Span
from covey.machine.local.project.guarded import GuardedFiles, Review
from covey.machine.local.project.versions import Survey, survey
from covey.protocol.errors import CoveyError


def begin(
    guarded: GuardedFiles, session_id: str, guardian: Path, cwd: Path | None, reach: list[Path]
) -> Span:
    """What has changed up to now is not the work of this span, so it is noted first."""
    # Covey reads nothing from a session's worktree, and a merge of it is a span of its own.
    surveyed = cwd if cwd and worktree_around(cwd) is None else None
    found = survey(surveyed) if surveyed else Survey([], [])
    span = Span(
        session_id,
        os.fsencode(guardian),
        tuple(map(os.fsencode, reach)),
        os.fsencode(surveyed) if surveyed else None,
        tuple(map(os.fsencode, found.repositories)),
    )
    above = guarded.folders(cwd) if cwd else []
    note(guarded, [*above, *_within_reach(guarded, span, found)])
    return guarded.commands.begin(span)


def look(guarded: GuardedFiles, span: Span) -> list[Review]:
    """Note what a span that still counts as running has changed so far."""
    found = survey(Path(os.fsdecode(span.surveyed))) if span.surveyed else Survey([], [])
    for root in found.repositories:
        if os.fsencode(root) not in span.repositories:
            guarded.note_repository_by_command(root)
    return note(guarded, _within_reach(guarded, span, found))


def end(guarded: GuardedFiles, span: Span) -> list[Review]:
    try:
        return look(guarded, span)
    finally:
        guarded.commands.end(span)


def around(guarded: GuardedFiles, cwd: Path) -> list[Review]:
    """Note the folders whose settings apply in `cwd`, and the known ones below it."""
    below = [folder for folder in guarded.known_folders() if folder.is_relative_to(cwd)]
    return note(guarded, [*guarded.folders(cwd), *below])


def note(guarded: GuardedFiles, folders: Iterable[Path]) -> list[Review]:
    reviews = []
    for folder in dict.fromkeys(folders):
        # A damaged ledger is reported by whatever needs that folder's settings.
        with suppress(CoveyError):
            reviews.append(guarded.note(folder))
    return reviews


def _within_reach(guarded: GuardedFiles, span: Span, found: Survey) -> list[Path]:
    return [*found.with_settings, *filter(span.reaches, guarded.known_folders())]
