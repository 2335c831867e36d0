"""What the model is told of the credentials that it does not get, and the folders that it does."""

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.host.feature import Feature
from covey.machine.local.secrets.variables import HOW_TO_ASK
from covey.machine.local.workspace import Workspace
from covey.protocol.base import NATIVE_AGENT

NAMES_TOLD = 20
OTHER_AGENTS_ASK = "If one is needed, ask the user to add it to sandbox.pass_env in Covey's config."


class WithheldCredentials(Feature):
    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _Telling(turn, workspace)


class _Telling(Hooks):
    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._variables = workspace.shell.variables

    async def facts(self) -> dict[str, str]:
        folders = ", ".join(self._turn.session.add_dirs)
        added = folders and f"You may also work in these folders: {folders}"
        return {"credentials": self._withheld(), "added folders": added}

    def _withheld(self) -> str:
        session = self._turn.session
        names = [] if session.mode == "full" else list(self._variables.withheld)
        if not names:
            return ""
        listed = ", ".join(names[:NAMES_TOLD]) + (" and more" if names[NAMES_TOLD:] else "")
        remedy = HOW_TO_ASK if session.agent == NATIVE_AGENT else OTHER_AGENTS_ASK
        return f"Credentials withheld from commands: {listed}. {remedy}"
