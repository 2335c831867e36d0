"""Telling from a command's text that what it does cannot be undone, so that it asks first.

It catches the usual spellings. What a script does unseen is for the sandbox and the copies to undo.
"""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.common.worktree_paths import worktree_around
from covey.machine.errors import FileError
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.coverage import not_held
from covey.machine.local.checkpoints.ignored_files import is_build_output
from covey.machine.local.git import GitError
from covey.machine.local.paths import spell
from covey.machine.local.policy.invocations import Invocation, Options, TooLongError, invocations
from covey.machine.local.policy.irreversible_git import (
    Effects,
    GitCommand,
    local_effects,
    loss_on_remote,
)
from covey.machine.local.policy.patterns import CommandPattern
from covey.machine.local.policy.rules import RuleBook
from covey.machine.local.policy.verdicts import BY_FULL, Allow, AskFirst, Deny, Doubt, Verdict
from covey.machine.local.programs import output_of
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.sandbox.repository import find_repository
from covey.machine.local.worktrees.checkout import Checkout, find_repository_at
from covey.machine.needs import RunCommand
from covey.protocol.asks import Approval
from covey.protocol.base import Mode

CANNOT_BE_UNDONE = "This cannot be undone"
FIND_SECONDS = 10

_TOO_LONG = "The command, with its loops written out, is too long to check what it would delete."
_DELETERS = ("rm", "unlink", "shred", "rimraf")
_MAY_DESTROY = re.compile(
    r"\b(rm|unlink|shred|rimraf|find|rsync|mv|cp|dd|truncate|git|(ba|da|z)?sh)\b"
)
_REDIRECTS = re.compile(r"(?<![>2&=-])>(?![>&]|\s*/dev/)")
_HISTORY = ("HEAD", "git-crypt", "lfs", "logs", "modules", "objects", "packed-refs", "refs")
"""What a git directory cannot do without. A stale lock or a broken index may go."""
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_PRINTS = ("-delete", "-print", "-print0", "-ls")
_FIND_USES_FILES = re.compile(r"-(fls|fprint.*|files0-from)")


