"""Lets a sandboxed command change the settings of git that run no program.

`git push -u`, `switch --track` and their kin replace `.git/config`, which must stay closed: the
person's own git would run whatever a command named there. So the command finds a link in its
place, which git follows to a private copy. When it has ended, Covey carries the harmless changes
over, and reports the others.
"""

import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from covey.machine.local.git import WITHOUT_USER_CONFIG
from covey.machine.local.paths import real
from covey.settings.storage import MAX_BYTES

INSIDE = "/dev/.covey-git"
"""Where the sandbox shows the copies. Its /dev is the one place where a folder can be added."""
LOCK_PATIENCE = 2.0

_HARMLESS = re.compile(
    r"""
    (user|author|committer)\.(name|email|useconfigonly|signingkey)
    | branch\.(autosetupmerge|autosetuprebase|sort)
    | branch\..+\.(merge|rebase|description|[a-z]+-merge-base|github-pr-[a-z-]+)
    | remote\..+\.(fetch|push|mirror|prune|prunetags|tagopt|promisor|partialclonefilter
                   |skipdefaultupdate|skipfetchall|followremotehead|gh-resolved)
    | submodule\.(active|recurse|.+\.(active|branch|ignore|shallow|fetchrecursesubmodules))
    | core\.(abbrev|autocrlf|commentchar|eol|filemode|ignorecase|logallrefupdates|longpaths
             |precomposeunicode|quotepath|repositoryformatversion|safecrlf|sparsecheckout
             |sparsecheckoutcone|symlinks|untrackedcache|whitespace)
    | (commit|tag)\.gpgsign | pull\.(rebase|ff) | push\.(default|autosetupremote|followtags)
    | fetch\.(prune|prunetags) | merge\.(ff|conflictstyle|renames|renamelimit)
    | rebase\.(autostash|autosquash|updaterefs) | diff\.(algorithm|renames|renamelimit|colormoved)
    | log\.(date|decorate) | init\.defaultbranch | gc\.auto | index\.sparse
    | (advice|color|rerere|status)\..+ | lfs\.(repositoryformatversion|.+\.(access|locksverify))
    """,
    re.VERBOSE,
)
_NAMES_A_REMOTE = re.compile(
    r"(remote|submodule)\..+\.(url|pushurl)|branch\..+\.(remote|pushremote)|remote\.pushdefault"
)
_NEEDS_A_HELPER = re.compile(r"[\w+.-]+::|(?!(file|git|https?|ssh)://)[\w+.-]+://|-")
"""Addresses for which git would run a helper program, or that it would take for an option."""
_GOES_WITH_ITS_SECTION = re.compile(r"(branch|remote|submodule)\..+\..+")

Entries = dict[str, list[str]]
"""The values of each key."""


