"""Installing a worker on another machine, from this Covey's own code."""

import base64
import importlib.metadata
import io
import re
import shlex
import subprocess
import zipfile
from collections.abc import Callable, Sequence

from covey.machine.build import PACKAGE, build
from covey.machine.carrier import NOT_FOUND, explain_failure
from covey.protocol.errors import CoveyError, invalid
from covey.version import VERSION

FOLDER = f"~/.local/share/covey-worker/{VERSION}"
_SCRIPT = PACKAGE / "machine" / "install_script.py"
_LEFT_OUT = {"__pycache__", "static"}
_DONE, _FAILED = "covey-done ", "covey-failed "


class Installer:
    """Reaches a machine with `ssh HOST`, or else with the command `via`. Its methods block."""

    def __init__(self, ssh: str | None, via: Sequence[str], python: str) -> None:
        self._prefix = via if ssh is None else _ssh(ssh)
        # SSH hands its arguments to a shell, and the others to the program itself.
        self._quote: Callable[[str], str] = str if ssh is None else shlex.quote
        self._python = self._quote(python)

    def find(self) -> list[str] | None:
        """The command that leads to the matching worker there, if one was installed."""
        program = _call(self._prefix, self._python, f"find({FOLDER!r}, {build()!r})")
        return self._command(program) if program else None

    def install(self) -> list[str]:
        """Gives the command that leads to the new worker."""
        needed = worker_requirements()
        call = f"install({FOLDER!r}, {build()!r}, {needed!r}, {base64.b64encode(_archive())!r})"
        return self._command(_call(self._prefix, self._python, call))

    def _command(self, program: str) -> list[str]:
        return [*self._prefix, self._quote(program), "worker"]


def worker_requirements() -> list[str]:
    """Covey's dependencies at the versions that this host has, so that both behave alike.

    One with a marker keeps its range, since this host may be of another platform or Python.
    """
    requirements = []
    for declared in importlib.metadata.requires("covey") or []:
        if ";" not in declared:
            name = re.split(r"[^\w.-]", declared)[0]
            requirements.append(f"{name}=={importlib.metadata.version(name)}")
        elif "extra ==" not in declared:
            requirements.append(declared)
    return requirements


def _ssh(host: str) -> list[str]:
    """A host has no terminal at which to ask for a password, and a remote one would alter bytes."""
    if not host or host.startswith("-"):
        raise invalid("That is not an SSH host. Put SSH's options in ~/.ssh/config.")
    return ["ssh", "-T", "-o", "BatchMode=yes", host]


def _call(prefix: Sequence[str], python: str, call: str) -> str:
    """All goes through the standard input of Python, so no shell has to agree on quoting."""
    command, script = [*prefix, python, "-"], f"{_SCRIPT.read_text()}\nreport(lambda: {call})\n"
    try:
        done = subprocess.run(command, input=script.encode(), capture_output=True)
    except OSError as error:
        message = f"`{command[0]}` cannot be run: {error.strerror}. Install it on this machine."
        raise CoveyError("unavailable", message) from None
    output = done.stdout.decode(errors="replace")
    if _DONE in output:
        return output.rpartition(_DONE)[2].partition("\n")[0]
    if _FAILED in output:
        reason = output.rpartition(_FAILED)[2].strip()
    elif done.returncode == NOT_FOUND:
        reason = f"It has no `{python}`. Install Python 3.11 or later, or name it with --python."
    elif done.returncode == 0:
        reason = f"`{shlex.join(prefix)}` passes no standard input on. It may need `-i`."
    else:
        reason = str(
            explain_failure(command, done.returncode, done.stderr.decode(errors="replace"))
        )
    raise CoveyError("unavailable", f"The machine cannot be set up. {reason}")


def _archive() -> bytes:
    """The package without the web app."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(PACKAGE.rglob("*")):
            name = file.relative_to(PACKAGE.parent)
            if file.is_file() and _LEFT_OUT.isdisjoint(name.parts):
                archive.write(file, name)
    return buffer.getvalue()
