"""What the model is told of the credentials that it does not get, and the folders that it does."""

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.host.feature import Feature
from covey.machine.secrets.masking import HOW_TO_ASK
from covey.protocol.base import NATIVE_AGENT

NAMES_TOLD = 20
OTHER_AGENTS_ASK = "If one is needed, ask the user to add it to sandbox.pass_env in Covey's config."


class WithheldCredentials(Feature):
    def __init__(self) -> None:
        pass

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _Telling(turn, workspace)


class _Telling(Hooks):
    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._handle = workspace.handle

    async def facts(self) -> dict[str, str]:
        folders = ", ".join(self._turn.session.add_dirs)
        added = folders and f"You may also work in these folders: {folders}"
        return {"credentials": await self._withheld(), "added folders": added}

    async def _withheld(self) -> str:
        session = self._turn.session
        if session.mode == "full" or not (names := await self._handle.withheld_credentials()):
            return ""
        listed = ", ".join(names[:NAMES_TOLD]) + (" and more" if names[NAMES_TOLD:] else "")
        remedy = HOW_TO_ASK if session.agent == NATIVE_AGENT else OTHER_AGENTS_ASK
        return f"Credentials withheld from commands: {listed}. {remedy}"
