"""The feature that brings a person's set-up into sessions."""

from pathlib import Path

from msgspec.structs import replace

from covey.agents.hooks import AllHooks, Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.features.setup.command_hooks import RunningHooks
from covey.features.setup.context import place_now
from covey.features.setup.roles import InRole
from covey.features.setup.subfolders import SubfolderInstructions
from covey.features.setup.turn_setup import TurnSetup
from covey.host.feature import Feature
from covey.host.inputs import UnscreenedTurns
from covey.host.places import Places
from covey.host.table import Context, handles
from covey.machine.configs import Configs
from covey.machine.interface.workspace import Place
from covey.machine.machines import Machines
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.content import TextFile
from covey.protocol.errors import invalid
from covey.protocol.events import Input
from covey.protocol.methods.setup import RoleList, Roles, SetupGet, SetupReport
from covey.protocol.state import SessionState

_FROM_HOOK = "UserPromptSubmit hook"
_NO_SESSION = "none"


class PersonsSetup(Feature):
    def __init__(
        self,
        machines: Machines,
        places: Places,
        configs: Configs,
        *,
        can_ask: bool,
    ) -> None:
        self._machines = machines
        self._places = places
        self._configs = configs
        self._can_ask = can_ask
        self._unscreened = UnscreenedTurns()

    @handles(RoleList)
    async def list_roles(self, ctx: Context[Roles], request: RoleList) -> Roles:
        folder = await self._machines.existing(request.cwd, "$.cwd")
        found = await self._machines.named(folder.machine).setup.roles(folder.path)
        return Roles(list(found.roles.values()))

    @handles(SetupGet)
    async def get_setup(self, ctx: Context[SetupReport], request: SetupGet) -> SetupReport:
        folder = await self._machines.existing(request.cwd, "$.cwd")
        mode = (await self._configs.at(folder)).mode
        setup = self._machines.named(folder.machine).setup
        return await setup.report(Place(_NO_SESSION, folder.path), mode)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        if turn.session.agent != NATIVE_AGENT:
            return InRole(turn)
        setup = TurnSetup(workspace)
        subfolders = SubfolderInstructions(turn, workspace, setup.instructions)
        command_hooks = RunningHooks(
            turn, workspace, setup, self._unscreened, can_ask=self._can_ask
        )
        return AllHooks([setup, InRole(turn, setup), subfolders, command_hooks])

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        """A prompt that a hook refuses is never stored, since it may hold a secret."""
        if session.agent != NATIVE_AGENT or session in self._unscreened:
            return new
        machine, events = self._machines.of(session), []
        with self._unscreened.despite_cut(session):
            events = await machine.setup.hook_events(Path(session.folder))
        if "UserPromptSubmit" not in events:
            return new
        self._unscreened.note(session, has_hook=True)
        workspace = await machine.open(await place_now(self._places, session))
        outcome = await machine.setup.before_prompt(workspace, new.text, session.mode)
        if reasons := outcome.objections:
            raise invalid(f"A hook refused this prompt: {' '.join(reasons)}", field="$.text")
        files = [file for file in new.files if file.name != _FROM_HOOK]
        if said := [*outcome.context, *outcome.warnings]:
            files.append(TextFile(_FROM_HOOK, "\n\n".join(said)))
        return replace(new, files=files)
