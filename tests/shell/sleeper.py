"""Telling a test's processes from all others, inside a sandbox or not."""

import re
import secrets
import sys

import psutil
import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a daemon gets away")


class Sleeper:
    """As text, a `sleep` command that no other test runs."""

    def __init__(self):
        self._argv = ["sleep", f"300.{secrets.randbelow(10**9)}"]

    def __str__(self):
        return " ".join(self._argv)

    def processes(self):
        return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == self._argv]

    def count(self):
        return len(self.processes())


def job_id(result):
    return re.search(r"job ([0-9a-f]{8})", result.text)[1]


def children_with(pid, words):
    """The children of a process that have `words` in their command line."""
    described = psutil.process_iter(["ppid", "cmdline"])
    children = (each for each in described if each.info["ppid"] == pid)
    return [child for child in children if words in " ".join(child.info["cmdline"] or [])]
