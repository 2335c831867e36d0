"""A session's folder, as far as the host must know it to log and judge an agent's own calls."""

import os
from collections.abc import Callable
from pathlib import Path

from covey.agents.workspace import Workspace
from covey.machine.interface.agents import Agents, Judges, RealPath
from covey.machine.secrets.masking import MaskedStream, Masker


class Folder:
    """It keeps a copy of the machine's secrets, so that an agent's stream is masked as it comes."""

    def __init__(self, agents: Agents, workspace: Workspace, judges: Judges) -> None:
        self.workspace = workspace
        self.judges = judges
        self._agents = agents
        self._secrets = Masker()
        self._keys = workspace.own_keys.masker

    async def inspect(self, mentions: str, paths: list[str]) -> dict[str, RealPath]:
        """Resolve paths, and learn of new secrets, also from the files that `mentions` names."""
        valid = [path for path in paths if "\0" not in path]
        findings = await self._agents.inspect(self.workspace.handle, mentions, valid)
        self._secrets.learn(findings.secrets)
        await self.workspace.own_keys.refresh()
        return dict(zip(valid, findings.paths, strict=True))

    def shown(self, given: str) -> str:
        """How to show a path that was not resolved. Links in it are not followed."""
        cwd = self.workspace.cwd
        path = Path(os.path.normpath(cwd / given))
        return str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)

    def mask(self, text: str) -> str:
        return self._keys.mask(self._secrets.mask(text))

    def knows(self, mask: str) -> bool:
        return self._secrets.knows(mask) or self._keys.knows(mask)

    def masked_stream(self) -> Callable[[str], str]:
        """Gives what can be shown of each further piece of one text."""
        secrets, keys = MaskedStream(self._secrets), MaskedStream(self._keys)
        return lambda piece: keys.feed(secrets.feed(piece))
