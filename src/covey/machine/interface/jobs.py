"""Commands that run in the background. Their state is in the log, and their output is here."""

import os

from covey.machine.rpc import Interface
from covey.protocol.events import Task

RUNNING_JOBS = 16
"""The most that one session may have."""
COMMAND_CHARACTERS = 2_000
"""How much of a job's command the log keeps."""


def new_id() -> str:
    return os.urandom(4).hex()


class JobListener(Interface):
    def changed(self, session_id: str, task: Task) -> None:
        """A job has started, ended or ceased to be attached, perhaps long after its turn."""


class Jobs(Interface):
    """It reaches a job whichever Covey process on the machine runs it."""

    async def listen(self, listener: JobListener) -> None:
        """Before the first command runs."""

    async def output(self, session_id: str, task_id: str) -> str:
        """The end of what a job has printed."""
        raise NotImplementedError

    async def piece(self, session_id: str, task: Task, offset: int) -> tuple[str, int]:
        """Some of a job's output from a byte on, and where the rest begins."""
        raise NotImplementedError

    async def stop(self, session_id: str, task_id: str) -> None:
        """Return once the job has ended, and its listener has been told."""

    async def stop_session(self, session_id: str) -> None:
        """Stop a session's jobs. A command in the foreground ends when its call is cancelled."""

    async def remove_outputs(self, session_id: str) -> None:
        """Remove all that a deleted session's jobs and calls have saved."""
