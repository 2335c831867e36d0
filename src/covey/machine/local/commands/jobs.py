"""The jobs of every session, whichever Covey process runs them.

A job's state is in the log, and its output is `ID.log` among the session's outputs. While it runs,
its owner listens on a named pipe, its bell: a byte written there asks for a stop, and a pipe with
no listener means that the job is over.
"""

import asyncio
import codecs
import os
import re
import shutil
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from covey.common.background import Background
from covey.common.threads import in_thread
from covey.machine.excerpt import HEAD_BYTES, TAIL_BYTES, Excerpt, excerpt_of_file
from covey.machine.interface.jobs import COMMAND_CHARACTERS, JobListener, Jobs, new_id
from covey.machine.interface.workspace import JobOutput
from covey.machine.local.children.child import CLOSING_GRACE, STOP_GRACE
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.commands.command import Command
from covey.machine.local.commands.output import FILE_HEAD, Output
from covey.protocol.base import now
from covey.protocol.errors import CoveyError, ErrorDetails, not_found
from covey.protocol.events import Task
from covey.settings.home import Home

STOP_PATIENCE = 10.0
ENDS_REMEMBERED = 1000
PIECE_BYTES = 256_000

STRAGGLER_SECONDS = 1.0
"""How long an attached job's result waits for processes that outlive its shell."""
SAVE_INTERVAL = 0.5
PAUSE = 0.1
"""Seconds between reads of heavy output. Nobody waits for a job, so it can be read slowly."""

Ending = Literal["exited", "stopped", "lost"]

_ID = re.compile(r"[0-9a-f]{8}")


class LocalJobs(Jobs):
    def __init__(self, home: Home, guardian: Guardian) -> None:
        self.upkeep = Background()
        """The tasks that look after each command until its last process has ended."""
        self._home = home
        self._guardian = guardian
        self._running: dict[tuple[str, str], Job] = {}
        self._unread_at_end: dict[tuple[str, str], int] = {}
        """For the latest jobs to end here, how many of their last bytes the model had not seen."""
        self._ended: deque[tuple[str, Task]] = deque(maxlen=ENDS_REMEMBERED)
        self._listener = JobListener()

    async def listen(self, listener: JobListener) -> None:
        self._listener = listener

    def report(self, session_id: str, task: Task) -> None:
        if task.state != "running":
            self._ended.append((session_id, task))
        self._listener.changed(session_id, task)

    def latest(self) -> list[tuple[str, Task]]:
        """This process's jobs that run or have ended lately, each with its session."""
        return [*self._ended, *((key[0], job.task) for key, job in self._running.items())]

    async def wait_for_all(self) -> None:
        await asyncio.gather(*(job.wait() for job in self._running.values()))

    async def remove_outputs(self, session_id: str) -> None:
        await in_thread(shutil.rmtree, self._home.outputs(session_id), ignore_errors=True)

    def new_output(self, session_id: str, task_id: str | None = None) -> Output:
        """The output of a new command, named by the id of the job that the command may become."""
        path = self._log(session_id, task_id or new_id())
        return Output(path, lambda log: self._is_running(session_id, log.stem))

    def adopt(
        self, session_id: str, command: Command, on_task: Callable[[Task], None], *, attached: bool
    ) -> Task:
        """Make a job of a command. Its output so far counts as read. Raises `OSError`."""
        key = (session_id, command.id)

        def on_end(task: Task, unread: int) -> None:
            del self._running[key]
            self._unread_at_end[key] = unread
            if len(self._unread_at_end) > ENDS_REMEMBERED:
                del self._unread_at_end[next(iter(self._unread_at_end))]
            on_task(task)

        bell = self._guardian.record() / f"{session_id}.{command.id}"
        job = self._running[key] = Job(command, bell, on_task, on_end, attached=attached)
        on_task(job.task)
        return job.task

    def running(self, session_id: str) -> list[Task]:
        """The session's jobs in this process."""
        return [job.task for key, job in self._running.items() if key[0] == session_id]

    async def unread(self, session_id: str, task_id: str) -> JobOutput:
        key, log = (session_id, task_id), self._log(session_id, task_id)
        job = self._running.get(key)
        # Do not await between counting and reading: the log of a running job could grow.
        excerpt = _read(log, job.take_unread() if job else self._unread_at_end.get(key))
        return JobOutput(excerpt.text, excerpt.whole, log)

    async def output(self, session_id: str, task_id: str) -> str:
        log = self._log(session_id, task_id)
        return (await in_thread(_read, log, HEAD_BYTES + TAIL_BYTES)).text

    async def piece(self, session_id: str, task: Task, offset: int) -> tuple[str, int]:
        return await in_thread(self._piece, session_id, task, offset)

    def _piece(self, session_id: str, task: Task, offset: int) -> tuple[str, int]:
        # While the job runs, what follows the head of its log is rewritten again and again.
        is_running = task.state == "running"
        size = max(min(PIECE_BYTES, FILE_HEAD - offset), 0) if is_running else PIECE_BYTES
        data = b""
        with suppress(FileNotFoundError), self._log(session_id, task.task_id).open("rb") as log:
            log.seek(offset)
            data = log.read(size)
        text, used = codecs.utf_8_decode(data, "replace", False)
        return text, offset + used

    async def stop(self, session_id: str, task_id: str) -> None:
        if job := self._running.get((session_id, task_id)):
            job.stop()
            await job.wait(STOP_PATIENCE)
        elif self._ring(session_id, task_id, b"!"):
            deadline = time.monotonic() + STOP_PATIENCE
            while self._is_running(session_id, task_id) and time.monotonic() < deadline:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        if self._is_running(session_id, task_id):
            message = f"The Covey process that runs job {task_id} does not answer."
            raise CoveyError("unavailable", message, ErrorDetails(kind="task", id=task_id))

    async def stop_session(self, session_id: str) -> None:
        bells = self._guardian.records.glob(f"*/{session_id}.*")
        task_ids = {bell.suffix.removeprefix(".") for bell in bells}
        await asyncio.gather(*(self.stop(session_id, task_id) for task_id in task_ids))

    async def close(self) -> None:
        jobs = list(self._running.values())
        for job in jobs:
            job.stop("lost")
        await asyncio.gather(*(job.wait() for job in jobs))
        await self.upkeep.cancel()

    def _log(self, session_id: str, task_id: str) -> Path:
        if not is_id(task_id):
            raise not_found("task", task_id)
        return self._home.outputs(session_id) / f"{task_id}.log"

    def _is_running(self, session_id: str, task_id: str) -> bool:
        return (session_id, task_id) in self._running or self._ring(session_id, task_id, b"")

    def _ring(self, session_id: str, task_id: str, message: bytes) -> bool:
        """Write to the process that runs a job, and tell whether there is one."""
        if not is_id(task_id):
            return False
        for record in self._guardian.records.glob("*"):
            try:
                bell = os.open(record / f"{session_id}.{task_id}", os.O_WRONLY | os.O_NONBLOCK)
            except OSError:
                continue
            with suppress(OSError):
                if message:
                    os.write(bell, message)
            os.close(bell)
            return True
        return False


