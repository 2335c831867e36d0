"""How each agent is started, and where Claude Code and Codex need more than the protocol says."""

import re
from collections.abc import Mapping
from pathlib import Path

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

    def session_meta(
        self, token: str, link_seconds: float, unreadable: list[Path], *, use_project: bool
    ) -> JsonObject:
        """Claude Code is told the `unreadable` paths, so that its own searches leave them out."""
        if self.is_codex:
            # Or its first turn would silently lack the tools.
            return {"mcpStartupAwaitTimeoutMs": round(link_seconds * 1000)}
        if self.name != "claude":
            return {}
        escaped = (re.sub(r"[*?\[\]\\]", r"\\\g<0>", str(path)) for path in unreadable)
        permissions = {"ask": CLAUDE_ASKS_FOR, "deny": [f"Read(/{path})" for path in escaped]}
        options = {
            "env": {"COVEY_LINK_TOKEN": token},
            "settings": {"permissions": permissions},
            "settingSources": ["user", "project", "local"] if use_project else ["user"],
        }
        return {"claudeCode": {"options": options}}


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
