"""A role's part in a turn: its prompt, its tools, and the roles that children can be given."""

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import DeniedError
from covey.features.setup.turn_setup import TurnSetup
from covey.host.feature import warn_once
from covey.host.roles import roles_over, why_unenforceable
from covey.protocol.roles import Role

READ_ONLY = "Mode: plan. Read and think, but change nothing."


class InRole(Hooks):
    def __init__(self, turn: Turn, setup: TurnSetup | None = None) -> None:
        self._turn = turn
        self._setup = setup
        self._roles: list[Role] = []

    async def before_turn(self) -> None:
        session = self._turn.session
        if session.ancestors:
            self._roles = await self._turn.read(lambda tx: roles_over(tx, session))
        elif session.role:
            self._roles = [session.role]

    def allows_tool(self, name: str) -> bool:
        return all(role.allows(name) for role in self._roles)

    async def before_other_agent(self) -> None:
        if cause := why_unenforceable(self._roles, self._turn.session):
            raise DeniedError(cause)

    async def facts(self) -> dict[str, str]:
        session, facts = self._turn.session, {}
        if session.role:
            facts["role"] = f"Your role is {session.role.name}.\n{session.role.prompt}"
        if session.mode == "plan" and not self.allows_tool("present_plan"):
            facts["mode"] = READ_ONLY
        if not self.allows_tool("skill"):
            facts["skills"] = ""
        if self._setup and self.allows_tool("create_session"):
            found = self._setup.roles
            warn_once(self._turn, found.problems)
            lines = [f"- {role.name}: {role.description}" for role in found.roles.values()]
            facts["roles"] = "\n".join(["Roles for create_session:", *lines])
        return facts
