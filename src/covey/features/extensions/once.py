"""Outside effects that run at most once: the intent is committed first, then the outcome."""

import secrets
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from covey.extension import UnknownOutcomeError
from covey.features.extensions.binding import Binding
from covey.features.extensions.values import as_json
from covey.protocol.base import Wire, well_formed
from covey.store.leases import Lease
from covey.store.transaction import Transaction

_KIND = "extension-once"


class Attempt(Wire):
    """It is under way for as long as its lease is held."""

    attempt_id: str
    result: str | None = None
    """As JSON."""
    cause: str = "Covey was interrupted"
    """Why there is no result."""


async def run_once(
    binding: Binding, extension: str, key: str, effect: Callable[[], Awaitable[object]]
) -> str:
    """Returns the result as JSON. A caller that finds the effect under way waits for it."""
    host = binding.host
    lease = Lease(binding.session_id, _KIND, f"{extension}/{key}")
    mine = Attempt(secrets.token_hex(8))

    def recorded(tx: Transaction) -> Attempt | None:
        return tx.records.get(lease.session_id, _KIND, lease.name, Attempt)

    def begin(tx: Transaction) -> bool:
        binding.session_in(tx)
        if recorded(tx):
            return False
        tx.records.put(lease.session_id, _KIND, lease.name, mine)
        tx.leases.take(lease, host.store.presence.name)
        return True

    def finish(tx: Transaction) -> None:
        if recorded(tx) == mine:
            tx.records.put(lease.session_id, _KIND, lease.name, outcome)
            tx.leases.release(lease)

    outcome = replace(mine, cause="it was cancelled")
    try:
        if await host.store.write(begin):
            outcome.result = as_json(await effect(), "result of an effect").decode()
            return outcome.result
    except Exception as error:
        outcome.cause = well_formed(f"it failed with {error!r}")
        raise
    finally:
        await host.store.write(finish)

    await host.store.until(lambda tx: tx.leases.owner(lease) is None)
    earlier = await binding.read(lambda tx, _: recorded(tx))
    assert earlier
    if earlier.result is None:
        raise UnknownOutcomeError(
            f"The outcome of {key!r} is unknown: it had begun when {earlier.cause}. "
            "It was not run again."
        )
    return earlier.result
