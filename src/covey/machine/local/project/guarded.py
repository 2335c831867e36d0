"""The one gate through which Covey reads a project's files that run code or widen permissions.

Commands may write these files, since git must be able to check them out. But the gate gives out
only content that the person has accepted: by writing it while no command ran, by changing it
through Covey, or by accepting its diff. Until then it gives the content that was accepted last.

Reads write nothing, and judge a change that has not been noted yet just as `note` will.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.common.atomic import write_atomically
from covey.common.locks import exclusive
from covey.common.worktree_paths import original
from covey.machine.interface.transfers import AcceptedFile
from covey.machine.local.project import layout
from covey.machine.local.project.command_log import CommandLog
from covey.machine.local.project.layout import from_repository_root, is_in_repository
from covey.machine.local.project.versions import (
    MISSING,
    Restriction,
    Version,
    names_on_disk,
    read_version,
    restrictions_in,
)
from covey.protocol.errors import CoveyError, ErrorDetails, invalid
from covey.settings.home import Home
from covey.settings.storage import decode_text, editing, mistake, replace_file

_UNREADABLE = b"The host's copy of this file cannot be read. Mend it there."
"""This text is malformed in every format, so a guard that should be in its file blocks."""


class Record(Struct, frozen=True):
    """What is known of one guarded file. Versions other than the one in force are digests."""

    accepted: Version = MISSING
    seen: str = MISSING.digest
    """What was on disk when it was last noted."""
    accepted_before: frozenset[str] = frozenset()
    by_commands: frozenset[str] = frozenset()
    """These need acceptance even if the person brings them back, as by switching branches."""
    held: frozenset[Restriction] = frozenset()
    """Rules of versions that were not accepted. They hold, even if a command took them out."""
    waived: frozenset[Restriction] = frozenset()
    """Rules whose removal by a command the person has accepted."""

    @property
    def is_waiting(self) -> bool:
        return self.seen != self.accepted.digest or bool(self.held)

    def lifted_by(self, name: str, version: Version) -> frozenset[Restriction]:
        return (restrictions_in(name, self.accepted) | self.held) - restrictions_in(name, version)

    def after_change(self, name: str, version: Version, *, by_person: bool) -> "Record":
        digest = version.digest
        is_known = digest == self.accepted.digest or digest in self.accepted_before
        if by_person and (is_known or not (self.is_waiting or digest in self.by_commands)):
            return self.written_by_person(version)
        if is_known and self.lifted_by(name, version) <= self.waived:
            return self._adopting(version)
        # A change on top of one that waits must wait too, or it would carry the first one in.
        added = restrictions_in(name, version) - restrictions_in(name, self.accepted)
        return replace(
            self,
            seen=digest,
            by_commands=self.by_commands | {digest},
            held=added if by_person else self.held | added,
        )

    def written_by_person(self, version: Version) -> "Record":
        """No command may remove a guard that the person has just added, or a rule of it."""
        record = self._adopting(version)
        before = record.accepted_before - {MISSING.digest}
        return replace(record, accepted_before=before, waived=frozenset())

    def accepting(self, name: str, version: Version) -> "Record":
        return replace(self._adopting(version), waived=self.waived | self.lifted_by(name, version))

    def _adopting(self, version: Version) -> "Record":
        return Record(
            accepted=version,
            seen=version.digest,
            accepted_before=self.accepted_before | {self.accepted.digest},
            by_commands=self.by_commands - {version.digest},
            waived=self.waived,
        )


class FolderState(Struct, frozen=True):
    """What is known of one folder."""

    folder: bytes
    records: dict[bytes, Record] = {}
    """By name in the folder. Paths are bytes, since they need not be UTF-8."""
    declined: str = ""
    """The fingerprint of changes that the person does not want to be asked about again."""
    repository_by_command: bool = False
    """A command made the `.git` here, so it does not end the reach of the settings above."""


class Change(Struct, frozen=True):
    name: str
    before: Version
    after: Version
    lifts: list[Restriction]


class Review(Struct, frozen=True):
    """The state of one folder's guarded files."""

    folder: Path
    changes: list[Change]
    """What waits for the person."""
    fingerprint: str
    """Of those changes, so that nothing is accepted but what was shown."""
    is_declined: bool
    link_targets: list[Path]
    is_known: bool
    """Whether the folder has, or ever had, a guarded file."""


