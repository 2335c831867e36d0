"""Sessions in their own git worktrees."""

from covey.host.feature import Feature


class Worktrees(Feature):
    pass
