"""The terminal at which a person can be asked, even if standard input is a pipe."""

import asyncio
import errno
import os
import termios

STDIN, STDERR = 0, 2
LINE_BYTES = 65_536


class Keyboard:
    """The terminal keeps its own line editing, so there is no mode to restore after a crash."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def find(cls) -> "Keyboard | None":
        for stream in filter(os.isatty, (STDIN, STDERR)):
            # By its own name first, as macOS cannot poll /dev/tty. After `su`, only that opens.
            for device in (os.ttyname(stream), "/dev/tty"):
                try:
                    return cls(os.open(device, os.O_RDWR | os.O_NOCTTY))
                except OSError:
                    continue
        return None

    def forget_typing(self) -> None:
        """What was typed before a question must not answer it."""
        while True:
            try:
                return termios.tcflush(self.descriptor, termios.TCIFLUSH)
            except termios.error as error:
                # A job in the background is suspended here, and tries again once it goes on.
                if error.args[0] != errno.EINTR:
                    raise

    async def read_line(self) -> str:
        """Raises `EOFError` for Ctrl-D."""
        loop, has_line = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self.descriptor, has_line.set)
        try:
            await has_line.wait()
        finally:
            loop.remove_reader(self.descriptor)
        if not (line := os.read(self.descriptor, LINE_BYTES)):
            raise EOFError
        return line.decode(errors="replace").strip()
