"""What a process has under way outside a turn, so that others can settle it if that one dies."""

from msgspec import Struct
from msgspec.structs import astuple

from covey.store.table import Table

WORKER = "worker"
"""The owner of a job that outlasts its host. The host that takes over its worker settles it."""


class Lease(Struct, frozen=True):
    session_id: str
    kind: str
    """Such as `task` or `mount`."""
    name: str


class Leases(Table):
    def take(self, lease: Lease, owner: str) -> None:
        query = "REPLACE INTO leases (session_id, kind, name, owner) VALUES (?, ?, ?, ?)"
        self._db.execute(query, (*astuple(lease), owner))

    def release(self, lease: Lease) -> None:
        query = "DELETE FROM leases WHERE session_id = ? AND kind = ? AND name = ?"
        self._db.execute(query, astuple(lease))

    def owner(self, lease: Lease) -> str | None:
        query = "SELECT owner FROM leases WHERE session_id = ? AND kind = ? AND name = ?"
        row = self._db.execute(query, astuple(lease)).fetchone()
        return row[0] if row else None

    def of(self, owner: str) -> list[Lease]:
        query = "SELECT session_id, kind, name FROM leases WHERE owner = ?"
        return [Lease(*row) for row in self._db.execute(query, (owner,))]
