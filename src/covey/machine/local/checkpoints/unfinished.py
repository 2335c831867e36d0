"""The checkpoints that are being written, across all processes of a home. It all blocks.

Each has an empty file, named for its writer and itself. The file's time is the latest at which its
writer may have been alive.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_NOBODY = "nobody"


class Unfinished:
    def __init__(self, folder: Path, process: str, is_alive: Callable[[str], bool]) -> None:
        self._folder = folder
        self._process = process
        self._is_alive = is_alive

    def keep(self, checkpoint: str, alive_until: int) -> None:
        try:
            self.extend(checkpoint, alive_until)
        except FileNotFoundError:
            self._folder.mkdir(exist_ok=True)
            self._file(self._process, checkpoint).touch()
            self.extend(checkpoint, alive_until)

    def extend(self, checkpoint: str, alive_until: int) -> None:
        os.utime(self._file(self._process, checkpoint), ns=(alive_until, alive_until))

    def remove(self, checkpoint: str) -> None:
        self._file(self._process, checkpoint).unlink(missing_ok=True)

    def abandon(self, checkpoint: str) -> None:
        """Leave it to the next `take_over`, in whichever process."""
        self._file(self._process, checkpoint).rename(self._file(_NOBODY, checkpoint))

    def under_way(self) -> set[str]:
        return {checkpoint for process, checkpoint in self._all() if self._is_alive(process)}

    def take_over(self) -> list[tuple[str, int]]:
        """Those that have no living writer, each with its time. They are now this process's."""
        taken = []
        for process, checkpoint in self._all():
            if not self._is_alive(process):
                ours = self._file(self._process, checkpoint)
                with suppress(OSError):  # another process was quicker
                    self._file(process, checkpoint).rename(ours)
                    taken.append((checkpoint, ours.stat().st_mtime_ns))
        return taken

    def _all(self) -> Iterator[tuple[str, str]]:
        for file in self._folder.glob("*+*+*"):
            process, _, checkpoint = file.name.partition("+")
            yield process, checkpoint.replace("+", "/")

    def _file(self, process: str, checkpoint: str) -> Path:
        return self._folder / f"{process}+{checkpoint.replace('/', '+')}"
