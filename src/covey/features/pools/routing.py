"""The machine of a session in a pool: some of its work is done on its node, and some at home.

A path means the same in both places, so a call needs no change to go to either. A name in these
tables is a part of the machine, or one method of a part. The longer name wins.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial, reduce
from typing import Any, Literal, cast

from covey.machine.interface import Machine
from covey.machine.rpc import Interface

Where = Literal["node", "home", "home, if the node is away"]

_PLACES: dict[Where, tuple[str, ...]] = {
    "node": (
        "worktrees.prepare",
        "folders.watch_for_move",
        "reviews.revert",
        "reviews.undo_revert",
    ),
    "home": (
        # Only the original is beside the checkout, and has the person's remotes and logins.
        *("worktrees", "repositories"),
        *("folders.existing", "folders.resolve", "folders.describe", "folders.config_layers"),
        *("rules", "setup.roles", "extensions.templates"),
        *("scripts.suspect_files", "checkpoints.forget"),
    ),
    # To look at an idle session, or to delete it, takes no seat.
    "home, if the node is away": (
        *("folders", "files", "reviews", "networks.servers", "networks.ports"),
        *("terminals.of", "terminals.read", "terminals.resize", "terminals.close"),
        *("extensions.find", "extensions.forget_packages", "mcp.has_lists", "mcp.plan"),
        *("setup.report", "setup.hook_events", "scripts.listed", "scripts.suspect_period"),
        *("checkpoints.catch_up", "checkpoints.changes", "checkpoints.diff"),
        *("checkpoints.begin_change", "jobs.stop_session", "jobs.remove_outputs"),
    ),
}
_PLACE_OF = {name: where for where, names in _PLACES.items() for name in names}

_CHANGING_HOME = {
    f"repositories.{it}" for it in ("commit", "update", "abort_merge", "restore_merge")
}
_TAKING_BACK = {"checkpoints.restore", "reviews.revert", "reviews.undo_revert"}
"""The node must first have what the person has saved at home, or it would take that back too."""
_EXCHANGE_BEFORE = {
    *(f"worktrees.{it}" for it in ("review", "diff", "is_unmerged", "preview", "merge", "discard")),
    *(f"repositories.{it}" for it in ("status", "draft_material", "push")),
    "checkpoints.preview",
    *_TAKING_BACK,
    *_CHANGING_HOME,
}


class Router:
    def __init__(
        self,
        home: Machine,
        node: Machine,
        is_away: Callable[[], bool],
        exchange: Callable[[], Awaitable[None]],
        bring_home: Callable[[], Awaitable[None]],
    ) -> None:
        """If the worker has gone, `exchange` does nothing, and `bring_home` raises."""
        self.machine = cast(Machine, _Part(self, node, ()))
        self.calls = 0
        """How many are under way that only the node can answer."""
        self.used_at = 0.0
        """When the last one ended, by the event loop's clock."""
        self._home = home
        self._node = node
        self._is_away = is_away
        self._exchange = exchange
        self._bring_home = bring_home

    async def request(self, path: tuple[str, ...], /, *args: Any, **kwargs: Any) -> Any:
        name = ".".join(path)
        where = _PLACE_OF.get(name) or _PLACE_OF.get(path[0], "node")
        is_at_home = where == "home" or (where != "node" and self._is_away())
        method = reduce(getattr, path, self._home if is_at_home else self._node)
        with self.using_seat() if where == "node" else nullcontext():
            if name in _EXCHANGE_BEFORE:
                await self._exchange()
            result = await cast(Any, method)(*args, **kwargs)
            if name in _TAKING_BACK:  # It has not happened until the original shows it.
                await self._bring_home()
            elif name in _CHANGING_HOME:
                await self._exchange()
            return result

    @contextmanager
    def using_seat(self) -> Iterator[None]:
        self.calls += 1
        try:
            yield
        finally:
            self.calls -= 1
            self.used_at = asyncio.get_running_loop().time()


class _Part:
    """Stands for the machine or one of its parts. Notifications go to the node."""

    def __init__(self, router: Router, on_node: Interface, path: tuple[str, ...]) -> None:
        self._router = router
        self._on_node = on_node
        self._path = path

    def __getattr__(self, name: str) -> Any:
        member, path = getattr(self._on_node, name), (*self._path, name)
        if isinstance(member, Interface):
            return _Part(self._router, member, path)
        if inspect.iscoroutinefunction(member):
            return partial(self._router.request, path)
        return member
