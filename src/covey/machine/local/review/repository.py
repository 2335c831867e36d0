"""Comparing the files on disk with a commit. Nothing is written to the repository."""

import io
import os
import stat
from collections.abc import Set
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.atomic import is_temporary
from covey.common.threads import in_thread
from covey.machine.local.checkpoints.images import Change, Image, blob_name, read_file, spelled
from covey.machine.local.checkpoints.review import MAX_FILES, status_of
from covey.machine.local.checkpoints.shadow import Shadow, Sources
from covey.machine.local.git import GitError
from covey.machine.local.paths import as_given
from covey.machine.local.review.generated import looks_generated
from covey.machine.local.review.sources import Difference, version_of
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.folders import open_source
from covey.protocol.errors import invalid
from covey.protocol.methods.review import Comparison, ReviewFile, ReviewListing
from covey.protocol.worktrees import Worktree

_MAX_BRANCHES = 100
_USUAL_BASES = ("origin/main", "origin/master", "main", "master", "trunk", "develop")
_SUBMODULE = 0o160000
_BINARY_PROBE = 8000
"""Git takes a file for binary if it finds a NUL within so many bytes."""


class _Entry(Struct):
    """What git says of one path."""

    before: Image | None = None
    """The committed side: git's mode, and the id of the blob as stored, without filters."""
    is_on_disk: bool = True
    is_repository: bool = False
    counts: tuple[str, str] | None = None
    """Lines added and removed, or dashes for a binary file. An untracked file has none."""


