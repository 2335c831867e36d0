"""Sending git objects from one repository to another, as a pack in pieces."""

import tempfile
from collections.abc import Awaitable, Iterable, Sequence
from pathlib import Path
from typing import IO, Protocol

from covey.common.threads import in_thread
from covey.machine.interface.transfers import ObjectId, Offer, Sink
from covey.machine.local.git import GitError, GitOutput
from covey.protocol.errors import CoveyError, ErrorDetails

PIECE_BYTES = 2**20
"""A pack of up to this size is unpacked, or each step would leave one more pack behind."""


class Git(Protocol):
    """Runs git in one repository."""

    def __call__(self, *arguments: str | Path, stdin: bytes = b"") -> Awaitable[GitOutput]: ...


class PackOffer(Offer):
    def __init__(
        self, git: Git, objects: Path, wants: list[str], if_present: Sequence[str] = ()
    ) -> None:
        """`objects` is the repository's folder of that name.

        The objects in `if_present` are sent too, unless `git gc` has pruned them.
        """
        self._git = git
        self._objects = objects
        self._wants = wants
        self._if_present = if_present

    async def send(self, haves: list[ObjectId], sink: Sink) -> None:
        try:
            stored = set(await present(self._git, [*haves, *self._if_present]))
            wants = [*self._wants, *stored.intersection(self._if_present)]
            revisions = lines([*wants, *(f"^{name}" for name in stored.intersection(haves))])
            with _scratch(self._objects) as folder:
                options = ("-q", "--revs", "--delta-base-offset", "--max-pack-size=0")
                made = await self._git("pack-objects", *options, f"{folder}/out", stdin=revisions)
                file = Path(folder, f"out-{made.text}.pack")
                with await in_thread(file.open, "rb") as pack:
                    while piece := await in_thread(pack.read, PIECE_BYTES):
                        await sink.write(piece)
        except (GitError, OSError) as error:
            raise CoveyError("unavailable", str(error), ErrorDetails(kind="worktree")) from None


async def fetch(
    git: Git, objects: Path, offer: Offer, haves: Iterable[str], *, is_trusted: bool
) -> None:
    """Fetch an offer's objects. Git checks only untrusted ones, as an old history may not pass."""
    checks = () if is_trusted else ("--strict",)
    with _scratch(objects) as folder:
        pack = Path(folder, "in.pack")
        with await in_thread(pack.open, "wb") as file:
            await offer.send(await present(git, haves), _FileSink(file))
            size = file.tell()
        if size <= PIECE_BYTES:
            await git("unpack-objects", "-q", *checks, stdin=await in_thread(pack.read_bytes))
            return
        name = (await git("index-pack", *checks, pack)).text
        for suffix in (".pack", ".idx"):  # Git finds a pack by its index, so that comes last.
            await in_thread(pack.with_suffix(suffix).replace, objects / f"pack/pack-{name}{suffix}")


async def present(git: Git, names: Iterable[str]) -> list[str]:
    listing = await git("cat-file", "--batch-check=%(objectname)", stdin=lines(set(names)))
    return [line for line in listing.text.splitlines() if " " not in line]


def lines(texts: Iterable[str]) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode(errors="surrogateescape")


def _scratch(objects: Path) -> "tempfile.TemporaryDirectory[str]":
    """A temporary folder on the disk of the packs. By its prefix, `git gc` clears a leftover."""
    return tempfile.TemporaryDirectory(prefix="tmp_covey-", dir=objects)


class _FileSink(Sink):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    async def write(self, data: bytes) -> None:
        await in_thread(self._file.write, data)
