"""Covey's own agent, which joins the host as any other agent does."""

from covey.agents.interface import Agent
from covey.agents.native.agent import NativeAgent
from covey.host.feature import Feature
from covey.protocol.base import NATIVE_AGENT
from covey.settings.config import Config


class OwnAgent(Feature):
    def __init__(self, agent: NativeAgent) -> None:
        self._agent = agent

    def agent(self, name: str, config: Config) -> Agent | None:
        return self._agent if name == NATIVE_AGENT else None