class GuardedFiles:
    """Folders are real paths. Call a method that saves in a thread, as it waits for the disk."""

    def __init__(self, home: Home) -> None:
        self.commands = CommandLog(home.path / "accepted" / "commands")
        self._home = home
        self._states = str(home.path / "accepted" / "folders")

    def folders(self, cwd: Path) -> list[Path]:
        """The folders whose settings apply in `cwd`, outermost first.

        They lie between the repository's root and `cwd`; outside a repository, only `cwd` counts.
        A session's worktree has the settings of its checkout, since an agent can commit anything.
        """
        folders = [Path(each) for each in from_repository_root(original(cwd))]
        if self._is_repository_by_command(folders[0]):
            folders[:0] = self.folders(folders[0].parent)
        return folders

    def holding(self, cwd: Path, names: Iterable[str]) -> list[tuple[Path, str]]:
        """Each of these files that is in force in `cwd`, after its folder, outermost first."""
        return [
            (folder, name)
            for folder in self.folders(cwd)
            for name in names
            if self.version(folder, name).exists
        ]

    def known_among(self, folder: Path, names: Sequence[str]) -> Sequence[str]:
        """Those of these files that are on disk or have a record. Most projects have none."""
        try:
            state = self._state(folder)
        except CoveyError:
            return names  # Reading one of them reports the damaged record.
        return [name for name in names if _is_known(state, folder, name)]

    def version(self, folder: Path, name: str) -> Version:
        """The accepted version of a file."""
        return self._record(folder, name).accepted

    def text(self, folder: Path, name: str) -> str:
        """The accepted text of a file. A missing file is empty."""
        version = self.version(folder, name)
        if version.problem:
            raise mistake(folder / name, version.problem)
        return decode_text(folder / name, version.data or b"")

    def versions_in(self, folder: Path, guarded: str) -> dict[str, Version]:
        """The accepted files of one entry of `layout.GUARDED`, in order of name."""
        files = self._judged(self._state(folder), [guarded])
        return {name: record.accepted for name, record, _ in files if record.accepted.exists}

    def held(self, folder: Path, name: str) -> dict[str, list[str]]:
        """The deny and ask rules that hold beside those of the accepted text, by effect."""
        rules: dict[str, list[str]] = {}
        for effect, rule in sorted(self._record(folder, name).held):
            rules.setdefault(effect, []).append(rule)
        return rules

    def was_accepted(self, folder: Path, name: str, version: Version) -> bool:
        """Whether a copy of the file, as in a worktree, has content that the person accepted."""
        record = self._record(folder, name)
        return version == record.accepted or version.digest in record.accepted_before

    def in_force(self, folder: Path) -> list[AcceptedFile]:
        """All the accepted files of a folder, which a pool's node then passes to `adopt`."""
        return [
            AcceptedFile(
                name,
                _UNREADABLE if record.accepted.problem else record.accepted.data,
                record.accepted.executable,
                sorted(record.held),
            )
            for name, record, _ in self._judged(self._state(folder), layout.GUARDED)
            if record.accepted.exists or record.held
        ]

    def adopt(self, folder: Path, files: list[AcceptedFile]) -> None:
        """Replace a folder's guarded files with those that the person has accepted elsewhere."""
        present = {it.name for it in files if it.data is not None}
        for name, _, _ in self._judged(self._state(folder), layout.GUARDED):
            if name not in present:
                (folder / name).unlink(missing_ok=True)
        records = {}
        for file in files:
            if file.data is not None and read_version(folder, file.name)[0].data != file.data:
                mode = 0o755 if file.executable else 0o644
                write_atomically(folder / file.name, file.data, mode=mode, parents=True)
            version = read_version(folder, file.name)[0]
            record = Record(version, version.digest, held=frozenset(file.held))
            records[os.fsencode(file.name)] = record
        self._update(folder, lambda state, _: replace(state, records=records))

    def known_folders(self) -> list[Path]:
        with suppress(FileNotFoundError):
            files = [f"{self._states}/{name}" for name in os.listdir(self._states)]
            states = (_load(file) for file in files if file.endswith(".msgpack"))
            return [Path(os.fsdecode(state.folder)) for state in states if state]
        return []

    def waiting_in(self, folder: Path, entries: Iterable[str]) -> list[str]:
        """The names under these entries of `layout.GUARDED` whose change waits."""
        files = self._judged(self._state(folder), entries)
        return [name for name, record, _ in files if record.is_waiting]

    def note(self, folder: Path) -> Review:
        """Save who has changed what. Do so before a command begins, and before it counts as ended.

        If that cannot be saved, the times of the files still tell.
        """
        state = self._state(folder)
        files = self._judged(state, layout.GUARDED)
        if _with_records(state, files) != state:
            with suppress(CoveyError):
                self._update(folder, _with_records)
        return _review(state, files)

    def note_repository_by_command(self, folder: Path) -> None:
        with suppress(CoveyError):
            self._update(folder, lambda state, _: replace(state, repository_by_command=True))

    def decide(self, folder: Path, fingerprint: str, *, accept: bool) -> bool:
        """Accept or decline what waits. False, and no effect, if that is not what was shown."""
        is_current = False

        def decide(state: FolderState, files: list[_File]) -> FolderState:
            nonlocal is_current
            is_current = _review(state, files).fingerprint == fingerprint
            if is_current and accept:
                files = [
                    (name, record.accepting(name, now) if record.is_waiting else record, now)
                    for name, record, now in files
                ]
            declined = fingerprint if is_current and not accept else ""
            return replace(_with_records(state, files), declined=declined)

        self._update(folder, decide)
        return is_current

    def withdraw_refusal(self, folder: Path) -> None:
        self._update(folder, lambda state, _: replace(state, declined=""))

    def vouch(self, folder: Path, name: str, version: Version) -> None:
        """The person made this version through Covey, so it counts even if a command runs."""
        self._update_record(folder, name, lambda record: record.written_by_person(version))

    def edit(self, folder: Path, name: str, change: Callable[[str], str]) -> None:
        """Change a file's text for the person. A command's change to it goes on waiting."""
        record, now = self._judge(self._state(folder), folder, name)
        with editing(self._home, folder / name) as draft:
            was_accepted = not record.is_waiting and read_version(folder, name)[0] == now
            draft.text = change(draft.text)
        if was_accepted:
            saved = read_version(folder, name)[0]
            self.vouch(folder, name, replace(saved, data=draft.text.encode()))
            return
        # The change may not fit the accepted text, as when it removes what the command added.
        with suppress(CoveyError):
            text = change(decode_text(folder / name, record.accepted.data or b""))
            edited = replace(record.accepted, data=text.encode())
            self._update_record(folder, name, lambda record: replace(record, accepted=edited))

    def _is_repository_by_command(self, folder: Path) -> bool:
        parent = folder.parent
        if folder == parent or not is_in_repository(parent):
            return False
        return self._state(folder).repository_by_command or any(
            span.has_surveyed(folder) and os.fsencode(folder) not in span.repositories
            for span in self.commands.running()
        )

    def _record(self, folder: Path, name: str) -> Record:
        state = self._state(folder)
        if not (_is_known(state, folder, name) and self._is_guarded(folder, name)):
            return _UNKNOWN
        return self._judge(state, folder, name)[0]

    def _judged(self, state: FolderState, entries: Iterable[str]) -> "list[_File]":
        folder, names = Path(os.fsdecode(state.folder)), set()
        recorded = [os.fsdecode(name) for name in state.records]
        for guarded in entries:
            found = names_on_disk(folder, guarded)
            found += [name for name in recorded if f"{name}/".startswith(f"{guarded}/")]
            if found and self._is_guarded(folder, guarded):
                names.update(found)
        return [(name, *self._judge(state, folder, name)) for name in sorted(names)]

    def _judge(self, state: FolderState, folder: Path, name: str) -> tuple[Record, Version]:
        record = state.records.get(os.fsencode(name), _UNKNOWN)
        now, changed_at = read_version(folder, name)
        if now.digest == record.seen:
            return record, now
        paths = [folder / name, now.real_path(folder, name)]
        by_person = not self.commands.may_have_changed(paths, changed_at)
        return record.after_change(name, now, by_person=by_person), now

    def _is_guarded(self, folder: Path, name: str) -> bool:
        """The homes of Covey and of the other agents are not a project's settings."""
        top = name.partition("/")[0]
        if top == ".covey":
            return folder / top != self._home.path and (
                not os.path.islink(folder / top) or (folder / top).resolve() != self._home.path
            )
        return top not in (".claude", ".codex") or folder != Path.home().resolve()

    def _state(self, folder: Path) -> FolderState:
        return _load(self._file(folder)) or FolderState(os.fsencode(folder))

    def _file(self, folder: Path) -> str:
        return f"{self._states}/{hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]}.msgpack"

    def _update_record(self, folder: Path, name: str, change: Callable[[Record], Record]) -> None:
        def update(state: FolderState, files: list[_File]) -> FolderState:
            records, key = _with_records(state, files).records, os.fsencode(name)
            return replace(state, records=records | {key: change(records.get(key, _UNKNOWN))})

        self._update(folder, update)

    def _update(
        self, folder: Path, change: "Callable[[FolderState, list[_File]], FolderState]"
    ) -> None:
        file = self._file(folder)
        try:
            with self._locked():
                state = self._state(folder)
                changed = change(state, self._judged(state, layout.GUARDED))
                if changed != state:
                    replace_file(Path(file), msgspec.msgpack.encode(changed), private=True)
        except OSError as error:
            message = f"Cannot save {file}: {error.strerror}."
            raise CoveyError("storage", message, ErrorDetails(file=file)) from error

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._home.create()
        os.makedirs(self._states, exist_ok=True)
        with open(f"{self._states}/lock", "ab") as lock, exclusive(lock):
            yield


