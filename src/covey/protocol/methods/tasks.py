"""Commands that run in the background."""

from typing import Annotated

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.events import Task
from covey.protocol.methods.request import Request


class Tasks(Wire):
    tasks: list[Task]


class TaskRun(Request[Task]):
    """Start a command of the person's own in the session's folder, as a task with `byPerson`.

    It runs outside the sandbox and asks nothing, in any mode. When it ends, the command and its
    output are injected, so the model reads them at its next step. No turn starts.
    """

    METHOD = "task.run"
    MUTATES = True
    session_id: str
    command: Annotated[str, Meta(max_length=100_000)]


class TaskList(Request[Tasks]):
    """A session's running tasks, and the latest that have ended."""

    METHOD = "task.list"
    session_id: str


class TaskText(Wire):
    task: Task
    text: str
    next_offset: int | None = None


class TaskOutput(Request[TaskText]):
    """The end of what a task has printed. With `offset`, the next piece from that byte on."""

    METHOD = "task.output"
    session_id: str
    task_id: str
    offset: Annotated[int, Meta(ge=0, le=2**53)] | None = None


class TaskStop(Request[Task]):
    """End a task, and answer once it has stopped."""

    METHOD = "task.stop"
    MUTATES = True
    session_id: str
    task_id: str
