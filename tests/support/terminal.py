"""`covey` on a pseudo-terminal, with an emulator that shows what a person would see."""

import fcntl
import os
import termios
from contextlib import suppress

import pyte

from tests.support.waiting import until

UP, DOWN, ESCAPE, SHIFT_TAB = "\x1b[A", "\x1b[B", "\x1b", "\x1b[Z"
HOLD_FRAME, SHOW_FRAME = b"\x1b[?2026h", b"\x1b[?2026l"
"""A terminal shows what comes between these all at once."""


def control(letter):
    return chr(ord(letter) - ord("a") + 1)


class _Screen(pyte.Screen):
    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrollback = []
        self.bells = 0

    def row(self, number):
        cells = self.buffer[number]
        return "".join(cells[column].data for column in range(self.columns)).rstrip()

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.row(0))
        super().index()

    def bell(self, *_):
        self.bells += 1


class EmulatedTerminal:
    def __init__(self, cli, *args, columns=80, rows=30, env=None):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (rows, columns))
        os.set_blocking(self._master, False)
        self._settings = termios.tcgetattr(self._master)
        self.screen = _Screen(columns, rows)
        self.raw = b""
        self._shown = 0
        self._stream = pyte.ByteStream(self.screen)
        self.process = cli.start(
            *args,
            env={"TERM": "xterm-256color"} | (env or {}),
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)

    @property
    def text(self):
        """The scrollback and the screen, as they are now."""
        with suppress(OSError):
            while chunk := os.read(self._master, 65_536):
                self.raw += chunk
        held = self.raw.rfind(HOLD_FRAME)
        shown = held if held > self.raw.rfind(SHOW_FRAME) else len(self.raw)
        self._stream.feed(self.raw[self._shown : shown])
        self._shown = max(self._shown, shown)
        rows = map(self.screen.row, range(self.screen.lines))
        return "\n".join([*self.screen.scrollback, *rows]).rstrip()

    def until(self, condition):
        __tracebackhide__ = True
        try:
            until(lambda: condition(self.text))
        except AssertionError:
            raise AssertionError(f"The terminal shows:\n{self.text}") from None

    def expect(self, *texts):
        __tracebackhide__ = True
        self.until(lambda shown: all(text in shown for text in texts))

    def expect_gone(self, text):
        __tracebackhide__ = True
        self.until(lambda shown: text not in shown)

    def press(self, keys):
        os.write(self._master, keys.encode())

    def paste(self, text):
        self.press(f"\x1b[200~{text}\x1b[201~")

    def exit_code(self):
        """It must also have left the terminal as it found it."""
        self.until(lambda _: self.process.poll() is not None)
        assert self.text
        assert termios.tcgetattr(self._master) == self._settings
        assert not self.screen.cursor.hidden
        assert self.raw.rfind(b"\x1b[?2004l") > self.raw.rfind(b"\x1b[?2004h")
        return self.process.returncode

    def close(self):
        if self._master is not None:
            os.close(self._master)
        self._master = None
