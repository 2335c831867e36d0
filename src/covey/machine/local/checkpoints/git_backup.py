"""A copy of each repository's git directory, from which what a command removes is put back.

A command's text does not show what a script will do, and the sandbox has to let git write there.
A hard link costs next to nothing, but a write in place spoils it too, so only bulk is linked.
"""

import errno
import filecmp
import hashlib
import logging
import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.common.atomic import write_atomically
from covey.common.locks import exclusive_soon
from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import TurnLog
from covey.machine.local.access import Access
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.git import GitError, GitOutput, git
from covey.machine.local.paths import spell
from covey.machine.local.policy.command_effects import only_reads
from covey.machine.local.policy.irreversible import CANNOT_BE_UNDONE
from covey.machine.local.sandbox.nested_repositories import nested_repositories
from covey.machine.local.sandbox.repository import (
    CONTROL_FILES,
    find_repository,
    submodule_directories,
)
from covey.machine.needs import Need, RunCommand
from covey.machine.tools import Output
from covey.protocol.base import Mode, well_formed

logger = logging.getLogger(__name__)

BACKUPS = "git-backups"
"""The name of their folder in Covey's home."""
LINK_AFTER_BYTES = 100_000_000
"""One update copies so much, and links the rest. Small objects, such as recent work, go first."""
MAX_COPIED_BYTES = 1_000_000_000
"""The most that is copied if objects cannot be linked."""
KEEP_SECONDS = 14 * 24 * 3600

_OBJECT = re.compile(r"(^|/)objects/([0-9a-f]{2}/[0-9a-f]+|pack/pack-\w+\.(pack|idx))$")
"""The names of git's object files, whose content never changes."""


def allows_loss(call: LocalCall) -> bool:
    """Whether a person has let this call do what cannot be undone."""
    return call.mode == "full" or any(CANNOT_BE_UNDONE in each.why for each in call.approved)


class GitObserver(Observer):
    """Updates the copy around one turn's commands, and undoes what they remove unasked."""

    def __init__(self, access: Access, backups: Path, users: Counter[Path], log: TurnLog) -> None:
        """`users` counts, by git directory, the sessions that are running a command there."""
        self._access = access
        self._backups = backups
        self._users = users
        self._log = log
        self._watched: list[GitBackup] = []
        self._is_loss_approved = False

    async def before_effect(self, call: LocalCall, need: Need) -> None:
        if isinstance(need, RunCommand) and not only_reads(need.command):
            await self.watch(call.mode)
        if self._watched and allows_loss(call):
            self._is_loss_approved = True

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        if news := await self.check():
            text = "\n".join([output.text, *(f"[{each}]" for each in news)])
            return replace(output, text=text, warnings=[*output.warnings, *news])
        return output

    async def watch(self, mode: Mode) -> None:
        """Call it before anything that may run git. The watch lasts until `check` or `leave`."""
        if self._watched or mode in ("plan", "full") or not self._access.config.checkpoints.enabled:
            return
        for backup in await in_thread(self._find_backups):
            # What went while no command ran was removed by a person, and stays so.
            is_shared = self._users[backup.git_directory] > 0
            if news := await _try_update(backup, undo_losses=is_shared):
                self._log.warn(news)
            self._users[backup.git_directory] += 1
            self._watched.append(backup)

    async def check(self) -> list[str]:
        """Undo what was lost since `watch`, and return what a person should be told."""
        is_meant, news = self._is_loss_approved, []
        for backup in self._watched:
            news += await _try_update(backup, undo_losses=not is_meant, accept_damage=is_meant)
        self.leave()
        return news

    def leave(self) -> None:
        self._users.subtract(backup.git_directory for backup in self._watched)
        self._watched, self._is_loss_approved = [], False

    def _find_backups(self) -> list["GitBackup"]:
        """The nested repositories share one allowance for real copies."""
        own = find_repository(self._access.cwd)
        backups = [GitBackup(own.common, self._backups)] if own else []
        nested = [it for it in nested_repositories(self._access.boundaries) if it != own]
        return backups + [GitBackup(it.common, self._backups, len(nested)) for it in nested]


async def _try_update(
    backup: "GitBackup", *, undo_losses: bool, accept_damage: bool = False
) -> list[str]:
    """A full disk must not stop commands, since it takes one to make room."""
    try:
        news = await backup.update(undo_losses=undo_losses, accept_damage=accept_damage)
    except (GitError, OSError) as error:
        logger.warning("The copy of %s is not up to date: %s", backup.git_directory, error)
        return []
    return list(map(well_formed, news))


class _State(msgspec.Struct):
    stamp: str = ""
    refs: dict[str, str] | None = None
    """The branches and tags when the copy was made. None if there is no copy to trust."""


