"""Recording what one run of a turn changes.

Files are compared around each effect, not around the turn, so what a person or another session
does while the model thinks is never taken for this session's work.
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from covey.common.background import shielded
from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import BRIEF, Action, TurnLog, TurnRecorder
from covey.machine.local.access import Access
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.checkpoints.denied_creations import DeniedCreations
from covey.machine.local.checkpoints.git_backup import GitObserver, allows_loss
from covey.machine.local.checkpoints.jobs import JobRecorder
from covey.machine.local.checkpoints.recording import Recording, Watch
from covey.machine.local.checkpoints.recovery import Recovery
from covey.machine.local.checkpoints.scan import Scope
from covey.machine.local.checkpoints.storage import Storage
from covey.machine.local.policy.command_effects import only_reads
from covey.machine.needs import EditFile, FetchUrl, Need, RunCommand, UseTool
from covey.machine.tools import Output
from covey.protocol.base import Mode

CANCEL_SECONDS = 0.1
"""How long a cancel waits for the last snapshot, which is then finished in the background."""


class LocalTurnRecorder(TurnRecorder, Observer):
    """It makes one checkpoint for each of the session's folders that the turn may change."""

    def __init__(
        self,
        storage: Storage,
        recovery: Recovery,
        jobs: JobRecorder,
        git: GitObserver,
        access: Access,
        log: TurnLog,
        has_leads: bool,
    ) -> None:
        self.on_leave: Callable[[], None] = lambda: None
        self._recovery = recovery
        self._jobs = jobs
        self._log = log
        self._git = git
        self._access = access
        self._session_id = access.place.session_id
        self._new_recorder = partial(_FolderRecorder, storage, log, self._session_id, has_leads)
        self._known_scopes: list[Scope] = []
        self._recorders: dict[Scope, _FolderRecorder] = {}
        self._denied: DeniedCreations | None = None

    async def before_effect(self, call: LocalCall, need: Need) -> None:
        if isinstance(need, EditFile):
            await self.before_edits(call, [need])
            return
        if isinstance(need, FetchUrl) or (isinstance(need, UseTool) and need.harmless):
            return
        results = call.request.results_before
        if isinstance(need, RunCommand) and only_reads(need.command):
            await self._begin([], results)  # Otherwise the turn would read as unrecorded.
            return
        denied = self._denied = DeniedCreations.for_need(call.access, need)
        for recorder in await self._begin_change(None, results):
            await recorder.before_effect([need], results, allows_loss(call), denied)

    async def before_edits(self, call: LocalCall, needs: Sequence[EditFile]) -> None:
        """One watch covers them all, since each new watch ends the one before it."""
        self._denied = None
        results = call.request.results_before
        for recorder in await self._begin_change([need.path for need in needs], results):
            await recorder.before_effect(needs, results, allows_loss(call))

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        return await self._after_effect(output)

    async def before_standing_command(self, command: str, mode: Mode) -> None:
        """It gets a checkpoint of its own, which lies after every result so far."""
        if only_reads(command):
            return
        await self._git.watch(mode)
        await asyncio.gather(*(each.end() for each in self._recorders.values()))
        self._recorders.clear()
        denied = self._denied = DeniedCreations.for_need(self._access, RunCommand(command))
        recorders = await self._begin_change(None, await self._log.count_results())
        await self._log.commit()
        for recorder in recorders:
            await recorder.before_standing_command(command, denied)

    async def after_standing_command(self, output: Output) -> Output:
        output = await self._after_effect(output)
        return replace(output, warnings=[*output.warnings, *await self._git.check()])

    async def _after_effect(self, output: Output) -> Output:
        for recorder in self._recorders.values():
            recorder.note_end(output.text)
        await self._follow_jobs()  # This comes first, so no change falls between the two watches.
        for recorder in list(self._recorders.values()):
            await recorder.after_effect()
        denied, self._denied = self._denied, None
        return denied.report(output) if denied else output

    async def before_agent(self, mode: Mode) -> None:
        await self._git.watch(mode)
        for recorder in await self._begin_change(None, await self._log.count_results()):
            await recorder.watch_turn([])

    async def end(self, is_cancelled: bool) -> list[str]:
        await asyncio.gather(*(each.end(is_cancelled) for each in self._recorders.values()))
        if not is_cancelled:
            await self._jobs.cut(self._session_id)
        return await self._git.check()

    def leave(self) -> None:
        self._git.leave()
        self.on_leave, on_leave = lambda: None, self.on_leave
        on_leave()
        for recorder in self._recorders.values():
            recorder.leave()

    async def _begin_change(
        self, files: list[Path] | None, results: int
    ) -> list["_FolderRecorder"]:
        """Like `_begin`, and records what the jobs have changed before this effect."""
        recorders = await self._begin(files, results)
        await self._jobs.cut(self._session_id)
        return recorders

    async def _begin(self, files: list[Path] | None, results: int) -> list["_FolderRecorder"]:
        """An added folder gets its recorder with the first effect that may change it.

        `files` are all that this effect changes, if that is known.
        """
        for scope in await self._scopes():
            is_needed = files is None or not scope.is_added or scope.covered(files)
            if is_needed and scope not in self._recorders:  # Calls that run together share one.
                self._recorders[scope] = self._new_recorder(scope)
                self._recorders[scope].begin(self._recovery, results)
        return list(self._recorders.values())

    async def _scopes(self) -> list[Scope]:
        """The session's own folder comes first. There are none if checkpoints are off."""
        config = self._access.config.checkpoints
        if config.enabled and not self._known_scopes:
            self._known_scopes = await in_thread(Scope.all_of, self._access.boundaries, config)
        return self._known_scopes

    async def _follow_jobs(self) -> None:
        """A job is in the log only a moment after its start, and a script before its start."""
        shell, tasks = self._access.shell, self._jobs.logged.get(self._session_id, [])
        tasks = list({task.task_id: task for task in shell.list_jobs() + tasks}.values())
        running = [task for task in tasks if task.state == "running" and not task.by_person]
        if running and (scopes := await self._scopes()):
            await self._jobs.follow(self._session_id, scopes, running)


