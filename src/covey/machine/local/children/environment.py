"""The environment of a child: the user's, without what is Covey's own."""

import os
import sys
from collections.abc import Set
from functools import cache

UNATTENDED = {
    "DEBIAN_FRONTEND": "noninteractive",
    "EDITOR": "true",
    "GCM_INTERACTIVE": "never",
    "GH_PAGER": "cat",
    "GH_PROMPT_DISABLED": "1",
    "GIT_ASKPASS": "",
    "GIT_EDITOR": "true",
    "GIT_PAGER": "cat",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "MANPAGER": "cat",
    "PAGER": "cat",
    "PYTHONUNBUFFERED": "1",
    "SSH_ASKPASS_REQUIRE": "never",
    "TERM": "dumb",
    "VISUAL": "true",
}
"""Tells the usual programs that nobody is at a keyboard."""


def child_environment(secret_variables: Set[str]) -> dict[str, str]:
    """For any program that Covey starts on behalf of a session."""
    dropped = {"COVEY_TOKEN", "COVEY_SESSION", "COVEY_ATTACHED", *secret_variables}
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    if sys.prefix == sys.base_prefix:
        return environment
    if _is_own(environment.get("VIRTUAL_ENV", ""), ""):
        del environment["VIRTUAL_ENV"]
        environment.pop("VIRTUAL_ENV_PROMPT", None)
    if _is_own(environment.get("UV_PROJECT_ENVIRONMENT", ""), ""):
        del environment["UV_PROJECT_ENVIRONMENT"]
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    others = [folder for folder in folders if not _is_own(folder, "bin")]
    environment["PATH"] = os.pathsep.join(others) or os.defpath
    return environment


@cache
def _is_own(folder: str, part: str) -> bool:
    """Whether a folder is this part of the virtual environment that Covey runs in."""
    own = os.path.join(sys.prefix, part)
    return bool(folder) and os.path.realpath(folder) == os.path.realpath(own)
