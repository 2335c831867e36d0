import asyncio
import fcntl
import io
import os
import re
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from covey.cli.group import execute
from tests.support import until
from tests.support.background import background_host  # noqa: F401
from tests.support.web import web  # noqa: F401

ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Terminal:
    """`covey` on a pseudo-terminal that controls it, so that Ctrl-C is a real key."""

    def __init__(self, cli, args, streams):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        os.set_blocking(self._master, False)
        self.process = cli.start(
            *args,
            env={"TERM": "xterm-256color"},
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
            **{"stdin": slave, "stdout": slave, "stderr": slave} | streams,
        )
        os.close(slave)
        self._received = b""
        self._position = 0

    @property
    def raw(self):
        with suppress(OSError):
            while chunk := os.read(self._master, 65_536):
                self._received += chunk
        return self._received.decode(errors="replace")

    @property
    def text(self):
        """All that was ever drawn, without escape sequences."""
        return ESCAPE_SEQUENCE.sub("", self.raw)

    def expect(self, text):
        """Wait for `text` to come after what was expected last."""
        until(lambda: self.process.poll() is not None or text in self.text[self._position :])
        assert text in self.text[self._position :], self.text
        self._position = self.text.index(text, self._position) + len(text)

    def press(self, keys):
        os.write(self._master, keys.encode())

    def answer(self, prompt, line):
        self.expect(prompt)
        self.press(line + "\n")

    def exit_code(self):
        # Reading keeps a full terminal from blocking the process.
        until(lambda: self.raw and self.process.poll() is not None)
        return self.process.returncode

    def close(self):
        if self._master is not None:
            os.close(self._master)
        self._master = None


@pytest.fixture
def terminal(cli):
    """`terminal("run", "hi")`. Keywords lead a standard stream elsewhere."""
    opened = []

    def start(*args, **streams):
        opened.append(Terminal(cli, args, streams))
        return opened[-1]

    yield start
    for each in opened:
        each.close()


@pytest.fixture
def inline(home, project, monkeypatch, capsys):
    """`await inline("sessions", "list")` is `cli(...)` in this process, which saves its start.

    It is for commands that take no signals and ask nothing.
    """
    monkeypatch.chdir(project)

    async def run(*args, piped=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        code = await asyncio.to_thread(execute, list(map(str, args)))
        return subprocess.CompletedProcess(args, code, *capsys.readouterr())

    return run
