"""The files that deny rules cover at this moment, and the masks that keep processes from them.

A hidden file is a device that cannot be opened. It never looks empty or deleted, so git fails on it
before it stages anything. For git to work all the same, it is told to ignore the hidden files that
it does not track, and a command that is nothing but git sees the tracked ones, as binary files.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from glob import glob
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.git import GitError, git
from covey.machine.local.paths import real
from covey.machine.local.policy import path_search
from covey.machine.local.policy.command_files import NamedFiles
from covey.machine.local.policy.command_paths import Places
from covey.machine.local.policy.git_changes import git_calls, is_git_alone
from covey.machine.local.policy.patterns import PathPattern, RestrictedPaths
from covey.machine.local.policy.rules import PATH_KINDS, Rule, RuleBook
from covey.machine.local.policy.shell_syntax import Script, parse
from covey.machine.local.policy.wrappers import programs
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.sandbox.masks import MaskError, Masks
from covey.machine.local.sandbox.repository import Repository, find_repository

MAX_MASKS = 1_000
"""bubblewrap's time grows with the square of its mounts, and is some seconds at this many."""
TRACKED_STUBS = 20
"""A hidden folder keeps this many tracked files, unreadable, so git sees none as deleted."""

_GAINS_PRIVILEGES = {"doas", "pkexec", "su", "sudo"}
_SSH_SETTINGS = ("/etc/ssh/ssh_config.d/*.conf", "/etc/crypto-policies/back-ends/openssh.config")
"""ssh refuses these unless root or the user owns them, and in a user namespace nobody does."""


class DeniedFiles(Struct, frozen=True, dict=True):
    boundaries: Boundaries
    rules: dict[Path, Rule]
    """The rule for each denied file or topmost folder, by its real path. `read` beats `edit`."""
    repositories: dict[Path, Repository]
    """The repository around each of those paths, if there is one."""
    tracked: list[Path]
    """The files at and below those paths that git tracks."""

    @classmethod
    async def find(
        cls, book: RuleBook, boundaries: Boundaries, named: NamedFiles | None = None
    ) -> "DeniedFiles":
        """Raises `MaskError` if the rules cover too many files or folders."""
        rules = await in_thread(_search, book, boundaries, named or NamedFiles())
        repositories = await in_thread(_repositories, rules)
        return cls(boundaries, rules, repositories, await _tracked(repositories))

    @cached_property
    def unreadable(self) -> list[Path]:
        return [path for path, rule in self.rules.items() if rule.kind == "read"]

    @cached_property
    def tracked_unreadable(self) -> list[Path]:
        hidden = set(self.unreadable)
        return [path for path in self.tracked if not hidden.isdisjoint((path, *path.parents))]

    def rule_for(self, path: Path) -> Rule:
        return next(self.rules[each] for each in (path, *path.parents) if each in self.rules)

    def masks_for_command(self, script: Script) -> Masks:
        """It blocks. The policy must already have judged what a git command would rewrite."""
        calls = git_calls(script)
        denied = self._without_git_folder() if calls else self
        if not (self.tracked and calls and is_git_alone(script)):
            return denied._masks([*denied.unreadable, *denied._stubs()], denied.rules)
        if any(call.rewrites_files for call in calls):
            untracked = [path for path in denied.rules if not denied._tracked_in(path)]
            return denied._masks(denied._untracked_unreadable(), untracked)
        return self.masks_for_agent()

    def masks_for_agent(self) -> Masks:
        """One view must serve all of an agent's commands, so git sees what it tracks. It blocks."""
        denied = self._without_git_folder()
        return denied._masks(denied._untracked_unreadable(), denied.rules)

    def is_needed_by_git(self, path: Path) -> bool:
        return ".git" in path.parts or bool(self._tracked_in(path))

    def _without_git_folder(self) -> "DeniedFiles":
        """People deny `.git` to keep an agent's hands out of it, and still want it to commit."""
        rules = {path: rule for path, rule in self.rules.items() if ".git" not in path.parts}
        return DeniedFiles(self.boundaries, rules, self.repositories, self.tracked)

    def _stubs(self) -> list[Path]:
        tracked = [self._tracked_in(path)[:TRACKED_STUBS] for path in self.unreadable]
        return [path for files in tracked for path in files if not path.is_symlink()]

    def _masks(self, hidden: Iterable[Path], read_only: Iterable[Path]) -> Masks:
        masks = Masks(
            {path: self.rule_for(path).text for path in hidden},
            {path: self.rule_for(path).text for path in read_only},
            self._pinned(),
            self._replaced() if self.rules else {},
        )
        if len(masks.hidden | masks.read_only) > MAX_MASKS:
            raise _too_many(list((masks.hidden | masks.read_only).values()))
        return masks

    def _tracked_in(self, path: Path) -> list[Path]:
        return self._tracked_by_folder.get(path, [])

    @cached_property
    def _tracked_by_folder(self) -> dict[Path, list[Path]]:
        below = defaultdict(list)
        for file in self.tracked:
            for path in (file, *file.parents):
                below[path].append(file)
        return below

    def _untracked_unreadable(self) -> Iterator[Path]:
        pending = list(self.unreadable)
        while pending:
            path = pending.pop()
            if not self._tracked_in(path):
                yield from [] if path.is_symlink() else [path]
            elif path.is_dir() and not path.is_symlink():
                pending += path.iterdir()

    def _pinned(self) -> list[Path]:
        """The folders that may not be renamed, since their files would then escape a rule.

        A rule with a bare name finds its file wherever that is moved, and needs none.
        """
        cwd = self.boundaries.cwd
        return [
            folder
            for path, rule in self.rules.items()
            if not _matches(rule, cwd / "elsewhere" / path.name)
            for folder in path.parents
            if folder.is_relative_to(cwd)
        ]

    def _replaced(self) -> dict[Path, Path]:
        additions: defaultdict[Path, str] = defaultdict(str)
        for path in self.unreadable:
            if repository := self.repositories.get(path):
                name = _git_pattern(path.relative_to(repository.entry.parent))
                additions[repository.common / "info/exclude"] += f"\n{name}"
                if self._tracked_in(path):
                    binary = f"\n{name} -diff\n{name}/** -diff"
                    additions[repository.common / "info/attributes"] += binary
        if os.geteuid() != 0:
            additions.update(
                {real(Path(it)): "" for name in _SSH_SETTINGS for it in sorted(glob(name))}
            )
        replaced = {}
        for file, addition in additions.items():
            with suppress(OSError):  # git or ssh then fails aloud, and the masks still hold
                replaced[file] = self._copy(file, os.fsencode(f"{addition}\n"))
        return replaced

    def _copy(self, file: Path, addition: bytes) -> Path:
        """A copy of a file with `addition` at its end, to be mounted over it.

        A mount needs a file to cover, so a missing one is created empty, which git ignores.
        """
        if real(file) != file or (file.exists() and not file.is_file()):
            raise OSError(f"{file} is no plain file, and a command may have planted it")
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            file.touch()
        content = file.read_bytes() + addition
        copy = self.boundaries.outputs / "masks" / hashlib.sha256(content).hexdigest()[:32]
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (copy.exists() and copy.read_bytes() == content):
            copy.touch(mode=0o600)
            copy.write_bytes(content)
        return copy