_UNKNOWN = Record()

_File = tuple[str, Record, Version]
"""A name, its record as it stands now, and what is on disk."""


def _is_known(state: FolderState, folder: Path, name: str) -> bool:
    return os.fsencode(name) in state.records or bool(names_on_disk(folder, name))


def _with_records(state: FolderState, files: list[_File]) -> FolderState:
    records = {os.fsencode(name): record for name, record, _ in files if record != _UNKNOWN}
    return replace(state, records=state.records | records)


def _review(state: FolderState, files: list[_File]) -> Review:
    folder = Path(os.fsdecode(state.folder))
    changes = [
        Change(name, record.accepted, now, sorted(record.lifted_by(name, now)))
        for name, record, now in files
        if record.is_waiting and os.path.isdir(folder)  # No session can start in a missing one.
    ]
    shown = [(each.name, each.before.digest, each.after.digest, each.lifts) for each in changes]
    fingerprint = hashlib.sha256(ascii((folder, shown)).encode()).hexdigest()[:32]
    targets = [now.real_path(folder, name) for name, _, now in files if now.link]
    is_declined = state.declined == fingerprint
    return Review(folder, changes, fingerprint, is_declined, targets, is_known=bool(files))


def _load(file: str) -> FolderState | None:
    try:
        status = os.stat(file)
        return _decode(file, status.st_ino, status.st_ctime_ns, status.st_size)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, msgspec.DecodeError) as error:
        remedy = "Delete it, after a look at the project's settings, which then count as accepted."
        raise invalid(f"{file} cannot be read: {error}. {remedy}", file=file) from None


@lru_cache(maxsize=512)
def _decode(file: str, *stamp: int) -> FolderState:
    """The stamp only keys the cache."""
    return msgspec.msgpack.decode(Path(file).read_bytes(), type=FolderState)
