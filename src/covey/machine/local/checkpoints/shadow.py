"""A bare git repository of Covey's own, which holds the contents of files. It all blocks.

Blobs are written as loose objects, without starting git: no filter or attribute can alter a byte,
and what is stored is exactly what was read.
"""

import errno
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from covey.common.atomic import replacing, write_atomically
from covey.machine.local.checkpoints.images import Image, blob_header, blob_name, read_file
from covey.machine.local.git import WITHOUT_USER_CONFIG


class Shadow(Struct, frozen=True):
    path: Path

    def prepare_for_git(self) -> dict[str, str]:
        """Returns the environment in which git works on this repository."""
        if not (self.path / "HEAD").exists():
            for folder in ("objects", "refs"):
                (self.path / folder).mkdir(parents=True, exist_ok=True)
            write_atomically(self.path / "HEAD", b"ref: refs/heads/main\n", parents=True)
        return {**WITHOUT_USER_CONFIG, "GIT_DIR": str(self.path)}

    def capture(self, file: bytes, max_bytes: int, *, durable: bool = False) -> Image | None:
        image, content = read_file(file, max_bytes)
        if image and content is not None and (durable or not self.has(image.blob)):
            self.store(image.blob, content, durable=durable)
        return image

    def store(self, blob: str, content: bytes, *, durable: bool = False) -> None:
        packed = zlib.compress(blob_header(content) + content, 1)
        write_atomically(Path(self._place(blob)), packed, durable=durable, parents=True)

    def store_large(self, stand_in: str, file: BinaryIO) -> None:
        """Keep the content of a `too-large` image as a plain file, if that leaves room to work."""
        place = Path(self._place(stand_in))
        place.parent.mkdir(parents=True, exist_ok=True)
        if os.fstat(file.fileno()).st_size > shutil.disk_usage(place.parent).free // 2:
            raise OSError(errno.ENOSPC, "it would take over half of the home's free space")
        with replacing(place) as draft, draft.open("wb") as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            os.fsync(copy.fileno())  # It has no checksum by which a torn copy could be told.

    def copy_large(self, stand_in: str, destination: Path) -> None:
        shutil.copyfile(self._place(stand_in), destination)

    def has(self, blob: str) -> bool:
        return os.path.exists(self._place(blob))

    def content(self, blob: str) -> bytes | None:
        """None if it is missing or damaged, as it may be after a power cut."""
        try:
            with open(self._place(blob), "rb") as file:
                content = zlib.decompress(file.read()).partition(b"\0")[2]
        except (OSError, zlib.error):
            return None
        return content if blob_name(content) == blob else None

    def adopt(self, blob: str, source: "Shadow") -> None:
        """Share a blob, if `source` has it. Its space is freed when the last repository goes."""
        if self.has(blob) or not source.has(blob):
            return
        place = Path(self._place(blob))
        place.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source._place(blob), place)
        except OSError:  # a file system without hard links
            write_atomically(place, Path(source._place(blob)).read_bytes(), parents=True)

    def blobs(self) -> Iterator[str]:
        return (file.parent.name + file.name for file in self.path.glob("objects/??/*"))

    def remove(self, blob: str) -> None:
        os.unlink(self._place(blob))

    def _place(self, blob: str) -> str:
        if not blob.isalnum():  # It is the stand-in of an image whose content was omitted.
            return f"{self.path}/large/{blob_name(blob.encode())}"
        return f"{self.path}/objects/{blob[:2]}/{blob[2:]}"


Sources = Mapping[str, Shadow]
"""Where each blob is."""
