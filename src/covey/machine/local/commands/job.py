"""A command that runs in the background.

Its state is in the log, and its output is `ID.log` among the session's outputs. Any Covey process
on the home can stop it. While it runs, its owner listens on a named pipe: a byte written there
asks for a stop, and a pipe with no listener means that the job is over.
"""

import asyncio
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from covey.machine.interface.jobs import COMMAND_CHARACTERS
from covey.machine.local.children.child import CLOSING_GRACE, STOP_GRACE
from covey.machine.local.commands.command import Command
from covey.protocol.base import now
from covey.protocol.events import Task

SAVE_INTERVAL = 0.5
REST = 0.1
"""Seconds between the gulps of a flood. Nobody waits for a job, so it may cost next to nothing."""

Ending = Literal["exited", "stopped", "lost"]

_ID = re.compile(r"[0-9a-f]{8}")


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


class Job:
    """A job that this process runs."""

    def __init__(
        self, command: Command, bell: Path, seen: int, on_end: Callable[[Task, int], None]
    ) -> None:
        """Take over a running command. Raises `OSError`, and then has taken nothing.

        `on_end` also gets the number of bytes at the end of the log that the model has not seen.
        """
        self.task = Task(
            command.id, command.text[:COMMAND_CHARACTERS], "running", command.started_at
        )
        self._command = command
        self._bell = bell
        self._seen = seen
        self._on_end = on_end
        self._ending: Ending = "exited"
        self._stopping: asyncio.Task[None] | None = None
        self._save_timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()

        command.output.save()
        os.mkfifo(bell, 0o600)
        self._listener = os.open(bell, os.O_RDWR | os.O_NONBLOCK)
        self._loop.add_reader(self._listener, self.stop)
        command.pump.rest = REST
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
            await self._command.child.wait()
        except asyncio.CancelledError:
            if not self._stopping:
                self._ending = "lost"
            raise
        finally:
            self._end()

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
