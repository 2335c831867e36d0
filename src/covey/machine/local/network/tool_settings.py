"""The mirrors and the proxies that the person's pip, uv, npm, cargo, go and git settings name.

A project's own files do not count, because a command can write them.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from covey.common.proxies import is_local, normalised, session_proxies
from covey.machine.local.files.encodings import readable_text

_VARIABLES = re.compile(
    r"(PIP|UV)_(\w*INDEX(_URL)?|FIND_LINKS|\w*MIRROR|PROXY)|GOPROXY|GOSUMDB|RUSTUP_DIST_SERVER"
    r"|(NPM_CONFIG|YARN|COREPACK)_.*(REGISTRY|REGISTRY_SERVER|MIRROR|PROXY)|CARGO_\w+_(INDEX|PROXY)",
    re.IGNORECASE,
)
_PROXY_SETTING = re.compile(
    r"\s*(?:\w+[_.])?(?:https?[-_]?)?proxy[\s=:]+[\"']?([^\s\"']+)", re.IGNORECASE
)
_GIT_SECTION = re.compile(r"""\s*\[http\s+"([^"'=]+)"\]""", re.IGNORECASE)
_URL = re.compile(r"https?://[^\s\"',|\]]+")
_COMMENT = re.compile(r"(^|\s)[#;].*")


class ToolSettings(Struct, frozen=True):
    mirrors: list[str]
    """URLs."""
    proxies: list[str]
    """The proxies of the tools' settings. The first is used if the environment names none."""
    local_proxy_ports: frozenset[int]
    """A command that reached one of these would get past Covey's own proxy."""
    git_urls: list[str]
    """The URLs that have git settings of their own, whose proxy would beat the general one."""
    shell_proxies: dict[str, str]
    """The proxies that the environment names, by scheme."""


def read_tool_settings(environment: Mapping[str, str] = os.environ) -> ToolSettings:
    """It blocks."""
    lines = [f"{name}={value}" for name, value in environment.items() if _VARIABLES.fullmatch(name)]
    for file in _files(environment):
        lines += _lines_of(file)
    mirrors = [
        url for line in lines if not _PROXY_SETTING.match(line) for url in _URL.findall(line)
    ]
    for file in (Path.home() / ".gitconfig", _config_home(environment) / "git/config"):
        lines += _lines_of(file)
    proxies = []
    for setting in filter(None, map(_PROXY_SETTING.match, lines)):
        with suppress(ValueError):
            if ":" in setting[1]:  # npm also takes `null` and `false`
                proxies.append(normalised(setting[1]))
    git_urls = [section[1] for section in map(_GIT_SECTION.match, lines) if section]
    local_ports = _local_ports(proxies, environment)
    return ToolSettings(mirrors, proxies, local_ports, git_urls, session_proxies(environment))


def _local_ports(tools_proxies: list[str], environment: Mapping[str, str]) -> frozenset[int]:
    names = ("http_proxy", "https_proxy", "all_proxy")
    variables = [*os.environ.items(), *environment.items()]
    proxies = [value for name, value in variables if name.lower() in names]
    ports = set()
    for proxy in (*proxies, *tools_proxies):
        with suppress(ValueError):
            if is_local(url := normalised(proxy.strip())):
                ports.add(urlsplit(url).port or (443 if url.startswith("https") else 80))
    return frozenset(ports)


def _config_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _files(environment: Mapping[str, str]) -> Iterator[Path]:
    home, config = Path.home(), _config_home(environment)
    cargo = Path(environment.get("CARGO_HOME") or home / ".cargo")
    for name, value in environment.items():
        if re.fullmatch(r"(PIP|UV)_CONFIG_FILE|NPM_CONFIG_(USER|GLOBAL)CONFIG|GOENV", name, re.I):
            yield from [Path(value)] if os.path.isabs(value) else []
    yield from (config / name for name in ("pip/pip.conf", "uv/uv.toml", "go/env", "pnpm/rc"))
    yield from (home / name for name in (".pip/pip.conf", ".npmrc", ".yarnrc", ".yarnrc.yml"))
    yield from (cargo / "config.toml", cargo / "config")
    yield from (Path("/etc", name) for name in ("pip.conf", "xdg/pip/pip.conf", "uv/uv.toml"))
    yield from (Path("/etc/npmrc"), Path("/usr/etc/npmrc"), Path("/usr/local/etc/npmrc"))


def _lines_of(file: Path) -> list[str]:
    try:
        text = readable_text(file.read_bytes())
    except OSError:
        return []
    return [_COMMENT.sub("", line) for line in text.splitlines()]
