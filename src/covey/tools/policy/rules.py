"""Permission rules: their syntax, and the ones that hold in a folder."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.settings import Effect
from covey.settings.project import original, project_folders
from covey.settings.rule_files import StoredRule
from covey.settings.settings import Settings
from covey.tools.policy.patterns import CommandPattern, HostPattern, PathPattern, ToolPattern
from covey.tools.policy.verdicts import Deny, Doubt
from covey.tools.policy.worktree_paths import GrantedPaths, RestrictedPaths

MAX_RULE_LENGTH = 500

Pattern = CommandPattern | PathPattern | HostPattern | ToolPattern
SomePattern = TypeVar("SomePattern", CommandPattern, PathPattern, HostPattern, ToolPattern)

_SYNTAX = re.compile(r"(?P<kind>[\w*-]+)(?:\((?P<pattern>.*)\))?")


class Rule(Struct, frozen=True):
    effect: Effect
    text: str
    kind: str
    pattern: Pattern

    @classmethod
    def parse(cls, effect: Effect, text: str, anchor: Path, cwd: Path) -> "Rule":
        """The rule for a session in `cwd`. Raises ValueError with the cause.

        `anchor` is where a relative path starts.
        """
        if len(text) > MAX_RULE_LENGTH:
            raise ValueError(f"it is over the limit of {MAX_RULE_LENGTH} characters")
        if re.search(r"[\x00-\x1f\ud800-\udfff]", text):
            raise ValueError("it must be one line of plain text")
        if not (match := _SYNTAX.fullmatch(text.strip())):
            raise ValueError("write it as kind(pattern), such as bash(git status *)")
        kind = match["kind"].lower()
        pattern = "*" if match["pattern"] is None else match["pattern"].strip()
        if not pattern:
            raise ValueError("its pattern is empty; * matches everything")
        return cls(effect, text, kind, _parse_pattern(kind, pattern, anchor, cwd, effect))


def _parse_pattern(kind: str, text: str, anchor: Path, cwd: Path, effect: Effect) -> Pattern:
    match kind:
        case "bash" | "unsandboxed":
            return CommandPattern(text)
        case "read" | "edit" if effect == "allow":
            return GrantedPaths(text, anchor, cwd)
        case "read" | "edit":
            return RestrictedPaths(text, anchor)
        case "fetch":
            return HostPattern(text)
        case "tool":
            return ToolPattern(text)
    raise ValueError(f"{kind} is not one of bash, unsandboxed, read, edit, fetch and tool")


class RuleBook(Struct, frozen=True):
    """The rules that hold in a folder, as they stood when it was loaded."""

    cwd: Path
    rules: list[Rule] = []
    bad_rules: list[str] = []
    bad_files: list[str] = []

    @classmethod
    def load(cls, settings: Settings, cwd: Path) -> "RuleBook":
        book = cls(cwd)
        sources: list[Callable[[], list[StoredRule]]] = [settings.rules.of_home]
        for folder in project_folders(settings.home, cwd):
            sources.append(partial(_in_force_in_project, settings, folder))
        for source in sources:
            try:
                book._add(source())
            except CoveyError as error:
                book.bad_files.append(error.message)
        return book

    def _add(self, stored_rules: list[StoredRule]) -> None:
        origin = original(self.cwd)
        for stored in stored_rules:
            anchor = stored.folder or origin
            if not (origin.is_relative_to(anchor) or self.cwd.is_relative_to(anchor)):
                continue
            try:
                self.rules.append(Rule.parse(stored.effect, stored.text, anchor, self.cwd))
            except ValueError as error:
                name = f"the {stored.effect} rule {_quote(stored.text)}"
                self.bad_rules.append(f"{stored.file}: {name} is ignored: {error}.")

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

    def restricts(self, kinds: tuple[str, ...]) -> bool:
        return bool(self.bad_files) or any(
            rule.effect != "allow" and rule.kind in kinds for rule in self.rules
        )

    def objection(
        self, kinds: tuple[str, ...], shape: type[SomePattern], hits: Callable[[SomePattern], bool]
    ) -> Deny | Doubt | None:
        """Deny beats ask. A file that cannot be read may hold any deny rule, so it asks."""
        for rule, pattern in self.select("deny", kinds, shape):
            if hits(pattern):
                return Deny(f"The user's rule {rule.text} denies this. Do not work around it.")
        if self.bad_files:
            return Doubt(f"Everything needs approval until this is mended: {self.bad_files[0]}")
        for rule, pattern in self.select("ask", kinds, shape):
            if hits(pattern):
                return Doubt(f"The rule {rule.text} asks for approval.")
        return None


def rule_error(text: str) -> str | None:
    """Why a rule is malformed, if it is."""
    try:
        Rule.parse("allow", text, Path("/"), Path("/"))
    except ValueError as error:
        return str(error)
    return None


def check_rule(text: str, field: str) -> None:
    if error := rule_error(text):
        raise invalid(f"The rule {_quote(text)} is not valid: {error}.", field=field)


def save_always(settings: Settings, cwd: Path, rules: list[str]) -> None:
    """Save allow rules for a folder: all of them, or none if one is malformed.

    Those given in a session's worktree are saved for its checkout, which outlasts it.
    """
    for index, text in enumerate(rules):
        check_rule(text, f"$.rules[{index}]")
    if rules:
        settings.rules.add("allow", [text.strip() for text in rules], original(cwd))


def _in_force_in_project(settings: Settings, folder: Path) -> list[StoredRule]:
    rules = settings.rules.of_project(folder)
    restrictions = [rule for rule in rules if rule.effect != "allow"]
    return rules if rules == restrictions or settings.trust.is_trusted(folder) else restrictions


def _quote(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}...")
