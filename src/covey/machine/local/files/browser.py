"""Listing this machine's folders and reading its files, for the app's file tree and viewer."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.errors import FileError
from covey.machine.interface.files import FileBrowser
from covey.machine.local.files.encodings import is_binary, readable_text
from covey.machine.local.files.reading import read_start
from covey.machine.local.files.search import find_paths
from covey.machine.local.paths import resolve, spell
from covey.protocol.errors import invalid, not_found
from covey.protocol.methods.files import FileContent, FolderEntries, FolderEntry

MOST_ENTRIES = 5_000
TEXT_BYTES = 2 * 10**6
IMAGE_BYTES = 20 * 10**6

_CANDIDATES = 50
_IMAGE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".ico": "image/x-icon",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}


class LocalFileBrowser(FileBrowser):
    async def entries(self, cwd: Path, path: str) -> FolderEntries:
        with _explaining(path):
            return await in_thread(_entries, cwd, path)

    async def read(self, cwd: Path, path: str) -> FileContent:
        with _explaining(path):
            try:
                return await in_thread(_read, cwd, path)
            except FileNotFoundError:
                # A reply often names a file by only the end of its path.
                found = await find_paths(cwd, path, _CANDIDATES)
                if len(meant := [each for each in found if each.endswith(f"/{path}")]) != 1:
                    raise
                return await in_thread(_read, cwd, meant[0])


@contextmanager
def _explaining(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise not_found("file", path) from None
    except FileError as error:
        raise invalid(str(error), field="$.path") from None
    except OSError as error:
        raise invalid(f"Cannot read {path}: {error.strerror}.", field="$.path") from None


def _entries(cwd: Path, given: str) -> FolderEntries:
    with os.scandir(resolve(given, cwd)) as found:
        entries = [
            FolderEntry(spell(entry.name), os.path.isdir(entry))
            for entry in found
            if entry.name != ".git"
        ]
    entries.sort(key=lambda entry: (not entry.is_folder, entry.name.casefold()))
    return FolderEntries(entries[:MOST_ENTRIES], len(entries[MOST_ENTRIES:]))


def _read(cwd: Path, given: str) -> FileContent:
    path = resolve(given, cwd)
    name = spell(path.relative_to(cwd) if path.is_relative_to(cwd) else path)
    size = path.stat().st_size
    if path.is_dir():
        return FileContent(name, "folder", 0)
    if media_type := _IMAGE_TYPES.get(path.suffix.lower()):
        if size > IMAGE_BYTES:
            return FileContent(name, "binary", size)
        encoded = base64.b64encode(read_start(path, IMAGE_BYTES)).decode()
        return FileContent(name, "image", size, image_url=f"data:{media_type};base64,{encoded}")
    data = read_start(path, TEXT_BYTES)
    if is_binary(data):
        return FileContent(name, "binary", size)
    return FileContent(name, "text", size, readable_text(data), is_cut=size > TEXT_BYTES)
