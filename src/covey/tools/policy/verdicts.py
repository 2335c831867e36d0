"""What the policy can say of a need."""

from dataclasses import dataclass

from covey.protocol.asks import Approval
from covey.tools.interface import Confinement


@dataclass(frozen=True)
class Allow:
    confinement: Confinement = "none"


@dataclass(frozen=True)
class Deny:
    reason: str
    """For the model."""


@dataclass(frozen=True)
class AskFirst:
    approval: Approval
    confinement: Confinement
    """Applies if the person allows it."""
    flag: str
    """The least `--mode ...` that would allow it; empty if a rule demands the ask in any mode."""


Verdict = Allow | Deny | AskFirst


@dataclass(frozen=True)
class Doubt:
    """The rules demand an ask, whatever the mode."""

    why: str
