"""The jobs of every session, whichever Covey process runs them."""

import asyncio
import codecs
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.excerpt import HEAD_BYTES, TAIL_BYTES, Excerpt, excerpt_of_file
from covey.machine.interface.jobs import JobListener, Jobs, new_id
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.commands.command import Command
from covey.machine.local.commands.job import Job, JobFile, is_id
from covey.machine.local.commands.output import FILE_HEAD, Output
from covey.protocol.errors import CoveyError, ErrorDetails, not_found
from covey.protocol.events import Task
from covey.settings.home import Home

STOP_PATIENCE = 10.0
ENDED_KEPT = 50
PIECE_BYTES = 256_000


class JobNews(Struct, frozen=True):
    task: Task
    output: Excerpt
    log: Path


class LocalJobs(Jobs):
    """Only running jobs are held in memory."""

    def __init__(self, home: Home, guardian: Guardian) -> None:
        self._home = home
        self._guardian = guardian
        self._running: dict[tuple[str, str], Job] = {}
        self._listener = JobListener()

    async def listen(self, listener: JobListener) -> None:
        self._listener = listener

    def report(self, session_id: str, task: Task) -> None:
        self._listener.changed(session_id, task)

    async def remove_outputs(self, session_id: str) -> None:
        await in_thread(shutil.rmtree, self._home.outputs(session_id), ignore_errors=True)

    def new_output(self, session_id: str, task_id: str | None = None) -> Output:
        """For a new command. Its name is the id of the job that the command may become."""
        path = self._log(session_id, task_id or new_id())
        return Output(path, lambda log: self._is_running(session_id, log.stem))

    def adopt(
        self, session_id: str, command: Command, seen: int, on_task: Callable[[Task], None]
    ) -> Task:
        """Make a job of a command whose first `seen` bytes the model gets. Raises `OSError`."""
        key = (session_id, command.id)

        def on_end(task: Task) -> None:
            del self._running[key]
            on_task(task)

        self._forget_old(session_id)
        bell = self._guardian.record() / f"{session_id}.{command.id}"
        job = self._running[key] = Job(command, bell, seen, on_end)
        on_task(job.task)
        return job.task

    def count_running(self, session_id: str) -> int:
        return sum(session == session_id for session, _ in self._running)

    def tasks(self, session_id: str) -> list[Task]:
        """Oldest first."""
        tasks = []
        for path in self._home.outputs(session_id).glob("*.job"):
            with suppress(CoveyError):
                tasks.append(self._load(session_id, path.stem).task)
        return sorted(tasks, key=lambda task: task.started_at)

    def news(self, session_id: str, task_id: str) -> JobNews:
        """A job's state, and the output that the model has not seen."""
        if job := self._running.get((session_id, task_id)):
            state = JobFile(job.task, job.take_unread())
        else:
            state = self._load(session_id, task_id)
        log = self._log(session_id, task_id)
        return JobNews(state.task, _read(log, state.unread), log)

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

    async def wait(self, session_id: str, task_id: str, timeout: float) -> None:
        if job := self._running.get((session_id, task_id)):
            await job.wait(timeout)
            return
        deadline = time.monotonic() + timeout
        while self._is_running(session_id, task_id) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def stop(self, session_id: str, task_id: str) -> None:
        if job := self._running.get((session_id, task_id)):
            job.stop()
        else:
            self._ring(session_id, task_id, b"!")
        await self.wait(session_id, task_id, STOP_PATIENCE)
        if self._is_running(session_id, task_id):
            message = f"The Covey process that runs job {task_id} does not answer."
            raise CoveyError("unavailable", message, ErrorDetails(kind="task", id=task_id))

    async def stop_session(self, session_id: str) -> None:
        running = [task for task in self.tasks(session_id) if task.state == "running"]
        task_ids = {task.task_id for task in running}
        task_ids |= {task_id for session, task_id in self._running if session == session_id}
        await asyncio.gather(*(self.stop(session_id, task_id) for task_id in task_ids))

    async def close(self) -> None:
        jobs = list(self._running.values())
        for job in jobs:
            job.stop("lost")
        await asyncio.gather(*(job.wait() for job in jobs))

    def _log(self, session_id: str, task_id: str) -> Path:
        if not is_id(task_id):
            raise not_found("task", task_id)
        return self._home.outputs(session_id) / f"{task_id}.log"

    def _load(self, session_id: str, task_id: str) -> JobFile:
        # In this order, a job that ends between the two looks is not taken for lost.
        running = self._is_running(session_id, task_id)
        try:
            data = self._log(session_id, task_id).with_suffix(".job").read_bytes()
            state = msgspec.json.decode(data, type=JobFile)
        except (FileNotFoundError, msgspec.DecodeError):
            raise not_found("task", task_id) from None
        if state.task.state == "running" and not running:
            return JobFile(replace(state.task, state="lost"))
        return state

    def _forget_old(self, session_id: str) -> None:
        ended = [task for task in self.tasks(session_id) if task.state != "running"]
        for task in ended[:-ENDED_KEPT]:
            self._log(session_id, task.task_id).with_suffix(".job").unlink(missing_ok=True)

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
