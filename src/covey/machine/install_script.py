"""Runs on another machine, where it makes a virtual environment with a worker in it.

`covey.machine.installer` sends it with a call of `report`. It uses only the standard library, and
must get as far as its check of the version in any Python 3.7.
"""

from __future__ import annotations

import base64
import errno
import io
import shlex
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

OLDEST_PYTHON = (3, 11)
_FULL_DISK = "Its disk is full. Make room for about 300 MB in its home folder."


class InstallError(Exception):
    """The message has the remedy."""


def report(work: Callable[[], str]) -> None:
    try:
        if sys.version_info < OLDEST_PYTHON:
            found = sys.version.split()[0]
            raise InstallError(f"Its Python is {found}. Name one of 3.11 or later with --python.")
        line = f"covey-done {work()}"
    except InstallError as error:
        line = f"covey-failed {error}"
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        line = f"covey-failed {_FULL_DISK if is_full else error}"
    sys.stdout.write(f"{line}\n")


def find(folder: str, build: str) -> str:
    """The program's path, or nothing unless that build was installed to the end."""
    target = Path(folder).expanduser()
    stamp = target / "build"
    return str(target / "bin" / "covey") if stamp.exists() and stamp.read_text() == build else ""


def install(folder: str, build: str, requirements: list[str], archive: bytes) -> str:
    target = Path(folder).expanduser()
    (target / "build").unlink(missing_ok=True)
    target.mkdir(parents=True, exist_ok=True)
    python = str(target / "bin" / "python")
    if not (target / "bin" / "pip").exists():
        remedy = "Install Python's venv module there, as with `apt install python3-venv`."
        _run([sys.executable, "-m", "venv", str(target)], remedy)
    remedy = "It needs to reach PyPI, or the mirror that pip is set to use there."
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    _run([*pip, *requirements], remedy)

    (packages,) = target.glob("lib/python*/site-packages")
    shutil.rmtree(packages / "covey", ignore_errors=True)
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(archive))) as files:
        files.extractall(packages)
    # A worker that has to compile its modules holds on to that memory.
    _run([python, "-m", "compileall", "-q", str(packages / "covey")], "Its code did not compile.")
    program = target / "bin" / "covey"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(python)} -P -m covey "$@"\n')
    program.chmod(0o755)
    (target / "build").write_text(build)
    return str(program)


def _run(command: list[str], remedy: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    said = (done.stdout + done.stderr).strip()
    if done.returncode and ("No space left" in said or "quota exceeded" in said):
        raise InstallError(_FULL_DISK)
    if done.returncode:
        raise InstallError(f"{remedy} It said: {said[-1000:]}")
