"""The errors that pass between Covey and an extension."""

from covey.machine.rpc import PortableError


class StaleContextError(PortableError):
    """The context's session was deleted, or is on another branch now. Nothing was stored."""


class UnknownOutcomeError(PortableError):
    """The effect of a `once` began earlier and left no result. It was not run again."""


class BlockedError(PortableError):
    """How `block` leaves a hook. It is not public."""
