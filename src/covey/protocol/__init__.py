"""Events, methods and errors, and pure functions on them."""

# Importing a module registers its types of event.
from covey.protocol import (  # noqa: F401
    agents,
    checkpoints,
    compaction,
    drafting,
    extensions,
    folders,
    goals,
    mounts,
    team,
    tree,
    waits,
    web_search,
    worktrees,
)
