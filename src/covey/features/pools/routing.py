"""The machine of a session in a pool: some of its work is done on its node, and some at home.

A path means the same in both places, so a call needs no change to go to either. A name in these
tables is a part of the machine, or one method of a part. The longer name wins.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial, reduce
from typing import Any, Literal, cast

from covey.machine.interface import Machine
from covey.machine.rpc import Interface

Where = Literal[
    "node",
    "node, then work comes home",
    "home",
    "home, once work has come",
    "home, if the node is away",
]

_PLACES: dict[Where, tuple[str, ...]] = {
    "node": ("worktrees.prepare", "folders.watch_for_move"),
    "node, then work comes home": ("checkpoints.restore", "reviews.revert", "reviews.undo_revert"),
    "home": (
        *("worktrees.plan", "worktrees.find", "worktrees.make", "worktrees.judge"),
        *("folders.existing", "folders.resolve", "folders.describe", "folders.config_layers"),
        *("rules", "setup.roles", "extensions.templates"),
        *("scripts.suspect_files", "checkpoints.forget"),
    ),
    # Only the original is beside the checkout, and has the person's remotes and logins.
    "home, once work has come": ("worktrees", "repositories"),
    # To look at an idle session, or to delete it, takes no seat.
    "home, if the node is away": (
        *("folders", "files", "reviews", "networks.servers", "terminals.of"),
        *("extensions.find", "extensions.forget_packages", "mcp.has_lists", "mcp.plan"),
        *("setup.report", "setup.hook_events", "scripts.listed", "scripts.suspect_period"),
        *("checkpoints.catch_up", "checkpoints.changes", "checkpoints.diff"),
        *("checkpoints.begin_change", "jobs.stop_session", "jobs.remove_outputs"),
    ),
}
_PLACE_OF = {name: where for where, names in _PLACES.items() for name in names}


class Router:
    def __init__(
        self,
        home: Machine,
        node: Machine,
        is_away: Callable[[], bool],
        bring_home: Callable[[], Awaitable[None]],
    ) -> None:
        self.machine = cast(Machine, _Part(self, node, ()))
        self.calls = 0
        """How many are under way on the node."""
        self.used_at = 0.0
        """When the last one ended, by the event loop's clock."""
        self._home = home
        self._node = node
        self._is_away = is_away
        self._bring_home = bring_home

    async def request(self, path: tuple[str, ...], /, *args: Any, **kwargs: Any) -> Any:
        where = _PLACE_OF.get(".".join(path)) or _PLACE_OF.get(path[0], "node")
        if where == "home, once work has come":
            await self._bring_home()
        if where == "home, if the node is away" and not self._is_away():
            return await _find(self._node, path)(*args, **kwargs)  # To look keeps no seat.
        if where.startswith("home"):
            return await _find(self._home, path)(*args, **kwargs)
        self.calls += 1
        try:
            result = await _find(self._node, path)(*args, **kwargs)
            if where == "node, then work comes home":
                await self._bring_home()
            return result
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


def _find(machine: Machine, path: tuple[str, ...]) -> Any:
    return reduce(getattr, path, machine)
