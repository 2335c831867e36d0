"""Where extensions come from. Looking runs none of them, and is cheap enough for each turn."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from covey.machine.local.project.layout import EXTENSIONS
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.project.versions import Version
from covey.protocol.base import well_formed
from covey.protocol.errors import invalid
from covey.protocol.methods.extensions import SourceKind
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

ENTRY_POINT_GROUP = "covey.extensions"

_GIVEN = ("extensions", "files")
"""The kind and name of the record that lists the files given to a session."""


class Source(NamedTuple):
    name: str
    kind: SourceKind
    location: str
    """The real path of a file, or the value of an entry point."""
    accepted: Version | None = None
    """Of a project's file: what runs, whatever a command has put on disk since."""


def from_files(kind: SourceKind, files: Iterable[str | Path]) -> list[Source]:
    return [Source(well_formed(Path(file).stem), kind, os.path.realpath(file)) for file in files]


def from_folders(settings: LocalSettings, cwd: Path) -> tuple[list[Source], list[Path]]:
    """Those of the home and a trusted project, and the folders passed over for want of trust."""
    sources = from_files("home", files_in(settings.home.path / "extensions", ".py"))
    untrusted = []
    for folder in settings.guarded.folders(cwd):
        if found := _from_project(settings, folder):
            if settings.trust.is_trusted(folder):
                sources += found
            else:
                untrusted.append(folder)
    return sources, untrusted


def _from_project(settings: LocalSettings, folder: Path) -> list[Source]:
    sources = []
    for name, version in settings.guarded.versions_in(folder, EXTENSIONS).items():
        parent, file = os.path.split(name)
        if parent == EXTENSIONS and _is_switched_on(file, ".py"):
            location = str(version.real_path(folder, name))
            sources.append(Source(well_formed(Path(file).stem), "project", location, version))
    return sources


def files_in(folder: Path, suffix: str) -> list[Path]:
    """In order of name. A name that starts with `.` or `_` is switched off."""
    return [folder / name for name in sorted(_names_in(folder)) if _is_switched_on(name, suffix)]


def _is_switched_on(name: str, suffix: str) -> bool:
    return name.endswith(suffix) and not name.startswith((".", "_"))


def from_packages() -> list[Source]:
    """Blocks."""
    if not _any_package_has_group():
        return []
    from importlib.metadata import entry_points

    found = entry_points(group=ENTRY_POINT_GROUP)
    return sorted(Source(point.name, "package", point.value) for point in found)


def _any_package_has_group() -> bool:
    """Importing and asking `importlib.metadata` takes many times as long as this look."""
    for folder in sys.path:
        for name in _names_in(folder or "."):
            if name.endswith((".dist-info", ".egg-info")):
                listing = os.path.join(folder, name, "entry_points.txt")
                with suppress(OSError), open(listing, "rb") as file:
                    if ENTRY_POINT_GROUP.encode() in file.read():
                        return True
    return False


def _names_in(folder: str | Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def check_files(files: list[str]) -> None:
    for file in files:
        if not (os.path.isabs(file) and os.path.isfile(file)):
            message = f"The extension {file!r} is not the absolute path of a file."
            raise invalid(message, field="$.extensions")


def give(tx: Transaction, session: SessionState, files: list[str]) -> None:
    tx.records.put(session.session_id, *_GIVEN, files)


def given_to(tx: Transaction, session: SessionState) -> list[str]:
    """Its ancestors' files count too, or an agent could escape a guard by making a child."""
    lineage = [*filter(None, map(tx.find, session.ancestors)), session]
    lists = (tx.records.get(each.session_id, *_GIVEN, list[str]) for each in lineage)
    return [file for files in lists for file in files or []]
