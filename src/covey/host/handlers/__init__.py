"""One handler for each method. Importing a module registers its handlers."""

from covey.host.handlers import (  # noqa: F401
    commands,
    folders,
    history,
    host,
    inbox,
    providers,
    sessions,
    settings,
    tasks,
    transfer,
    turns,
)
