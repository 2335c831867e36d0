"""The person's settings in a worker's home. The host's are the originals; keys stay behind."""

import shutil
from contextlib import suppress
from pathlib import Path

from covey.common.atomic import write_atomically
from covey.settings.home import Home

_FILES = ("config.toml", "rules.toml", "trust.json", "mcp.json")
_FOLDERS = ("extensions", "prompts")
_HOSTS_OWN = ("providers",)
"""The tables of config.toml that stay behind, since a provider's headers may hold a key."""


def fingerprint(home: Home) -> list[tuple[Path, int, int, int]]:
    """It changes whenever `read_settings` would give something else, and is quick to take."""
    stamps = []
    for path in _paths(home):
        with suppress(OSError):
            status = path.stat()
            stamps.append((path, status.st_ino, status.st_size, status.st_mtime_ns))
    return stamps


def read_settings(home: Home) -> list[tuple[Path, bytes]]:
    files = []
    for path in _paths(home):
        with suppress(FileNotFoundError, IsADirectoryError):
            data = path.read_bytes()
            shared = _without_providers(data) if path == home.config_file else data
            files.append((path.relative_to(home.path), shared))
    return files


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


def _without_providers(config: bytes) -> bytes:
    """A file that cannot be read may hold anything. The host refuses to work until it is mended."""
    import tomlkit

    try:
        document = tomlkit.parse(config.decode("utf-8-sig"))
    except ValueError:
        return b""
    for table in _HOSTS_OWN:
        document.pop(table, None)
    return tomlkit.dumps(document).encode()
