"""Which language servers there are for a folder. Covey looks for them, and installs none."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from covey.machine.local.project.settings import LocalSettings
from covey.protocol.methods.folders import LanguageServerInfo
from covey.settings.config import LanguageServerConfig, LspConfig

PROJECT_PROGRAMS = ("node_modules/.bin", ".venv/bin", "venv/bin")

_PYTHONS = (".venv/bin/python", "venv/bin/python")


class KnownServer(Struct, frozen=True):
    commands: list[list[str]]
    """The first whose program is installed is used."""
    languages: dict[str, str]
    install: str = ""
    options: dict[str, Any] = {}
    needs: str | None = None
    """A file of the folder's without which the server is of no use."""
    setup_files: tuple[str, ...] = ()
    """Globs of what it reads only as it starts."""


KNOWN = {
    "pyright": KnownServer(
        [["pyright-langserver", "--stdio"], ["basedpyright-langserver", "--stdio"]],
        {".py": "python", ".pyi": "python"},
        "npm install -g pyright",
        setup_files=("pyproject.toml", "pyrightconfig.json", "*venv/lib/*/site-packages"),
    ),
    "typescript": KnownServer(
        [["typescript-language-server", "--stdio"]],
        {
            **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
            **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
            ".tsx": "typescriptreact",
            ".jsx": "javascriptreact",
        },
        "npm install -g typescript-language-server typescript@5",
        # The first would download types. The second answers from one file while a project loads.
        {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
        setup_files=("tsconfig*.json", "jsconfig.json"),
    ),
    "gopls": KnownServer(
        [["gopls"]],
        {".go": "go"},
        "go install golang.org/x/tools/gopls@latest",
        needs="go.mod",
        setup_files=("go.mod",),
    ),
}


class Installed(Struct, frozen=True):
    """A server that can be started. One that runs is used for as long as this stays equal."""

    name: str
    command: list[str]
    languages: dict[str, str]
    options: dict[str, Any]
    settings: dict[str, Any]
    setup_files: tuple[str, ...]


def describe_servers(settings: LocalSettings, cwd: Path) -> list[LanguageServerInfo]:
    """It blocks."""
    config, trusted = settings.config(cwd).lsp, settings.trust.is_trusted(cwd)
    return [
        LanguageServerInfo(each.name, each.command[0], list(each.languages))
        if isinstance(each, Installed)
        else each
        for each in find_servers(config, cwd, os.get_exec_path(), trusted=trusted)
    ]


def find_servers(
    config: LspConfig, cwd: Path, search_path: list[str], *, trusted: bool
) -> Iterator[Installed | LanguageServerInfo]:
    """Each server, or why it cannot be used. The person's own come first. It blocks."""
    for name in dict.fromkeys([*config.servers, *KNOWN]) if config.enabled else ():
        own, known = config.servers.get(name, LanguageServerConfig()), KNOWN.get(name)
        if not own.enabled or (known and known.needs and not os.path.exists(cwd / known.needs)):
            continue
        if known is None and not (own.command and own.languages):
            reason = f"It needs command and languages under [lsp.servers.{name}] in config.toml."
            yield LanguageServerInfo(name, reason=reason, is_fault=True)
        else:
            yield _find(name, known or KnownServer([], {}), own, cwd, search_path, trusted)


def _find(
    name: str,
    known: KnownServer,
    own: LanguageServerConfig,
    cwd: Path,
    search_path: list[str],
    trusted: bool,
) -> Installed | LanguageServerInfo:
    if own.command:
        known = replace(known, commands=[own.command], install="")
    found = [
        [program, *arguments]
        for given, *arguments in known.commands
        for program in _programs(given, cwd, search_path)
    ]
    usable = [each for each in found if trusted or not _is_projects(each[0], cwd)]
    if usable:
        options = known.options if own.options is None else own.options
        languages, settings = own.languages or known.languages, _settings(name, cwd) | own.settings
        return Installed(name, usable[0], languages, options, settings, known.setup_files)
    if found:
        reason = f"{found[0][0]} is the project's own, and runs after `covey trust {cwd}`."
    elif known.install:
        reason = f"It is not installed. To use it, run `{known.install}`."
    else:
        reason = f"Its program {known.commands[0][0]} was not found."
    return LanguageServerInfo(name, reason=reason, is_fault=bool(found or own.command))


def _programs(given: str, cwd: Path, search_path: list[str]) -> Iterator[str]:
    """Each place where a program is installed, those of the project first."""
    if "/" in given:
        candidates = [cwd / os.path.expanduser(given)]
    else:
        candidates = [cwd / folder / given for folder in (*PROJECT_PROGRAMS, *search_path)]
    return filter(None, map(shutil.which, candidates))


def _is_projects(program: str, cwd: Path) -> bool:
    if Path.home().is_relative_to(cwd):
        return False  # What the person has installed lies in their home.
    return Path(program).is_relative_to(cwd) or Path(program).resolve().is_relative_to(cwd)


def _settings(name: str, cwd: Path) -> dict[str, Any]:
    """Without the project's interpreter, pyright would find none of the project's packages."""
    pythons = [cwd / python for python in _PYTHONS if name == "pyright"]
    python = next(filter(os.path.exists, pythons), None)
    return {"python": {"pythonPath": str(python)}} if python else {}
