"""Judging a parsed command: each program in it, and each file that it names or redirects to."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from covey.machine.local.policy import read_only
from covey.machine.local.policy.command_paths import Places, names_in
from covey.machine.local.policy.paths import PathJudge
from covey.machine.local.policy.patterns import CommandPattern, Words
from covey.machine.local.policy.shell_syntax import UNKNOWN, Command, Script
from covey.machine.local.policy.verdicts import Deny, Doubt, strongest
from covey.machine.local.policy.wrappers import forms, without_timer

PATIENCE = 10.0
MAX_REPOSITORIES = 50

_RUNS = re.compile(
    r"core\.(fsmonitor|pager|alternaterefscommand)|pager\..+|diff\.(external|.+\.(command|textconv))"
    r"|filter\..+\.(clean|smudge|process)|gpg\.(.+\.)?program|merge\..+\.driver|hook\..+\.command"
    r"|lfs\.(extension|customtransfer)\..+"
)
_HARMLESS_VALUE = re.compile(r"true|false|git-lfs (filter-process|(clean|smudge) -- %f)")
_IS_PARTIAL = re.compile(r"extensions\.partialclone|remote\..+\.promisor")
_RUNS_TO_FETCH = re.compile(
    r"core\.(sshcommand|gitproxy|askpass|hookspath)|credential\.(.+\.)?helper|protocol\..+|url\..+"
    r"|remote\..+\.(uploadpack|vcs)"
)
"""These matter in a partial clone, which fetches what it lacks even for `git log`."""
_SUBMODULE = "160000 "


class CommandJudge(Struct, frozen=True, dict=True):
    script: Script
    paths: PathJudge
    outside_sandbox: bool
    reads_are_free: bool
    """Whether a plainly read-only command needs no rule."""

    @property
    def rule_kind(self) -> str:
        """The kind of allow rule that counts: `bash(...)` never lifts the sandbox."""
        return "unsandboxed" if self.outside_sandbox else "bash"

    def objection(self) -> Deny | Doubt | None:
        return strongest(self._objections())

    def is_granted(self) -> bool:
        """Whether all of it may run without an ask, if nothing objects to it."""
        script = self.script
        is_plain = script.plain and bool(script.commands)
        if not (script.understood and (is_plain or self._has_rule((UNKNOWN,)))):
            return False
        redirects = [*script.reads, *script.writes]
        return (
            all(word.text is not None and self._places.is_certain(word.text) for word in redirects)
            and all(self._is_readable(path) for path in self._places.targets(script.reads))
            and not any(map(self.paths.objection_to_edit, self._places.targets(script.writes)))
            and not self.ungranted_writes()
            and not self.ungranted_commands()
        )

    def ungranted_commands(self) -> list[Command]:
        return [command for command in self.script.commands if not self._is_granted(command)]

    def ungranted_writes(self) -> list[Path]:
        return [
            path
            for path in self._places.targets(self.script.writes)
            if not self.paths.grants_edit(path)
        ]

    @cached_property
    def _places(self) -> Places:
        return Places.of(self.script, self.paths.boundaries.cwd)

    def _objections(self) -> Iterator[Deny | Doubt | None]:
        rules, kinds = self.paths.rules, ("bash", self.rule_kind)
        all_forms = forms(self.script)
        yield rules.objection(kinds, CommandPattern, lambda rule: any(map(rule.matches, all_forms)))
        yield from map(self.paths.objection_to_read, self._places.targets(self.script.reads))
        yield from map(self.paths.objection_to_edit, self._places.targets(self.script.writes))
        unsure = [form for form in all_forms if None in form]
        for effect in ("deny", "ask"):
            for rule, pattern in rules.select(effect, kinds, CommandPattern):
                if any(map(pattern.may_match, unsure)):
                    yield Doubt(f"Covey cannot tell whether the rule {rule.text} applies to this.")

    def _is_granted(self, command: Command) -> bool:
        bare = without_timer(command)
        expansions = [self._places.expand(word) for word in bare[1:]]
        arguments = [argument for expansion in expansions for argument in expansion or ()]
        reach = read_only.reach(bare[0].text or "", arguments)
        opened = arguments
        if reach and not reach.opens_arguments:
            opened = [word.glob for word in bare if word.glob]
        names = [name for argument in opened for name in names_in(argument)]
        if not all(map(self._is_readable, self._resolve(names))):
            return False
        if reach and not self._may_descend(self._resolve(reach.below)):
            return False
        if self._has_rule(command) or self._has_rule(bare):
            return True
        return reach is not None and None not in expansions and self._is_free(reach, names)

    def _is_free(self, reach: read_only.Reach, names: list[str]) -> bool:
        """Whether a read-only command that may open `names` needs no rule."""
        return (
            self.reads_are_free
            and not self._places.targets(self.script.writes)
            and all(map(self._places.is_certain, [".", *names]))
            and all(map(self._is_readable, self._resolve(["."])))
            and not (reach.files_only and any(map(os.path.isdir, self._resolve(names))))
            and self._may_run_git(reach)
        )

    def _has_rule(self, command: Command) -> bool:
        words: Words = [word.text for word in command]
        allowed = self.paths.rules.select("allow", (self.rule_kind,), CommandPattern)
        return self.paths.mode != "plan" and any(pattern.matches(words) for _, pattern in allowed)

    def _may_run_git(self, reach: read_only.Reach) -> bool:
        """git runs what a repository's config names, and only the session's own is protected."""
        if reach.repository == "none":
            return True
        roots = {_repository_root(folder) for folder in self._resolve(["."])}
        for root in filter(None, roots):
            if not (
                self.paths.boundaries.cwd.is_relative_to(root) and os.path.exists(root / ".git")
            ):
                return False
            if may_run_a_program(root):
                return False
            if reach.repository == "contents" and not self._may_descend([root]):
                return False
        return True

    def _may_descend(self, paths: list[Path]) -> bool:
        return all(self.paths.may_read_all_below(path) for path in paths if os.path.isdir(path))

    def _is_readable(self, path: Path) -> bool:
        return self.paths.objection_to_read(path) is None

    def _resolve(self, names: Iterable[str]) -> list[Path]:
        return [path for name in dict.fromkeys(names) for path in self._places.resolve(name)]


def _repository_root(folder: Path) -> Path | None:
    """Where git's search for a repository would end: at a `.git`, or at a possible bare one."""
    for candidate in (folder, *folder.parents):
        if os.path.lexists(candidate / ".git") or os.path.lexists(candidate / "HEAD"):
            return candidate
    return None


