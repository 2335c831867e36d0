"""Python files that conduct sessions."""

from covey.host.feature import Feature


class Scripts(Feature):
    pass
