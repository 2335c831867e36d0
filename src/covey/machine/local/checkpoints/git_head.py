"""Noticing that git's HEAD has moved, since a restore puts back only files. It all blocks."""

from contextlib import suppress
from pathlib import Path

from covey.machine.local.sandbox.repository import find_repository

_TAIL_BYTES = 4096


def head_of(folder: Path) -> str:
    """The commit of the reflog's last line, which takes no process to read. Empty if unknown."""
    if repository := find_repository(folder):
        reflog = repository.own / "logs/HEAD"
        with suppress(OSError, IndexError, ValueError):
            if reflog.is_file():
                with reflog.open("rb") as file:
                    file.seek(max(reflog.stat().st_size - _TAIL_BYTES, 0))
                    return bytes.fromhex(file.readlines()[-1].split()[1].decode()).hex()
    return ""


def what_stays(moves: list[tuple[str, str]]) -> list[str]:
    """For a restore that takes back the time of these moves, which are in order."""
    if not moves or moves[0][0] == moves[-1][1]:
        return []
    start = f"from {moves[0][0][:10]} " if moves[0][0] else ""
    return [
        f"Commits are not taken back. Git's HEAD moved {start}to {moves[-1][1][:10]} meanwhile, "
        "and stays, so git may show files that are put back as changed."
    ]
