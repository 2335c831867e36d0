"""A role: what a session is for, and which tools it has."""

from fnmatch import fnmatchcase

from covey.protocol.base import Effort, Mode, Wire


class Role(Wire):
    """A session keeps its role as it was at the session's start."""

    name: str
    description: str
    prompt: str
    model: str | None = None
    """As its file names it."""
    effort: Effort | None = None
    mode: Mode | None = None
    tools: list[str] | None = None
    """Names, in which `*` is any characters. Null stands for all."""
    denied_tools: list[str] = []
    shipped: bool = False
    """It comes with Covey."""

    def allows(self, tool: str) -> bool:
        is_listed = self.tools is None or any(fnmatchcase(tool, each) for each in self.tools)
        return is_listed and not any(fnmatchcase(tool, each) for each in self.denied_tools)
