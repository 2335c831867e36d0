"""Recording what sessions do to their files, showing it, and putting it back.

The machine keeps the checkpoints. The host knows which of them lie on which branch of a session.
"""

import sys
from pathlib import Path

from msgspec import Struct

from covey.machine.interface.workspace import Place, WorkspaceHandle
from covey.machine.rpc import Interface
from covey.protocol.base import Mode
from covey.protocol.checkpoints import Restored
from covey.protocol.events import Task
from covey.protocol.methods.changes import Changes, FileDiff

MILLISECOND = 1_000_000
SECOND = 1000 * MILLISECOND
BRIEF = SECOND // 2
"""A command that ends sooner was too short for a person to have saved a file meanwhile."""

ALL_RESULTS = sys.maxsize


def owner_of(checkpoint: str) -> str:
    """The id of the session that made it."""
    return checkpoint.partition("/")[0]


class Mark(Struct):
    """A checkpoint as one branch has it."""

    checkpoint: str | None
    """None for effects that had no checkpoint."""
    turn: int
    results: int = 0
    """How many calls have their results after it. What later calls changed is not on the branch."""
    is_recording: bool = False
    subfolder: str = ""


class Action(Struct):
    """A command, call or job of the agent's that may have changed files. Times are nanoseconds."""

    text: str
    """A shell command, or else a tool's arguments as JSON."""
    is_command: bool
    began: int = 0
    ended: int | None = None
    is_brief: bool = False
    is_alone: bool = False
    """The files were compared around it alone, so no file's time need be checked against it."""
    output: str = ""


class Switch(Struct, tag=True):
    """A restore that undoes the changes of one branch, and redoes those of another."""

    origin: list[Mark]
    target: list[Mark]
    anywhere: list[Mark]
    """The session's own checkpoints, on whichever branch."""
    include: list[str]
    exclude: list[str]
    only: list[str]
    """If there are any, just these paths are restored, and they count as included."""
    has_running_job: bool
    is_new: bool = True
    """If so, it is logged even if it only leaves files, so that a person can include them."""


class Undo(Struct, tag=True):
    """A restore that undoes an earlier one."""

    backup: str


class SessionFacts(Struct):
    cwd: Path
    add_dirs: list[str]
    ancestors: list[str]
    tasks: list[Task]

    @property
    def folders(self) -> list[Path]:
        return [self.cwd, *map(Path, self.add_dirs)]


class SessionLog(Interface):
    """What the machine needs of the host's log outside a turn, as for a job or after a crash."""

    async def session(self, session_id: str) -> SessionFacts | None:
        raise NotImplementedError

    async def calls_after(self, session_id: str, seq: int) -> tuple[list[Action], int]:
        """The calls that another agent has reported, and the `seq` to ask with next time."""
        raise NotImplementedError

    async def attach(
        self, checkpoint: str, to_owner: bool, entry: int | None, is_added: bool
    ) -> None:
        """Put it on the branches of its owner's leads, and perhaps of its owner.

        For the owner, `entry` says where, if that is not the head.
        """

    async def orphans(self, owners: set[str], checkpoints: set[str]) -> tuple[set[str], set[str]]:
        """Those of `owners` that do not exist, and the checkpoints that forks and leads need."""
        raise NotImplementedError


class TurnLog(Interface):
    """The host's side of one run of a turn. Results are counted as in `CallRequest`."""

    def begin(self, checkpoint: str) -> None:
        """Add its entry, which the next commit writes."""

    async def count_results(self) -> int:
        raise NotImplementedError

    async def commit(self) -> tuple[int, int]:
        """Gives the number of results, and the `seq` at which the log now ends."""
        raise NotImplementedError

    def warn(self, warnings: list[str]) -> None:
        """Tell the person, unless it has been said on this branch."""


class TurnRecorder(Interface):
    """It observes the calls of a workspace by itself. These are the effects that are no call."""

    async def before_agent(self, mode: Mode) -> None:
        """Another agent is about to work, and may change any file until the turn ends."""

    async def end(self, is_cancelled: bool) -> list[str]:
        """Gives what the person must be told about git's history."""
        raise NotImplementedError

    def leave(self) -> None:
        """Finish in the background, if `end` has not. For a turn that stops without ending."""


class OpenChange(Interface):
    async def end(self) -> None:
        """The files have been changed, or the attempt has failed."""


class RestoreLog(Interface):
    async def intend(self, backup: str, planned: Restored) -> None:
        """Commit how to undo the restore. No file is touched before that."""


class Checkpoints(Interface):
    async def start(self, log: SessionLog, recover_now: bool) -> None:
        """Call it first. What a crash cut short is finished now, or else once it is needed."""

    async def close(self) -> None:
        """Finish all recording, while the log still works."""

    async def record_turn(
        self, workspace: WorkspaceHandle, log: TurnLog, has_leads: bool, entry_before: int | None
    ) -> TurnRecorder:
        """What the session's jobs have changed until now is attached to `entry_before`."""
        raise NotImplementedError

    async def begin_change(self, session_id: str, files: list[Path]) -> OpenChange:
        """Count what happens to these files from now on as a session's work, if they are its."""
        raise NotImplementedError

    def tasks_changed(self, session_id: str, tasks: list[Task]) -> None:
        """One of a session's jobs or scripts has started or ended. These are all of them."""

    async def follow_jobs(self, workspace: WorkspaceHandle) -> None:
        """Record what the session's jobs change from now on. They began under an earlier host."""

    async def catch_up(self, session_id: str) -> None:
        """Record all that is known by now. Call it before reading marks, or moving the head."""

    async def changes(self, marks: list[Mark], with_files: bool) -> Changes:
        """It says nothing of restores."""
        raise NotImplementedError

    async def diff(self, marks: list[Mark], path: str) -> FileDiff:
        raise NotImplementedError

    async def preview(self, place: Place, switch: Switch) -> Restored:
        raise NotImplementedError

    async def restore(self, place: Place, what: Switch | Undo, log: RestoreLog) -> Restored:
        """One that has nothing to log does not call `log`."""
        raise NotImplementedError

    async def forget(self, session_id: str) -> None:
        """The session was deleted. Remove all that only deleted sessions need."""
