"""Copies git's history around a session's commands, and undoes what they remove unasked."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Output
from covey.host.feature import Feature, warn_once
from covey.host.services import Services
from covey.machine.local.git import GitError
from covey.machine.local.git_backup import BACKUPS, GitBackup
from covey.machine.local.policy.command_effects import only_reads
from covey.machine.local.policy.irreversible import CANNOT_BE_UNDONE
from covey.machine.local.sandbox.repository import find_repository
from covey.machine.local.workspace import Workspace
from covey.machine.needs import Need, RunCommand
from covey.protocol.asks import Approval
from covey.protocol.content import ToolCall
from covey.protocol.events import AskRequested, AskResolved, StepWarning, TurnEnd
from covey.protocol.steps import latest_step

logger = logging.getLogger(__name__)


class GitBackups(Feature):
    def __init__(self, host: Services) -> None:
        super().__init__(host)
        self._at_work = Counter[Path]()

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        def is_enabled() -> bool:
            return self.host.settings.config(workspace.cwd).checkpoints.enabled

        backups = self.host.home.path / BACKUPS
        return _BackupHooks(turn, workspace.cwd, backups, is_enabled, self._at_work)


class _BackupHooks(Hooks):
    def __init__(
        self,
        turn: Turn,
        cwd: Path,
        backups: Path,
        is_enabled: Callable[[], bool],
        at_work: Counter[Path],
    ) -> None:
        self._turn = turn
        self._cwd = cwd
        self._backups = backups
        self._is_enabled = is_enabled
        self._at_work = at_work
        """By git directory, how many sessions are running a command there."""
        self._watched: GitBackup | None = None
        self._first_entry = len(turn.branch) - len(latest_step(turn.branch))
        """Where the asks of the present command begin on the branch."""

    async def before_effect(self, need: Need | None = None) -> None:
        may_write = need is None or (isinstance(need, RunCommand) and not only_reads(need.command))
        if self._watched or not may_write or self._turn.session.mode in ("plan", "full"):
            return
        if backup := await asyncio.to_thread(self._find):
            # What went while no command ran was removed by a person, and stays so.
            is_shared = self._at_work[backup.git_directory] > 0
            warn_once(self._turn, await _update(backup, undo_losses=is_shared))
            self._at_work[backup.git_directory] += 1
            self._watched = backup

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        if news := await self._check():
            return replace(output, text="\n".join([output.text, *(f"[{it}]" for it in news)]))
        return output

    async def after_turn(self, end: TurnEnd) -> None:
        await self._check()

    def _find(self) -> GitBackup | None:
        repository = find_repository(self._cwd)
        return (
            GitBackup(repository.common, self._backups)
            if repository and self._is_enabled()
            else None
        )

    async def _check(self) -> list[str]:
        if (backup := self._watched) is None:
            return []
        is_meant = self._was_loss_approved()
        news = await _update(backup, undo_losses=not is_meant, accept_damage=is_meant)
        self._at_work[backup.git_directory] -= 1
        self._watched, self._first_entry = None, len(self._turn.branch)
        self._turn.add(*map(StepWarning, news))
        return news

    def _was_loss_approved(self) -> bool:
        entries = self._turn.branch[self._first_entry :]
        asked = {
            entry.ask.ask_id
            for entry in entries
            if isinstance(entry, AskRequested) and isinstance(entry.ask.request, Approval)
            if CANNOT_BE_UNDONE in entry.ask.request.why
        }
        return any(
            entry.ask_id in asked and entry.decision and entry.decision.decision != "deny"
            for entry in entries
            if isinstance(entry, AskResolved)
        )


async def _update(
    backup: GitBackup, *, undo_losses: bool, accept_damage: bool = False
) -> list[str]:
    """A full disk must not stop commands, since it takes one to make room."""
    try:
        return await backup.update(undo_losses=undo_losses, accept_damage=accept_damage)
    except (GitError, OSError) as error:
        logger.warning("The copy of %s is not up to date: %s", backup.git_directory, error)
        return []
