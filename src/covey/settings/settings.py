"""All that people configure in the home, as it stands on disk now."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from covey.settings.config import Config
from covey.settings.home import Home
from covey.settings.rule_files import RuleFiles
from covey.settings.secrets import Secrets
from covey.settings.storage import FileEdit, editing, mistake, read_text
from covey.settings.toml_files import Keys, Table, as_toml, convert, dotted, parse, without_section
from covey.settings.trust import Trust


class ConfigLayer(NamedTuple):
    file: Path
    text: str


class Settings:
    """Reads are cheap enough for each step, and see what other processes and editors have saved.

    Writes wait for the disk, so call them in a thread.
    """

    def __init__(self, home: Home) -> None:
        self.home = home
        self.secrets = Secrets(home)
        self.trust = Trust(home)
        self.rules = RuleFiles(home)

    def config(self) -> Config:
        """The home's config alone. `Configs` gives that of a folder."""
        return self.config_with([])

    def config_with(self, layers: Sequence[ConfigLayer]) -> Config:
        """The home's file, overlaid by a project's files in order, and then by `COVEY_MODEL`."""
        file = self.home.config_file
        config = _load(ConfigLayer(file, read_text(file)), *layers)
        if model := os.environ.get("COVEY_MODEL"):
            return msgspec.structs.replace(config, model=model)
        return config

    def edit_config(self, changes: Mapping[Keys, object | None]) -> FileEdit:
        """Set keys of the home's file, or remove them with None. Returns the saved change."""
        file = self.home.config_file
        with editing(self.home, file) as edit:
            for keys, value in changes.items():
                if value is None:
                    edit.text = without_section(edit.text, keys)
            with as_toml(edit, Config) as document:
                for keys, value in changes.items():
                    _change(file, document, keys, value)
        return edit


@lru_cache(maxsize=32)
def _load(*layers: ConfigLayer) -> Config:
    """Checks each layer as it is added, so that an error names the file that brought it."""
    table: Table = {}
    config = Config()
    for file, text in layers:
        table = _overlay(table, parse(file, text))
        config = convert(file, table, Config)
    return config


def _overlay(below: Table, above: Table) -> Table:
    merged = below | above
    for key, value in above.items():
        if isinstance(value, dict) and isinstance(below.get(key), dict):
            merged[key] = _overlay(below[key], value)
    return merged


def _change(file: Path, document: Any, keys: Keys, value: object | None) -> None:
    table = document
    for depth, key in enumerate(keys[:-1], start=1):
        if key not in table:
            if value is not None:
                table[key] = _nested(keys[depth:], value)
            return
        table = table[key]
        if not isinstance(table, dict):
            name = dotted(keys[:depth])
            raise mistake(file, f"{name}: expected a table.", key=name)
    if value is None:
        table.pop(keys[-1], None)
    else:
        table[keys[-1]] = value


def _nested(keys: Keys, value: object) -> object:
    return {keys[0]: _nested(keys[1:], value)} if keys else value
