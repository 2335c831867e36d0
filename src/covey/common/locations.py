"""A folder together with its machine, spelled `box:/srv/app` in requests, trust and rules."""

import re
from pathlib import Path

from msgspec import Struct

from covey.protocol.base import MACHINE_NAME
from covey.protocol.seats import owner_of_paths

_WITH_MACHINE = re.compile(rf"({MACHINE_NAME}):([/~].*|)", re.DOTALL)


class Location(Struct, frozen=True):
    machine: str | None
    """None for the host's own."""
    path: Path

    def __str__(self) -> str:
        return with_machine(self.machine, str(self.path))


def with_machine(machine: str | None, path: str) -> str:
    return path if owner_of_paths(machine) is None else f"{machine}:{path}"


def split_machine(given: str) -> tuple[str | None, str]:
    """The machine that a folder's name starts with, if any, and the rest. `box:` is `box:/`."""
    if found := _WITH_MACHINE.fullmatch(given):
        return found[1], found[2] or "/"
    return None, given
