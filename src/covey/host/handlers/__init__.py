"""One handler for each method. Importing a module registers its handlers."""

import pkgutil
from functools import cache
from importlib import import_module

# Every run needs these.
from covey.host.handlers import history, sessions, turns  # noqa: F401


@cache
def load_the_rest() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
