"""A subfolder's instructions, which the model is given once it works there."""

from collections.abc import Sequence

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.features.setup.turn_setup import NewInstructions
from covey.protocol.compaction import since_summary
from covey.protocol.events import AssistantMessage, ContextNote, Entry, ToolResult, TurnEnd
from covey.protocol.steps import latest_step

_TOPIC = "instructions in "


def files_given(branch: Sequence[Entry]) -> dict[str, str]:
    """The latest note for each file that the model still has. A summary loses them."""
    notes = (entry for entry in since_summary(branch) if isinstance(entry, ContextNote))
    return {
        note.topic.removeprefix(_TOPIC): note.text
        for note in notes
        if note.topic.startswith(_TOPIC)
    }


class SubfolderInstructions(Hooks):
    """The machine reports them with each call, so a step needs no extra request."""

    def __init__(self, turn: Turn, workspace: Workspace, new: NewInstructions) -> None:
        self._turn = turn
        self._workspace = workspace
        self._new = new
        self._has_stepped = False

    async def before_step(self) -> TurnEnd | None:
        turn, workspace = self._turn, self._workspace
        await self._catch_up()
        for file in self._new.take():
            text = await workspace.mask_own_keys(
                "These instructions of the project apply to the files that you now work on.\n"
                f'<instructions path="{file.path}">\n{file.text}\n</instructions>'
            )
            if files_given(turn.branch).get(str(file.path)) != text:
                turn.add(ContextNote(f"{_TOPIC}{file.path}", text))
        return None

    async def _catch_up(self) -> None:
        """Ask about calls that the machine never saw: denied ones, and those before a restart."""
        step = latest_step(self._turn.branch)
        calls = [call for said in step if isinstance(said, AssistantMessage) for call in said.calls]
        was_denied = any(isinstance(it, ToolResult) and it.state == "denied" for it in step)
        is_first, self._has_stepped = not self._has_stepped, True
        if calls and (is_first or was_denied):
            setup, handle = self._workspace.machine.setup, self._workspace.handle
            self._new.found(await setup.instructions_for(handle, calls, self._turn.session.mode))