async def masks_for(
    settings: LocalSettings, boundaries: Boundaries, command: str, confined: bool
) -> Masks:
    """The masks for a command that may run. Raises `MaskError`."""
    book = await in_thread(RuleBook.load, settings, boundaries.cwd)
    if not book.denies_paths:
        return Masks()
    script, named = await in_thread(read_command, command, boundaries.cwd)
    if not confined and gains_privileges(script):
        return Masks()
    denied = await DeniedFiles.find(book, boundaries, named)
    return await in_thread(denied.masks_for_command, script)


def rules_for_link_targets(book: RuleBook) -> list[Rule]:
    """A rule that matches a link binds what it leads to, and tools judge only that. It blocks."""
    selected = list(book.select("deny", PATH_KINDS, PathPattern))
    try:
        paths = path_search.candidates([pattern for _, pattern in selected], book.cwd)
    except MaskError:
        return []
    return [
        replace(rule, pattern=RestrictedPaths(".", real(link)))
        for link in sorted(filter(os.path.islink, paths))
        for rule, pattern in selected
        if pattern.matches(link)
    ]


def read_command(text: str, cwd: Path) -> tuple[Script, NamedFiles]:
    script = parse(text)
    return script, NamedFiles.of(text, script, Places.of(script, cwd))


def gains_privileges(script: Script) -> bool:
    """Whether it runs `sudo` or the like. Masks break those, so the policy asks instead."""
    names = {os.path.basename(command[0].text or "") for command in programs(script)}
    return os.geteuid() != 0 and bool(names & _GAINS_PRIVILEGES)


def _search(book: RuleBook, boundaries: Boundaries, named: NamedFiles) -> dict[Path, Rule]:
    selected = sorted(book.select("deny", PATH_KINDS, PathPattern), key=lambda it: it[0].kind)
    folders = [*boundaries.writable, *(descent.folder for descent in named.descents)]
    paths = path_search.candidates([pattern for _, pattern in selected], boundaries.cwd, folders)
    paths.update(filter(os.path.exists, [*named.read, *named.other, *named.in_code]))
    found: dict[Path, Rule] = {}
    for rule, pattern in selected:  # `read` comes last, and wins
        found |= {real(path): rule for path in paths if pattern.matches(path)}
    topmost = {
        path: rule
        for path, rule in sorted(found.items())
        if not any(found[it].kind in ("read", rule.kind) for it in path.parents if it in found)
        and (path.is_file() or path.is_dir())
    }
    if len(topmost) > MAX_MASKS:
        raise _too_many([rule.text for rule in topmost.values()])
    return topmost


def _too_many(rules: Sequence[str]) -> MaskError:
    return MaskError(
        f"the user's deny rules cover over {MAX_MASKS:,} separate files, most of them by "
        f"{max(set(rules), key=rules.count)}. The user must name their folders instead"
    )


def _matches(rule: Rule, path: Path) -> bool:
    return isinstance(rule.pattern, PathPattern) and rule.pattern.matches(path)


def _repositories(paths: Iterable[Path]) -> dict[Path, Repository]:
    by_folder = {folder: find_repository(folder) for folder in {path.parent for path in paths}}
    return {path: found for path in paths if (found := by_folder[path.parent])}


async def _tracked(repositories: dict[Path, Repository]) -> list[Path]:
    by_root = defaultdict(list)
    for path, repository in repositories.items():
        by_root[repository.entry.parent].append(path)
    tracked = []
    for root, paths in by_root.items():
        with suppress(GitError):  # git cannot work there for a command either
            listed = await git("--literal-pathspecs", "ls-files", "-z", "--", *paths, cwd=root)
            tracked += [root / name for name in listed.fields]
    return tracked


def _git_pattern(path: Path) -> str:
    """A pattern for just that path. White space would end the pattern, so `?` stands for it."""
    return "/" + re.sub(r"\s", "?", re.sub(r"[*?\[\\]", r"\\\g<0>", str(path)))
