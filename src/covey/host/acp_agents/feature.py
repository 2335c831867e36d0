"""Claude Code, Codex and other ACP agents."""

from covey.host.feature import Feature
from covey.protocol.state import SessionState


class AcpAgents(Feature):
    async def reload_link(self, session: SessionState) -> None:
        """Connect the session's agent to Covey's tools again. Returns once that mount is settled.

        It does nothing for a session of the native agent.
        """
