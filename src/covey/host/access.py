"""Who may use a host: making, checking and revoking access tokens."""

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from covey.host.actor import Actor
from covey.protocol.base import now
from covey.protocol.errors import CoveyError, not_found
from covey.store.store import Store
from covey.store.tokens import Token
from covey.store.transaction import Transaction

SIGN_IN_SECONDS = 365 * 24 * 60 * 60


@dataclass(frozen=True)
class Caller:
    """The holder of a valid token."""

    id: str
    """The token's hash, so it is the same after a restart."""
    actor: Actor | None = None
    """Set for a script, in which case `id` names its session. None for a person."""


def new_secret() -> str:
    return f"covey_{secrets.token_hex(24)}"


class Access:
    def __init__(self, store: Store, unstored: Iterable[str] = ()) -> None:
        """`unstored` are tokens that are valid in this process alone."""
        self._store = store
        self._unstored = {_hash(secret) for secret in unstored}
        self._unsaved: dict[str, Token] = {}
        """The tokens of browsers that signed in while the database could not be written."""
        self._known: dict[str, Token] = {}
        store.on_foreign_change.append(self._forget)

    async def identify(self, secret: str) -> Caller | None:
        caller = Caller(_hash(secret))
        return caller if await self.admits(caller) else None

    async def admits(self, caller: Caller) -> bool:
        """Whether the caller's token is still valid. As a rule this does not touch the disk."""
        if caller.id in self._unstored:
            return True
        if self._unsaved and self._store.failure is None:
            await self._save_sign_ins()
        token = self._unsaved.get(caller.id) or await self._find(caller.id)
        return token is not None and not token.has_expired

    async def issue(self, name: str) -> str:
        """A new token for a program."""
        secret = new_secret()
        token = Token(_hash(secret), "program", name, now())
        await self._store.write(lambda tx: tx.tokens.add(token))
        return secret

    async def sign_in(self, caller: Caller, name: str) -> str:
        """A new token for a browser. On a full disk it works at once, and is saved later."""
        secret = new_secret()
        expires_at = now() + SIGN_IN_SECONDS * 1000
        token = Token(_hash(secret), "browser", name, now(), expires_at, granted_by=caller.id)
        self._unsaved[token.hash] = token
        await self._save_sign_ins()
        return secret

    async def tokens(self) -> list[Token]:
        return await self._store.read(lambda tx: tx.tokens.valid())

    async def revoke(self, id_or_name: str) -> list[Token]:
        def remove(tx: Transaction) -> list[Token]:
            tokens = [token for token in tx.tokens.valid() if id_or_name in (token.id, token.name)]
            if not tokens:
                raise not_found("token", id_or_name)
            for token in tokens:
                tx.tokens.remove(token)
            return tokens

        removed = await self._store.write(remove)
        self._forget()
        return removed

    async def restore(self, revoked: list[Token]) -> None:
        def add(tx: Transaction) -> None:
            for token in revoked:
                tx.tokens.add(token)

        await self._store.write(add)

    async def _find(self, token_hash: str) -> Token | None:
        # If `_forget` runs during the read, the stale result goes into the dictionary that it has
        # dropped, and is never used again.
        known = self._known
        if token_hash not in known and (
            token := await self._store.read(lambda tx: tx.tokens.find(token_hash))
        ):
            known[token_hash] = token
        return known.get(token_hash)

    def _forget(self) -> None:
        self._known = {}

    async def _save_sign_ins(self) -> None:
        tokens = list(self._unsaved.values())

        def save(tx: Transaction) -> None:
            for token in tokens:
                tx.tokens.add(token)

        with suppress(CoveyError):
            await self._store.write(save)
            for token in tokens:
                self._unsaved.pop(token.hash, None)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogateescape")).hexdigest()
