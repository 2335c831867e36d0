"""What the person and the agent are told of a new worktree, and of its set-up command."""

from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.machine.interface.worktrees import Preparation, SetupWatcher
from covey.protocol.events import ContextNote, StepWarning
from covey.protocol.steps import open_calls
from covey.protocol.worktrees import SETUP_TOPIC, Worktree, name_some

IN_WORKTREE = (
    "You work in a git worktree, on the branch {branch}, begun at commit {base:.12} of {source}. "
    "It lacks that checkout's uncommitted changes, submodules and ignored files, such as local "
    "settings and dependencies.{copies} Install what you need in the worktree, never into that "
    "checkout's environment. Stay on this branch and leave that checkout alone: your changes, "
    "committed or not, are reviewed and merged for you."
)
LINE_CHARACTERS = 120


class SetupProgress(SetupWatcher):
    """Shows the command's latest line as what the session is doing."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def started(self, command: str) -> None:
        self.show(command)

    def show(self, output: str) -> None:
        if lines := output.strip().splitlines():
            line = lines[-1][:LINE_CHARACTERS]
            self._turn.stream("activity", f"Setting up the worktree: {line}")


def describe_worktree(worktree: Worktree, preparation: Preparation) -> str:
    copies = f" It has copies of {name_some(preparation.copied)}." if preparation.copied else ""
    source = worktree.source
    if worktree.merges_into:
        source = f"{worktree.merges_into}, on your parent's machine"
    text = IN_WORKTREE.format(
        branch=worktree.branch, base=worktree.base, source=source, copies=copies
    )
    if setup := preparation.setup:
        text += f" Its set-up command, `{setup.command}`, {setup.failure or 'has run'}."
    return text


async def report(turn: Turn, workspace: Workspace, preparation: Preparation) -> None:
    """A failure does not end the turn, since the agent may well be able to mend it."""
    setup, problems = preparation.setup, preparation.problems
    copied = preparation.copied
    lines = [f"Copied into the worktree: {name_some(copied)}."] if copied else []
    if setup:
        turn.stream("activity", "")
        outcome = f"The worktree's set-up {setup.failure or 'succeeded'}: {setup.command}"
        lines = [outcome, *lines, setup.output.rstrip()]
        if setup.failure:
            turn.add(StepWarning(outcome))
    if problems:
        more = f" Nor were {len(problems) - 1} more." if problems[1:] else ""
        turn.add(StepWarning(f"From .worktreeinclude, {problems[0]}{more}"))
    # No note may come between a call and its result, which providers would refuse.
    if lines and not open_calls(turn.branch):
        text = await workspace.mask_own_keys("\n".join(lines).rstrip())
        turn.add(ContextNote(SETUP_TOPIC, text))
