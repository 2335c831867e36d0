"""Reading and replacing the small files that hold settings."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from covey.common.atomic import write_atomically
from covey.common.locks import exclusive
from covey.protocol.errors import CoveyError, ErrorDetails, invalid
from covey.settings.home import Home

MAX_BYTES = 1_000_000

Shape = TypeVar("Shape")


def read_text(path: Path) -> str:
    """The text of a settings file, with its line ends as they are. A missing file is empty."""
    try:
        status = path.stat()
        # A project that nobody trusts may link its settings to a pipe or to an endless device.
        if not stat.S_ISREG(status.st_mode):
            raise mistake(path, "this is not a regular file.")
        if status.st_size > MAX_BYTES:
            raise mistake(path, f"the file is over the limit of {MAX_BYTES:,} bytes.")
        return decode_text(path, path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise mistake(path, f"cannot read it: {error.strerror}.") from None


def decode_text(path: Path, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise mistake(path, f"line {line} is not UTF-8. Save the file as UTF-8.") from None


def mistake(path: Path, cause: str, *, key: str | None = None) -> CoveyError:
    return invalid(f"{path}: {cause}", field=key, file=str(path))


class FileEdit:
    """A change to a file: its text as it was, and as it will be saved."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.before = text
        self.text = text


@contextmanager
def editing(home: Home, path: Path, *, private: bool = False) -> Iterator[FileEdit]:
    """Change a file of the home: atomically, durably, and one process or thread at a time.

    Nothing is written if the block raises. This waits for the disk, so call it in a thread.
    """
    with _locked(home, path):
        edit = FileEdit(path, read_text(path))
        yield edit
        if edit.text != edit.before:
            replace_file(path.resolve(), edit.text.encode(), private=private)


def revert(home: Home, change: FileEdit) -> bool:
    """Take back a saved change to the letter. False if the file has been changed again since."""
    with editing(home, change.path) as edit:
        if edit.text != change.text:
            return False
        edit.text = change.before
    return True


def overwrite(home: Home, path: Path, content: bytes) -> None:
    """Like `editing`, for a file of any size whose present content does not matter."""
    with _locked(home, path):
        replace_file(path.resolve(), content, private=False)


@contextmanager
def _locked(home: Home, path: Path) -> Iterator[None]:
    try:
        home.create()
        with home.settings_lock.open("ab") as lock, exclusive(lock):
            yield
    except OSError as error:
        message = f"Cannot save {path}: {error.strerror}."
        raise CoveyError("storage", message, ErrorDetails(file=str(path))) from error


class JsonFile(Generic[Shape]):
    """A map or a list that Covey keeps in the home. With no items, its file is empty or missing."""

    def __init__(
        self, home: Home, path: Path, shape: type[Shape], remedy: str, *, private: bool = False
    ) -> None:
        self._home = home
        self._path = path
        self._shape = shape
        self._remedy = remedy
        self._private = private

    def read(self) -> Shape:
        return self._decode(read_text(self._path))

    @contextmanager
    def editing(self) -> Iterator[Shape]:
        """Change the items in place. This waits for the disk, so call it in a thread."""
        with editing(self._home, self._path, private=self._private) as edit:
            items = self._decode(edit.text)
            yield items
            edit.text = format_json(items) if items else ""

    def _decode(self, text: str) -> Shape:
        try:
            return parse_json(self._path, text, self._shape)
        except CoveyError as error:
            raise invalid(f"{error.message} {self._remedy}", file=str(self._path)) from None


def parse_json(path: Path, text: str, shape: type[Shape]) -> Shape:
    """A blank text is an empty map or list. An error names the line or the key, but no value."""
    data = text.rstrip().encode()
    try:
        return msgspec.json.decode(data, type=shape) if data else shape()
    except (msgspec.ValidationError, RecursionError) as error:
        raise mistake(path, f"{error}.") from None
    except msgspec.DecodeError as error:
        at_byte = re.fullmatch(r"(.*) \(byte (\d+)\)", str(error))
        cause = at_byte[1] if at_byte else "it ends before all its brackets and quotes are closed"
        line = data.count(b"\n", 0, int(at_byte[2]) if at_byte else None) + 1
        raise mistake(path, f"{cause} (line {line}).") from None


def format_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def replace_file(path: Path, content: bytes, *, private: bool) -> None:
    """Replace a file atomically and durably.

    The caller holds a lock that keeps other writers away.
    """
    mode = 0o600 if private or not path.exists() else stat.S_IMODE(path.stat().st_mode)
    write_atomically(path, content, mode=mode, durable=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