class _FolderRecorder:
    """A failure never stops the turn. It becomes a gap in the manifest, and a warning."""

    def __init__(
        self, storage: Storage, log: TurnLog, session_id: str, has_leads: bool, scope: Scope
    ) -> None:
        self._storage = storage
        self._log = log
        self._session_id = session_id
        self._has_leads = has_leads
        self._scope = scope
        self._recording = Recording(storage, storage.new_name(session_id), scope)
        self._in_order = asyncio.Lock()
        self._results_at_start = 0
        self._turn_watch: Watch | None = None
        self._last_step: asyncio.Task[None] | None = None

    def begin(self, recovery: Recovery, results: int) -> None:
        """Its entry is committed with the call's start, so a crash cannot hide the effects."""
        self._storage.scanner(self._scope).retry_now()
        self._results_at_start = results
        self._log.begin(self._recording.name)
        self._start(partial(recovery.finish_for, self._session_id))

    async def before_effect(
        self,
        needs: Sequence[Need],
        results: int,
        is_loss_meant: bool = False,
        denied: DeniedCreations | None = None,
    ) -> None:
        if self._turn_watch:
            await self.watch_turn(needs)
        else:
            step = partial(self._watch_effect, needs, results, is_loss_meant, denied)
            await shielded(self._start(step))

    async def watch_turn(self, needs: Sequence[Need]) -> None:
        """Watch another agent's whole turn. `needs` are those of an effect that it announced."""
        results, seq = await self._log.commit()  # Its calls so far are read from the log.
        await shielded(self._start(partial(self._watch_turn, needs, results, seq)))

    async def before_standing_command(self, command: str, denied: DeniedCreations | None) -> None:
        """Such a command has no result, so it lies on every branch that has this checkpoint."""
        await self.before_effect([RunCommand(command)], self._results_at_start - 1, denied=denied)

    def note_end(self, output: str) -> None:
        """The effect has ended. Call it at once, since its length is evidence."""
        watch, now = self._recording.watch, time.time_ns()
        for action in watch.actions if watch else ():
            if action.ended is None:
                action.ended, action.output = now, output
                action.is_brief = now - action.began < BRIEF

    async def after_effect(self) -> None:
        if self._recording.watch and not self._turn_watch:
            await shielded(self._start(self._recording.end))

    async def end(self, is_cancelled: bool = False) -> None:
        if self._turn_watch:
            await self._log.commit()
        await asyncio.wait([self.leave()], timeout=CANCEL_SECONDS if is_cancelled else None)

    def leave(self) -> "asyncio.Task[None]":
        if self._last_step is None:
            self.note_end("")
            self._last_step = self._start(self._finish)
        return self._last_step

    def _start(self, step: Callable[[], Awaitable[object]]) -> "asyncio.Task[None]":
        """A step runs to its end even if the turn is cancelled, and after those before it."""

        async def in_order() -> None:
            async with self._in_order:
                gaps = self._recording.manifest.gaps
                known = len(gaps)
                await step()
                if gaps[known:]:
                    self._log.warn(gaps[known:])

        return self._storage.writes[self._session_id].start(in_order())

    async def _watch_effect(
        self,
        needs: Sequence[Need],
        results: int,
        is_loss_meant: bool,
        denied: DeniedCreations | None,
    ) -> None:
        await self._recording.end()
        self._recording.screen = partial(denied.set_aside, self._scope.folder) if denied else None
        watch = self._new_watch(results)
        watch.is_loss_meant = is_loss_meant
        watch.files = self._covered(needs)
        if isinstance(need := needs[0], RunCommand | UseTool):
            text = need.command if isinstance(need, RunCommand) else need.arguments
            watch.actions = [Action(text, isinstance(need, RunCommand), is_alone=True)]
            watch.whole_folder = True
        if watch.files or watch.whole_folder:
            await self._recording.begin(watch)

    async def _watch_turn(self, needs: Sequence[Need], results: int, seq: int) -> None:
        """Each effect that the agent announces starts a new watch, where the last one ends.

        So what the person saved before it does not become part of the agent's change to a file.
        """
        snapshot = await self._recording.end()
        last = self._turn_watch or Watch(calls_after=seq)
        announced = self._covered(needs)
        watch = self._turn_watch = self._new_watch(results)
        watch.files = list(dict.fromkeys([*last.files, *announced]))
        watch.whole_folder, watch.calls_after = True, last.calls_after
        await self._recording.begin(watch, snapshot)
        if watch.files and self._recording.watch is None:  # The folder is too large to scan.
            watch.whole_folder = False
            await self._recording.begin(watch)

    async def _finish(self) -> None:
        await self._recording.end()
        await self._recording.finish()

    def _new_watch(self, results: int) -> Watch:
        return Watch(results_before=results - self._results_at_start, has_leads=self._has_leads)

    def _covered(self, needs: Sequence[Need]) -> list[bytes]:
        files = [need.path for need in needs if isinstance(need, EditFile)]
        return [os.fsencode(path) for path in self._scope.covered(files)]
