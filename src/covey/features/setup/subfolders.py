"""A subfolder's instructions, which the model is given once it works there."""

from collections.abc import Sequence

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.machine.interface.setup import InstructionsListener
from covey.machine.interface.workspace import Instructions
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


class SubfolderInstructions(Hooks, InstructionsListener):
    """The notes follow from the branch, so a restart neither loses one nor repeats one.

    The machine sends the files along with each call, which saves a step a round trip.
    """

    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._workspace = workspace
        self._found: list[Instructions] = []
        self._has_stepped = False

    async def before_turn(self) -> None:
        self._workspace.machine.setup.follow_calls(self._workspace.handle, self)

    def found(self, files: list[Instructions]) -> None:
        self._found += files

    async def before_step(self) -> TurnEnd | None:
        turn, workspace = self._turn, self._workspace
        for file in await self._files_for_step():
            text = await workspace.mask_own_keys(
                "These instructions of the project apply to the files that you now work on.\n"
                f'<instructions path="{file.path}">\n{file.text}\n</instructions>'
            )
            if files_given(turn.branch).get(str(file.path)) != text:
                turn.add(ContextNote(f"{_TOPIC}{file.path}", text))
        return None

    async def _files_for_step(self) -> list[Instructions]:
        """The machine has not told of a denied call, or of those of an earlier runner."""
        step = latest_step(self._turn.branch)
        calls = [call for said in step if isinstance(said, AssistantMessage) for call in said.calls]
        was_denied = any(isinstance(it, ToolResult) and it.state == "denied" for it in step)
        is_whole = self._has_stepped and not was_denied
        found, self._found, self._has_stepped = self._found, [], True
        if is_whole or not calls:
            return found
        setup = self._workspace.machine.setup
        return await setup.instructions_for(self._workspace.handle, calls, self._turn.session.mode)
