"""Watches who touches a test's project from within this process.

The host may reach a folder only through its machine, and the local machine only from a thread.
"""

import asyncio
import os
import sys
import sysconfig
from pathlib import Path

import covey

SOURCE = str(Path(covey.__file__).parent)
LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<", __file__)
CLIENTS = tuple(f"{SOURCE}/{name}" for name in ("cli/", "client/", "testing/", "doors/acp/"))
"""These work on the person's side, where a path that the person gives is theirs to read."""
AUDITED = {
    "open", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rename", "os.rmdir",
    "os.chmod", "os.link", "os.symlink", "os.utime", "subprocess.Popen",
}  # fmt: skip
UNAUDITED = ("stat", "lstat", "readlink", "access")


class Seam:
    def __init__(self):
        self.folder = None
        self.allows_threads = True
        self.breaches = set()
        sys.addaudithook(self._audit)
        for name in UNAUDITED:
            self._wrap(name)

    def _wrap(self, name):
        original = getattr(os, name)

        def watched(path, *args, **options):
            self._check(path)
            return original(path, *args, **options)

        setattr(os, name, watched)
        for functions in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if original in functions:
                functions.add(watched)

    def _audit(self, event, arguments):
        if event in AUDITED:
            self._check(arguments[2 if event == "subprocess.Popen" else 0])

    def _check(self, path):
        if self.folder is None or not isinstance(path, str | bytes | os.PathLike):
            return
        if not f"{os.fsdecode(path)}/".startswith(f"{self.folder}/"):
            return
        if self.allows_threads and asyncio._get_running_loop() is None:
            return
        frame, callers = sys._getframe(), []
        while frame and len(callers) < 3:
            file = frame.f_code.co_filename
            if file.startswith(SOURCE) and not file.startswith(CLIENTS):
                callers.append(f"{file.removeprefix(SOURCE)[1:]}:{frame.f_lineno}")
            elif not file.startswith(LIBRARIES):
                break
            frame = frame.f_back
        if callers:
            self.breaches.add(" < ".join(callers))
