"""Where permission rules are kept. What a rule means is the policy's business."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from covey.common.locations import split_machine, with_machine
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

    def __init__(self, home: Home, machine: str | None = None) -> None:
        self._home = home
        self._machine = machine

    def on(self, machine: str | None) -> "RuleFiles":
        """The rules for all folders, and those for the folders of this machine."""
        return RuleFiles(self._home, machine)

    def other_machines(self) -> set[str]:
        """Those for whose folders there are rules."""
        return {machine for name in self._read().folders if (machine := split_machine(name)[0])}

    def as_written(self) -> list[StoredRule]:
        """Their folders are not resolved, since only the machine may look at a folder."""
        file, lists = self._home.rules_file, self._read()
        rules = list(stored_rules(lists, None, file))
        for name, limited in self._own_folders(lists).items():
            rules.extend(stored_rules(limited, Path(name), file))
        return rules

    def folder_names(self) -> list[str]:
        return list(self._own_folders(self._read()))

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
                tables = [folders.setdefault(with_machine(self._machine, str(folder)), {})]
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
            _, path = split_machine(name)
            if "\0" in path or not (path.startswith(("/", "~/")) or path == "~"):
                key = dotted(("folders", name))
                raise mistake(file, f"{key}: give an absolute path.", key=key)
        return lists

    def _own_folders(self, lists: HomeRules) -> dict[str, RuleLists]:
        named = ((*split_machine(name), limited) for name, limited in lists.folders.items())
        return {path: limited for machine, path, limited in named if machine == self._machine}

    def _tables(self, document: Any, folder: Path | None, other_names: Sequence[str]) -> list[Any]:
        """The tables that hold a folder's rules: a person may spell one folder in several ways."""
        convert(self._home.rules_file, document.unwrap(), HomeRules)
        if folder is None:
            return [document]
        folders = document.get("folders", {})
        names = {with_machine(self._machine, name) for name in (str(folder), *other_names)}
        return [folders[name] for name in folders if name in names]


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
