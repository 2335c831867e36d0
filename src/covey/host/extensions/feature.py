"""Loading and calling extensions."""

from covey.host.feature import Feature


class Extensions(Feature):
    pass
