"""Holding Codex to Covey's policy inside its own sandbox, where it asks for nothing.

A permission profile hides what Covey hides. Two hooks call Covey around each command, by unlisted
tools of the session's link.
"""

import hashlib
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from covey.machine.interface.agents import (
    AFTER_COMMAND,
    BEFORE_COMMAND,
    AgentError,
    Profile,
    ProjectSettings,
)
from covey.machine.local.agents.enclosure import Enclosure
from covey.protocol.base import JsonObject
from covey.protocol.mounts import LINK

HOOK_SECONDS = 365 * 24 * 3600
"""Codex runs a command whose hook has timed out, so this must outlast any ask."""


def variables(
    hidden: Iterable[Path], enclosure: Enclosure, addresses: Path, environment: Mapping[str, str]
) -> dict[str, str]:
    """The variables that configure Codex. Keys in the person's own `CODEX_CONFIG` win."""
    try:
        given = msgspec.json.decode(environment.get("CODEX_CONFIG") or "{}", type=JsonObject)
    except msgspec.DecodeError as error:
        raise AgentError(f"CODEX_CONFIG must be a JSON object: {error}") from None
    # Codex keeps the denials of its default profile in each mode that has a sandbox.
    denied = [
        *hidden,
        *(path for path in enclosure.unmasked if path not in enclosure.needed_by_git),
    ]
    access = {":root": "read"} | {str(path): "deny" for path in denied}
    own: JsonObject = {
        "default_permissions": "covey",
        "permissions.covey": {"filesystem": access},
        "hooks": _hooks(addresses),
    }
    forced = {} if enclosure.may_search_web else {"web_search": "disabled"}
    return {"CODEX_CONFIG": msgspec.json.encode(own | given | forced).decode()}


def without_project(
    profile: Profile, project: ProjectSettings, folder: Path, environment: Mapping[str, str]
) -> dict[str, str]:
    """Variables that make Codex use the accepted settings instead of those on disk. It blocks."""
    adapter = profile.command[0]
    if own := environment.get("CODEX_PATH"):
        command = [own]
    else:
        program = Path(shutil.which(adapter, path=environment.get("PATH")) or "/").resolve()
        places = (each / "node_modules/@openai/codex/bin/codex.js" for each in program.parents)
        if (bundled := next(filter(Path.is_file, places), None)) is None:
            raise AgentError(why_not_started(profile, project))
        command = ["node", str(bundled)]
    relay = [sys.executable, "-IS", str(Path(__file__).with_name("codex_relay.py"))]
    script = folder / "codex"
    if not script.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        script.write_text(f'#!/bin/sh\nexec {shlex.join(relay)} "$@"\n')
        script.chmod(0o700)
    config = project.given | msgspec.json.decode(environment["CODEX_CONFIG"], type=JsonObject)
    return {
        "CODEX_PATH": str(script),
        "CODEX_CONFIG": msgspec.json.encode(config).decode(),
        "COVEY_CODEX": msgspec.json.encode(command).decode(),
    }


def why_not_started(profile: Profile, project: ProjectSettings) -> str:
    return (
        f"{profile.title} would load this project's settings, which can run code. "
        f"If you trust them, {project.remedy}, then resume."
    )


def post_address(file: Path, url: str, token: str) -> None:
    """Tell `codex_hook.py` where a session's link is. The file is named by Codex's id for it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.write_text(f"{url} {token}")


def _hooks(addresses: Path) -> JsonObject:
    # A program, since Codex gives up on an MCP call after five minutes, and then runs the command.
    program = [sys.executable, "-IS", str(Path(__file__).with_name("codex_hook.py"))]
    command = shlex.join([*program, str(addresses), BEFORE_COMMAND])
    before = _hook("Bash|apply_patch", {"type": "command", "command": command, "async": False})
    ending = {"id": "${tool_use_id}", "output": "${tool_response}"}
    after = _hook(
        "Bash", {"type": "mcp_tool", "server": LINK, "tool": AFTER_COMMAND, "input": ending}
    )
    trust = _trusting("pre_tool_use", before) | _trusting("post_tool_use", after)
    return {"PreToolUse": [before], "PostToolUse": [after], "state": trust}


def _hook(tools: str, handler: JsonObject) -> JsonObject:
    return {"matcher": tools, "hooks": [{**handler, "timeout": HOOK_SECONDS}]}


def _trusting(event: str, hook: JsonObject) -> JsonObject:
    """Codex runs only hooks whose hash it is given. This vouches for no other hook."""
    digest = hashlib.sha256(msgspec.json.encode({"event_name": event, **hook}, order="sorted"))
    place = f"/<session-flags>/config.toml:{event}:0:0"
    return {place: {"trusted_hash": f"sha256:{digest.hexdigest()}"}}
