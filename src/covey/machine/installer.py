"""Installing a worker on another machine, from this Covey's own code."""

import base64
import importlib.metadata
import io
import shlex
import subprocess
import zipfile
from collections.abc import Sequence

from covey.machine.build import PACKAGE, build
from covey.machine.carrier import NOT_FOUND, explain_failure
from covey.protocol.errors import CoveyError
from covey.version import VERSION

FOLDER = f"~/.local/share/covey-worker/{VERSION}"
_SCRIPT = PACKAGE / "machine" / "install_script.py"
_LEFT_OUT = {"__pycache__", "static"}
_DONE, _FAILED = "covey-done ", "covey-failed "


def find(prefix: Sequence[str], python: str) -> str | None:
    """The path of the matching `covey` there, if one was installed.

    `prefix` runs a command there, as `ssh box` does. Both functions block.
    """
    return _call(prefix, python, f"find({FOLDER!r}, {build()!r})") or None


def install(prefix: Sequence[str], python: str) -> str:
    """Gives the path of `covey` there."""
    requirements = [it for it in importlib.metadata.requires("covey") or [] if "extra ==" not in it]
    archive = base64.b64encode(_archive())
    return _call(prefix, python, f"install({FOLDER!r}, {build()!r}, {requirements!r}, {archive!r})")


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