class SettingsCopies:
    """The copies of one command, in a folder of their own. Every method blocks.

    `files/N` links to a real file, `before/N` is what it held, `copies/N` is the command's, and
    `links/N` is what gets mounted. So whoever finds the folder after a crash can finish the work.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def make(self, files: list[Path], redirects: list[Path]) -> None:
        folder = self._folder
        folder.mkdir(mode=0o700, parents=True)
        for part in ("files", "before", "copies", "links", "redirects"):
            (folder / part).mkdir()
        for name, file in enumerate(files):
            content = _read(file)
            (folder / f"before/{name}").write_bytes(content)
            (folder / f"copies/{name}").write_bytes(content)
            (folder / f"links/{name}").symlink_to(f"{INSIDE}/copies/{name}")
            (folder / f"files/{name}").symlink_to(file)
        for name, path in enumerate(redirects):
            (folder / f"redirects/{name}").symlink_to(path)

    def redirects(self) -> list[Path]:
        """The files that were not there before the command, and must not be there after it."""
        return [entry.readlink() for entry in self._folder.glob("redirects/*")]

    def sandbox_arguments(self) -> list[str]:
        # A bubblewrap within this one fails on a mounted link unless that is read-only already.
        return [
            *("--bind", f"{self._folder}/copies", f"{INSIDE}/copies"),
            *("--ro-bind", f"{self._folder}/links", f"{INSIDE}/links"),
        ]

    @staticmethod
    def mounting_program(files: list[Path]) -> list[str]:
        pairs = ((f"{INSIDE}/links/{name}", str(file)) for name, file in enumerate(files))
        program = str(Path(__file__).with_name("mount_links.py"))
        return [sys.executable, "-IS", program, *(word for pair in pairs for word in pair)]

    def save(self) -> list[str]:
        """Carry over what has changed since the last call. Says what was not saved."""
        problems = []
        for entry in sorted(self._folder.glob("files/*")):
            file, before = entry.readlink(), self._folder / "before" / entry.name
            try:
                old, new = _read(before), _read(self._folder / "copies" / entry.name)
                if new != old:
                    refused = _carry_over(file, old, new, self._folder / "draft")
                    before.write_bytes(new)
                    if refused:
                        keys = ", ".join(refused)[:500]
                        problems.append(
                            f"Git settings that may run a program were not saved: {keys}."
                        )
            except (OSError, subprocess.SubprocessError) as error:
                cause = getattr(error, "strerror", None) or "git cannot read it"
                problems.append(f"The change to {file} was not saved: {cause}.")
        return problems

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _carry_over(file: Path, old: bytes, new: bytes, draft: Path) -> list[str]:
    """Returns the keys that were left as they were."""
    before, after = _entries(old), _entries(new)
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    refused = [key for key in changed if not _is_harmless(file, key, after.get(key, []))]
    if len(refused) == len(changed):
        return refused
    with _locked(file):
        current = _read(file)
        if refused or current != old:
            draft.write_bytes(current)
            for key in [key for key in changed if key not in refused]:
                _config(["--file", str(draft), "--unset-all", "--", key], ok=(0, 5))
                for value in after.get(key, []):
                    _config(["--file", str(draft), "--add", "--", key, value])
            new = draft.read_bytes()
        _overwrite(file, new, len(current))
    return refused


def _is_harmless(file: Path, key: str, values: list[str]) -> bool:
    if _HARMLESS.fullmatch(key) or (not values and _GOES_WITH_ITS_SECTION.fullmatch(key)):
        return True
    if _NAMES_A_REMOTE.fullmatch(key):
        return not any(map(_NEEDS_A_HELPER.match, values))
    if re.fullmatch(r"submodule\..+\.update", key):
        return set(values) <= {"checkout", "merge", "none", "rebase"}
    if key == "core.worktree":  # git sets and unsets that of a submodule
        root, is_submodule, _ = str(file).partition("/.git/modules/")
        places = (real(file.parent / value) for value in values)
        return bool(is_submodule) and all(Path(root) in place.parents for place in places)
    if key == "extensions.worktreeconfig":  # it brings in files that a command may have made
        brought = [*file.parent.glob("config.worktree"), *file.parent.glob("*/*/config.worktree")]
        entries = (entry for each in brought for entry in _entries(_read(each)).items())
        return all(_HARMLESS.fullmatch(name) for name, _ in entries)
    return False


def _entries(content: bytes) -> Entries:
    entries: Entries = {}
    listing = _config(["--file", "-", "--no-includes", "--list", "-z"], content)
    for entry in listing.split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        entries.setdefault(key, []).append(value if has_value else "true")
    return entries


def _config(arguments: list[str], stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
    environment = {"PATH": os.environ.get("PATH", os.defpath), **WITHOUT_USER_CONFIG}
    argv = ["git", "config", *arguments]
    done = subprocess.run(argv, input=stdin, capture_output=True, cwd="/", env=environment)
    if done.returncode not in ok:
        raise subprocess.CalledProcessError(done.returncode, argv)
    return os.fsdecode(done.stdout)


def _read(file: Path) -> bytes:
    """A command may have put a link, a pipe or a huge file in the place of its copy."""
    with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
        status = os.fstat(stream.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise OSError(0, f"it is not a file of at most {MAX_BYTES:,} bytes")
        return stream.read(MAX_BYTES)


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """Hold the lock that git itself takes."""
    lock, deadline = Path(f"{file}.lock"), time.monotonic() + LOCK_PATIENCE
    while True:
        with suppress(FileExistsError):
            lock.touch(exist_ok=False)
            break
        if time.monotonic() > deadline:
            raise OSError(0, f"{lock} exists")
        time.sleep(0.01)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _overwrite(file: Path, content: bytes, old_size: int) -> None:
    """In place, because replacing a file takes away the mounts that close it to running jobs.

    Blank lines cover the rest of the old content, so that a crash leaves a valid file.
    """
    with open(os.open(file, os.O_WRONLY | os.O_NOFOLLOW), "wb") as stream:
        stream.write(content.ljust(old_size, b"\n"))
        stream.truncate(len(content))
        os.fsync(stream.fileno())
