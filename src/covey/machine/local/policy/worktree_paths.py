"""How a rule about a checkout's paths carries over to the sessions' worktrees in it."""

import os
from pathlib import Path

from covey.common.worktree_paths import WORKTREES, original, worktree_around
from covey.machine.local.policy.patterns import PathPattern


class RestrictedPaths(PathPattern):
    """What is restricted in a checkout is so in each of its worktrees, for every session."""

    def __init__(self, text: str, anchor: Path, *, is_claudes: bool = False) -> None:
        super().__init__(text, anchor, restricts=True, is_claudes=is_claudes)
        self.exceptions: list[PathPattern] = []
        """The later rules of its list that start with `!`."""

    def matches(self, path: Path) -> bool:
        return any(map(self._covers, {path, original(path)}))

    def _covers(self, path: Path) -> bool:
        """As in gitignore, no exception opens a file in a folder that is restricted as a whole."""
        if not super().matches(path):
            return False
        return not any(it.matches(path) for it in self.exceptions) or super().matches(path.parent)

    def may_match_below(self, folder: Path) -> bool:
        above_worktrees = [
            checkout
            for checkout in folder.parents[:2]
            if (checkout / WORKTREES).is_relative_to(folder) and os.path.isdir(checkout / WORKTREES)
        ]
        return any(map(super().may_match_below, {folder, original(folder), *above_worktrees}))


class GrantedPaths(PathPattern):
    """For a session in a worktree, a relative pattern opens that worktree and not the checkout."""

    def __init__(self, text: str, anchor: Path, cwd: Path, *, is_claudes: bool = False) -> None:
        super().__init__(text, anchor, restricts=False, is_claudes=is_claudes)
        self._worktree = worktree_around(cwd)

    def matches(self, path: Path) -> bool:
        if self._worktree is None:
            return super().matches(path)
        if path.is_relative_to(self._worktree):
            return super().matches(path) or super().matches(original(path))
        in_checkout = path.is_relative_to(original(self._worktree))
        return super().matches(path) and (self.is_absolute or not in_checkout)
