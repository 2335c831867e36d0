"""An agent may do through a descendant's worktree only what it could do with the files itself."""

import asyncio
from pathlib import Path

from covey.common.threads import in_thread
from covey.common.worktree_paths import WORKTREES
from covey.machine.interface.worktrees import TOOL_NAME, EditVerdict
from covey.machine.local.access import Access
from covey.machine.local.paths import spell
from covey.machine.local.policy.verdicts import AskFirst, Deny
from covey.machine.needs import EditFile
from covey.protocol.base import Mode
from covey.protocol.worktrees import Worktree


class Permissions:
    def __init__(self, access: Access, mode: Mode) -> None:
        self._boundaries = access.boundaries
        self._policy = access.policy
        self._mode = mode

    async def unreadable(self, root: Path, files: list[str]) -> list[str]:
        return await in_thread(
            lambda: [file for file in files if not self._policy.may_read(root / file, self._mode)]
        )

    async def judge(self, worktree: Worktree, files: list[Path]) -> EditVerdict:
        paths = await in_thread(self._affected, worktree, files)
        verdicts = [await self._judge_edit(path) for path in paths]
        return await in_thread(lambda: max(verdicts, key=self._severity))

    def _affected(self, worktree: Worktree, files: list[Path]) -> list[Path]:
        if not files:  # A path in the agent's folder stands for a change that edits no file there.
            return [self._boundaries.cwd / WORKTREES / Path(worktree.path).name]
        # A link in place of a folder decides what is in the protected files below it.
        changed = set(files)
        below = [path for path in self._boundaries.protected if changed.intersection(path.parents)]
        return [*files, *below]

    async def _judge_edit(self, path: Path) -> EditVerdict:
        await asyncio.sleep(0)  # A merge can have thousands of files.
        match await self._policy.judge(TOOL_NAME, EditFile(path, ""), self._mode):
            case Deny(reason):
                return EditVerdict(path, "deny", reason)
            case AskFirst(approval):
                why = f"Changing {spell(path)} needs approval, and a script cannot ask. "
                return EditVerdict(path, "ask", why + approval.why)
        return EditVerdict(path, "allow")

    def _severity(self, verdict: EditVerdict) -> tuple[bool, ...]:
        return (
            verdict.decision == "deny",
            verdict.decision == "ask",
            self._boundaries.is_protected(verdict.path),
            not verdict.path.is_relative_to(self._boundaries.cwd),
        )
