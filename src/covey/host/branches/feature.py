"""Moving the head, forking and compacting on request."""

from covey.host.feature import Feature


class Branches(Feature):
    pass
