"""Making and removing a worktree. Either may be killed at any point, and then done again.

The folder comes and goes by a rename, so one that has its `.git` file is whole.
"""

import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from covey.common.threads import in_thread
from covey.common.worktree_paths import PULL_MARK, WORKTREES, is_in_pull_request, original
from covey.machine.local.git import GitError
from covey.machine.local.paths import real
from covey.machine.local.sandbox.repository import Repository
from covey.machine.local.worktrees.checkout import (
    Checkout,
    Confine,
    find_repository_at,
    holder_of,
    root_around,
)
from covey.protocol.worktrees import Worktree

TASK_CHARACTERS = 40
ID_CHARACTERS = 8
PULL_REFS = "refs/covey/pulls/"


async def plan(cwd: Path, name: str, task: str, start: str | None) -> tuple[Worktree, Path]:
    """A worktree of the checkout around `cwd`, and the same subfolder in it. Writes nothing."""
    source = await Checkout.open(await in_thread(root_around, cwd))
    if is_in_pull_request(cwd) or (start or "").startswith(PULL_REFS):
        name += PULL_MARK
    path = holder_of(source.root) / WORKTREES / name
    branch = _branch_for(path, task)
    base = await source.find(f"{start}^{{commit}}") if start else await source.head()
    if base is None:
        raise GitError(f"The repository {source.root} has no commit {start!r}.")
    worktree = Worktree(str(path), str(original(cwd)), str(source.root), branch, base)
    await in_thread(_check_place, worktree)
    return worktree, path / cwd.relative_to(source.root)


async def is_whole(worktree: Worktree) -> bool:
    """Whether both the folder and git's records of it are there."""

    def look() -> bool:
        repository = find_repository_at(Path(worktree.path))
        return repository is not None and repository.entry.exists() and _has_records(repository)

    return await in_thread(look)


async def has_remains(worktree: Worktree) -> bool:
    """Whether the folder or git's records of it are there, which hold its index and submodules."""

    def look() -> bool:
        repository = find_repository_at(Path(worktree.path))
        return os.path.isdir(worktree.path) or (repository is not None and _has_records(repository))

    return await in_thread(look)


async def has_repository(worktree: Worktree) -> bool:
    return await in_thread(find_repository_at, Path(worktree.path)) is not None


async def open_source(worktree: Worktree, confine: Confine | None = None) -> Checkout:
    """What a worktree merges into. If that was a worktree that is gone, it is the checkout."""
    source = Path(worktree.source)
    is_there = await in_thread(os.path.exists, source / ".git")
    return await Checkout.open(source if is_there else holder_of(Path(worktree.path)), confine)


async def target_head(worktree: Worktree, source: Checkout) -> str:
    """The last commit of what it merges into. Of a checkout on another machine, the last seen."""
    if worktree.merges_into:
        for name in (f"refs/heads/{worktree.target_copy}", f"{worktree.base}^{{commit}}"):
            if commit := await source.find(name):
                return commit
    return await source.head()


async def make(worktree: Worktree, confine: Confine) -> None:
    """Make a worktree, or complete one from whatever is left of its files, index and branch."""
    path = Path(worktree.path)
    holder = await Checkout.open(holder_of(path))
    await in_thread(_prepare_place, worktree)
    branch = f"refs/heads/{worktree.branch}"
    if not await holder.find(branch):
        await holder.git("update-ref", "--end-of-options", branch, worktree.base, "")

    # A killed attempt's git may still be ending. In a folder of its own, it cannot spoil this one.
    aside = _place_aside(path)
    files, index = aside / path.name, aside / "index"
    repository = Repository(files / ".git", _records(holder, path), holder.repository.common)
    has_index = await in_thread(_take_index, repository, index)
    if not has_index:
        await holder.git("worktree", "add", "-q", "--no-checkout", "--", files, worktree.branch)
    await in_thread(_link, repository, files)

    own = (await Checkout.open(files, confine, repository)).with_index(index)
    if has_index:
        await own.git("checkout-index", "--all", "--index")
    else:
        await own.git("read-tree", "-u", "--reset", branch)
    await in_thread(_put_in_place, repository, files, index, path)


async def name_branch(worktree: Worktree, task: str) -> str:
    """Give the task's name to a branch that has none yet. Returns the name that it has now."""
    path = Path(worktree.path)
    name = _branch_for(path, task)
    if worktree.branch != _branch_for(path, "") or name == worktree.branch:
        return worktree.branch
    holder = await Checkout.open(holder_of(path))
    # It fails if a killed attempt has done it, or if the person has taken the branch away.
    await holder.git("branch", "-m", "--", worktree.branch, name, ok=(0, 1, 128))
    return name if await holder.find(f"refs/heads/{name}") else worktree.branch


