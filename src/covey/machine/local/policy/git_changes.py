"""The git commands in a script, and which files of the work tree each would rewrite.

Git replaces files one by one, so a read-only file among them would leave a checkout half done.
The policy must know of a denied one beforehand. In doubt, this names too many files.
"""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from covey.machine.local.git import git, without_own_filters
from covey.machine.local.policy import read_only
from covey.machine.local.policy.shell_syntax import Command, Script
from covey.machine.local.policy.wrappers import programs, without_timer

_MOVES_HEAD = {"checkout", "switch", "reset", "merge", "rebase", "cherry-pick", "revert"}
_UNFORESEEABLE = {"am", "apply", "bisect", "checkout-index", "read-tree", "sparse-checkout"}
_REWRITES = {*_MOVES_HEAD, *_UNFORESEEABLE, "mv", "pull", "restore", "rm", "stash"}
_READS_FILES = {*_REWRITES, "add", "commit", "diff", "status"}
_LEAVES_FILES_ALONE = {
    *("branch", "config", "describe", "fetch", "grep", "log", "ls-files", "merge-base", "push"),
    *("reflog", "remote", "rev-list", "rev-parse", "shortlog", "show", "tag"),
}
_OTHER_REPOSITORY = {"--git-dir", "--work-tree"}
_LEADING_WITH_VALUE = {
    *_OTHER_REPOSITORY,
    "-C",
    "-c",
    "--attr-source",
    "--config-env",
    "--namespace",
}
_TAKE_A_VALUE = {"-b", "-B", "-c", "-C", "-m", "-X", "--create", "--message", "--orphan"}
_RESUMES = {"--abort", "--continue", "--quit", "--skip"}
_DISCARDS = {"-f", "--force", "--discard-changes", "--hard", "--autostash"}


class GitCall(Struct, frozen=True):
    folder: str
    """Where `-C` leads, from the shell's folder."""
    subcommand: str
    arguments: tuple[str | None, ...]
    """None stands for a word that only the running shell knows."""
    leading: tuple[tuple[str, str], ...] = ()
    """The other options before the subcommand, each with its value."""

    @classmethod
    def parse(cls, words: Sequence[str | None]) -> "GitCall | None":
        """From the words after `git`. None if they hold no subcommand."""
        rest, folder, leading = list(words), ".", []
        while rest and (rest[0] or "").startswith("-"):
            option, has_value, value = (rest.pop(0) or "").partition("=")
            if option in _LEADING_WITH_VALUE and not has_value and rest:
                value = rest.pop(0) or ""
            if option == "-C":
                folder = os.path.join(folder, value)
            else:
                leading.append((option, value))
        return cls(folder, rest[0] or "", tuple(rest[1:]), tuple(leading)) if rest else None

    @property
    def reads_files(self) -> bool:
        """Whether it compares the work tree with the index."""
        return self.subcommand in _READS_FILES

    @property
    def rewrites_files(self) -> bool:
        given = set(self.arguments)
        match self.subcommand:
            case "reset":
                return bool(given & {"--hard", "--keep", "--merge"})
            case "restore":
                return bool(given & {"-W", "--worktree"}) or not given & {"-S", "--staged"}
            case "rm" | "apply":
                return not given & {"--cached", "--check", "--stat"}
            case "stash":
                return self.arguments[:1] not in (("list",), ("show",), ("drop",), ("clear",))
        return self.subcommand in _REWRITES

    @property
    def resumes(self) -> bool:
        """Whether it continues or ends an operation, whose start has been judged already."""
        return bool(_RESUMES.intersection(self.arguments))

    @property
    def is_foreseeable(self) -> bool:
        return self.subcommand not in _UNFORESEEABLE and None not in self.arguments


def git_calls(script: Script) -> list[GitCall]:
    return list(filter(None, map(_git_call, programs(script))))


def is_git_alone(script: Script) -> bool:
    """Whether nothing in it but git itself can open a file that its text does not name."""
    commands = [without_timer(command) for command in script.commands]
    return script.understood and script.plain and all(map(_is_git_or_filter, commands))


