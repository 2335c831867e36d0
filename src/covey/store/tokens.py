"""Access tokens, of which only hashes are kept."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from covey.protocol.base import now
from covey.store.table import Table

_COLUMNS = "hash, kind, name, created_at, expires_at, granted_by"


class Token(Struct, frozen=True):
    hash: str
    kind: Literal["program", "browser"]
    name: str
    created_at: int
    expires_at: int | None = None
    granted_by: str | None = None
    """The hash of the token with which a browser signed in."""

    @property
    def id(self) -> str:
        """What a person calls it by."""
        return self.hash[:12]

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= now()


class Tokens(Table):
    def find(self, token_hash: str) -> Token | None:
        query = f"SELECT {_COLUMNS} FROM tokens WHERE hash = ?"
        row = self._db.execute(query, (token_hash,)).fetchone()
        return Token(*row) if row else None

    def valid(self) -> list[Token]:
        """Oldest first."""
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM tokens ORDER BY created_at")
        return [token for row in rows if not (token := Token(*row)).has_expired]

    def add(self, token: Token) -> None:
        self._db.execute("DELETE FROM tokens WHERE expires_at <= ?", (now(),))
        statement = f"REPLACE INTO tokens ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.execute(statement, astuple(token))

    def remove(self, token: Token) -> None:
        """The browsers that signed in with it go too."""
        self._db.execute("DELETE FROM tokens WHERE ? IN (hash, granted_by)", (token.hash,))
