"""Keeping a session at a goal."""

from covey.host.feature import Feature


class Goals(Feature):
    pass
