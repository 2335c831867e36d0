"""Claude Code's `settings.json`, in the person's home and in a project. All of it blocks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.settings.rule_files import RuleLists, StoredRule, stored_rules
from covey.settings.storage import mistake

_ONE_SLASH = re.compile(r"^((?:Read|Edit|Write|MultiEdit|NotebookEdit)\()(?=/[^/])")


class Permissions(Struct, frozen=True, rename="camel"):
    """An item of the wrong type is one bad rule, not a bad file."""

    allow: list[Any] = []
    ask: list[Any] = []
    deny: list[Any] = []
    default_mode: Any = None
    additional_directories: Any = None


class ClaudeSettings(Struct, frozen=True, rename="camel"):
    permissions: Permissions | None = None
    hooks: Any = None
    disable_all_hooks: Any = None
    env: Any = None
    enabled_plugins: Any = None


@lru_cache(maxsize=32)
def parse_settings(file: Path, text: str) -> ClaudeSettings:
    """Raises if the file is malformed: a caller must not take that for "no rules"."""
    try:
        return msgspec.json.decode(text.strip() or "{}", type=ClaudeSettings)
    except (msgspec.DecodeError, RecursionError) as error:
        raise mistake(file, f"{error}.") from None


def rules_in(file: Path, text: str, folder: Path | None) -> Iterator[StoredRule]:
    """`folder` is None for the home's file, in which one slash starts at the file's own folder."""
    lists = parse_settings(file, text).permissions or Permissions()
    for rule in stored_rules(RuleLists(lists.allow, lists.ask, lists.deny), folder, file):
        meant = _ONE_SLASH.sub(lambda found: f"{found[1]}/{file.parent}", rule.text)
        if folder or meant == rule.text:
            yield rule
            continue
        yield replace(rule, text=meant)
        if rule.effect != "allow":  # People often mean the project, so a guard holds both ways.
            yield rule
