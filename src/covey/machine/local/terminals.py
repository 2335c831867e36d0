"""The person's shells, each on a pseudo-terminal whose latest output is kept for a new viewer."""

import asyncio
import itertools
import os
import pwd
import secrets
import sys
import termios
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from covey.common.background import Background
from covey.common.threads import in_thread
from covey.machine.interface.terminals import Terminals
from covey.machine.interface.workspace import Place
from covey.machine.local.children.child import STOP_GRACE, Child
from covey.machine.local.children.environment import (
    check_startable,
    child_environment,
    session_environment,
)
from covey.machine.local.children.guardian import Guardian
from covey.protocol.errors import conflict, invalid, not_found, over_limit
from covey.protocol.methods.terminals import TerminalInfo, TerminalOutput

MOST_TERMINALS = 8
"""For one session."""
KEPT_BYTES = 2**20
UNREAD_INPUT_BYTES = 8 * 2**20

_READ_BYTES = 2**16
_RECENT_KEYS = 64
_LAST_WORDS_SECONDS = 0.1
_VARIABLES = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "TERM_PROGRAM": "Covey"}
_OF_ANOTHER_TERMINAL = frozenset({"COLUMNS", "LINES", "STY", "TMUX", "TMUX_PANE"})

# Ctrl-C and job control need a controlling terminal, which only the child itself can take. An
# ignored signal would stay ignored in every program that the shell starts.
_TAKE_TERMINAL = """
import fcntl, os, signal, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
for name in "SIGHUP", "SIGINT", "SIGQUIT", "SIGPIPE", "SIGXFSZ":
    signal.signal(getattr(signal, name), signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])
"""


class LocalTerminals(Terminals):
    def __init__(self, guardian: Guardian) -> None:
        self._guardian = guardian
        self._terminals: dict[tuple[str, str], _Terminal] = {}
        """By the ids of the session and of the terminal."""
        self._tasks = Background()

    async def open(self, place: Place, columns: int, rows: int) -> TerminalInfo:
        inherited = session_environment(place.environment, place.key_variables)
        withheld = place.key_variables | _OF_ANOTHER_TERMINAL
        environment = child_environment(withheld, inherited) | _VARIABLES
        try:
            shell = await in_thread(_find_shell, place.cwd, environment)
            info = self._name_next(place.session_id, shell)
            terminal = self._start(info, shell, place.cwd, environment)
        except OSError as error:
            raise invalid(f"No terminal can start in {place.cwd}: {error}.") from None
        terminal.resize(columns, rows)
        self._terminals[place.session_id, info.terminal_id] = terminal
        self._tasks.start(terminal.follow())
        return info

    async def of(self, session_id: str) -> list[TerminalInfo]:
        return [each.info for each in self._all_of(session_id) if not each.closing]

    async def read(
        self, session_id: str, terminal_id: str, offset: int, seconds: float
    ) -> TerminalOutput:
        return await self._find(session_id, terminal_id).read(offset, seconds)

    async def write(self, session_id: str, terminal_id: str, data: bytes, key: str | None) -> None:
        self._find(session_id, terminal_id).write(data, key)

    async def resize(self, session_id: str, terminal_id: str, columns: int, rows: int) -> None:
        self._find(session_id, terminal_id).resize(columns, rows)

    async def close(self, session_id: str, terminal_id: str, seconds: float) -> None:
        terminal = self._find(session_id, terminal_id)

        async def end_later() -> None:
            await asyncio.sleep(seconds)
            del self._terminals[session_id, terminal_id]
            await terminal.end()

        terminal.closing = self._tasks.start(end_later())

    async def reopen(self, session_id: str, terminal_id: str) -> None:
        if not (terminal := self._terminals.get((session_id, terminal_id))):
            raise conflict("That terminal has ended.", "terminal", terminal_id)
        if terminal.closing:
            terminal.closing.cancel()
            terminal.closing = None

    async def hang_up(self) -> None:
        """Hang up all terminals as the machine closes. The guardian then ends what is left."""
        await self._tasks.cancel()
        for terminal in self._terminals.values():
            terminal.hang_up()

    def _all_of(self, session_id: str) -> list["_Terminal"]:
        return [each for (owner, _), each in self._terminals.items() if owner == session_id]

    def _find(self, session_id: str, terminal_id: str) -> "_Terminal":
        terminal = self._terminals.get((session_id, terminal_id))
        if terminal is None or terminal.closing:
            raise not_found("terminal", terminal_id)
        return terminal

    def _name_next(self, session_id: str, shell: str) -> TerminalInfo:
        others = self._all_of(session_id)
        if sum(not each.closing for each in others) >= MOST_TERMINALS:
            raise over_limit("number of terminals", MOST_TERMINALS, "for a session")
        taken = {each.info.name for each in others}
        names = (f"{Path(shell).name} {number}" for number in itertools.count(1))
        return TerminalInfo(secrets.token_hex(6), next(name for name in names if name not in taken))

    def _start(
        self, info: TerminalInfo, shell: str, cwd: Path, environment: Mapping[str, str]
    ) -> "_Terminal":
        master, slave = os.openpty()
        try:
            child = self._guardian.spawn(
                [sys.executable, "-IS", "-c", _TAKE_TERMINAL, shell],
                cwd=cwd,
                environment=environment,
                stdin=slave,
                stdout=slave,
                stderr=slave,
            )
        except OSError:
            os.close(master)
            raise
        finally:
            os.close(slave)
        return _Terminal(info, child, master)


