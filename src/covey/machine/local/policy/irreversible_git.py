"""What a git command would drop: history on a remote, commits on no other branch, and files."""

import codecs
import os
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.git import git
from covey.machine.local.paths import spell
from covey.machine.local.policy.git_changes import GitCall
from covey.machine.local.policy.invocations import Invocation, Options
from covey.machine.local.sandbox.repository import find_repository
from covey.machine.local.worktrees.checkout import Checkout

_OPTIONS_WITH_VALUE = {
    "clean": ("-e", "--exclude"),
    "merge": ("-m",),
    "push": ("-o", "--push-option"),
    "restore": ("-s", "--source"),
    "update-ref": ("-m",),
}
_JUDGED = {
    *("branch", "checkout", "clean", "filter-repo", "gc", "prune", "push", "reflog", "reset"),
    *("restore", "rm", "stash", "switch", "tag", "update-ref", "worktree"),
}
_FORCE = ("-f", "--force")
_DROP_NOTHING = {
    *("add", "am", "apply", "blame", "cat-file", "cherry-pick", "clone", "commit", "config"),
    *("describe", "diff", "fetch", "grep", "init", "log", "ls-files", "merge", "merge-base", "mv"),
    *("pull", "rebase", "remote", "rev-list", "rev-parse", "revert", "show", "status", "submodule"),
}
"""Common commands, which need not be looked up as aliases."""


class Effects(Struct):
    loss: str = ""
    """What is lost for certain, in words that follow "it"."""
    deleted: list[Path] = []
    overwritten: list[Path] = []


class GitCommand(Struct, frozen=True):
    name: str
    arguments: list[str]
    folder: Path
    takes_listed: bool

    @classmethod
    async def of(cls, invocation: Invocation) -> "GitCommand":
        """Look past the options before the subcommand, and through an alias."""
        call = GitCall.parse(invocation.arguments) or GitCall(".", "status", ())
        folder, aliases = call.folder, {}
        for option, value in call.leading:
            if option == "--git-dir":
                folder = os.path.join(call.folder, value)
            elif option == "-c":
                key, _, meaning = value.partition("=")
                aliases[key.removeprefix("alias.")] = meaning
        place = invocation.folder
        if folder != ".":
            place = await in_thread(invocation.path, f"{folder}/")
        name, arguments = call.subcommand, [word or "" for word in call.arguments]
        if name not in _DROP_NOTHING and name not in _JUDGED:
            meaning = aliases.get(name) or await _alias(name, place)
            name, *arguments = [*_split(meaning.removeprefix("!git ")), *arguments] or [name]
        return cls(name, arguments, place, invocation.takes_listed)

    @property
    def options(self) -> Options:
        return Options.read(self.arguments, _OPTIONS_WITH_VALUE.get(self.name, ()))


def loss_on_remote(command: GitCommand) -> str:
    options = command.options
    if command.name != "push" or options.has("-n", "--dry-run"):
        return ""
    if options.has(*_FORCE, "--force-with-lease", "--mirror") or _starts(options.operands, "+"):
        return "is a forced push, which can replace commits on the remote"
    names = [name for name in options.operands if name != ":"]
    if options.has("-d", "--delete", "--prune") or _starts(names, ":"):
        return "deletes a branch or a tag on the remote"
    return ""


async def local_effects(command: GitCommand, earlier: Sequence[GitCommand]) -> Effects:
    """`earlier` come before it in the same script, and may put its commits in a safe place."""
    if command.name not in _JUDGED or command.name == "push":
        return Effects()
    repository = await in_thread(find_repository, command.folder)
    if repository is None:
        return Effects()
    checkout = await Checkout.open(repository.entry.parent, None, repository)
    return await _Judge(command, command.options, checkout, earlier).effects()


