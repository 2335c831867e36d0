"""Where permission rules are kept. What a rule means is the policy's business."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from covey.protocol.errors import not_found
from covey.protocol.methods.settings import Effect
from covey.settings.config import Section
from covey.settings.home import Home
from covey.settings.storage import mistake, read_text
from covey.settings.toml_files import convert, dotted, editing_toml, parse


class RuleLists(Section, frozen=True):
    """A project's `rules.toml`. An item of the wrong type is one bad rule, not a bad file."""

    allow: list[Any] = []
    ask: list[Any] = []
    deny: list[Any] = []


class HomeRules(RuleLists, frozen=True):
    folders: dict[str, RuleLists] = {}


class StoredRule(Struct, frozen=True):
    effect: Effect
    text: str
    folder: Path | None
    """The folder to which it is limited."""
    file: Path


class RuleFiles:
    """The home's rules.toml.

    Reading raises if it is malformed: a caller must not take that for "no rules".
    """

    def __init__(self, home: Home) -> None:
        self._home = home

    def as_written(self) -> list[StoredRule]:
        """Their folders are not resolved, since only the machine may look at a folder."""
        file, lists = self._home.rules_file, self._read()
        rules = list(stored_rules(lists, None, file))
        for name, limited in lists.folders.items():
            rules.extend(stored_rules(limited, Path(name), file))
        return rules

    def folder_names(self) -> list[str]:
        return list(self._read().folders)

    def add(
        self,
        effect: Effect,
        rules: Sequence[str],
        folder: Path | None,
        replaces: str | None = None,
        other_names: Sequence[str] = (),
    ) -> None:
        """`other_names` are those of the `folder_names` that lead to `folder`, as by a link."""
        import tomlkit

        with editing_toml(self._home, self._home.rules_file, HomeRules) as document:
            tables = self._tables(document, folder, other_names)
            if replaces is not None:
                _remove(tables, effect, replaces)
            if not tables:
                folders = document.setdefault("folders", tomlkit.table(is_super_table=True))
                tables = [folders.setdefault(str(folder), {})]
            saved = tables[0].setdefault(effect, tomlkit.array().multiline(True))
            for rule in rules:
                if not any(rule in table.get(effect, ()) for table in tables):
                    saved.append(rule)

    def remove(
        self, effect: Effect, rule: str, folder: Path | None, other_names: Sequence[str] = ()
    ) -> None:
        with editing_toml(self._home, self._home.rules_file, HomeRules) as document:
            _remove(self._tables(document, folder, other_names), effect, rule)

    def _read(self) -> HomeRules:
        file = self._home.rules_file
        lists = parse_rules(file, read_text(file), HomeRules)
        assert isinstance(lists, HomeRules)
        for name in lists.folders:
            if "\0" in name or not (name.startswith(("/", "~/")) or name == "~"):
                key = dotted(("folders", name))
                raise mistake(file, f"{key}: give an absolute path.", key=key)
        return lists

    def _tables(self, document: Any, folder: Path | None, other_names: Sequence[str]) -> list[Any]:
        """The tables that hold a folder's rules: a person may spell one folder in several ways."""
        convert(self._home.rules_file, document.unwrap(), HomeRules)
        if folder is None:
            return [document]
        folders = document.get("folders", {})
        return [folders[name] for name in folders if name == str(folder) or name in other_names]


@lru_cache(maxsize=32)
def parse_rules(file: Path, text: str, shape: type[RuleLists]) -> RuleLists:
    return convert(file, parse(file, text), shape)


def stored_rules(lists: RuleLists, folder: Path | None, file: Path) -> Iterator[StoredRule]:
    yield from (StoredRule("deny", str(rule), folder, file) for rule in lists.deny)
    yield from (StoredRule("ask", str(rule), folder, file) for rule in lists.ask)
    yield from (StoredRule("allow", str(rule), folder, file) for rule in lists.allow)


def _remove(tables: list[Any], effect: Effect, rule: str) -> None:
    places = [
        (table[effect], index)
        for table in tables
        for index, saved in enumerate(table.get(effect, ()))
        if str(saved) == rule
    ]
    if not places:
        raise not_found(f"{effect} rule", rule)
    for rules, index in reversed(places):
        del rules[index]
