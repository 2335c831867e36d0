"""Snapshots of the files around each turn."""

from covey.host.feature import Feature


class Checkpoints(Feature):
    pass
