"""The rules that "always" offers: short, narrow, and enough to allow the same call again."""

from pathlib import Path

from msgspec.structs import replace

from covey.machine.local.policy.paths import PathJudge
from covey.machine.local.policy.patterns import address, has_wildcard
from covey.machine.local.policy.rules import rule_error


def for_edit(paths: PathJudge, path: Path) -> list[str]:
    rules = _edit_rules(paths, path)
    if any(map(rule_error, rules)):
        return []
    return rules if replace(paths, rules=paths.rules.allowing(rules)).grants_edit(path) else []


def for_fetch(url: str) -> list[str]:
    host, port = address(url)
    rule = f"fetch([{host}]:{port})" if ":" in host else f"fetch({host}:{port})"
    return [] if has_wildcard(host) or rule_error(rule) else [rule]


def _edit_rules(paths: PathJudge, path: Path) -> list[str]:
    if paths.is_protected(path):
        return []
    if not paths.in_folder(path):
        return [] if has_wildcard(str(path)) else [f"edit({path})"]
    relative = path.relative_to(paths.boundaries.cwd)
    if has_wildcard(str(relative)):
        return []
    if len(relative.parts) <= 1:
        return [f"edit(./{relative})"]
    prefix = "" if relative.parts[0][0].isalnum() else "./"
    return [f"edit({prefix}{relative.parent}/**)"]
