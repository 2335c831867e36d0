"""The repositories that lie within a session's folders. It all blocks."""

from pathlib import Path

from covey.common.worktree_paths import worktree_around
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.ignored_files import is_build_output
from covey.machine.local.policy.denied_files import read_command
from covey.machine.local.policy.git_changes import git_calls
from covey.machine.local.project.versions import survey
from covey.machine.local.sandbox.repository import Repository

MAX_NESTED = 30
"""Only this many of the nearest are guarded, since each adds work to every command."""


def nested_repositories(boundaries: Boundaries) -> list[Repository]:
    """It leaves out the clones of a build, and submodules, whose history their parent holds."""
    entries = [
        root / ".git"
        for folder in (boundaries.cwd, *boundaries.writable)
        for root in survey(folder).repositories
        if root != boundaries.cwd and _is_the_persons(root, folder, boundaries)
    ]
    return [Repository(it, it, it) for it in list(dict.fromkeys(entries))[:MAX_NESTED]]


def staying_put(boundaries: Boundaries, command: str) -> list[Repository]:
    """The nested repositories to guard while a command runs.

    A mount would keep one from being removed or moved, so it leaves out those that the command
    plainly removes or moves.
    """
    if not (nested := nested_repositories(boundaries)):
        return []
    script, named = read_command(command, boundaries.cwd)
    if any(call.subcommand in ("clean", "mv", "rm") for call in git_calls(script)):
        return []
    return [it for it in nested if not any(map(it.entry.is_relative_to, named.written))]


def _is_the_persons(root: Path, folder: Path, boundaries: Boundaries) -> bool:
    entry = root / ".git"
    between = (each for each in (root, *root.parents) if folder in each.parents)
    return (
        entry.is_dir()
        and not entry.is_symlink()
        and worktree_around(root) == worktree_around(folder)
        and not boundaries.is_hidden(root)
        and not any(map(is_build_output, between))
    )
