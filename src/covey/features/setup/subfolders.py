"""A subfolder's instructions, which the model is given once it works there."""

from collections.abc import Sequence

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.protocol.compaction import since_summary
from covey.protocol.events import AssistantMessage, ContextNote, Entry, TurnEnd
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
    """It follows from the branch alone, so a restart neither loses a note nor repeats one."""

    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._workspace = workspace

    async def before_step(self) -> TurnEnd | None:
        turn, workspace = self._turn, self._workspace
        step = latest_step(turn.branch)
        calls = [call for said in step if isinstance(said, AssistantMessage) for call in said.calls]
        if not calls:
            return None
        setup = workspace.machine.setup
        for file in await setup.instructions_for(workspace.handle, calls, turn.session.mode):
            text = await workspace.mask_own_keys(
                "These instructions of the project apply to the files that you now work on.\n"
                f'<instructions path="{file.path}">\n{file.text}\n</instructions>'
            )
            if files_given(turn.branch).get(str(file.path)) != text:
                turn.add(ContextNote(f"{_TOPIC}{file.path}", text))
        return None
