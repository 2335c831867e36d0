"""The person's settings in a worker's home. The host's are the originals; keys stay behind."""

import json
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from covey.common.atomic import write_atomically
from covey.common.locations import split_machine
from covey.settings.agent_homes import HOSTS_RESTRICTIONS, home_settings_file
from covey.settings.home import Home

_FILES = ("config.toml", "rules.toml", "trust.json", "mcp.json", "AGENTS.md", HOSTS_RESTRICTIONS)
_FOLDERS = ("extensions", "prompts", "agents")
HOSTS_TABLES = ("machines", "notifications", "web_search")
"""The tables of config.toml that stay behind."""
_UNREADABLE = b"The host's copy of this file cannot be read. Mend it there."
"""It stands for a file that may hold anything. It is malformed too, so its guards block."""


def fingerprint(home: Home) -> list[tuple[Path, int, int, int]]:
    """It changes whenever `read_settings` would give something else, and is quick to take."""
    stamps = []
    for path in [*_paths(home), home_settings_file()]:
        with suppress(OSError):
            status = path.stat()
            stamps.append((path, status.st_ino, status.st_size, status.st_mtime_ns))
    return stamps


def read_settings(home: Home, machine: str | None) -> list[tuple[Path, bytes]]:
    """What the worker of a machine is to have."""
    files = []
    for path in _paths(home):
        with suppress(FileNotFoundError, IsADirectoryError):
            name = path.relative_to(home.path)
            files.append((name, _shared(name, path.read_bytes(), machine)))
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        name = Path(HOSTS_RESTRICTIONS)
        files.append((name, _shared(name, home_settings_file().read_bytes(), machine)))
    return files


def _shared(name: Path, data: bytes, machine: str | None) -> bytes:
    shared_part = _SHARED_PART.get(str(name))
    try:
        return shared_part(data, machine) if shared_part else data
    except (ValueError, TypeError, AttributeError):
        return _UNREADABLE


def write_settings(home: Home, files: list[tuple[Path, bytes]]) -> None:
    """Files that are the same stay untouched, so that no extension is loaded again for nothing."""
    wanted = {home.path / name: data for name, data in files}
    for path in set(_paths(home)) - wanted.keys():
        if path.is_file():
            path.unlink()
    for path, data in wanted.items():
        if not (path.is_file() and path.read_bytes() == data):
            if path.is_dir():
                shutil.rmtree(path)
            write_atomically(path, data, mode=0o600, parents=True)


def _paths(home: Home) -> list[Path]:
    in_folders = (path for name in _FOLDERS for path in (home.path / name).rglob("*"))
    kept = [path for path in in_folders if "__pycache__" not in path.parts]
    return [*(home.path / name for name in _FILES), *sorted(kept)]


def _shared_config(data: bytes, machine: str | None) -> bytes:
    """Of a provider, a worker learns only which variable it must keep from commands."""
    config = _table(data)
    providers = config.get("providers", {})
    config["providers"] = {
        name: {"api_key_env": provider["api_key_env"]}
        for name, provider in providers.items()
        if "api_key_env" in provider
    }
    return _toml({key: value for key, value in config.items() if key not in HOSTS_TABLES})


def _shared_rules(data: bytes, machine: str | None) -> bytes:
    rules = _table(data)
    return _toml(rules | {"folders": _own(rules.get("folders", {}), machine)})


def _shared_trust(data: bytes, machine: str | None) -> bytes:
    return json.dumps(_own(json.loads(data.strip() or b"{}"), machine)).encode()


def _claudes_restrictions(data: bytes, machine: str | None) -> bytes:
    """The rest of Claude Code's settings may hold keys, and its hooks need this computer."""
    rules = json.loads(data.strip() or b"{}").get("permissions") or {}
    kept = {effect: rules.get(effect, []) for effect in ("deny", "ask")}
    return json.dumps({"permissions": kept}).encode()


def _own(by_folder: dict[str, Any], machine: str | None) -> dict[str, Any]:
    """What is saved for the folders of one machine, by their plain paths."""
    named = ((*split_machine(name), value) for name, value in by_folder.items())
    return {path: value for owner, path, value in named if owner == machine}


def _table(data: bytes) -> dict[str, Any]:
    return tomllib.loads(data.decode("utf-8-sig"))


def _toml(table: dict[str, Any]) -> bytes:
    import tomlkit

    return tomlkit.dumps(table).encode()


_SHARED_PART = {
    "config.toml": _shared_config,
    "rules.toml": _shared_rules,
    "trust.json": _shared_trust,
    HOSTS_RESTRICTIONS: _claudes_restrictions,
}
