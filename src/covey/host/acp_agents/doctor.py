"""What `covey doctor` says of an agent."""

from typing import Literal

from covey.protocol.methods.agents import AgentInfo


def diagnose(agent: AgentInfo) -> tuple[Literal["ok", "warning"], str]:
    """For an answer of `agent.list` with `check`. Covey works without any, so none is a problem."""
    if agent.error:
        return "warning", agent.error
    if agent.installed:
        keys = ", ".join(agent.passed_keys)
        login = agent.login or (f"given {keys}" if keys else "its own")
        return "ok", f"{agent.title} is ready. Login: {login}."
    if agent.install is None:
        return "warning", f"{agent.title} was not found. Check `command` in [agents.{agent.name}]."
    if agent.product_found:
        return "warning", f"{agent.title} is here, but its adapter is not. Run `{agent.install}`."
    return "ok", f"{agent.title} is not installed. To use it, run `{agent.install}`."
