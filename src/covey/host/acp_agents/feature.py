"""Claude Code, Codex and other ACP agents."""

from covey.host.feature import Feature


class AcpAgents(Feature):
    pass