class GitSource(Struct, frozen=True):
    checkout: Checkout
    cwd: Path
    compare: Comparison
    worktree: Worktree | None
    max_file_bytes: int

    async def listing(self) -> ReviewListing:
        review = ReviewListing([], 0)
        if self.compare.kind == "branch":
            review.branches, _ = await self._branches()
        review.base, commit = await self._base()
        entries = await self._entries(commit)
        names = sorted(entries)
        described = await in_thread(
            lambda: [self._describe(name, entries[name]) for name in names[:MAX_FILES]]
        )
        review.files = sorted(filter(None, described), key=lambda file: file.path)
        review.total = len(review.files) + len(names[MAX_FILES:])
        return review

    async def find(self, path: str, scratch: Shadow) -> Difference | None:
        file = await in_thread(self._locate, path)
        if not file.is_relative_to(self.checkout.root):
            return None
        name = str(file.relative_to(self.checkout.root))
        _, commit = await self._base()
        entry = (await self._entries(commit, f":(literal){name}")).get(name)
        if entry is None or entry.is_repository:
            return None
        change, now = await in_thread(self._read, name, entry)
        version = version_of(change)
        if change.after and now is not None:
            await in_thread(scratch.store, change.after.blob, now)
        if change.before:
            old = await self._as_checked_out(name, change.before, now or b"")
            change.before = Image(_mode_on_disk(change.before, change.after), blob_name(old))
            await in_thread(scratch.store, change.before.blob, old)
        return Difference(change, version, dict.fromkeys(change.blobs, scratch), [change])

    async def changes_of(self, paths: Set[str], scratch: Shadow) -> tuple[list[Change], Sources]:
        _, commit = await self._base()
        entries = await self._entries(commit)
        wanted = {name: it for name, it in entries.items() if spelled(self._path(name)) in paths}
        blobs = "".join(f"{entry.before.blob}\n" for entry in wanted.values() if entry.before)
        batch = await self.checkout.git("cat-file", "--batch=%(objectsize)", stdin=blobs.encode())

        def stored(content: bytes) -> Image:
            image = Image(stat.S_IFREG, blob_name(content))
            scratch.store(image.blob, content)
            return image

        def gather() -> list[Change]:
            changes, committed = [], io.BytesIO(batch.stdout)
            for name, entry in wanted.items():
                if entry.before:
                    if (size := committed.readline().strip()).isdigit():
                        old = committed.read(int(size) + 1)[:-1]
                        changes.append(Change(self._path(name), stored(old), None))
                elif (new := self._read(name, entry)[1]) is not None:
                    changes.append(Change(self._path(name), None, stored(new)))
            return changes

        changes = await in_thread(gather)
        return changes, {blob: scratch for change in changes for blob in change.blobs}

    async def _base(self) -> tuple[str, str]:
        """The base's name for a person, and the commit or tree that holds the old side."""
        head = await self.checkout.find("HEAD^{commit}")
        if head is None:
            return "", (await self.checkout.git("hash-object", "-t", "tree", os.devnull)).text
        if self.compare.kind == "uncommitted":
            return "", head
        name = self.compare.base or await self._default_base()
        if (tip := await self.checkout.find(f"{name}^{{commit}}")) is None:
            raise invalid(f"There is no branch or commit {name}.", field="$.compare.base")
        shared = await self.checkout.git("merge-base", tip, head, ok=(0, 1))
        return name, shared.text or tip

    async def _default_base(self) -> str:
        if self.worktree and self.worktree.source:
            source = await open_source(self.worktree)
            return await source.branch() or await source.head()
        branches, default = await self._branches()
        usual = (name for name in _USUAL_BASES if name in branches)
        return default or next(usual, "HEAD")

    async def _branches(self) -> tuple[list[str], str]:
        """The latest and the usual branches, and the default branch of `origin` if it is known."""
        options = ("--sort=-committerdate", "--format=%(refname:lstrip=2) %(symref:lstrip=2)")
        listed = await self.checkout.git("for-each-ref", *options, "refs/heads", "refs/remotes")
        lines = listed.stdout.decode(errors="replace").split("\n")[:-1]
        targets = {name: target for name, _, target in (line.partition(" ") for line in lines)}
        names = [name for name, target in targets.items() if not target]
        usual = [name for name in names[_MAX_BRANCHES:] if name in _USUAL_BASES]
        return names[:_MAX_BRANCHES] + usual, targets.get("origin/HEAD", "")

    async def _entries(self, commit: str, *pathspecs: str) -> dict[str, _Entry]:
        """By path from the root, what may differ from the commit, untracked files included."""
        options = ("-z", "--raw", "--numstat", "--no-renames", "--ignore-submodules=dirty")
        changed = await self.checkout.git("diff-index", *options, commit, "--", *pathspecs)
        entries: dict[str, _Entry] = {}
        fields = iter(changed.fields)
        for field in fields:
            if field.startswith(":"):
                entries[next(fields)] = _parse_raw(field)
            else:
                added, removed, name = field.split("\t", 2)
                entries[name].counts = added, removed
        # A file that was only touched has a raw record, but no counts.
        entries = {name: entry for name, entry in entries.items() if entry.counts}

        others = ("-z", "--others", "--exclude-standard")
        untracked = await self.checkout.git("ls-files", *others, "--", *pathspecs)
        for name in filterfalse(is_temporary, untracked.fields):
            entry = entries.setdefault(name.removesuffix("/"), _Entry())
            entry.is_on_disk, entry.is_repository = True, name.endswith("/")
        return entries

    def _locate(self, path: str) -> Path:
        """It blocks."""
        return Path(os.path.normpath(as_given(str(self.cwd / path), self.cwd)))

    def _read(self, name: str, entry: _Entry) -> tuple[Change, bytes | None]:
        """The change, and the file's present content. It blocks."""
        file = self.checkout.root / name
        after, content = None, None
        if entry.is_on_disk:
            after, content = read_file(os.fsencode(file), self.max_file_bytes)
        return Change(self._path(name), entry.before, after), content

    def _path(self, name: str) -> bytes:
        """A file's path as checkpoints give it: relative, if it is in the session's folder."""
        file = self.checkout.root / name
        return os.fsencode(file.relative_to(self.cwd) if file.is_relative_to(self.cwd) else file)

    def _describe(self, name: str, entry: _Entry) -> ReviewFile | None:
        """None if it turns out to be unchanged. It blocks."""
        change, content = self._read(name, entry)
        before, after, path = change.before, change.after, spelled(change.path)
        file = ReviewFile(path, status_of(change), version=version_of(change))
        if entry.is_repository:
            status = "modified" if before and entry.is_on_disk else file.status
            return replace(file, status=status, omitted="repository")
        if after == (before and Image(_mode_on_disk(before, after), before.blob)):
            return None
        file.generated = looks_generated(path, content)
        if after and after.omitted:
            file.omitted = after.omitted
        elif entry.counts == ("-", "-") or b"\0" in (content or b"")[:_BINARY_PROBE]:
            file.omitted = "binary"
        elif entry.counts:
            file.added, file.removed = map(int, entry.counts)
        elif content:
            file.added = content.count(b"\n") + (not content.endswith(b"\n"))
        return file

    async def _as_checked_out(self, name: str, image: Image, now: bytes) -> bytes:
        """A blob after git's filters, and with the line ends that git hides in the present file."""
        checkout = self.checkout
        if stat.S_ISLNK(image.mode):
            return (await checkout.git("cat-file", "blob", image.blob)).stdout
        if await checkout.lacking_their_filter([name]):
            raise GitError("Its git filter can only run in a sandbox.")
        old = (await checkout.git("cat-file", "--filters", f"--path={name}", image.blob)).stdout
        if b"\r" not in old and now.count(b"\r\n") == now.count(b"\n") > 0:
            hashing = ("hash-object", "--stdin", f"--path={name}")
            stored = await checkout.git(*hashing, stdin=now)
            if stored.text == blob_name(now.replace(b"\r\n", b"\n")):
                return old.replace(b"\n", b"\r\n")
        return old


def _parse_raw(record: str) -> _Entry:
    old_mode, new_mode, blob, _, status = record.removeprefix(":").split()
    old, new = int(old_mode, 8), int(new_mode, 8)
    return _Entry(Image(old, blob) if old else None, status != "D", _SUBMODULE in (old, new))


def _mode_on_disk(stored: Image, now: Image | None) -> int:
    """Git knows only whether a file is executable, so the other permissions stay as they are."""
    if not (now and stat.S_ISREG(now.mode) and stat.S_ISREG(stored.mode)):
        return stored.mode
    if not (now.mode ^ stored.mode) & stat.S_IXUSR:
        return now.mode
    return now.mode | (now.mode & 0o444) >> 2 if stored.mode & stat.S_IXUSR else now.mode & ~0o111
