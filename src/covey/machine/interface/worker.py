"""The process that serves a machine to a host, and to the next one after a restart."""

from pathlib import Path

from msgspec import Struct

from covey.machine.interface import Machine
from covey.machine.rpc import Interface
from covey.protocol.events import Task
from covey.protocol.methods.machines import MachineFacts

SettingsFiles = list[tuple[Path, bytes]]
"""The host's settings, by their paths in its home. They hold no provider's key."""


class Underway(Struct, frozen=True):
    """The work that a worker has when a new host takes it over."""

    calls: list[str]
    """The sessions for which it runs a call, or keeps a result."""
    jobs: list[tuple[str, Task]]
    """Those that run and those that have ended lately, each with its session."""


class Worker(Interface):
    @property
    def machine(self) -> Machine:
        """Only after `start`."""
        raise NotImplementedError

    async def start(self, host_name: str, settings: SettingsFiles) -> list[Machine]:
        """`host_name` is that of the host's presence. Raises `CoveyError`, with the remedy.

        Gives the machines of earlier hosts on which commands still run. They take no new work,
        but need this host's listeners.
        """
        raise NotImplementedError

    async def underway(self) -> Underway:
        """Call it once all machines have their listeners, which hear of each later change."""
        raise NotImplementedError

    def mirror(self, settings: SettingsFiles) -> None:
        """The settings have changed. Messages keep their order, so they bind the next call."""

    def release(self, session_id: str, open_turn: int | None) -> None:
        """Stop the session's call and forget its result, unless it belongs to `open_turn`."""

    async def facts(self) -> MachineFacts:
        raise NotImplementedError
