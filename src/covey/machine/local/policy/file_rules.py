"""What the rules for files say of a command, beyond what its masks enforce."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.git import GitError
from covey.machine.local.paths import real, spell
from covey.machine.local.policy.command_files import NamedFiles
from covey.machine.local.policy.command_paths import Places
from covey.machine.local.policy.denied_files import DeniedFiles, gains_privileges, read_command
from covey.machine.local.policy.git_changes import GitCall, git_calls, is_git_alone, rewritten
from covey.machine.local.policy.patterns import PathPattern
from covey.machine.local.policy.rules import PATH_KINDS, RuleBook
from covey.machine.local.policy.shell_syntax import Script
from covey.machine.local.policy.verdicts import Deny, Doubt, Objection, strongest
from covey.machine.local.project.layout import from_repository_root
from covey.machine.local.sandbox.masks import MaskError, Masks

_ALONE = "Run git in a command of its own, with no other program."
_SHORT_STRING = re.compile(r'[:\[,]\s*"([^"\\]{1,1000})"(?!\s*:)')
_SHOWS_BINARY_FILES = re.compile(r"-[a-zA-Z]*a[a-zA-Z]*|--text|--binary")
_SHOWS_NO_CONTENTS = re.compile(r"--(stat|name-only|name-status|no-patch|numstat)|:[!^(].*")


class FileRules(Struct, frozen=True):
    book: RuleBook
    boundaries: Boundaries
    masks: Masks | None
    """The fixed masks under which the command will run, or None if each command gets its own."""
    confined: bool

    async def objection(self, command: str) -> Objection | None:
        script, named = await in_thread(read_command, command, self.boundaries.cwd)
        by_name = await in_thread(strongest, self._by_name(script, named))
        if isinstance(by_name, Deny) or not self.book.denies_paths:
            return by_name
        calls = git_calls(script)
        escapes = self.masks is None and not self.confined and gains_privileges(script)
        if self.masks is None and not calls and not escapes:
            return by_name
        try:
            denied = await DeniedFiles.find(self.book, self.boundaries, named)
            objections = [by_name, *await self._against_git(calls, script, denied)]
        except (MaskError, GitError) as error:
            return Deny(f"The command was not run: {str(error).rstrip('.')}.")
        masks = Masks() if escapes else self.masks
        if masks is not None:
            objections += await in_thread(list, _unmasked(named, denied, masks))
        if escapes and denied.rules:
            rule = next(iter(denied.rules.values())).text
            objections.append(Doubt(f"It runs as root, where the rule {rule} cannot bind it."))
        return strongest(objections)

    def _by_name(self, script: Script, named: NamedFiles) -> Iterator[Objection | None]:
        places = Places.of(script, self.boundaries.cwd)
        read = [*named.read, *places.targets(script.reads)]
        written = [*named.written, *places.targets(script.writes)]
        yield from (self._objection(path, ("read",)) for path in read)
        yield from (self._objection(path, PATH_KINDS) for path in written)
        for path in named.in_code:
            if not path.exists() and (rule := self.book.against_editing(path)):
                yield Doubt(f"Its code may create {spell(path)}, which the rule {rule} denies.")

    async def _against_git(
        self, calls: list[GitCall], script: Script, denied: DeniedFiles
    ) -> list[Objection | None]:
        is_alone = is_git_alone(script)
        objections: list[Objection | None] = []
        objections += [self._against_reading(call, is_alone, denied) for call in calls]
        places = await in_thread(Places.of, script, self.boundaries.cwd)
        fetches = any(call.subcommand in ("fetch", "pull") for call in calls)
        for call in calls:
            if not call.rewrites_files:
                continue
            if fetches and denied.tracked:
                advice = "Run `git fetch` first, and then merge or rebase in another command."
                objections.append(_refusal(denied.tracked[0], denied, "may be changed", advice))
            elif call.resumes or not call.is_foreseeable:
                objections.append(self._against_rewriting(call, denied.tracked, is_alone, denied))
            else:
                changed = await self._rewritten(call, places)
                objections.append(self._against_rewriting(call, changed, is_alone, denied))
        return objections

    async def _rewritten(self, call: GitCall, places: Places) -> list[Path]:
        """The denied files among those that the call would change, create or remove."""
        paths: list[Path] = []
        for folder in await in_thread(places.repository_folders, call.folder):
            root = Path((await in_thread(from_repository_root, folder))[0])
            paths += [root / name for name in await rewritten(call, folder)]
        return await in_thread(lambda: [path for path in paths if self.book.against_editing(path)])

    def _against_reading(self, call: GitCall, is_alone: bool, denied: DeniedFiles) -> Deny | None:
        """Git holds copies of the files that it tracks, which no mask hides."""
        if not denied.tracked_unreadable:
            return None
        file, words = denied.tracked_unreadable[0], [word or "" for word in call.arguments]
        shows_contents = call.subcommand in ("diff", "grep", "show") or (
            call.subcommand == "log" and any(re.match(r"-[pu]|--patch", word) for word in words)
        )
        takes_them_as_binary = self.masks is None or bool(self.masks.replaced)
        if takes_them_as_binary:
            shows_contents &= any(map(_SHOWS_BINARY_FILES.fullmatch, words))
        if shows_contents and not any(map(_SHOWS_NO_CONTENTS.fullmatch, words)):
            advice = f"Leave it out, as with `-- . ':!*{file.name}'`."
            return _refusal(file, denied, "may be shown", advice)
        if call.subcommand in ("archive", "format-patch") or "--batch-all-objects" in words:
            return _refusal(file, denied, "may be copied", "Do not work around it.")
        if self.masks is None and call.reads_files and not is_alone:
            return _refusal(file, denied, "is hidden from other programs", _ALONE)
        return None

    def _against_rewriting(
        self, call: GitCall, changed: list[Path], is_alone: bool, denied: DeniedFiles
    ) -> Objection | None:
        """Ask the person if git could be given access to the denied file, and deny it otherwise."""
        if not changed:
            return None
        file = changed[0]
        rule = self.book.against_editing(file) or denied.rule_for(file).text
        what = f"git {call.subcommand} may change {spell(file)}, which the rule {rule} denies."
        stay_masked = denied.rules.keys() - set(denied.tracked)
        if self.masks or (self.masks is None and stay_masked.intersection(changed)):
            return Deny(f"Not run: {what} Ask the user to run it.")
        if self.masks is None and not is_alone:
            return Deny(f"Not run: {what} {_ALONE}")
        return None if call.resumes else Doubt(what)

    def _objection(self, path: Path, kinds: tuple[str, ...]) -> Objection | None:
        return self.book.objection(kinds, PathPattern, lambda pattern: pattern.matches(path))


def doubt_of_arguments(book: RuleBook, arguments: str) -> Doubt | None:
    """For a call of an MCP server, which no mask holds. `arguments` are JSON. It blocks."""
    names = [name.removeprefix("file://") for name in _SHORT_STRING.findall(arguments)]
    for name in names:
        path = real(book.cwd / os.path.expanduser(name))
        for rule, pattern in book.select("deny", PATH_KINDS, PathPattern):
            if pattern.matches(path) and os.path.isfile(path):
                return _unbound(path, rule.text)
    return None


def _unbound(path: Path, rule: str) -> Doubt:
    return Doubt(f"It names {spell(path)}, and nothing here can hold it to the rule {rule}.")


def _unmasked(named: NamedFiles, denied: DeniedFiles, masks: Masks) -> Iterator[Objection]:
    """What the command's text says against it, for the denied files that no mask holds."""
    readable = [path for path in denied.unreadable if path not in masks.hidden]
    masked = masks.hidden | masks.read_only
    writable = [path for path in denied.rules if path not in masked]
    for path in readable:
        if any(descent.reaches(path) for descent in named.descents):
            option = "--exclude-dir" if path.is_dir() else "--exclude"
            advice = f"Leave it out, as with {option}={path.name}, or name narrower folders."
            yield _refusal(path, denied, "would be read", advice)
    for path in writable:
        if any(path.is_relative_to(folder) for folder in named.written):
            yield _refusal(path, denied, "would be changed", "Do not work around it.")
    for path in [*_within(named.other, readable), *_within(named.in_code, readable + writable)]:
        yield _unbound(path, denied.rule_for(path).text)


def _within(paths: Iterable[Path], denied: Collection[Path]) -> list[Path]:
    """Only files count: a word such as `build` is seldom meant as the folder of that name."""
    return [path for path in paths if any(map(path.is_relative_to, denied)) and path.is_file()]


def _refusal(path: Path, denied: DeniedFiles, fate: str, advice: str) -> Deny:
    rule = denied.rule_for(path).text
    return Deny(f"Not run: the user's rule {rule} denies {spell(path)}, which {fate}. {advice}")
