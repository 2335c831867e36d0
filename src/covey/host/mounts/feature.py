"""Each session's MCP servers."""

from covey.host.feature import Feature


class Mounts(Feature):
    pass
