"""How each agent is started, and where Claude Code and Codex need more than the protocol says."""

import re

from msgspec.structs import replace

from covey.machine.interface.agents import Conditions, Profile
from covey.protocol.base import JsonObject
from covey.settings.config import Config

CLAUDE_ASKS_FOR = [
    *("*", "mcp__*"),
    *("Bash", "Monitor", "Read", "Edit", "Write", "NotebookEdit", "WebFetch", "EnterWorktree"),
]
"""These beat the allow rules in Claude Code's own settings, so Covey's policy has the last word.

The names are for its older versions, to which `*` means nothing.
"""


CLAUDE_PLANS = {"useAutoModeDuringPlan": False}
"""Covey's policy judges its calls in `plan`, so its own classifier is to have no say."""
CLAUDE_KEEPS_ITS_SETTINGS = {
    "matcher": "project_settings|local_settings|skills",
    "hooks": [{"type": "command", "command": "exit 2"}],
}
"""A `ConfigChange` hook. Without it, Claude Code takes up a command's change to them at once."""


BUILT_IN = (
    Profile(
        "claude",
        "Claude Code",
        ("claude-agent-acp",),
        # It asks in every mode, and Covey's policy answers for the person where the mode allows.
        {"plan": "plan", "ask": "default", "auto": "default", "full": "default"},
        package="@agentclientprotocol/claude-agent-acp",
        project_files=(".claude", ".mcp.json"),
        can_ignore_project=True,
    ),
    Profile(
        "codex",
        "Codex",
        ("codex-acp",),
        # Its `workspace-write` is freer than `auto`: it may change files such as `.mcp.json`.
        {"plan": "read-only", "ask": "read-only", "auto": "read-only", "full": "agent-full-access"},
        package="@agentclientprotocol/codex-acp",
        shares_process=True,
        has_sandbox=True,
        project_files=(".codex",),
    ),
)


def profiles(config: Config) -> dict[str, Profile]:
    found = {profile.name: profile for profile in BUILT_IN}
    for name, own in config.agents.items():
        base = found.get(name) or Profile(name, name, ())
        command = tuple(own.command or base.command)
        found[name] = replace(base, command=command, modes={**base.modes, **own.modes}, config=own)
    pass_env = tuple(config.sandbox.pass_env)
    return {name: replace(profile, pass_env=pass_env) for name, profile in found.items()}


def token_in_header(profile: Profile, token: str) -> str:
    """Claude Code puts the header in its argv, where others can read it, but expands variables."""
    return "${COVEY_LINK_TOKEN}" if profile.name == "claude" else token


def session_meta(conditions: Conditions, token: str, link_seconds: float) -> JsonObject:
    """The `_meta` with which a session is opened."""
    if conditions.profile.is_codex:
        # Without this, its first turn would silently lack the tools.
        return {"mcpStartupAwaitTimeoutMs": round(link_seconds * 1000)}
    return _claudes_meta(conditions, token) if conditions.profile.name == "claude" else {}


def _claudes_meta(conditions: Conditions, token: str) -> JsonObject:
    """It is told the denied paths that are not masked, so that its own searches leave them out."""
    escaped = (re.sub(r"[*?\[\]\\]", r"\\\g<0>", str(path)) for path in conditions.unmasked)
    project, is_on_disk = conditions.project, conditions.project.source == "on-disk"
    permissions = {
        "ask": [*CLAUDE_ASKS_FOR, *project.restrictions.get("ask", ())],
        "deny": [*(f"Read(/{path})" for path in escaped), *project.restrictions.get("deny", ())],
    }
    hooks = {"hooks": {"ConfigChange": [CLAUDE_KEEPS_ITS_SETTINGS]}} if is_on_disk else {}
    options = {
        "env": {"COVEY_LINK_TOKEN": token},
        "settings": {**project.given, **hooks, **CLAUDE_PLANS, "permissions": permissions},
        "settingSources": ["user", "project", "local"] if is_on_disk else ["user"],
    }
    meta: JsonObject = {"claudeCode": {"options": options}}
    if project.guides:
        guides = ", ".join(project.guides)
        meta["systemPrompt"] = {"append": f"Before you work, read and follow {guides}."}
    return meta
