"""The errors that pass between Covey and an extension."""


class StaleContextError(Exception):
    """The context's session was deleted, or is on another branch now. Nothing was stored."""


class UnknownOutcomeError(Exception):
    """The effect of a `once` began earlier and left no result. It was not run again."""


class BlockedError(Exception):
    """How `block` leaves a hook. It is not public."""
