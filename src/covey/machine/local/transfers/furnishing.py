"""The repository around a worktree on a node: what home tells of its own, and making it from that.

It borrows the history from a bare repository that all workers of the node share. None of its own
files is checked out.
"""

import hashlib
import os
import re
import stat
from functools import partial
from pathlib import Path

from covey.common.atomic import write_atomically
from covey.common.locks import exclusive_soon
from covey.common.threads import in_thread
from covey.machine.interface.transfers import Origin, SideFile
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.git import WITHOUT_USER_CONFIG, GitError, git
from covey.machine.local.transfers.packs import PackOffer, fetch, lines
from covey.machine.local.worktrees import folders, preparing
from covey.machine.local.worktrees.checkout import Checkout, holder_of
from covey.protocol.worktrees import Worktree

INCLUDED_BYTES = 100 * 2**20
_IDENTITY = ("user.name", "user.email")
_SHA1_CHARACTERS = 40


async def describe(worktree: Worktree) -> Origin:
    source = await folders.open_source(worktree)
    head, common = await source.head(), source.repository.common
    options = ("--format=%(refname) %(objectname)", "--merged", head)
    listing = await source.git("for-each-ref", *options, "refs/tags")
    tags = dict(line.split(" ") for line in listing.stdout.decode(errors="replace").splitlines())
    return Origin(
        await source.branch(),
        head,
        tags,
        shallow=await in_thread(_content, common / "shallow"),
        excludes=await in_thread(_content, common / "info/exclude"),
        identity={key: (await source.git("config", key)).text for key in _IDENTITY},
        offer=PackOffer(source.git, common / "objects", [head, worktree.base, *tags.values()]),
    )


async def included(worktree: Worktree, boundaries: Boundaries) -> list[SideFile]:
    source = await folders.open_source(worktree)
    names = await preparing.included_files(source)

    def read() -> list[SideFile]:
        files = [source.root / name for name in (preparing.INCLUDE_FILE, *names)]
        found = {file: file.lstat() for file in files if not boundaries.is_hidden(file)}
        if sum(status.st_size for status in found.values()) > INCLUDED_BYTES:
            raise GitError(
                f"{preparing.INCLUDE_FILE} names more than {INCLUDED_BYTES // 2**20} MiB, which is "
                "too much to send to a node. Let the worktree's set-up fetch the large files."
            )
        return [
            SideFile(
                file.relative_to(source.root),
                os.readlink(bytes(file)) if file.is_symlink() else file.read_bytes(),
                status.st_mode,
            )
            for file, status in found.items()
        ]

    return await in_thread(read) if names else []


async def furnish(
    worktree: Worktree, origin: Origin, files: list[SideFile], repositories: Path
) -> None:
    root = holder_of(Path(worktree.path))
    # A history that ends elsewhere, or has other names, cannot share objects with this one.
    kind = "sha1" if len(origin.head) == _SHA1_CHARACTERS else "sha256"
    digest = hashlib.sha256(bytes(root) + origin.shallow).hexdigest()[:16]
    shared = repositories / f"{digest}-{kind}.git"
    init = ("init", "-q", f"--object-format={kind}")
    with shared.with_suffix(".lock").open("ab") as lock:
        async with exclusive_soon(lock):
            await git(*init, "--bare", shared, cwd=repositories, environment=WITHOUT_USER_CONFIG)
            await _stock(shared, origin, {origin.head, worktree.base, *origin.tags.values()})

    await git(*init, cwd=root, environment=WITHOUT_USER_CONFIG)
    await in_thread(_write_files, root, shared, origin, files)
    holder = await Checkout.open(root)
    for key, value in origin.identity.items():
        await holder.git("config", key, value)
    branch = f"refs/heads/{origin.branch or 'detached'}"
    await holder.git("symbolic-ref", "HEAD", branch)
    updates = (f"update {ref} {to}" for ref, to in (origin.tags | {branch: origin.head}).items())
    await holder.git("update-ref", "--stdin", stdin=lines(updates))


async def _stock(shared: Path, origin: Origin, wants: set[str]) -> None:
    """Fetch what the shared repository lacks. Each complete object gets a ref of its own name."""
    run = partial(git, cwd=shared, environment=WITHOUT_USER_CONFIG | {"GIT_DIR": str(shared)})
    haves = (await run("for-each-ref", "--format=%(objectname)")).text.split()
    if missing := wants.difference(haves):
        await fetch(run, shared / "objects", origin.offer, haves, is_trusted=True)
        updates = (f"update refs/stock/{name} {name}" for name in missing)
        await run("update-ref", "--stdin", stdin=lines(updates))


def _write_files(root: Path, shared: Path, origin: Origin, files: list[SideFile]) -> None:
    write = partial(write_atomically, parents=True)
    write(root / ".git/objects/info/alternates", bytes(shared / "objects") + b"\n")
    write(root / ".git/info/exclude", origin.excludes + b"\n" + _patterns_for(files))
    if origin.shallow:
        write(root / ".git/shallow", origin.shallow)
    for file in files:
        place = root / file.path
        if stat.S_ISLNK(file.mode):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
            place.symlink_to(os.fsdecode(file.data))
        else:
            write(place, file.data, mode=stat.S_IMODE(file.mode))


def _patterns_for(files: list[SideFile]) -> bytes:
    """Patterns that ignore these files, which a worktree would otherwise not be given.

    No `.gitignore` is checked out on a node.
    """
    names = (bytes(file.path) for file in files if file.path != Path(preparing.INCLUDE_FILE))
    return b"".join(b"/" + re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", name) + b"\n" for name in names)


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
