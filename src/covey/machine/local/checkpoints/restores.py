"""Putting the files as they were on another branch, and undoing that.

Both sides of every file are backed up, and the intent is committed, before the first is touched.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.background import shielded
from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import RestoreLog, Switch, Undo
from covey.machine.interface.workspace import Place
from covey.machine.local.checkpoints.activity import Span
from covey.machine.local.checkpoints.git_head import what_stays
from covey.machine.local.checkpoints.history import read_marks
from covey.machine.local.checkpoints.images import Change, parents_of, spelled
from covey.machine.local.checkpoints.restoring import Plan, Restorer, Route, action_of
from covey.machine.local.checkpoints.shadow import Sources
from covey.machine.local.checkpoints.storage import Batch, Checkpoint, Manifest, Storage
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.watch import ChangeWatch
from covey.protocol.checkpoints import FileRestore, Restored
from covey.protocol.errors import CoveyError, invalid

_JOB_RUNS = "A background job is still running, and may change files again."


class _Proposal(Struct, frozen=True):
    plan: Plan
    sources: Sources
    warnings: list[str]
    brings_agents_work: bool = False
    """If it does, any settings among the files need the person's acceptance again."""


class _Paths:
    """The files and folders that a person has named."""

    def __init__(self, given: Sequence[str], folder: Path) -> None:
        self._given = {_as_recorded(it, folder): it for it in given if it}

    def __contains__(self, path: bytes) -> bool:
        return bool(self._given) and not self._given.keys().isdisjoint(_names_for(path))

    def require_among(self, steps: Sequence[Change], field: str) -> None:
        """A misspelt path must not pass, or the file that it was to spare would be replaced."""
        unknown = self._given.keys() - {"."}
        for step in steps if unknown else ():
            unknown.difference_update(_names_for(step.path))
        if unknown:
            path = self._given[min(unknown)]
            raise invalid(f"No change to {path!r} is on the way there.", field=f"$.{field}")


def _as_recorded(path: str, folder: Path) -> str:
    """Relative within the session's folder, and absolute outside it."""
    absolute = Path(os.path.normpath(os.path.join(folder, path)))
    return str(absolute.relative_to(folder) if absolute.is_relative_to(folder) else absolute)


def _names_for(path: bytes) -> list[str]:
    return [*map(spelled, [path, *parents_of(path)]), "."]