class _Judge(Struct, frozen=True):
    command: GitCommand
    options: Options
    checkout: Checkout
    earlier: Sequence[GitCommand]

    async def effects(self) -> Effects:
        if self.command.name == "worktree":
            is_removal = self.options.operands[:1] == ["remove"]
            return await self._worktree_removal() if is_removal else Effects()
        if self.command.name == "clean":
            is_trial = self.options.has("-n", "--dry-run")
            return Effects(deleted=[] if is_trial else await self._cleaned())
        loss = self._erased_history() or await self._dropped_commits()
        return Effects(loss, overwritten=await self._overwritten())

    def _erased_history(self) -> str:
        match [self.command.name, *self.options.operands[:1]]:
            case ["reflog", "expire" | "delete" | "drop"] | ["prune" | "filter-repo", *_]:
                erases = not self.options.has("-n", "--dry-run", "--analyze")
            case ["gc", *_]:
                erases = not {"--prune=now", "--prune=all"}.isdisjoint(self.command.arguments)
            case _:
                erases = False
        return "erases history that git could still bring back" if erases else ""

    async def _dropped_commits(self) -> str:
        options, operands = self.options, self.options.operands
        match [self.command.name, *operands[:1]]:
            case ["branch", *_]:
                return await self._branch()
            case ["tag", *_] if options.has("-d", "--delete"):
                return await self._dropping([f"refs/tags/{name}" for name in operands])
            case ["update-ref", ref]:
                replacements = [] if options.has("-d") else operands[1:2]
                return await self._in_use_elsewhere(ref) or await self._dropping(
                    [ref], replacements
                )
            case ["checkout" | "switch", name] if options.has("-B", "-C", "--force-create"):
                ref, start = f"refs/heads/{name}", operands[1:] or ["HEAD"]
                return await self._in_use_elsewhere(ref) or await self._dropping([ref], start)
            case ["reset", _] if options.has("--hard", "--keep", "--merge"):
                return await self._reset()
            case ["stash", "drop" | "clear"]:
                return await self._stash()
        return ""

    async def _overwritten(self) -> list[Path]:
        options = self.options
        match self.command.name:
            case "reset" if options.has("--hard"):
                return await self._modified([])
            case "checkout" | "switch" if options.has(*_FORCE, "--discard-changes"):
                return await self._modified([])
            case "checkout" | "restore" | "rm" if options.operands:
                is_index_only = options.has("--cached") or options.flags in ({"-S"}, {"--staged"})
                return [] if is_index_only else await self._modified(options.operands)
        return []

    async def _branch(self) -> str:
        options = self.options
        refs = [f"refs/heads/{name}" for name in options.operands]
        if options.has("-r", "--remotes"):
            return ""
        if options.has("-D") or (options.has("-d", "--delete") and options.has(*_FORCE)):
            if self.command.takes_listed:
                refs += await self._listed_branches()
            return await self._dropping(refs)
        if options.has("-M", "-C") or (options.has("-m", "-c") and options.has(*_FORCE)):
            return await self._dropping(refs[-1:], options.operands[:-1] or ["HEAD"])
        if options.has(*_FORCE):
            return await self._dropping(refs[:1], options.operands[1:] or ["HEAD"])
        return ""

    async def _listed_branches(self) -> list[str]:
        """All branches that a pipe may supply. The current one cannot be deleted."""
        if any(it.options.has("--merged") for it in self.earlier):
            return []
        listing = await self.checkout.git("for-each-ref", "--format=%(refname)", "refs/heads")
        current = f"refs/heads/{await self._current_branch()}"
        return [ref for ref in listing.text.split() if ref != current]

    async def _reset(self) -> str:
        if any(map(_marks_head, self.earlier)):
            return ""
        branch = await self._current_branch()
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        return await self._dropping([ref], self.options.operands[:1])

    async def _current_branch(self) -> str:
        for command in reversed(self.earlier):
            if command.name in ("checkout", "switch") and "--" not in command.arguments:
                for name in command.options.operands[:1]:
                    if await self.checkout.find(f"refs/heads/{name}"):
                        return name
        return await self.checkout.branch()

    async def _dropping(self, refs: list[str], replacements: Sequence[str] = ()) -> str:
        """What is lost if these refs go, or come to point at `replacements`."""
        merged = {name for it in self.earlier if it.name == "merge" for name in it.options.operands}
        kept = [found for name in replacements if (found := await self.checkout.find(name))]
        others = [*(f"--exclude={ref}" for ref in (*refs, "refs/stash")), "--glob=refs/*"]
        for ref in refs:
            name = ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
            if name not in merged and (tip := await self.checkout.find(ref)):
                only_here = await self.checkout.git("rev-list", "-1", tip, "--not", *kept, *others)
                if only_here.text:
                    return f"drops commits of {spell(name)} that are neither merged nor pushed"
        return ""

    async def _in_use_elsewhere(self, ref: str) -> str:
        """Other git commands refuse to move a branch from under another checkout."""
        listing = (await self.checkout.git("worktree", "list", "--porcelain")).text.splitlines()
        if f"branch {ref}" in listing and ref != f"refs/heads/{await self.checkout.branch()}":
            return f"moves {spell(ref)}, which another checkout is on"
        return ""

    async def _stash(self) -> str:
        is_applied = any(it.name == "stash" and "apply" in it.arguments for it in self.earlier)
        if not await self.checkout.find("refs/stash") or (
            is_applied and "drop" in self.options.operands
        ):
            return ""
        return "drops stashed changes, which are on no branch"

    async def _modified(self, pathspecs: list[str]) -> list[Path]:
        listing = ("ls-files", "-z", "--modified", "--full-name", "--", *pathspecs)
        found = await self.checkout.git("-C", self.command.folder, *listing, ok=(0, 128))
        return [self.checkout.root / name for name in found.fields]

    async def _cleaned(self) -> list[Path]:
        """What `git clean` would remove, found by running the same command with `--dry-run`."""
        options, words = self.options, self.command.arguments
        letters = "".join(word[1:] for word in words if word[:1] == "-" and word[:2] != "--")
        trial = [f"-{letter}" for letter in letters if letter in "dfxX"]
        trial += [word for word in words if word == "--force" or word.startswith("--exclude=")]
        pairs = pairwise(words)
        trial += [f"--exclude={value}" for flag, value in pairs if flag in ("-e", "--exclude")]
        folder = self.command.folder
        told = await self.checkout.git("-C", folder, "clean", "-n", *trial, "--", *options.operands)
        lines = (line for line in told.stdout.splitlines() if line.startswith(b"Would remove "))
        names = (_unquoted(line.removeprefix(b"Would remove ")) for line in lines)
        return [_normal(folder / name) for name in names]

    async def _worktree_removal(self) -> Effects:
        """Git accepts the end of a worktree's path for the whole."""
        names = self.options.operands[1:]
        listing = (await self.checkout.git("worktree", "list", "--porcelain")).text.splitlines()
        roots = [Path(it.removeprefix("worktree ")) for it in listing if it.startswith("worktree ")]
        places = {_normal(self.command.folder / name) for name in names}
        named = [
            root
            for root in roots[1:]
            if root in places or any(str(root).endswith(f"/{name}") for name in names)
        ]
        for root in named if self.options.has(*_FORCE) else ():
            changes = ("ls-files", "--modified", "--others", "--exclude-standard")
            if (await (await Checkout.open(root)).git(*changes)).text:
                return Effects(f"drops the uncommitted work in {spell(root)}", named)
        return Effects(deleted=named)


async def _alias(name: str, folder: Path) -> str:
    if not await in_thread(folder.is_dir):
        return ""
    return (await git("config", "--get", f"alias.{name}", cwd=folder, ok=range(129))).text


def _split(alias: str) -> list[str]:
    try:
        return shlex.split(alias)
    except ValueError:
        return []


def _marks_head(command: GitCommand) -> bool:
    """Whether it leaves another name on the current commit, or pushes it."""
    if command.name in ("branch", "tag"):
        return len(command.options.operands) == 1 and not command.options.flags
    if command.name in ("checkout", "switch"):
        return command.options.has("-b", "-c", "--create")
    return command.name == "push"


def _starts(words: list[str], prefix: str) -> bool:
    return any(word.startswith(prefix) for word in words)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _unquoted(name: bytes) -> str:
    """Git prints an unusual name in quotes, with the escapes of C."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)
