"""A folder on a mount that has stopped answering."""

import asyncio
import io
import os
import subprocess
import threading
import traceback

import pytest

from covey.protocol.events import ToolResult
from covey.testing import Calls, Gate, call
from tests.support import eventually, history

CALLS = [
    call("read", path="a.txt"),
    call("write", path="b.txt", content="b"),
    call("bash", command="echo c > c.txt"),
    call("grep", pattern="a"),
]
SESSIONS = 12
"""More than either pool of threads starts with on a small machine."""


class Mount:
    """While it hangs, so does each thread that touches it. The event loop is only noted."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.answers = threading.Event()
        self.answers.set()
        self.waiting = []
        self.on_the_loop = []
        for name in ("stat", "lstat", "open", "scandir", "listdir", "readlink", "access"):
            monkeypatch.setattr(os, name, self._slow(getattr(os, name)))
        monkeypatch.setattr(io, "open", self._slow(io.open))
        monkeypatch.setattr(subprocess.Popen, "__init__", self._slow(subprocess.Popen.__init__))

    def _slow(self, function):
        def slow(*arguments, **options):
            path = options.get("cwd") or next(iter(arguments), "")
            is_here = isinstance(path, str | os.PathLike) and str(path).startswith(str(self.folder))
            if is_here and not self.answers.is_set():
                if asyncio._get_running_loop():
                    self.on_the_loop.append("".join(traceback.format_stack(limit=8)))
                else:
                    self.waiting.append(path)
                    self.answers.wait()
            return function(*arguments, **options)

        return slow


@pytest.fixture
def mount(request, covey, scratch, monkeypatch):
    if request.config.option.worker:
        pytest.skip("The folder hangs only for this process.")
    mount = Mount(scratch / "mount", monkeypatch)
    mount.folder.mkdir()
    (mount.folder / "a.txt").write_text("a\n")
    yield mount
    mount.answers.set()


async def test_a_session_whose_folder_hangs_stalls_no_other(covey, model, session, project, mount):
    gate = Gate()

    def answer(request):
        if request.results or request.prompt.startswith("Your last change"):
            return "Done."
        if request.prompt == "Work.":
            return Calls(*CALLS)
        return Calls(gate, CALLS[int(request.prompt) % len(CALLS)])

    model.respond(answer)
    (project / "a.txt").write_text("a\n")
    *in_a_turn, starting = [await covey.create(cwd=str(mount.folder)) for _ in range(SESSIONS + 1)]
    for number, each in enumerate(in_a_turn):
        await each.prompt(str(number))
    await eventually(lambda: len(model.requests) == SESSIONS)

    mount.answers.clear()
    gate.release()
    prompting = asyncio.create_task(starting.prompt("0"))
    await eventually(lambda: len(mount.waiting) > SESSIONS)

    async with asyncio.timeout(30):
        assert (await session.run("Work.")).text == "Done."
        await in_a_turn[0].cancel()
        await in_a_turn[0].wait_idle()
    assert [it.state for it in await history(covey, session.id, ToolResult)] == ["done"] * 4
    assert not mount.on_the_loop, mount.on_the_loop[0]

    mount.answers.set()
    await prompting
    for each in [*in_a_turn[1:], starting]:
        await each.wait_idle()
        assert await history(covey, each.id, ToolResult)
    assert (mount.folder / "c.txt").read_text() == "c\n"
