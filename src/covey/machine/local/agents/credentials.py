"""Keeping credentials from the commands that another agent runs.

Claude Code and Codex keep their whole environment, since their login and their MCP servers may be
in any variable. Each has a way to take variables from its commands alone.
"""

import hashlib
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from covey.common.atomic import write_atomically
from covey.machine.interface.agents import Profile
from covey.machine.local.secrets.variables import withheld_variables, withhold
from covey.settings.agent_homes import codex_home

Withheld = Mapping[str, str | None]


def without_credentials(
    profile: Profile, environment: Mapping[str, str], folder: Path
) -> dict[str, str]:
    """The environment to start an agent with. This blocks, and may put a file in `folder`."""
    if profile.name not in ("claude", "codex"):
        own = [*profile.config.pass_keys, *profile.config.env]
        return withhold(environment, withheld_variables(environment, [*profile.pass_env, *own]))
    withheld = withheld_variables(environment, profile.pass_env)
    if not withheld:
        return dict(environment)
    if profile.is_codex:
        return {**environment, "CODEX_CONFIG": _codex_config(environment, withheld)}
    return {**environment, "CLAUDE_ENV_FILE": str(_claude_script(environment, withheld, folder))}


def _claude_script(environment: Mapping[str, str], withheld: Withheld, folder: Path) -> Path:
    """Claude Code runs the file that `CLAUDE_ENV_FILE` names before each command."""
    own = environment.get("CLAUDE_ENV_FILE")
    lines = [f". {shlex.quote(own)}"] if own else []
    for name, value in withheld.items():
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            lines.append(f"unset {name}" if value is None else f"{name}={shlex.quote(value)}")
    data = os.fsencode("\n".join(lines))
    script = folder / f"{hashlib.sha256(data).hexdigest()[:32]}.sh"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(script, data, mode=0o600)
    return script


def _codex_config(environment: Mapping[str, str], withheld: Withheld) -> str:
    excluded = [*_excluded_by_the_person(environment), *withheld]
    own: dict[str, object] = {
        "shell_environment_policy.exclude": excluded,
        # The person's start-up files would export them again. Bash reads those in a login shell,
        # and in an outermost one whose input is a socket.
        "allow_login_shell": False,
        "shell_environment_policy.set.SHLVL": "1",
    }
    for name, value in withheld.items():
        if value is not None:
            own[f"shell_environment_policy.set.{name}"] = value
    return msgspec.json.encode(own | msgspec.json.decode(environment["CODEX_CONFIG"])).decode()


def _excluded_by_the_person(environment: Mapping[str, str]) -> list[str]:
    """Covey's list replaces the one in Codex's own settings, so it must include that."""
    file = codex_home(environment) / "config.toml"
    try:
        settings = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return []  # Codex itself reports a file that it cannot read
    policy = settings.get("shell_environment_policy")
    return list(policy.get("exclude") or []) if isinstance(policy, dict) else []
