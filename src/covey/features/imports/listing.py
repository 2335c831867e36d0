"""What there is to import."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from covey.features.imports import files
from covey.features.imports.files import Version
from covey.features.imports.history import History, Prompt
from covey.features.imports.marks import mark_of, was_run_by_covey
from covey.host.services import Services
from covey.protocol.base import well_formed
from covey.protocol.methods.imports import FoundHistories, FoundHistory
from covey.store.transaction import Transaction


@dataclass
class _Glance:
    path: Path
    version: Version
    history: History


async def list_histories(host: Services, paths: list[str]) -> FoundHistories:
    given = [files.existing_path(host.cwd, path, "$.paths") for path in paths]
    places = given or files.default_places()
    glances, problems = await asyncio.to_thread(_search, places)

    def compare(tx: Transaction) -> FoundHistories:
        foreign = [each for each in glances if not was_run_by_covey(tx, each.history)]
        histories = [_describe(tx, glance) for glance in foreign]
        searched = [well_formed(str(place)) for place in places]
        return FoundHistories(histories, searched, len(glances) - len(foreign), problems)

    return await host.store.read(compare)


def _search(places: list[Path]) -> tuple[list[_Glance], list[str]]:
    glances, problems = [], []
    for path in (file for place in places for file in files.files_in(place)):
        if (name := well_formed(str(path))) != str(path):
            problems.append(f"The name of {name} is not UTF-8. Rename it.")
            continue
        try:
            if history := files.glance_at(path):
                prompts = [item for item in history.items if isinstance(item, Prompt)]
                history.items = [*prompts[:1]]  # there may be thousands of files
                glances.append(_Glance(path, Version.of(path), history))
        except OSError as error:
            problems.append(files.unreadable(path, error).message)
    # Of a conversation's copies, and of Codex's files from before a rewind, the latest counts.
    glances.sort(key=lambda glance: (glance.version.written_at, glance.path), reverse=True)
    latest: dict[str, _Glance] = {}
    for glance in glances:
        latest.setdefault(glance.history.session_id, glance)
    return list(latest.values()), problems


def _describe(tx: Transaction, glance: _Glance) -> FoundHistory:
    history, written_at = glance.history, glance.version.written_at
    found = FoundHistory(
        history.source, str(glance.path), history.title, history.cwd, written_at, "new", None
    )
    if session := tx.find(history.session_id):
        mark = mark_of(tx, session)
        found.state = "changed" if mark and mark.version != glance.version else "imported"
        found.session_id = session.session_id
    return found
