"""How often the garbage collector runs, in each phase of a Covey process."""

import gc

WHILE_IMPORTING = 500_000
"""Imports make many objects and little garbage, so a collection among them would be in vain."""
WHILE_WORKING = 50_000
WHILE_TYPING = 2_000
"""Each redraw of the chat leaves cycles behind, and a rare, long collection would hold up a key."""


def begin_phase(objects_between_collections: int) -> None:
    """What earlier phases have made stays for good, so no later collection searches it."""
    gc.freeze()
    gc.set_threshold(objects_between_collections)


def skip_last_collection() -> None:
    """Call it when everything is closed, since a collection would then only delay the exit."""
    gc.freeze()
