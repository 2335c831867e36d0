"""Agents that use the team tools from outside Covey."""

from covey.host.feature import Feature


class OutsideAgents(Feature):
    pass
