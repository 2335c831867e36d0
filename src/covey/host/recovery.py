"""Settling what a process left behind."""

from collections.abc import Callable

from msgspec import Struct

from covey.common.presence import Presence
from covey.host import lifecycle
from covey.store.claims import Claim
from covey.store.leases import Lease
from covey.store.transaction import Transaction

MAX_CRASHES = 3


class Recovery(Struct, frozen=True):
    presence: Presence
    resident: bool
    lose: Callable[[Transaction, Lease], None]

    def dead_owners(self, tx: Transaction) -> list[str]:
        return [owner for owner in tx.claims.owners() if not self.presence.is_alive(owner)]

    def settle_dead(self, tx: Transaction) -> None:
        """A web host's turns are left for the next web host, unless this is one."""
        for owner in self.dead_owners(tx):
            self._lose_leases(tx, owner)
            for claim in tx.claims.of(owner):
                if self.resident or not claim.resident:
                    self._settle(tx, claim)

    def has_work(self, tx: Transaction) -> bool:
        """Whether `settle_dead` would change anything."""
        return any(
            tx.leases.of(owner)
            or any(self.resident or not claim.resident for claim in tx.claims.of(owner))
            for owner in self.dead_owners(tx)
        )

    def take_over(self, tx: Transaction, session_id: str) -> None:
        """Before acting on a session: make sure that no dead process holds it."""
        claim = tx.claims.get(session_id)
        if claim and not self.presence.is_alive(claim.owner):
            self._settle(tx, claim)

    def hand_back(self, tx: Transaction) -> None:
        """This process ends in good order. Only a web host leaves its turns open."""
        self._lose_leases(tx, self.presence.name)
        for claim in tx.claims.of(self.presence.name):
            tx.claims.release(claim)
            session = tx.session(claim.session_id)
            if session.status != "idle" and not self.resident:
                lifecycle.interrupt(tx, session, "Covey was closed before the turn had ended.")

    def _settle(self, tx: Transaction, claim: Claim) -> None:
        session = tx.session(claim.session_id)
        tx.claims.release(claim)
        # A turn that only waits for others cannot be what brings the host down.
        is_asking = any(not ask.is_for_acceptance for ask in session.asks)
        only_waits = is_asking or session.wait or claim.parked
        crashes = claim.crashes if only_waits else claim.crashes + 1
        if not claim.resident:
            lifecycle.interrupt(tx, session, "The Covey process that ran this turn died.")
        elif crashes >= MAX_CRASHES:
            why = f"Covey died {crashes} times in a row in this turn, so it is not run again."
            lifecycle.interrupt(tx, session, why)
        else:
            tx.claims.take(claim.session_id, self.presence.name, self.resident, crashes)

    def _lose_leases(self, tx: Transaction, owner: str) -> None:
        for lease in tx.leases.of(owner):
            tx.leases.release(lease)
            self.lose(tx, lease)
