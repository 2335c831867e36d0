"""Saving a file so that nobody's work, and nothing else about the file, is lost. It all blocks."""

import errno
import fcntl
import os
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.common.atomic import is_temporary, replacing, write_atomically, write_new
from covey.machine.errors import FileError
from covey.machine.local.files.reading import digest, read_whole
from covey.machine.local.paths import spell

_LOCK_SECONDS = 10
_CANNOT_SWAP = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EINVAL, errno.ENOTSUP)
"""The errors that rule out a rename: no right to the folder or the metadata, or a mount."""


class Save(Struct, frozen=True):
    """A change to a real path. None stands for no file."""

    path: Path
    data: bytes | None
    expected: bytes | None
    """The change is made only if the file still holds this."""
    moved_from: Path | None = None
    """The file whose mode a new one takes."""


class _Note(Struct, frozen=True):
    """A journal's entry for one file. None stands for no file."""

    name: bytes
    old: bytes | None
    new_digest: str | None
    mode: int | None

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.name))


def save(path: Path, data: bytes, *, expected: bytes | None) -> None:
    """Write to a real path, provided that it still holds `expected` (None: does not exist)."""
    save_all([Save(path, data, expected)])


def save_all(saves: Sequence[Save]) -> None:
    """If one fails, those before it are taken back. Deletions come last, so no crash loses text."""
    made: list[tuple[Save, int | None]] = []
    try:
        for each in sorted(saves, key=lambda each: each.data is None):
            mode = _mode_of(each.path) if each.data is None else None
            _save(each, _mode_of(each.moved_from) if each.moved_from else None)
            made.append((each, mode))
    except OSError as error:
        if stuck := [spell(each.path) for each, mode in made[::-1] if not _take_back(each, mode)]:
            raise FileError(f"{error} These stay changed: {', '.join(stuck)}.") from error
        raise


def save_together(saves: Sequence[Save], journal: Path) -> None:
    """`save_all`, with a journal by which `take_back_cut` mends what a crash leaves."""
    notes = [
        _Note(os.fsencode(it.path), it.expected, _digest(it.data), _mode_if_there(it.path))
        for it in saves
    ]
    journal.parent.mkdir(parents=True, exist_ok=True)
    with _locked(journal.parent) as folder:
        write_atomically(journal, msgspec.msgpack.encode(notes), mode=0o600, durable=True)
        os.fsync(folder)
        try:
            save_all(saves)
        finally:
            journal.unlink()


def take_back_cut(journal: Path) -> list[Path]:
    """If a crash left only some of the saves made, undo those, and give their paths.

    If somebody has changed one of the files since, they may have built on it, so all stay.
    """
    if not journal.exists():
        return []
    with _locked(journal.parent):
        if not journal.exists():
            return []  # Its saves were still under way, on a worker that has outlived its host.
        notes = msgspec.msgpack.decode(journal.read_bytes(), type=list[_Note])
        now = [read_whole(note.path) for note in notes]
        changed = [(note, data) for note, data in zip(notes, now, strict=True) if data != note.old]
        is_untouched = all(_digest(data) == note.new_digest for note, data in changed)
        undone = changed if is_untouched and len(changed) < len(notes) else []
        # Here too deletions come last.
        for note, data in sorted(undone, key=lambda each: each[0].old is None):
            _save(Save(note.path, note.old, data), note.mode)
        journal.unlink()
    return [note.path for note, _ in undone]


@contextmanager
def replacing_under_lock(path: Path) -> Iterator[Path]:
    """`replacing`, for a file of the project. Its folder is made if that is missing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path.parent), replacing(path) as draft:
        yield draft


def remove_leftovers(folder: Path) -> None:
    """Remove the temporary files of saves that a crash cut short. The lock keeps live ones out."""
    with _locked(folder):
        for file in filter(is_temporary, folder.iterdir()):
            file.unlink()


def _digest(data: bytes | None) -> str | None:
    return None if data is None else digest(data)


def _mode_if_there(path: Path) -> int | None:
    return _mode_of(path) if path.exists() else None


def _take_back(made: Save, mode: int | None) -> bool:
    try:
        _save(Save(made.path, made.expected, made.data), mode)
    except OSError:
        return False
    return True


def _mode_of(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def _save(change: Save, mode_if_new: int | None) -> None:
    path = change.path
    if os.path.realpath(path) != str(path):
        raise FileError(f"{spell(path)} now leads to another place. Nothing was written.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path.parent) as folder:
        if read_whole(path) != change.expected:
            raise FileError(f"{spell(path)} changed meanwhile. Nothing was written; read it again.")
        if change.data is None:
            path.unlink()
        elif change.expected is None:
            write_atomically(path, change.data, mode=mode_if_new, durable=True)
        else:
            _overwrite(path, change.data)
        os.fsync(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    """Shut out other threads and processes.

    The lock is on the folder, because the file may not exist yet and a rename replaces its inode.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + _LOCK_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise FileError(f"Another program keeps {spell(folder)} locked. Try again later.")
            time.sleep(0.005)
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _overwrite(path: Path, data: bytes) -> None:
    if not os.access(path, os.W_OK):
        raise FileError(f"{spell(path)} is read-only.")
    # A new inode would part hard links, and Python can give it the old attributes only on Linux.
    if path.stat().st_nlink == 1 and sys.platform == "linux":
        try:
            with replacing(path) as draft:
                write_new(draft, data, mode=0o600, durable=True)
                _copy_metadata(path, draft)
            return
        except OSError as error:
            if error.errno not in _CANNOT_SWAP:
                raise
    _write_in_place(path, data)


def _copy_metadata(source: Path, target: Path) -> None:
    status = source.stat()
    if sys.platform == "linux":
        for name in os.listxattr(source):
            os.setxattr(target, name, os.getxattr(source, name))
    # A change of owner clears the set-id bits, so the mode comes after it.
    os.chown(target, status.st_uid, status.st_gid)
    os.chmod(target, stat.S_IMODE(status.st_mode))


def _write_in_place(path: Path, data: bytes) -> None:
    """Keeps the inode. The file grows first, so a full disk fails before old bytes are touched."""
    with open(path, "r+b") as file:
        old_size = file.seek(0, os.SEEK_END)
        try:
            _write_at(file.fileno(), data[old_size:], old_size)
        except OSError:
            file.truncate(old_size)
            raise
        _write_at(file.fileno(), data[:old_size], 0)
        file.truncate(len(data))
        os.fsync(file.fileno())


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], offset + written)
