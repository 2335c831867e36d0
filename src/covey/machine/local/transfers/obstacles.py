"""Finding what an update of a worktree would destroy although no snapshot holds it.

`git read-tree` refuses to overwrite an untracked file, but not an ignored one or a repository.
"""

from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.checkpoints.ignored_files import is_build_output
from covey.machine.local.git import GitError
from covey.machine.local.paths import spell
from covey.machine.local.transfers import trees
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.contents import files_below, is_as_provided, repositories_below


async def check_way_is_clear(
    own: Checkout, old: str, new: str, provided: Mapping[str, str]
) -> None:
    """`old` and `new` are trees. What a build or the set-up has made may be replaced."""
    coming = trees.files_among(await trees.changes(own, old, new))
    going = trees.files_among(await trees.changes(own, new, old))
    # On a Mac, a file that is renamed to another case is found under its new name already.
    held = {path.casefold() for path in going}

    def first_obstacle() -> str | None:
        found = (it for path in coming for it in _obstacles(own.root, Path(path), held))
        return next((it for it in found if not is_as_provided(own.root, it, provided)), None)

    if obstacle := await in_thread(first_obstacle):
        raise GitError(
            f"An update of the worktree would destroy {spell(obstacle)}, of which there is no "
            "copy. Move it out of the way."
        )


def _obstacles(root: Path, file: Path, held: Set[str]) -> Iterator[str]:
    """What lies where a file is to be written, or where one of its folders is to be."""
    for place in reversed([file, *file.parents[:-1]]):
        if is_build_output(root / place):
            return
        if (root / place).is_symlink() or not (root / place).is_dir():
            break
    yield from (f"{it}/.git" for it in repositories_below(root, place))
    yield from (it for it in files_below(root, str(place)) if it.casefold() not in held)