def _find_shell(cwd: Path, environment: Mapping[str, str]) -> str:
    shell = environment.get("SHELL")
    with suppress(KeyError):  # A container's user may have no entry.
        shell = shell or pwd.getpwuid(os.getuid()).pw_shell
    shell = shell or "/bin/sh"
    check_startable(shell, cwd, environment)
    return shell


class _Terminal:
    def __init__(self, info: TerminalInfo, child: Child, master: int) -> None:
        self.info = info
        self.closing: asyncio.Task[None] | None = None
        self._child = child
        self._master: int | None = master
        self._output = bytearray()
        self._printed = 0
        """How many bytes there have been in all. `_output` holds the last of them."""
        self._input = bytearray()
        self._keys: deque[str] = deque(maxlen=_RECENT_KEYS)
        self._exit_code: int | None = None
        self._changed = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        os.set_blocking(master, False)
        self._loop.add_reader(master, self._take_output, master)

    async def follow(self) -> None:
        await self._child.exited.wait()
        await asyncio.sleep(_LAST_WORDS_SECONDS)
        self.hang_up()
        self._exit_code = self._child.process.returncode
        self._announce()

    async def read(self, offset: int, seconds: float) -> TerminalOutput:
        if offset >= self._printed and self._exit_code is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), seconds)
        first_kept = self._printed - len(self._output)
        start = min(max(offset, first_kept), self._printed)
        return TerminalOutput(bytes(self._output[start - first_kept :]), start, self._exit_code)

    def write(self, data: bytes, key: str | None) -> None:
        if self._master is None or key in self._keys:
            return
        if len(self._input) + len(data) > UNREAD_INPUT_BYTES:
            raise over_limit("unread input of a terminal", UNREAD_INPUT_BYTES, "bytes")
        if key:
            self._keys.append(key)
        self._input += data
        self._loop.add_writer(self._master, self._give_input, self._master)

    def resize(self, columns: int, rows: int) -> None:
        if self._master is not None:
            termios.tcsetwinsize(self._master, (rows, columns))

    def hang_up(self) -> None:
        """The kernel sends the shell SIGHUP, on which it saves its history and exits."""
        if self._master is not None:
            self._loop.remove_reader(self._master)
            self._loop.remove_writer(self._master)
            os.close(self._master)
            self._master = None

    async def end(self) -> None:
        self.hang_up()
        await self._child.stop(STOP_GRACE)

    def _take_output(self, master: int) -> None:
        try:
            data = os.read(master, _READ_BYTES)
        except BlockingIOError:
            return
        except OSError:  # This is how Linux says that no program has the terminal open.
            data = b""
        if not data:
            self._loop.remove_reader(master)
            return
        self._output += data
        self._printed += len(data)
        del self._output[:-KEPT_BYTES]
        self._announce()

    def _give_input(self, master: int) -> None:
        try:
            del self._input[: os.write(master, self._input)]
        except BlockingIOError:
            return
        except OSError:
            self._input.clear()
        if not self._input:
            self._loop.remove_writer(master)

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
