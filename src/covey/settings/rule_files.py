"""Where permission rules are kept. What a rule means is the policy's business."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from covey.common.locations import split_machine, with_machine
from covey.protocol.errors import not_found
from covey.protocol.methods.settings import Effect
from covey.protocol.seats import owner_of_paths
from covey.settings.config import Section
from covey.settings.home import Home
from covey.settings.storage import FileEdit, editing, mistake, read_text, revert
from covey.settings.toml_files import as_toml, convert, dotted, editing_toml, parse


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


class RuleAt(Struct, frozen=True):
    """A rule of the home's file."""

    effect: Effect
    text: str
    folder: Path | None
    other_names: Sequence[str] = ()
    """The names in `RuleFiles.folder_names` that lead to `folder`, such as symbolic links."""
    machine: str | None = None
    """The machine on which `folder` is."""


class RuleFiles:
    """The home's rules.toml.

    Reading raises if it is malformed: a caller must not take that for "no rules".
    """

    def __init__(self, home: Home, machine: str | None = None) -> None:
        self._home = home
        self._machine = owner_of_paths(machine)

    def on(self, machine: str | None) -> "RuleFiles":
        """The rules for all folders, and those for the folders of this machine."""
        return RuleFiles(self._home, machine)

    def other_machines(self) -> set[str]:
        """The other machines for whose folders there are rules."""
        return {machine for name in self._read().folders if (machine := split_machine(name)[0])}

    def as_written(self) -> list[StoredRule]:
        """The rules, with their folders unresolved, since only a machine may look at a folder."""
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
        other_names: Sequence[str] = (),
    ) -> None:
        with editing_toml(self._home, self._home.rules_file, HomeRules) as document:
            for rule in rules:
                self._append(document, RuleAt(effect, rule, folder, other_names, self._machine))

    def replace(self, old: RuleAt, new: RuleAt) -> None:
        """The rule keeps the comment on its line and, within the same list, its place."""
        with editing_toml(self._home, self._home.rules_file, HomeRules) as document:
            first, *repeats = self._places(document, old)
            rules, index = first
            is_same_folder = (old.machine, old.folder) == (new.machine, new.folder)
            is_same_list = is_same_folder and old.effect == new.effect
            if is_same_list and (new.text == old.text or not self._has(document, new)):
                rules[index] = new.text
                _delete(repeats)
            else:
                comment = _comment_on(rules, index)
                _delete([first, *repeats])
                self._append(document, new, comment)

    def remove(self, rule: RuleAt) -> FileEdit:
        """Returns the saved change, for `put_back`."""
        file = self._home.rules_file
        with editing(self._home, file) as edit, as_toml(edit, HomeRules) as document:
            _delete(self._places(document, rule))
        return edit

    def put_back(self, rule: RuleAt, removal: FileEdit) -> None:
        if not revert(self._home, removal):
            self.on(rule.machine).add(rule.effect, [rule.text], rule.folder, rule.other_names)

    def _append(self, document: Any, rule: RuleAt, comment: str | None = None) -> None:
        import tomlkit

        if self._has(document, rule):
            return
        tables = self._tables(document, rule)
        if not tables:
            folders = document.setdefault("folders", tomlkit.table(is_super_table=True))
            tables = [folders.setdefault(with_machine(rule.machine, str(rule.folder)), {})]
        saved = tables[0].setdefault(rule.effect, tomlkit.array().multiline(True))
        if comment:
            saved.multiline(True).add_line(rule.text, comment=comment)
        else:
            saved.append(rule.text)

    def _has(self, document: Any, rule: RuleAt) -> bool:
        tables = self._tables(document, rule)
        return any(rule.text in table.get(rule.effect, ()) for table in tables)

    def _places(self, document: Any, rule: RuleAt) -> list[tuple[Any, int]]:
        """Each list that holds the rule, with its index there."""
        places = [
            (table[rule.effect], index)
            for table in self._tables(document, rule)
            for index, saved in enumerate(table.get(rule.effect, ()))
            if str(saved) == rule.text
        ]
        if not places:
            raise not_found(f"{rule.effect} rule", rule.text)
        return places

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

    def _tables(self, document: Any, rule: RuleAt) -> list[Any]:
        """The tables that hold a folder's rules: a person may spell one folder in several ways."""
        convert(self._home.rules_file, document.unwrap(), HomeRules)
        if rule.folder is None:
            return [document]
        folders = document.get("folders", {})
        names = {with_machine(rule.machine, name) for name in (str(rule.folder), *rule.other_names)}
        return [folders[name] for name in folders if name in names]


@lru_cache(maxsize=32)
def parse_rules(file: Path, text: str, shape: type[RuleLists]) -> RuleLists:
    return convert(file, parse(file, text), shape)


def stored_rules(lists: RuleLists, folder: Path | None, file: Path) -> Iterator[StoredRule]:
    yield from (StoredRule("deny", str(rule), folder, file) for rule in lists.deny)
    yield from (StoredRule("ask", str(rule), folder, file) for rule in lists.ask)
    yield from (StoredRule("allow", str(rule), folder, file) for rule in lists.allow)


def _comment_on(rules: Any, index: int) -> str | None:
    found = re.search(re.escape(rules.item(index).as_string()) + r"[ \t,]*#(.*)", rules.as_string())
    return found[1].strip() if found else None


def _delete(places: list[tuple[Any, int]]) -> None:
    for rules, index in reversed(places):
        del rules[index]
