"""Permission rules: their syntax, and the ones that hold in a folder."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from covey.common.worktree_paths import original
from covey.machine.local.policy.patterns import (
    CommandPattern,
    GrantedPaths,
    HostPattern,
    PathPattern,
    RestrictedPaths,
    ToolPattern,
)
from covey.machine.local.policy.spelling import Spelled, UnknownToolError, read_rule
from covey.machine.local.policy.verdicts import Deny, Doubt
from covey.machine.local.project.layout import RULE_FILES
from covey.machine.local.project.settings import LocalSettings
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.settings import Effect
from covey.settings.rule_files import StoredRule

PATH_KINDS = ("read", "edit")

Pattern = CommandPattern | PathPattern | HostPattern | ToolPattern
SomePattern = TypeVar("SomePattern", CommandPattern, PathPattern, HostPattern, ToolPattern)


class Rule(Struct, frozen=True):
    effect: Effect
    text: str
    kind: str
    pattern: Pattern
    is_exception: bool = False
    """Its path starts with `!`, so it only narrows the earlier rules of its list."""

    @classmethod
    def parse(cls, effect: Effect, text: str, anchor: Path, cwd: Path) -> "Rule":
        """The rule for a session in `cwd`. Raises ValueError with the cause.

        `anchor` is where a relative path starts.
        """
        restricts = effect != "allow"
        spelled = read_rule(text, restricts=restricts)
        if restricts and spelled.kind in PATH_KINDS and re.match(r"!.", spelled.pattern):
            excepted = PathPattern(
                spelled.pattern[1:], anchor, restricts=False, is_claudes=spelled.is_claudes
            )
            return cls(effect, text, spelled.kind, excepted, is_exception=True)
        return cls(effect, text, spelled.kind, _parse_pattern(spelled, anchor, cwd, restricts))


def _parse_pattern(spelled: Spelled, anchor: Path, cwd: Path, restricts: bool) -> Pattern:
    text, is_claudes = spelled.pattern, spelled.is_claudes
    match spelled.kind:
        case "bash" | "unsandboxed":
            return CommandPattern(text, restricts=restricts, is_claudes=is_claudes)
        case "read" | "edit" if restricts:
            return RestrictedPaths(text, anchor, is_claudes=is_claudes)
        case "read" | "edit":
            return GrantedPaths(text, anchor, cwd, is_claudes=is_claudes)
        case "fetch":
            return HostPattern(text)
    return ToolPattern(spelled.tools, spelled.parameters, text)


class RuleBook(Struct, frozen=True):
    """The rules that hold in a folder, as they stood when it was loaded."""

    cwd: Path
    rules: list[Rule] = []
    ignored: list[str] = []
    """What is wrong with allow rules, a sentence each. Leaving one out is safe."""
    broken: list[str] = []
    """What is wrong with a guard, a sentence each. It might have stopped any call, so each asks."""

    @classmethod
    def load(cls, settings: LocalSettings, cwd: Path) -> "RuleBook":
        book = cls(cwd)
        sources: list[Callable[[], list[StoredRule]]] = [settings.home_rules, settings.claude_rules]
        for folder in settings.guarded.folders(cwd):
            names = settings.guarded.known_among(folder, RULE_FILES)
            sources += [partial(_in_force_in_project, settings, folder, name) for name in names]
        for source in sources:
            try:
                stored_rules = source()
            except CoveyError as error:
                book.broken.append(error.message)
                continue
            for _, listed in groupby(stored_rules, lambda rule: (rule.effect, rule.folder)):
                book._add_list(listed)
        return book

    def _add_list(self, stored_rules: Iterable[StoredRule]) -> None:
        origin = original(self.cwd)
        added: list[Rule] = []
        for stored in stored_rules:
            anchor = stored.folder or origin
            if not (origin.is_relative_to(anchor) or self.cwd.is_relative_to(anchor)):
                continue
            try:
                rule = Rule.parse(stored.effect, stored.text, anchor, self.cwd)
            except ValueError as error:
                if is_passed_over(stored):
                    continue
                name = f"{stored.file}: the {stored.effect} rule {_quote(stored.text)}"
                if stored.effect == "allow":
                    self.ignored.append(f"{name} is ignored: {error}.")
                else:
                    self.broken.append(f"{name} cannot be understood: {error}.")
                continue
            if rule.is_exception:
                _narrow(added, rule)
            else:
                added.append(rule)
        self.rules.extend(added)

    def allowing(self, texts: Iterable[str]) -> "RuleBook":
        """The book as it would be after "always". Raises ValueError for a bad rule."""
        added = [Rule.parse("allow", text, original(self.cwd), self.cwd) for text in texts]
        return replace(self, rules=[*self.rules, *added])

    def select(
        self, effect: Effect, kinds: tuple[str, ...], shape: type[SomePattern]
    ) -> Iterator[tuple[Rule, SomePattern]]:
        for rule in self.rules:
            if rule.effect == effect and rule.kind in kinds and isinstance(rule.pattern, shape):
                yield rule, rule.pattern

    @property
    def denies_paths(self) -> bool:
        return any(self.select("deny", PATH_KINDS, PathPattern))

    def against_editing(self, path: Path) -> str | None:
        """The text of the deny rule that covers a real path."""
        rules = self.select("deny", PATH_KINDS, PathPattern)
        return next((rule.text for rule, pattern in rules if pattern.matches(path)), None)

    def restricts(self, kinds: tuple[str, ...]) -> bool:
        return bool(self.broken) or any(
            rule.effect != "allow" and rule.kind in kinds for rule in self.rules
        )

    def objection(
        self, kinds: tuple[str, ...], shape: type[SomePattern], hits: Callable[[SomePattern], bool]
    ) -> Deny | Doubt | None:
        """Deny beats ask."""
        for rule, pattern in self.select("deny", kinds, shape):
            if hits(pattern):
                return Deny(f"The user's rule {rule.text} denies this. Do not work around it.")
        if self.broken:
            return Doubt(f"Everything needs approval until this is mended: {self.broken[0]}")
        for rule, pattern in self.select("ask", kinds, shape):
            if hits(pattern):
                return Doubt(f"The rule {rule.text} asks for approval.")
        return None


def is_passed_over(rule: StoredRule) -> bool:
    """Claude Code saves grants that Covey cannot read, and gains tools that Covey does not have.

    Neither is worth a warning in each session. `/context` lists them.
    """
    try:
        Rule.parse(rule.effect, rule.text, Path("/"), Path("/"))
    except ValueError as error:
        is_claudes = rule.file.suffix == ".json"
        return is_claudes and (rule.effect == "allow" or isinstance(error, UnknownToolError))
    return False


def rule_error(text: str, effect: Effect = "allow") -> str | None:
    """Why a rule is malformed, if it is."""
    try:
        Rule.parse(effect, text, Path("/"), Path("/"))
    except ValueError as error:
        return str(error)
    return None


def check_rule(text: str, field: str, effect: Effect = "allow") -> None:
    if error := rule_error(text, effect):
        raise invalid(f"The rule {_quote(text)} is not valid: {error}.", field=field)


def _narrow(earlier: list[Rule], exception: Rule) -> None:
    assert isinstance(exception.pattern, PathPattern)
    for rule in earlier:
        pattern = rule.pattern
        if rule.kind == exception.kind and isinstance(pattern, RestrictedPaths):
            pattern.exceptions += [exception.pattern] if pattern.is_relative else []


def _in_force_in_project(settings: LocalSettings, folder: Path, name: str) -> list[StoredRule]:
    rules = settings.project_rules(folder, name)
    restrictions = [rule for rule in rules if rule.effect != "allow"]
    return rules if rules == restrictions or settings.trust.is_trusted(folder) else restrictions


def _quote(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}...")