class LossJudge(Struct, frozen=True):
    boundaries: Boundaries
    settings: LocalSettings
    rules: RuleBook

    async def review(self, tool: str, need: RunCommand, mode: Mode, verdict: Verdict) -> Verdict:
        """The verdict of the mode and the rules, made stricter if the command would lose work."""
        if isinstance(verdict, Deny) or verdict.confinement == "read-only":
            return verdict
        is_confined = verdict.confinement != "none"
        objection = await self._objection(need, may_lose=mode == "full", is_confined=is_confined)
        if not isinstance(objection, Doubt):
            return objection or verdict
        if isinstance(verdict, Allow):
            approval = Approval(tool, "command", need.command, objection.why)
            return AskFirst(approval, verdict.confinement, BY_FULL)
        why = f"{objection.why} {verdict.approval.why}"
        approval = replace(verdict.approval, why=why, rules=[])
        return replace(verdict, approval=approval, flag=verdict.flag and BY_FULL)

    async def _objection(
        self, need: RunCommand, *, may_lose: bool, is_confined: bool
    ) -> Deny | Doubt | None:
        """With `may_lose`, as in `full` mode, only a loss in another session's worktree counts."""
        command = need.command
        unquoted = re.sub(r"""['"\\]""", "", command)
        if not (_MAY_DESTROY.search(unquoted) or _REDIRECTS.search(unquoted)):
            return None
        worktrees = await in_thread(self._others_worktrees)
        if may_lose and not worktrees:
            return None
        try:
            script = await in_thread(invocations, command, self.boundaries.cwd, self._is_in_folders)
        except TooLongError:
            return Deny(f"{_TOO_LONG} Split it up.") if may_lose else Doubt(_TOO_LONG)
        doubt = None
        earlier: list[GitCommand] = []
        for invocation in script:
            # A command for which git or the disk has no answer will hardly get further itself.
            with suppress(GitError, OSError):
                effects = await self._effects(invocation, script, earlier)
                if denial := _denial(effects.deleted, worktrees):
                    return denial
                if may_lose or doubt or self._is_allowed(invocation, need):
                    continue
                if is_confined and await in_thread(self._is_stopped, invocation, effects):
                    continue
                if loss := effects.loss or await self._loss(effects):
                    doubt = Doubt(f"{CANNOT_BE_UNDONE}: it {loss}.")
        return doubt

    def _others_worktrees(self) -> list[Path]:
        own = worktree_around(self.boundaries.cwd)
        found = (it for folder in self.boundaries.worktree_folders() for it in folder.glob("*"))
        return sorted(it for it in found if worktree_around(it) == it != own)

    def _is_stopped(self, invocation: Invocation, effects: Effects) -> bool:
        """Whether the sandbox will stop this attempt to overwrite or rename `.git`.

        It does not stop a move out of the checkout, which copies the files and deletes them.
        """
        own = find_repository(self.boundaries.cwd)
        if own is None or effects.deleted != [own.entry] or invocation.program not in ("mv", ">"):
            return False
        return invocation.path(invocation.arguments[-1]).is_relative_to(own.entry.parent)

    def _is_allowed(self, invocation: Invocation, need: RunCommand) -> bool:
        """Whether an allow rule names the drastic part: `git push -f *`, but not `git push *`."""
        program, arguments = invocation.program, invocation.arguments
        start = takewhile(lambda word: word.startswith("-"), arguments)
        harmless = [program, *(arguments[:1] if program == "git" else start), "\0"]
        kind = "unsandboxed" if need.outside_sandbox else "bash"
        return any(
            rule.matches([program, *arguments]) and not rule.matches(harmless)
            for _, rule in self.rules.select("allow", (kind,), CommandPattern)
        )

    async def _effects(
        self, invocation: Invocation, script: list[Invocation], earlier: list[GitCommand]
    ) -> Effects:
        if invocation.program == "git":
            command = await GitCommand.of(invocation)
            before = [*earlier]
            earlier.append(command)
            if loss := loss_on_remote(command):
                return Effects(loss)
            is_ours = await in_thread(self._is_of_the_session, command.folder)
            return await local_effects(command, before) if is_ours else Effects()

        listed: list[Path] = []
        if invocation.program == "find" and "-delete" in invocation.arguments:
            listed = await _listed_by(invocation)
        elif invocation.program in _DELETERS and invocation.takes_listed:
            listed = [path for each in script for path in await _listed_by(each)]
        return await in_thread(_effects_on_files, invocation, listed)

    def _is_of_the_session(self, folder: Path) -> bool:
        """Whether a folder is the session's, or of its repository. A scratch clone is neither."""
        if self._is_in_folders(folder):
            return not self.boundaries.is_hidden(folder)
        own, other = find_repository(self.boundaries.cwd), find_repository(folder)
        return own is not None and other is not None and own.common == other.common

    async def _loss(self, effects: Effects) -> str:
        if not (effects.deleted or effects.overwritten):
            return ""
        if effects.deleted and (history := await self._lost_history(effects.deleted)):
            return history
        config = (await in_thread(self.settings.config, self.boundaries.cwd)).checkpoints
        if not config.enabled:
            return ""
        at_risk = await in_thread(self._at_risk, effects, config.max_file_bytes)
        lacking = await not_held(at_risk, self.boundaries, config) if at_risk else {}
        if path := await _first_not_in_git(sorted(lacking)):
            return f"destroys {self._name(path)}, of which there is no copy, since {lacking[path]}"
        return ""

    def _at_risk(self, effects: Effects, max_file_bytes: int) -> list[Path]:
        """To overwrite a file is everyday work, so only a large one is looked into."""
        large = [
            path
            for path in effects.overwritten
            if path.is_file() and path.suffix != ".log" and path.stat().st_size > max_file_bytes
        ]
        cwd = self.boundaries.cwd
        paths = [cwd if cwd.is_relative_to(it) else it for it in (*effects.deleted, *large)]
        return [
            path
            for path in dict.fromkeys(paths)
            if self._is_in_folders(path) and ".git" not in path.parts and not is_build_output(path)
        ]

    def _is_in_folders(self, path: Path) -> bool:
        """Whether it is in the session's folder or an added one. The rest is scratch or closed."""
        cwd = self.boundaries.cwd
        is_open = any(map(path.is_relative_to, (cwd, *self.boundaries.writable)))
        return is_open and worktree_around(path) in (None, worktree_around(cwd))

    async def _lost_history(self, deleted: list[Path]) -> str:
        own = await in_thread(find_repository, self.boundaries.cwd)
        for git_directory in await in_thread(self._git_directories_hit, deleted):
            if own and git_directory in (own.common, own.entry):
                return f"removes history from {self._name(git_directory)}"
            if repository := await in_thread(find_repository_at, git_directory.parent):
                checkout = await Checkout.open(git_directory.parent, None, repository)
                if (await checkout.git("rev-list", "-1", "--all", "--not", "--remotes")).text:
                    return f"removes {self._name(git_directory)}, whose commits are not all pushed"
        return ""

    def _git_directories_hit(self, deleted: list[Path]) -> list[Path]:
        cwd = self.boundaries.cwd
        own = find_repository(cwd)
        hit = []
        for path in deleted:
            around = [it for it in path.parents if it.name == ".git" and self._is_in_folders(it)]
            known = [*around, *([own.common, own.entry] if own else [])]
            hit += [folder for folder in known if _takes_history(path, folder)]
            if self._is_in_folders(inside := cwd if cwd.is_relative_to(path) else path):
                hit += _git_directories_below(inside)
        return list(dict.fromkeys(hit))

    def _name(self, path: Path) -> str:
        cwd = self.boundaries.cwd
        return spell(path.relative_to(cwd) if cwd in path.parents else path)


