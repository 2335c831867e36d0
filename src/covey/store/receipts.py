"""First answers, kept so that a repeated request has no second effect."""

from msgspec import Struct

from covey.protocol.base import now
from covey.protocol.errors import conflict
from covey.store.table import Table

DAY_MS = 24 * 60 * 60 * 1000


class ReceiptKey(Struct, frozen=True):
    scope: str
    """The namespace of `name`: a token for an `rpcId`, or a method for a `key`."""
    name: str
    digest: str
    """The request's digest, which tells a repeat from another request with the same name."""


class Receipts(Table):
    def answer(self, key: ReceiptKey) -> str | None:
        row = self._db.execute(
            "SELECT digest, answer FROM receipts WHERE scope = ? AND name = ?"
            " AND (expires_at IS NULL OR expires_at > ?)",
            (key.scope, key.name, now()),
        ).fetchone()
        if row and row[0] != key.digest:
            message = f"{key.name!r} was already used for a different request."
            raise conflict(message, "request", key.name)
        return row[1] if row else None

    def keep_for_a_day(self, key: ReceiptKey, answer: str) -> None:
        self._db.execute("DELETE FROM receipts WHERE expires_at <= ?", (now(),))
        self._keep(key, answer, now() + DAY_MS, None)

    def keep_with_session(self, key: ReceiptKey, answer: str, session_id: str) -> None:
        self._keep(key, answer, None, session_id)

    def _keep(
        self, key: ReceiptKey, answer: str, expires_at: int | None, session_id: str | None
    ) -> None:
        self._db.execute(
            "REPLACE INTO receipts (scope, name, digest, answer, expires_at, session_id)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (key.scope, key.name, key.digest, answer, expires_at, session_id),
        )
