"""Making and removing a worktree. Either may be killed at any point, and then done again.

The folder comes and goes by a rename, so one that exists is whole.
"""

import asyncio
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from covey.protocol.worktrees import Worktree
from covey.settings.project import WORKTREES, original
from covey.workspace.boundaries import real
from covey.workspace.git import GitError
from covey.workspace.sandbox.repository import find_repository
from covey.workspace.worktrees.checkout import Checkout, holder_of, root_around


async def plan(cwd: Path, name: str) -> tuple[Worktree, Path]:
    """A worktree of the checkout around `cwd`, and the same subfolder in it. Writes nothing."""
    source = await Checkout.open(root_around(cwd))
    path = holder_of(source.root) / WORKTREES / name
    worktree = Worktree(
        str(path), str(original(cwd)), str(source.root), _branch_for(path), await source.head()
    )
    _check_place(worktree)
    return worktree, path / cwd.relative_to(source.root)


def exists(worktree: Worktree) -> bool:
    return os.path.isdir(worktree.path)


async def open_source(worktree: Worktree) -> Checkout:
    """What it merges into: the checkout, if it came from another worktree that is gone."""
    source = Path(worktree.source)
    is_there = await asyncio.to_thread(source.is_dir)
    return await Checkout.open(source if is_there else holder_of(Path(worktree.path)))


async def make(worktree: Worktree) -> None:
    """For a worktree that does not exist. If its branch does, it goes on from there."""
    path = Path(worktree.path)
    holder = await Checkout.open(holder_of(path))
    _check_place(worktree)
    await asyncio.to_thread(_clear_remains, holder, worktree)
    hide_from_git(worktree)
    branch = f"refs/heads/{worktree.branch}"
    if not await holder.find(branch):
        await holder.git("update-ref", "--end-of-options", branch, worktree.base, "")

    # Git outlives a killed Covey. In a folder of its own, it cannot spoil the next attempt.
    aside = _place_aside(path)
    files, index = aside / path.name, aside / "index"
    await holder.git("worktree", "add", "--quiet", "--no-checkout", "--", files, worktree.branch)
    await holder.with_files_in(files).with_index(index).git("read-tree", "-u", "--reset", branch)

    own = _git_folder(holder, path)
    shutil.move(index, own / "index")
    (own / "gitdir").write_bytes(os.fsencode(f"{path}/.git\n"))
    (files / ".git").write_bytes(os.fsencode(f"gitdir: {own}\n"))
    files.rename(path)
    aside.rmdir()


async def remove(worktree: Worktree) -> None:
    """With its branch, whatever they hold."""
    path = Path(worktree.path)
    _check_place(worktree)
    if exists(worktree):
        await asyncio.to_thread(path.rename, _place_aside(path))
    if find_repository(holder_of(path)) is None:
        await asyncio.to_thread(_clear_aside, path)
        return
    holder = await Checkout.open(holder_of(path))
    await asyncio.to_thread(_clear_remains, holder, worktree)
    # It fails if there is no such branch, or if the user has checked it out.
    await holder.git("branch", "-D", "--", worktree.branch, ok=(0, 1))


def hide_from_git(worktree: Worktree) -> None:
    """The folder of worktrees ignores itself, so that no file of the user's has to change."""
    folder = Path(worktree.path).parent
    folder.mkdir(parents=True, exist_ok=True)
    flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(folder / ".gitignore", flags, 0o644), "wb") as file:
        file.write(b"/*\n")


def _branch_for(path: Path) -> str:
    return f"covey-{path.name}"


def _check_place(worktree: Worktree) -> None:
    """An imported session can name any folder and branch, and a command can plant a link."""
    path = Path(worktree.path)
    if holder_of(path) == path or worktree.branch != _branch_for(path):
        raise GitError(f"{path} is not a worktree of Covey's.")
    if real(path) != path:
        raise GitError(f"There can be no worktree at {path}, since a link leads there. Remove it.")


def _git_folder(holder: Checkout, path: Path) -> Path:
    return holder.repository.common / "worktrees" / path.name


def _place_aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}")


def _clear_aside(path: Path) -> None:
    for aside in path.parent.glob(f".{path.name}.*"):
        shutil.rmtree(aside, ignore_errors=True)


def _clear_remains(holder: Checkout, worktree: Worktree) -> None:
    path = Path(worktree.path)
    _clear_aside(path)
    with suppress(FileNotFoundError):
        shutil.rmtree(_git_folder(holder, path))