def _denial(deleted: list[Path], worktrees: list[Path]) -> Deny | None:
    doomed = set(deleted)
    for root in worktrees:
        if not doomed.isdisjoint([root, root / ".git", *root.parents]):
            return Deny(
                f"Not run: it would delete {root}, the worktree of another session. Leave "
                f"{root.parent} out, or have that worktree discarded first."
            )
    return None


def _effects_on_files(invocation: Invocation, listed: list[Path]) -> Effects:
    options = Options.read(invocation.arguments)
    paths = [invocation.path(name) for name in options.operands if name]
    match invocation.program:
        case "rm" | "rimraf" | "unlink" | "shred":
            is_deep = invocation.program == "rimraf" or options.has("-r", "-R", "--recursive")
            return Effects(deleted=_existing([*paths, *listed], folders_too=is_deep))
        case "find":
            return Effects(deleted=_existing(listed, folders_too=False))
        case "rsync" if any(flag.startswith("--del") for flag in options.flags) and paths:
            if not options.has("-n", "--dry-run"):
                return Effects(deleted=_existing(_unmatched(invocation, options), folders_too=True))
        case "mv" | "cp" if len(paths) > 1:
            *sources, target = paths
            replaced = [target / it.name for it in sources] if target.is_dir() else [target]
            # To move git's own files away is to remove them from the repository.
            moved = [it for it in sources if invocation.program == "mv" and ".git" in it.parts]
            is_careful = options.has("-n", "--no-clobber", "-b", "--backup")
            return Effects("", _existing(moved, folders_too=True), [] if is_careful else replaced)
        case "truncate" | ">":
            return Effects("", [it for it in paths if ".git" in it.parts and it.exists()], paths)
        case "dd":
            outputs = [name[3:] for name in options.operands if name.startswith("of=")]
            return Effects(overwritten=[*map(invocation.path, outputs)])
    return Effects()


