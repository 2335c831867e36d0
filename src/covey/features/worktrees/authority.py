"""What an agent may do with a descendant's worktree: what it could do with the files itself."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from covey.common.worktree_paths import WORKTREES
from covey.features.worktrees.declaration import WORKTREE
from covey.features.worktrees.members import worktree_of
from covey.host.services import Services
from covey.host.team.authority import check_descendant
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.policy.policy import Allow, AskFirst, Deny, Policy
from covey.machine.local.worktrees.merging import Merge
from covey.machine.needs import EditFile
from covey.protocol.errors import forbidden
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree


@dataclass(frozen=True)
class Authority:
    """That of one agent, over the worktree of one of its descendants."""

    host: Services
    agent_id: str
    worktree: Worktree
    boundaries: Boundaries
    policy: Policy

    @classmethod
    async def over(cls, host: Services, agent_id: str, session: SessionState) -> "Authority":
        check_descendant(agent_id, session, "handle the worktrees of")
        worktree = worktree_of(session)
        owner = await host.store.read(lambda tx: tx.find(Path(worktree.path).name))
        if owner is None or agent_id not in owner.ancestors:
            message = (
                "That session only shares a worktree, which was not made for a child of yours."
            )
            raise forbidden(message, "session", session.session_id)
        boundaries = Boundaries(Path((await host.session(agent_id)).cwd), host.home, agent_id)
        policy = Policy(host.settings, boundaries, host.processes.sandbox)
        return cls(host, agent_id, worktree, boundaries, policy)

    async def unreadable(self, paths: list[str]) -> list[str]:
        mode = (await self.host.session(self.agent_id)).mode
        root = Path(self.worktree.path)
        return await asyncio.to_thread(
            lambda: [path for path in paths if not self.policy.may_read(root / path, mode)]
        )

    @property
    def stand_in(self) -> Path:
        """A path in the agent's folder, for a change that edits no file there."""
        return self.boundaries.cwd / WORKTREES / Path(self.worktree.path).name

    def edits_of(self, merge: Merge) -> list[Path]:
        paths = [merge.work.source.root / path for path in merge.paths]
        # A link in place of a folder decides what is in the protected files below it.
        changed = set(paths)
        below = [path for path in self.boundaries.protected if changed.intersection(path.parents)]
        return [*paths, *below] or [self.stand_in]

    async def hardest(self, paths: list[Path]) -> Path:
        """The edit that stands for them all: it is denied, or asks, if any other is or does."""
        return (await self._judge(paths))[0]

    async def require(self, paths: list[Path]) -> None:
        """Refuse unless each of these edits would run without asking."""
        path, verdict = await self._judge(paths)
        if isinstance(verdict, Deny):
            raise forbidden(verdict.reason, "session", self.agent_id)
        if isinstance(verdict, AskFirst):
            message = f"Changing {path} needs approval, and a script cannot ask. "
            raise forbidden(message + verdict.approval.why, "session", self.agent_id)

    async def require_leave_to_drop_work(self) -> None:
        if (await self.host.session(self.agent_id)).mode != "full":
            message = "Dropping unmerged work needs approval, and a script cannot ask."
            raise forbidden(message, "session", self.agent_id)

    async def is_denied(self, path: Path) -> bool:
        return isinstance((await self._judge([path]))[1], Deny)

    async def _judge(self, paths: list[Path]) -> tuple[Path, Allow | AskFirst | Deny]:
        mode = (await self.host.session(self.agent_id)).mode
        judged = []
        for path in paths:
            verdict = await self.policy.judge(WORKTREE.name, EditFile(path, ""), mode)
            judged.append((path, verdict))
            await asyncio.sleep(0)  # A merge can have thousands of files.

        def hardness(edit: tuple[Path, Allow | AskFirst | Deny]) -> tuple[bool, ...]:
            path, verdict = edit
            return (
                isinstance(verdict, Deny),
                isinstance(verdict, AskFirst),
                self.boundaries.is_protected(path),
                not path.is_relative_to(self.boundaries.cwd),
            )

        return max(judged, key=hardness)