def may_run_a_program(root: Path) -> bool:
    """Whether a git command that only reads would run a program that its settings name. It blocks.

    A clone brings no settings or hooks. But an unpacked archive may, and a sandboxed command can
    write those of a repository that it has made, or that is nested in the session's.
    `git status` and `git diff` enter each nested repository that the index names.
    """
    pending = [root]
    try:
        for _ in range(MAX_REPOSITORIES):
            folder = pending.pop()
            if _names_a_program(folder):
                return True
            entries = _git(folder, "ls-files", "--stage", "-z").split("\0")
            nested = (folder / it.partition("\t")[2] for it in entries if it.startswith(_SUBMODULE))
            pending += [path for path in nested if os.path.lexists(path / ".git")]
            if not pending:
                return False
    except (OSError, subprocess.SubprocessError):
        pass
    return True


def _names_a_program(folder: Path) -> bool:
    listing = _git(folder, "config", "--list", "--show-scope", "-z").split("\0")
    settings = [
        entry.partition("\n")[::2]
        for scope, entry in zip(listing[::2], listing[1::2], strict=False)
        if scope in ("local", "worktree")
    ]
    keys = [key for key, value in settings if not _HARMLESS_VALUE.fullmatch(value)]
    is_partial = any(_IS_PARTIAL.fullmatch(key) for key, _ in settings)
    if any(_RUNS.fullmatch(key) or (is_partial and _RUNS_TO_FETCH.fullmatch(key)) for key in keys):
        return True
    # `git status` refreshes the index.
    hook = _git(folder, "rev-parse", "--git-path", "hooks/post-index-change")
    return bool(hook) and os.path.exists(folder / hook.removesuffix("\n"))


def _git(folder: Path, *arguments: str) -> str:
    """Empty where git finds no usable repository, since the judged command would find none."""
    inherited = ("PATH", "HOME", "XDG_CONFIG_HOME")
    done = subprocess.run(
        ["git", "-c", "core.fsmonitor=false", *arguments],
        cwd=folder,
        env={name: os.environ[name] for name in inherited if name in os.environ}
        | {"GIT_ALLOW_PROTOCOL": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=PATIENCE,
    )
    return os.fsdecode(done.stdout)