def _existing(paths: list[Path], *, folders_too: bool) -> list[Path]:
    """The paths whose removal would lose something, which a link or an empty folder does not."""
    return [
        path
        for path in paths
        if not path.is_symlink()
        if path.is_file() or (folders_too and path.is_dir() and any(path.iterdir()))
    ]


def _unmatched(rsync: Invocation, options: Options) -> list[Path]:
    """What `rsync --delete` removes at the top of its target."""
    *_, source, target = ["", *options.operands]
    folder = rsync.path(f"{target}/{os.path.basename(source)}/")
    if not source or not folder.is_dir():
        return []
    spared = {word.rpartition("=")[2].strip("/") for word in rsync.arguments}
    absent = (it for it in folder.iterdir() if not os.path.lexists(rsync.path(source) / it.name))
    return [path for path in absent if path.name not in spared]


async def _listed_by(invocation: Invocation) -> list[Path]:
    """The paths that a command would print, or act on."""
    if invocation.program == "find":
        names = await _try_find(invocation)
    elif invocation.program in ("echo", "printf"):
        names = invocation.arguments
    elif invocation.program == "ls":
        names = await in_thread(lambda: list(_names_from_ls(invocation)))
    else:
        return []
    return await in_thread(lambda: [invocation.path(name) for name in names if name])


def _names_from_ls(ls: Invocation) -> Iterator[str]:
    options = Options.read(ls.arguments)
    for name in options.operands or ["."]:
        if options.has("-d") or not ls.path(name).is_dir():
            yield name
        else:
            inside = os.listdir(ls.path(name))
            yield from (f"{name}/{it}" for it in inside if it[0] != "." or options.has("-a", "-A"))


async def _try_find(find: Invocation) -> list[str]:
    """Run it with every action turned into `-print0`, so that it changes nothing."""
    trial = []
    words = iter(find.arguments)
    for word in words:
        if _FIND_USES_FILES.fullmatch(word):
            return []
        if word in _FIND_RUNS:
            list(takewhile(lambda it: it not in (";", "+"), words))
        elif word == "-printf":
            next(words, None)
        trial.append("-print0" if word in (*_FIND_RUNS, *_FIND_PRINTS, "-printf") else word)
    if "-print0" not in trial:
        trial.append("-print0")
    found = bytearray()
    with suppress(TimeoutError, FileError):
        async with asyncio.timeout(FIND_SECONDS), output_of(["find", *trial], find.folder) as out:
            while piece := await out.read(1 << 16):
                found += piece
    return os.fsdecode(bytes(found)).split("\0")[:-1]


def _takes_history(path: Path, git_directory: Path) -> bool:
    if git_directory.is_relative_to(path):
        return True
    if not path.is_relative_to(git_directory) or path.suffix == ".lock":
        return False
    return path.relative_to(git_directory).parts[0] in _HISTORY


def _git_directories_below(path: Path) -> Iterator[Path]:
    if path.name == ".git":
        yield path
    elif not is_build_output(path):
        for folder, children, _ in os.walk(path):
            if ".git" in children:
                yield Path(folder, ".git")
            children[:] = [name for name in children if not is_build_output(Path(folder, name))]


async def _first_not_in_git(paths: list[Path]) -> Path | None:
    """The first of the paths that holds something which git could not check out again."""
    changed: dict[Path, set[Path]] = {}
    for path in paths:
        repository = await in_thread(find_repository, path)
        if repository is None:
            return path
        root = repository.entry.parent
        if root not in changed:
            checkout = await Checkout.open(root, None, repository)
            options = ("--modified", "--others", "--directory", "--no-empty-directory")
            changed[root] = {
                root / it for it in (await checkout.git("ls-files", "-z", *options)).fields
            }
        is_in_changed = not changed[root].isdisjoint([path, *path.parents])
        if is_in_changed or any(it.is_relative_to(path) for it in changed[root]):
            return path
    return None
