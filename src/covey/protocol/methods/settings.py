"""Defaults for new sessions, and permission rules."""

from typing import Literal

from covey.protocol.base import Effort, Mode, Wire
from covey.protocol.methods.request import Request

Effect = Literal["allow", "ask", "deny"]


class Defaults(Wire):
    model: str | None
    effort: Effort
    mode: Mode
    config_file: str


class SettingsGet(Request[Defaults]):
    """What a new session starts with: in the folder `cwd`, if given."""

    METHOD = "settings.get"
    cwd: str | None = None


class SettingsUpdate(Request[Defaults]):
    """Change what is given in the home's `config.toml`, and keep the rest of the file."""

    METHOD = "settings.update"
    MUTATES = True
    model: str | None = None
    effort: Effort | None = None
    mode: Mode | None = None


class RuleInfo(Wire):
    effect: Effect
    rule: str
    """Such as `bash(git status *)`, `edit(docs/**)`, `read(.env)` or `fetch(localhost:3000)`."""
    folder: str | None
    """The folder to which it is limited; null for all."""
    editable: bool
    """False for a project's own rules, which are changed in the project's file."""
    error: str | None = None
    """Why this rule has no effect. If it is a deny or ask rule, every call asks meanwhile."""


class Rules(Wire):
    rules: list[RuleInfo]


class RuleList(Request[Rules]):
    """The home's rules, and with `cwd` those of that project too."""

    METHOD = "rule.list"
    cwd: str | None = None


class RulePlace(Wire):
    effect: Effect
    folder: str | None = None


class RuleAdd(Request[Rules]):
    """Validate and save a rule, in place of the rule `replaces`, whose comment it keeps."""

    METHOD = "rule.add"
    MUTATES = True
    effect: Effect
    rule: str
    folder: str | None = None
    replaces: str | None = None
    moved_from: RulePlace | None = None
    """The effect and folder of `replaces`, if they are not those of the new rule."""


class RuleRemove(Request[Rules]):
    """Remove one of the home's rules. `request.undo` puts it back."""

    METHOD = "rule.remove"
    MUTATES = True
    effect: Effect
    rule: str
    folder: str | None = None