class GitBackup(Struct, frozen=True):
    git_directory: Path
    backups: Path
    sharers: int = 1
    """How many repositories share `LINK_AFTER_BYTES`."""

    @property
    def folder(self) -> Path:
        return self.backups / hashlib.sha256(os.fsencode(self.git_directory)).hexdigest()[:32]

    async def update(self, *, undo_losses: bool, accept_damage: bool = False) -> list[str]:
        """Bring the copy up to date, and return what a person should be told.

        A repository that no longer works is first repaired, unless `accept_damage`. With
        `undo_losses`, commits that have lost their last name get a new one.
        """
        stamp, state = await in_thread(self._look)
        if stamp == state.stamp:
            return []
        if not stamp:
            return self._tell_of_removal(state) if undo_losses else []
        with await in_thread(self._open_lock) as lock:
            async with exclusive_soon(lock):
                return await self._update(undo_losses, accept_damage)

    async def _update(self, undo_losses: bool, accept_damage: bool) -> list[str]:
        # Only what is missing now may leave the copy, since a deletion may be under way.
        stamp, state = await in_thread(self._look)
        missing, corrupted = await in_thread(self._compare)
        if corrupted and undo_losses and not accept_damage:
            await in_thread(self._put_back, corrupted, False)
            news = [
                f"Git's own files were overwritten in {self.git_directory}, with history in "
                "them. Covey has put them back from its copy."
            ]
        else:
            missing, news = missing | corrupted, []
        refs = await self._refs()
        if state.refs and not accept_damage:
            lost = await self._lost(missing, state.refs, refs, undo_losses)
            if lost or refs is None:
                await in_thread(self._put_back, lost, refs is None)
                missing, refs = missing - lost, await self._refs()
                if refs is None:
                    raise GitError(f"git cannot read {self.git_directory}.")
                news.append(
                    f"Git's own files were removed from {self.git_directory}, with history in "
                    "them. Covey has put them back from its copy."
                )
            if undo_losses and refs is not None:
                news += await self._name_dropped_commits(state.refs, refs)
        try:
            if refs is not None:
                await in_thread(self._mirror, missing)
        except OSError as error:
            refs = None
            await in_thread(shutil.rmtree, self._copy, ignore_errors=True)
            news.append(
                f"Covey can keep no copy of {self.git_directory}: {error.strerror}. "
                "If a script removes history there, that cannot be undone."
            )
        await in_thread(self._save, _State(stamp, refs))
        return news

    async def _lost(
        self, missing: set[Path], old: dict[str, str], new: dict[str, str] | None, undo: bool
    ) -> set[Path]:
        """Those of the missing files that history needs. Git's housekeeping removes files too."""
        if new is None or (undo and not new):
            return missing
        objects = {path for path in missing if "objects" in path.parts}
        if objects and not await self._is_intact((old if undo else new).values()):
            return objects
        modules = {path for path in missing if path.parts[0] == "modules"}
        has_lost_submodule = any(it.name == "HEAD" and "refs" not in it.parts for it in modules)
        return modules if undo and has_lost_submodule else set()

    async def _name_dropped_commits(self, old: dict[str, str], new: dict[str, str]) -> list[str]:
        news = []
        for ref, commit in old.items():
            if new.get(ref) == commit:
                continue
            # A branch that was moved, as by a rebase, has its former commits in its reflog.
            reflog = ["--reflog"] if ref in new else []
            only_here = await self._git("rev-list", "-1", commit, "--not", "--all", *reflog)
            if ref not in new and ref in await self._checked_out():
                await self._git("update-ref", ref, commit)
                news.append(f"A command removed {spell(ref)}, which is in use. It is back.")
            elif only_here.text:
                kept = f"refs/covey/kept/{commit[:12]}"
                await self._git("update-ref", kept, commit)
                news.append(
                    f"A command dropped commits of {spell(ref)} that were neither merged nor "
                    f"pushed. They are kept as {kept}."
                )
        return news

    async def _checked_out(self) -> list[str]:
        lines = (await self._git("worktree", "list", "--porcelain")).text.splitlines()
        return [line.removeprefix("branch ") for line in lines if line.startswith("branch ")]

    async def _refs(self) -> dict[str, str] | None:
        """None if git no longer takes it for a repository."""
        try:
            names = "--format=%(refname) %(objectname)"
            listing = await self._git("for-each-ref", names, "refs/heads", "refs/tags")
        except GitError:
            return None
        return dict(line.split(" ") for line in listing.text.split("\n") if line)

    async def _is_intact(self, commits: Iterable[str]) -> bool:
        options = ("--objects", "--quiet", "--missing=allow-promisor", "--stdin")
        listed = "".join(f"{commit}\n" for commit in commits).encode()
        return (await self._git("rev-list", *options, stdin=listed, ok=range(129))).status == 0

    async def _git(self, *words: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> GitOutput:
        environment = {"GIT_DIR": str(self.git_directory)}
        return await git(*words, cwd=self.folder, stdin=stdin, environment=environment, ok=ok)

    def _tell_of_removal(self, state: _State) -> list[str]:
        if not state.refs:
            return []
        return [
            f"{self.git_directory} was removed. To get it back, copy {self._copy} there and run "
            "`git init`."
        ]

    @property
    def _copy(self) -> Path:
        return self.folder / "git"

    def _look(self) -> tuple[str, _State]:
        try:
            state = msgspec.json.decode((self.folder / "state.json").read_bytes(), type=_State)
        except (OSError, msgspec.DecodeError):
            state = _State()
        return _stamp(self.git_directory), state

    def _save(self, state: _State) -> None:
        spellable = {ref: it for ref, it in (state.refs or {}).items() if spell(ref) == ref}
        data = msgspec.json.encode(_State(state.stamp, state.refs and spellable))
        write_atomically(self.folder / "state.json", data)

    def _open_lock(self) -> BinaryIO:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.utime(self.folder)
        for other in self.backups.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > KEEP_SECONDS:
                    shutil.rmtree(other, ignore_errors=True)
        return (self.folder / "lock").open("ab")

    def _compare(self) -> tuple[set[Path], set[Path]]:
        """The files that only the copy has, and the objects whose content is not the copy's."""
        copied, present = set(_files(self._copy)), set(_files(self.git_directory))
        corrupted = set()
        for name in filter(_OBJECT.search, copied & present):
            with suppress(FileNotFoundError):  # Git may be at work.
                if not filecmp.cmp(self.git_directory / name, self._copy / name):
                    corrupted.add(Path(name))
        return set(map(Path, copied - present)), corrupted

    def _mirror(self, missing: set[Path]) -> None:
        for path in missing:
            (self._copy / path).unlink(missing_ok=True)
        present, copied = set(_files(self._copy)), 0
        sizes = {name: _size(self.git_directory / name) for name in _files(self.git_directory)}
        for name in sorted(sizes, key=sizes.__getitem__):
            is_object = "objects" in name.split("/") and "/info/" not in name
            if is_object and name in present:
                continue
            source, copy = self.git_directory / name, self._copy / name
            with suppress(FileNotFoundError):  # Git may be at work.
                if name in present and _is_same(source, copy):
                    continue
                copy.parent.mkdir(parents=True, exist_ok=True)
                is_bulk = is_object and copied + sizes[name] > LINK_AFTER_BYTES // self.sharers
                if not (is_bulk and _link(source, copy)):
                    copied += sizes[name]
                    if copied > MAX_COPIED_BYTES:
                        raise OSError(errno.EFBIG, "it is over 1 GB, and on another disk")
                    _copy_whole(source, copy)

    def _put_back(self, paths: set[Path], head_too: bool) -> None:
        """Set `head_too` if git no longer finds the repository: HEAD may be overwritten."""
        for path in {*paths, Path("HEAD")} if head_too else paths:
            place = self.git_directory / path
            # A command may have put a link in place of a folder, and Covey is not confined.
            if os.path.realpath(place) == str(place):
                place.parent.mkdir(parents=True, exist_ok=True)
                is_bulk = "objects" in path.parts and _size(self._copy / path) > LINK_AFTER_BYTES
                if not (is_bulk and _link(self._copy / path, place)):
                    _copy_whole(self._copy / path, place)
        for name in ("objects", "refs"):
            (self.git_directory / name).mkdir(exist_ok=True)


def _stamp(git_directory: Path) -> str:
    """Changes with each ref and object. It is empty if the directory is gone."""
    if not git_directory.is_dir():
        return ""
    facts: list[object] = []
    for name in ("HEAD", "packed-refs"):
        with suppress(OSError):
            status = (git_directory / name).lstat()
            facts.append((status.st_ino, status.st_mtime_ns))
    for entry in _entries(str(git_directory / "objects")):
        with suppress(OSError):
            facts.append((entry.name, entry.stat(follow_symlinks=False).st_mtime_ns))
    for name in ("refs", "reftable"):
        facts += [(it.path, it.inode()) for it in _entries(str(git_directory / name))]
    facts += map(_stamp, submodule_directories(git_directory / "modules"))
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """All that is below a folder. No link is followed."""
    with suppress(OSError), os.scandir(folder) as found:
        for entry in found:
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from _entries(entry.path)


def _files(git_directory: Path) -> Iterator[str]:
    """The files to copy. Git's temporary files are left out, and so are its hooks and settings."""
    start = len(str(git_directory)) + 1
    for entry in _entries(str(git_directory)):
        name = entry.path[start:]
        parts = name.split("/")
        is_control = "refs" not in parts and not set(CONTROL_FILES).isdisjoint(parts)
        is_passing = name.endswith(".lock") or entry.name.startswith(("tmp_", ".tmp-"))
        if entry.is_file(follow_symlinks=False) and not (is_control or is_passing):
            yield name


def _is_same(source: Path, copy: Path) -> bool:
    """Small files are read, since a ref keeps its size and may change twice in one clock tick."""
    one, other = source.stat(), copy.stat()
    if (one.st_size, one.st_mtime_ns) != (other.st_size, other.st_mtime_ns):
        return False
    return one.st_size > 100 or source.read_bytes() == copy.read_bytes()


def _size(file: Path) -> int:
    try:
        return file.lstat().st_size
    except FileNotFoundError:
        return 0


def _link(source: Path, place: Path) -> bool:
    try:
        os.link(source, place, follow_symlinks=False)
    except OSError:
        return False
    return True


def _copy_whole(source: Path, place: Path) -> None:
    draft = place.with_name(f"tmp_{place.name}")
    draft.unlink(missing_ok=True)
    shutil.copy2(source, draft)
    draft.replace(place)