async def rewritten(call: GitCall, folder: Path) -> list[str]:
    """Paths from the root of the repository. Raises `GitError`."""
    revisions, paths = await _operands(call, folder)
    names: list[str] = []
    run = partial(git, cwd=folder, environment=await without_own_filters(folder), ok=(0, 1, 128))
    for listing in _listings(call, revisions, paths):
        # If git cannot list them, as without an upstream, the command itself will fail likewise.
        output = await run("-c", "diff.relative=false", *listing)
        names += [name.lstrip("\n") for name in output.fields]
    return names


def _listings(call: GitCall, revisions: list[str], paths: list[str]) -> list[list[str]]:
    """The git commands that list what the call would change."""
    # To look into a submodule, git would run the programs that its settings name.
    names = ["-z", "--name-only", "--no-renames", "--ignore-submodules=dirty"]
    diff, log = ["diff", *names], ["log", *names, "--format=", "--no-show-signature"]
    files = ["ls-files", "-z", "--full-name"]
    local = [[*diff, "HEAD"]] if _DISCARDS.intersection(call.arguments) else []
    match call.subcommand:
        case "rm" | "mv":
            return [[*files, "--", *paths]]
        case "stash" if paths[:1] in (["pop"], ["apply"], ["branch"]):
            which = [*revisions, *filter(str.isdecimal, paths)][:1]
            return [["stash", "show", *names, "--include-untracked", *which]]
        case "stash":
            only = ["--", *paths[1:]] if paths[:1] == ["push"] else []
            takes_new = {"-u", "--include-untracked", "-a", "--all"}.intersection(call.arguments)
            new = [[*files, "--others", "--exclude-standard", *only]] if takes_new else []
            return [[*diff, "HEAD", *only], *new]
        case "checkout" | "restore" if paths:
            return [[*diff, *revisions[:1], "--", *paths], [*diff, "HEAD", "--", *paths]]
        case "merge":
            return local + [[*diff, f"HEAD...{it}"] for it in revisions or ["@{upstream}"]]
        case "rebase":
            return local + [[*log, f"HEAD...{it}"] for it in revisions or ["@{upstream}"]]
        case "cherry-pick" | "revert":
            return [[*log, "--no-walk", "-m", *revisions]]
    return local + [[*diff, "HEAD", revision] for revision in revisions]


async def _operands(call: GitCall, folder: Path) -> tuple[list[str], list[str]]:
    """The operands that name commits, and the other operands."""
    arguments = [argument or "" for argument in call.arguments]
    end = arguments.index("--") if "--" in arguments else len(arguments)
    revisions, others = [], []
    for previous, word in zip(["", *arguments], arguments[:end], strict=False):
        word = "@{-1}" if word == "-" else word.removeprefix("--source=").removeprefix("--onto=")
        is_value = previous in _TAKE_A_VALUE and (call.subcommand, previous) != ("checkout", "-m")
        if word.startswith("-") or is_value:
            continue
        if found := await _commits(word, folder, call):
            revisions += found
        else:
            others.append(word)
    return revisions, [*others, *arguments[end + 1 :]]


async def _commits(word: str, folder: Path, call: GitCall) -> list[str]:
    """What git takes a word for. A branch that only a remote has is checked out by its name."""
    if call.subcommand in ("rm", "mv"):
        return []
    if (await git("rev-parse", "--revs-only", word, "--", cwd=folder, ok=(0, 128))).status == 0:
        return [word]
    remote = await git("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{word}", cwd=folder)
    return remote.text.split()


def _git_call(command: Command) -> GitCall | None:
    program, *words = (word.text for word in command)
    return GitCall.parse(words) if os.path.basename(program or "") == "git" else None


def _is_git_or_filter(command: Command) -> bool:
    command = tuple(word for word in command if not word.is_assignment)
    if not command:
        return True
    if call := _git_call(command):
        # Only the folder's own repository is told to take the denied files as binary.
        if any(option in _OTHER_REPOSITORY for option, _ in call.leading):
            return False
        runs_others = call.subcommand == "bisect" or {"-x", "--exec"}.intersection(call.arguments)
        return call.subcommand in _READS_FILES | _LEAVES_FILES_ALONE and not runs_others
    words = [word.text for word in command if word.text is not None]
    reach = read_only.reach(words[0], words[1:]) if len(words) == len(command) else None
    return reach is not None and not reach.below
