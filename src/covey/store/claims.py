"""Which process runs a session."""

import json
import sqlite3

from msgspec import Struct

from covey.store.leases import WORKER
from covey.store.table import Table


class ClaimLostError(Exception):
    """The session was deleted, or another runner has it now. Nothing more may be written."""


class Claim(Struct, frozen=True):
    epoch: int
    """Never used twice, so it fences out an earlier owner."""
    session_id: str
    owner: str
    resident: bool
    """Whether the owner is a web host, whose turns go on after its death."""
    crashes: int
    """How many owners in a row died with this turn getting no further."""
    parked: bool = False
    """The session waits for others. It has no runner, and its owner starts the next one."""


_COLUMNS = "epoch, session_id, owner, resident, crashes, parked"


class Claims(Table):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.taken: list[Claim] = []
        """The claims that this transaction has taken."""
        self.wanted: set[str] = set()
        """The sessions that this transaction woke or acted on, which its process should run."""

    def get(self, session_id: str) -> Claim | None:
        query = f"SELECT {_COLUMNS} FROM claims WHERE session_id = ?"
        row = self._db.execute(query, (session_id,)).fetchone()
        return Claim(*row) if row else None

    def take(self, session_id: str, owner: str, resident: bool, crashes: int = 0) -> Claim:
        cursor = self._db.execute(
            "REPLACE INTO claims (session_id, owner, resident, crashes) VALUES (?, ?, ?, ?)",
            (session_id, owner, resident, crashes),
        )
        assert cursor.lastrowid
        self.taken.append(Claim(cursor.lastrowid, session_id, owner, resident, crashes))
        return self.taken[-1]

    def holds(self, claim: Claim) -> bool:
        query = "SELECT 1 FROM claims WHERE epoch = ?"
        return self._db.execute(query, (claim.epoch,)).fetchone() is not None

    def epochs(self) -> set[int]:
        """The epochs of all claims that still hold."""
        return set(json.loads(self._json_array("epoch", "SELECT epoch FROM claims", ())))

    def note_progress(self, session_id: str) -> None:
        query = "UPDATE claims SET crashes = 0 WHERE session_id = ? AND crashes"
        self._db.execute(query, (session_id,))

    def park(self, claim: Claim) -> None:
        self._db.execute("UPDATE claims SET parked = TRUE WHERE epoch = ?", (claim.epoch,))

    def release(self, claim: Claim) -> None:
        self._db.execute("DELETE FROM claims WHERE epoch = ?", (claim.epoch,))

    def owners(self) -> list[str]:
        """The processes that are recorded as running a session or holding a lease."""
        query = "SELECT owner FROM claims UNION SELECT owner FROM leases WHERE owner != ?"
        return [owner for (owner,) in self._db.execute(query, (WORKER,))]

    def of(self, owner: str) -> list[Claim]:
        query = f"SELECT {_COLUMNS} FROM claims WHERE owner = ? ORDER BY epoch"
        return [Claim(*row) for row in self._db.execute(query, (owner,))]