async def remove(worktree: Worktree) -> None:
    """Remove a worktree and its branch, whatever work they hold."""
    path = Path(worktree.path)
    await in_thread(_check_place, worktree)
    with suppress(FileNotFoundError):
        await in_thread(path.rename, _place_aside(path))
    if await has_repository(worktree):
        holder = await Checkout.open(holder_of(path))
        with suppress(FileNotFoundError):
            await in_thread(shutil.rmtree, _records(holder, path))
        # It fails if there is no such branch, or if the user has checked it out.
        await holder.git("branch", "-D", "--", worktree.branch, worktree.target_copy, ok=(0, 1))
    await in_thread(_clear_aside, path)


def hide_from_git(worktree: Worktree) -> None:
    """The folder of worktrees ignores itself, so that no file of the user's has to change."""
    folder = Path(worktree.path).parent
    folder.mkdir(parents=True, exist_ok=True)
    flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(folder / ".gitignore", flags, 0o644), "wb") as file:
        file.write(b"/*\n")


def share_keys(repository: Repository) -> None:
    """git-crypt looks for its keys in a worktree's own git directory, and fails without them."""
    if repository.own != repository.common and (repository.common / "git-crypt").is_dir():
        with suppress(FileExistsError):
            (repository.own / "git-crypt").symlink_to("../../git-crypt")


def _branch_for(path: Path, task: str) -> str:
    """The id in the name tells like tasks apart, and Covey's branches from the person's."""
    words = "-".join(re.findall(r"[^\W_]+", task.partition("\n")[0][:200].lower()))
    if len(words) > TASK_CHARACTERS:
        words = words[: TASK_CHARACTERS + 1].rpartition("-")[0] or words[:TASK_CHARACTERS]
    return f"covey-{words}-{path.name[:ID_CHARACTERS]}" if words else f"covey-{path.name}"


def _is_branch_for(path: Path, branch: str) -> bool:
    named = rf"covey-[\w-]+-{re.escape(path.name[:ID_CHARACTERS])}"
    return branch == _branch_for(path, "") or bool(re.fullmatch(named, branch))


def _check_place(worktree: Worktree) -> None:
    """An imported session can name any folder and branch, and a command can plant a link."""
    path = Path(worktree.path)
    if holder_of(path) == path or not _is_branch_for(path, worktree.branch):
        raise GitError(f"{path} is not a worktree of Covey's.")
    if real(path) != path:
        raise GitError(f"There can be no worktree at {path}, since a link leads there. Remove it.")


def _prepare_place(worktree: Worktree) -> None:
    _check_place(worktree)
    _clear_aside(Path(worktree.path))
    hide_from_git(worktree)


def _records(holder: Checkout, path: Path) -> Path:
    return holder.repository.common / "worktrees" / path.name


def _has_records(repository: Repository) -> bool:
    return (repository.own / "HEAD").exists()


def _take_index(repository: Repository, copy: Path) -> bool:
    """Copy the index that a vanished folder left. Without one, the records are half made."""
    copy.parent.mkdir()
    if _has_records(repository) and (repository.own / "index").exists():
        shutil.copy(repository.own / "index", copy)
        return True
    with suppress(FileNotFoundError):
        shutil.rmtree(repository.own)
    return False


def _link(repository: Repository, files: Path) -> None:
    """Make a folder and git's records point at each other."""
    files.mkdir(exist_ok=True)
    (files / ".git").write_bytes(os.fsencode(f"gitdir: {repository.own}\n"))
    (repository.own / "gitdir").write_bytes(os.fsencode(f"{files}/.git\n"))
    share_keys(repository)


def _put_in_place(repository: Repository, files: Path, index: Path, path: Path) -> None:
    shutil.move(index, repository.own / "index")
    (repository.own / "gitdir").write_bytes(os.fsencode(f"{path}/.git\n"))
    if path.is_dir():
        _fill_in(files, path)
        (files / ".git").replace(path / ".git")
    else:
        files.rename(path)
    shutil.rmtree(files.parent)


def _fill_in(fresh: Path, remains: Path) -> None:
    """Move in what is missing, and replace nothing."""
    for entry in fresh.iterdir():
        place = remains / entry.name
        if entry.name != ".git" and not os.path.lexists(place):
            entry.rename(place)
        elif all(each.is_dir() and not each.is_symlink() for each in (entry, place)):
            _fill_in(entry, place)


def _place_aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}")


def _clear_aside(path: Path) -> None:
    for aside in path.parent.glob(f".{path.name}.*"):
        shutil.rmtree(aside, ignore_errors=True)