class Restores:
    def __init__(self, storage: Storage, settings: LocalSettings, processes: Processes) -> None:
        self._storage = storage
        self._settings = settings
        self._processes = processes

    async def preview(self, place: Place, switch: Switch) -> Restored:
        proposal = await in_thread(self._propose_switch, place.cwd, switch)
        return _report(proposal.plan, proposal.warnings)

    async def restore(self, place: Place, what: Switch | Undo | Route, log: RestoreLog) -> Restored:
        """A `Route` gives the very steps to take, as for the revert of one file."""
        try:
            return await self._restore(place, what, log)
        except OSError as error:
            raise CoveyError("storage", f"The backup failed: {error.strerror}.") from None

    async def _restore(
        self, place: Place, what: Switch | Undo | Route, log: RestoreLog
    ) -> Restored:
        if isinstance(what, Route):
            proposal = await in_thread(self._propose, place.cwd, what, [], _Paths([], place.cwd))
            is_new, is_watched = False, True
        elif isinstance(what, Switch):
            proposal = await in_thread(self._propose_switch, place.cwd, what)
            is_new, is_watched = what.is_new, proposal.brings_agents_work
        else:
            proposal = await in_thread(self._propose_undo, place.cwd, what)
            is_new = is_watched = True
        plan = proposal.plan
        planned = _report(plan, proposal.warnings)
        if not (plan.changes or (is_new and any(each.if_included for each in plan.conflicts))):
            return planned

        name = self._storage.new_name(place.session_id)
        backup = self._storage.checkpoint(name)
        await in_thread(self._back_up, place.cwd, proposal, backup)
        await log.intend(name, planned)
        watch = self._processes.watch if is_watched else ChangeWatch()
        reach = [place.cwd, *map(Path, place.add_dirs)]
        async with watch.changing(place.session_id, place.cwd, reach):
            # A shutdown waits for this task, so that it cuts no file short.
            writing = in_thread(self._carry_out, place, plan, backup)
            done = await shielded(self._storage.writes[place.session_id].start(writing))
        return _report(done, proposal.warnings)

    def _propose_switch(self, folder: Path, switch: Switch) -> _Proposal:
        route, warnings = self._route(switch)
        include = _Paths(switch.only or switch.include, folder)
        exclude = _Paths(switch.exclude, folder)
        include.require_among(route.steps, "include")
        exclude.require_among(route.steps, "exclude")
        # To ask for everything that was left does not lift an exclusion, but to name the path does.
        named = _Paths([path for path in switch.only if path != "."], folder)
        steps = [step for step in route.steps if step.path in named or step.path not in exclude]
        proposal = self._propose(folder, replace(route, steps=steps), warnings, include)
        if switch.only:  # The conflicts of the other paths stay, so they can still be included.
            plan = proposal.plan
            plan.changes = [change for change in plan.changes if change.path in include]
        return proposal

    def _route(self, switch: Switch) -> tuple[Route, list[str]]:
        here = read_marks(self._storage, switch.origin)
        there = read_marks(self._storage, switch.target)
        anywhere = read_marks(self._storage, switch.anywhere)
        left = here.changes(without=there)
        steps = [change.reversed() for change in reversed(left)] + there.changes(without=here)
        own = [it for each in (here, there, anywhere) for it in each.changes() if not it.shared]
        moved_in = {each.after.blob for each in left if each.moved_in and each.after}
        gaps = [gap for gap in here.gaps + there.gaps if (gap in here.gaps) != (gap in there.gaps)]
        route = Route(steps, here.sources | there.sources, own, moved_in)
        warnings = [text for _, text in gaps] + what_stays(here.head_moves(without=there))
        if switch.has_running_job and steps:
            warnings.append(_JOB_RUNS)
        return route, warnings

    def _propose_undo(self, folder: Path, undo: Undo) -> _Proposal:
        backup = self._storage.checkpoint(undo.backup)
        manifest = backup.read()
        steps = [change.reversed() for batch in manifest.batches for change in batch.changes]
        sources = {blob: backup.shadow for step in steps for blob in step.blobs}
        warnings = [] if manifest.is_complete else ["The backup of that restore is gone."]
        return self._propose(folder, Route(steps, sources), warnings, _Paths([], folder))

    def _propose(
        self, folder: Path, route: Route, warnings: list[str], include: _Paths
    ) -> _Proposal:
        if not os.path.isdir(folder):
            gone = f"The folder {folder} is gone. If it has moved, follow it with /cwd."
            return _Proposal(Plan(), {}, [gone])
        plan = self._restorer(folder).plan(route, include.__contains__)
        made = {each.after for each in route.own} - {None}
        made |= {step.after for step in route.steps if step.after and step.shared}
        is_agents = bool(plan.merged) or any(change.after in made for change in plan.changes)
        return _Proposal(plan, route.sources, list(dict.fromkeys(warnings)), is_agents)

    def _back_up(self, folder: Path, proposal: _Proposal, backup: Checkpoint) -> None:
        try:
            self._restorer(folder).back_up(proposal.plan, proposal.sources, backup.shadow)
            backup.write(
                Manifest([Batch(0, proposal.plan.changes)], is_complete=True), durable=True
            )
        except OSError:
            shutil.rmtree(backup.shadow.path, ignore_errors=True)
            raise

    def _carry_out(self, place: Place, plan: Plan, backup: Checkpoint) -> Plan:
        """It posts a span, or another session's running command would take this for its work."""
        folder, activity = place.cwd, self._storage.activity
        files = [os.path.join(os.fsencode(folder), change.path) for change in plan.changes]
        span = Span(place.session_id, files, is_exact=True)
        posting = activity.begin(span)
        done = None
        try:
            done = self._restorer(folder).carry_out(plan, backup.shadow)
        finally:
            activity.end(posting, span, folder, done.changes if done else None)
        return done

    def _restorer(self, folder: Path) -> Restorer:
        return Restorer(folder, self._settings.config(folder).checkpoints.max_file_bytes)


def _report(plan: Plan, warnings: list[str]) -> Restored:
    files = [
        FileRestore(spelled(change.path), action_of(change), change.path in plan.merged)
        for change in plan.changes
    ]
    return Restored(sorted(files, key=lambda file: file.path), plan.conflicts, warnings)
