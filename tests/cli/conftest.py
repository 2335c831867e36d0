import fcntl
import os
import re
import termios
from contextlib import suppress

import pytest

from tests.support import until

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