def _read(log: Path, last: int | None) -> Excerpt:
    try:
        return excerpt_of_file(log, last)
    except FileNotFoundError:
        return Excerpt("[This output is no longer kept.]", whole=True)


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


class Job:
    """A job that this process runs."""

    def __init__(
        self,
        command: Command,
        bell: Path,
        on_release: Callable[[Task], None],
        on_end: Callable[[Task, int], None],
        *,
        attached: bool,
    ) -> None:
        """Take over a running command. Raises `OSError`, and then has taken nothing.

        `on_release` hears that an attached job is attached no longer, although it runs on.
        `on_end` also gets the number of bytes at the end of the log that the model has not seen.
        """
        text = command.text[:COMMAND_CHARACTERS]
        self.task = Task(command.id, text, "running", command.started_at, attached=attached)
        self._command = command
        self._bell = bell
        self._seen = command.output.size
        self._on_release = on_release
        self._on_end = on_end
        self._ending: Ending = "exited"
        self._stopping: asyncio.Task[None] | None = None
        self._save_timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()

        command.output.save()
        os.mkfifo(bell, 0o600)
        self._listener = os.open(bell, os.O_RDWR | os.O_NONBLOCK)
        self._loop.add_reader(self._listener, self.stop)
        command.is_job = True
        command.pump.pause = PAUSE
        command.pump.on_output = self._save_soon
        self._life = asyncio.create_task(self._live())

    def take_unread(self) -> int:
        """Bring the log up to date, and count the bytes at its end that are new to the model."""
        self._command.pump.drain()
        self._save()
        seen, self._seen = self._seen, self._command.output.size
        return self._seen - seen

    def stop(self, ending: Ending = "stopped") -> None:
        if self._stopping or self.task.state != "running":
            return
        self._ending = ending
        self._loop.remove_reader(self._listener)
        grace = CLOSING_GRACE if ending == "lost" else STOP_GRACE
        self._stopping = asyncio.create_task(self._command.stop(grace))
        self._stopping.add_done_callback(lambda _: self._life.cancel())

    async def wait(self, timeout: float | None = None) -> None:
        await asyncio.wait([self._life], timeout=timeout)

    async def _live(self) -> None:
        try:
            if self.task.attached:
                await self._release_if_outlived()
            await self._command.child.wait()
        except asyncio.CancelledError:
            if not self._stopping:
                self._ending = "lost"
            raise
        finally:
            self._end()

    async def _release_if_outlived(self) -> None:
        """Give the job's result once its shell exits, even if it left a daemon, as Gradle does."""
        child = self._command.child
        if child.exited.is_set():
            return  # It began as `make &`, so what is left is the build itself.
        await child.wait_for_exit()
        if not await child.wait(STRAGGLER_SECONDS) and not self._stopping:
            self._command.pump.drain()
            self._save()
            exit_code = self._command.exit_code
            self.task = replace(self.task, attached=False, ended_at=now(), exit_code=exit_code)
            self._on_release(self.task)

    def _end(self) -> None:
        self._command.pump.on_output = None
        self._command.pump.finish()
        unread = self.take_unread()
        self._command.close()
        exit_code = self._command.exit_code if self._ending == "exited" else None
        self.task = replace(self.task, state=self._ending, ended_at=now(), exit_code=exit_code)
        try:
            self._on_end(self.task, unread)
        finally:
            self._loop.remove_reader(self._listener)
            os.close(self._listener)
            self._bell.unlink(missing_ok=True)

    def _save_soon(self) -> None:
        if self._save_timer is None:
            self._save_timer = self._loop.call_later(SAVE_INTERVAL, self._save)

    def _save(self) -> None:
        if self._save_timer:
            self._save_timer.cancel()
            self._save_timer = None
        self._command.output.save()
