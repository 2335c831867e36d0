"""Claude Code, Codex and other ACP agents."""

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request


class AgentInfo(Wire):
    name: str
    """What `agent` takes in `session.create` and `session.update`."""
    title: str
    built_in: bool
    command: list[str]
    installed: bool
    """Whether the command's program was found, so that a session can use the agent."""
    product_found: bool
    """Whether Claude Code or Codex itself is on this machine, with or without its adapter."""
    install: str | None
    """For a built-in agent that is not installed: the shell command that adds its adapter."""
    passed_keys: list[str]
    """The variables of providers' keys that it is given. Empty: it uses the person's own login."""
    login: str | None = None
    """Whose account pays, as the agent last said to this host. Null if it has not said."""
    version: str | None = None
    """Of the adapter, once it has run."""
    error: str | None = None
    """With `check`: why it did not start."""


class Agents(Wire):
    agents: list[AgentInfo]


class AgentList(Request[Agents]):
    """The ACP agents, built in and configured. The native agent, `covey`, is not among them."""

    METHOD = "agent.list"
    cwd: str | None = None
    """A folder whose project settings count too, if it is trusted."""
    check: bool = False
    """Start each installed one to learn its version and login. It takes seconds, and is free."""


class AgentModel(Wire):
    id: str
    """What `model` takes in a session of this agent."""
    name: str
    description: str = ""


class AgentModels(Wire):
    models: list[AgentModel]
    """Empty if the agent offers no choice."""
    default: str | None
    """The id of the one that it uses unless told otherwise."""


class AgentModelList(Request[AgentModels]):
    """Ask an ACP agent for its models. The first time takes seconds; `unavailable` if it fails."""

    METHOD = "agent.models"
    agent: str
    cwd: str | None = None
