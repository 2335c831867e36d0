"""Loading the host quickly. Most of a short command's time goes into imports."""

import gc
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def load_host() -> None:
    """Call it before any thread or event loop starts."""
    # Imports make many objects that live for ever, so no collection should ever search them.
    gc.disable()
    try:
        with _certificates_on_first_use():
            import_module("aiohttp")
        import_module("covey.host.host")
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _certificates_on_first_use() -> Iterator[None]:
    """A TLS context made in the block reads the system's certificates at its first connection.

    Importing aiohttp reads them all twice, which is a fifth of a short run. A model on loopback
    needs none. Until a context has read them it trusts nobody, so this cannot weaken a check.
    """
    ssl.SSLContext.set_default_verify_paths = _postpone  # type: ignore[method-assign]
    try:
        yield
    finally:
        del ssl.SSLContext.set_default_verify_paths  # uncovers the inherited method


def _postpone(self: ssl.SSLContext) -> None:
    def first_connection(*args: Any, **options: Any) -> ssl.SSLObject:
        del self.wrap_bio
        self.set_default_verify_paths()
        return self.wrap_bio(*args, **options)

    self.wrap_bio = first_connection  # type: ignore[method-assign]
