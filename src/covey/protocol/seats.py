"""How a session that works in a pool names its machine: `POOL@ID`, by its worktree."""

import re

from covey.protocol.base import MACHINE_NAME

_SEAT = re.compile(rf"{MACHINE_NAME}@[0-9a-f]{{16}}")


def seat_in(pool: str, session_id: str) -> str:
    """The machine of a worktree in a pool. Each has a worker, and so a name, of its own."""
    return f"{pool}@{session_id}"


def is_seat(machine: str | None) -> bool:
    return machine is not None and _SEAT.fullmatch(machine) is not None


def shown_machine(machine: str) -> str:
    """Its name in config.toml, which for a seat is that of its pool."""
    return machine.partition("@")[0]


def owner_of_paths(machine: str | None) -> str | None:
    """A seat has a copy of the host's folder at the same path, with the same trust and rules."""
    return None if is_seat(machine) else machine
