"""How each agent is started, and where Claude Code and Codex need more than the protocol says."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from covey.protocol.base import JsonObject, Mode
from covey.settings.config import AgentConfig, Config

CLAUDE_ASKS_FOR = [
    *("*", "mcp__*"),
    *("Bash", "Monitor", "Read", "Edit", "Write", "NotebookEdit", "WebFetch", "EnterWorktree"),
]
"""These beat the allow rules in Claude Code's own settings, so Covey's policy has the last word.

The names are for its older versions, to which `*` means nothing.
"""


CLAUDE_KEEPS_ITS_SETTINGS = {
    "matcher": "project_settings|local_settings|skills",
    "hooks": [{"type": "command", "command": "exit 2"}],
}
"""A `ConfigChange` hook. Without it, Claude Code takes up a command's change to them at once."""


class ProjectSettings(Struct, frozen=True):
    """What an agent gets of a project's own settings. It is started again when this differs."""

    source: Literal["on-disk", "given", "ignored"]
    """Whether it reads them itself, is given the last accepted ones, or goes without."""
    remedy: str = ""
    """What the person must do for it to read them itself."""
    fingerprint: str = ""
    restrictions: dict[str, list[str]] = {}
    """Claude Code's deny and ask rules, with those that commands have added."""
    given: JsonObject = {}
    guides: list[str] = []
    """The `CLAUDE.md` files that Claude Code passes over along with the settings on disk."""


class Profile(Struct, frozen=True):
    name: str
    title: str
    command: tuple[str, ...]
    modes: Mapping[Mode, str] = field(default_factory=dict)
    config: AgentConfig = field(default_factory=AgentConfig)
    package: str | None = None
    """The npm package of a built-in agent's adapter."""
    shares_process: bool = False
    has_sandbox: bool = False
    """Whether it confines its commands, so that it asks only to run one outside its sandbox."""
    project_files: tuple[str, ...] = ()
    """What it takes code from in a project. Through an adapter, it does not ask first."""
    can_ignore_project: bool = False
    project: ProjectSettings = ProjectSettings("ignored")
    pass_env: tuple[str, ...] = ()
    """The credentials that its commands get, as in `sandbox.pass_env`."""

    def in_mode(self, mode: Mode) -> "Profile":
        """A running agent's environment cannot change, so another profile means a new start."""
        return replace(self, pass_env=("*",)) if mode == "full" else self

    @property
    def install(self) -> str | None:
        return self.package and f"npm install -g {self.package}"

    @property
    def is_codex(self) -> bool:
        return self.name == "codex"

    def link_token(self, token: str) -> str:
        """As written in the header. Claude Code puts that in its argv, but expands variables."""
        return "${COVEY_LINK_TOKEN}" if self.name == "claude" else token

    def session_meta(self, token: str, link_seconds: float, unreadable: list[Path]) -> JsonObject:
        """Claude Code is told the `unreadable` paths, so that its own searches leave them out."""
        if self.is_codex:
            # Or its first turn would silently lack the tools.
            return {"mcpStartupAwaitTimeoutMs": round(link_seconds * 1000)}
        if self.name != "claude":
            return {}
        escaped = (re.sub(r"[*?\[\]\\]", r"\\\g<0>", str(path)) for path in unreadable)
        project, is_on_disk = self.project, self.project.source == "on-disk"
        permissions = {
            "ask": [*CLAUDE_ASKS_FOR, *project.restrictions.get("ask", ())],
            "deny": [
                *(f"Read(/{path})" for path in escaped),
                *project.restrictions.get("deny", ()),
            ],
        }
        hooks = {"hooks": {"ConfigChange": [CLAUDE_KEEPS_ITS_SETTINGS]}} if is_on_disk else {}
        options = {
            "env": {"COVEY_LINK_TOKEN": token},
            "settings": {**project.given, **hooks, "permissions": permissions},
            "settingSources": ["user", "project", "local"] if is_on_disk else ["user"],
        }
        meta: JsonObject = {"claudeCode": {"options": options}}
        if project.guides:
            guides = ", ".join(project.guides)
            meta["systemPrompt"] = {"append": f"Before you work, read and follow {guides}."}
        return meta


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
