"""Telling a person who is away."""

from covey.host.feature import Feature


class Notifications(Feature):
    pass
