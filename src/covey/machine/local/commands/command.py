"""One shell command, from its start to the end of its last process."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from covey.machine.excerpt import Excerpt
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.commands.output import Output, Pump
from covey.machine.secrets.masking import Masker
from covey.protocol.base import now

ARGUMENT_BYTES = 100_000
"""A longer command is passed as a file, since Linux takes no argument over 128 KiB."""
GATE = "read -r _ || exit; exec </dev/null; "
"""Holds a command back for the steps that need its process and must precede its effects.

Those are mounting git's settings into its sandbox, and on macOS recording its group for the
guardian. If Covey dies first, the shell reads nothing and exits. The gate shares the command's
first line, so that line numbers stay true.
"""


class Command:
    def __init__(
        self,
        guardian: Guardian,
        text: str,
        output: Output,
        *,
        cwd: Path,
        environment: Mapping[str, str],
        sandbox: list[str] | None,
        masker: Masker,
    ) -> None:
        """Start its shell, behind the launcher `sandbox` if there is one. Raises `OSError`.

        The shell waits for `release`.
        """
        self.text = text
        self.output = output
        self.started_at = now()
        self.is_job = False
        self._status: int | None = None
        self._gate: int | None = None
        # The stacks close the child's ends of the pipes always, and our own ends on failure.
        with ExitStack() as theirs, ExitStack() as ours:
            reader, writer = _pipe(ours, theirs)
            gate, self._gate = _pipe(theirs, ours)
            argv, passed = _shell_argv(text, theirs)
            if sandbox:
                self._status, status_writer = _pipe(ours, theirs)
                os.set_blocking(self._status, False)
                argv = [*sandbox, "--json-status-fd", str(status_writer), "--", *argv]
                passed.append(status_writer)
            self.child = guardian.spawn(
                argv,
                cwd=cwd,
                environment=environment,
                stdin=gate,
                stdout=writer,
                stderr=writer,
                pass_fds=passed,
            )
            ours.pop_all()
        self.pump = Pump(reader, output, masker)

    @property
    def id(self) -> str:
        return self.output.path.stem

    @property
    def exit_code(self) -> int | None:
        """The shell's exit code. None while it runs, and if a signal ended it."""
        code = self.child.process.returncode
        return code if code is not None and code >= 0 else None

    @property
    def signal(self) -> int | None:
        code = self.child.process.returncode
        return -code if code is not None and code < 0 else None

    @property
    def sandbox_status(self) -> int:
        """The pipe on which bubblewrap reports. Whoever reads it must leave its last line."""
        assert self._status is not None
        return self._status

    def release(self) -> None:
        """Let the shell run the command."""
        assert self._gate is not None
        with suppress(BrokenPipeError):  # it has failed already, as on a syntax error
            os.write(self._gate, b"\n")

    def excerpt(self) -> Excerpt:
        """Its output's excerpt, less the gate, which bash quotes in a syntax error on line 1."""
        excerpt = self.output.excerpt()
        return Excerpt(excerpt.text.replace(f": `{GATE}", ": `"), excerpt.whole)

    def launcher_failed(self) -> bool:
        """Whether the sandbox exited without having run the shell. Ask only once."""
        if self._status is None or not self.exit_code:
            return False
        try:
            return b'"exit-code"' not in os.read(self._status, 4096)
        except BlockingIOError:
            return True

    async def stop(self, grace: float) -> None:
        try:
            await self.child.stop(grace)
        finally:
            self.pump.drain()

    def close(self) -> None:
        self.pump.finish()
        self.output.close()
        for descriptor in (self._status, self._gate):
            if descriptor is not None:
                os.close(descriptor)
        self._status = self._gate = None


def _pipe(reader_stack: ExitStack, writer_stack: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    reader_stack.callback(os.close, reader)
    writer_stack.callback(os.close, writer)
    return reader, writer


def _shell_argv(text: str, stack: ExitStack) -> tuple[list[str], list[int]]:
    """The arguments that run a command, and the descriptors that they need."""
    data = text.encode()
    if len(data) <= ARGUMENT_BYTES:
        return [*find_shell(), "-c", GATE + text], []
    script = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    script.write(data)
    script.seek(0)
    descriptor = script.fileno()
    return [*find_shell(), "-c", f'{GATE}eval "$(cat /dev/fd/{descriptor})"'], [descriptor]


@cache
def find_shell() -> tuple[str, ...]:
    """The first call blocks, because an entry of PATH may lie in a project."""
    bash = shutil.which("bash")
    return (bash, "--norc") if bash else ("/bin/sh",)
