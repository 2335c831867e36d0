"""Which of a session's environment variables a command does not get."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Literal

from covey.machine.local.children.environment import child_environment
from covey.machine.secrets.recognition import is_credential, without_logins
from covey.protocol.base import Mode

AGENT_VARIABLES = ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO")

Credentials = Literal["none", "named", "all"]
"""What a command gets beyond `pass_env`.

`named` is for one that a person has let out of the sandbox: the ssh and gpg agents, which nothing
can hide from it there, and the variables that it spells as `$NAME`, which the person has read.
"""

_REFERENCE = re.compile(r"\$\{?(\w+)")
_CHOOSES_A_SERVER = re.compile(r"index|registry|proxy|mirror|^GIT_CONFIG_", re.IGNORECASE)


class Variables:
    def __init__(
        self, inherited: Mapping[str, str], provider_keys: frozenset[str], pass_env: Sequence[str]
    ) -> None:
        """It blocks, because an entry of PATH may lie in the project.

        In every mode, a command gets one of `provider_keys` only if `pass_env` has its exact name.
        """
        self._inherited = child_environment(provider_keys.difference(pass_env), inherited)
        self.withheld = withheld_variables(self._inherited, pass_env)

    def for_command(self, text: str, credentials: Credentials) -> dict[str, str]:
        return withhold(self._inherited, self.withheld_from(text, credentials))

    def withheld_from(self, text: str, credentials: Credentials) -> dict[str, str | None]:
        if credentials == "all":
            return {}
        given = {*AGENT_VARIABLES, *_REFERENCE.findall(text)} if credentials == "named" else set()
        return {name: value for name, value in self.withheld.items() if name not in given}


def credentials_in(mode: Mode, *, outside_sandbox: bool = False) -> Credentials:
    if mode == "full":
        return "all"
    return "named" if outside_sandbox else "none"


def is_passed(name: str, pass_env: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in pass_env)


def withheld_variables(
    environment: Mapping[str, str], pass_env: Sequence[str]
) -> dict[str, str | None]:
    """The variables that hold credentials, each with what a command gets in its place.

    That is nothing, as a rule. But without `PIP_INDEX_URL` or `HTTPS_PROXY` a program would
    silently turn to another server, so such a variable loses only its login.
    """
    return {
        name: _stand_in(name, value)
        for name, value in sorted(environment.items())
        if (name in AGENT_VARIABLES or is_credential(name, value)) and not is_passed(name, pass_env)
    }


def withhold(environment: Mapping[str, str], withheld: Mapping[str, str | None]) -> dict[str, str]:
    changed = {**environment, **withheld}
    return {name: value for name, value in changed.items() if value is not None}


def _stand_in(name: str, value: str) -> str | None:
    rest = without_logins(value)
    if _CHOOSES_A_SERVER.search(name) and not is_credential(name, rest):
        return rest
    # Git refuses to start if one of its numbered settings is missing.
    return "" if name.startswith("GIT_CONFIG_VALUE_") else None
