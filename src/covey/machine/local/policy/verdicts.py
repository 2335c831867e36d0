"""What the policy can say of a need."""

from collections.abc import Iterable

from msgspec import Struct

from covey.machine.needs import Confinement
from covey.protocol.asks import Approval

BY_AUTO = "--mode auto"
BY_FULL = "--mode full"


class Allow(Struct, frozen=True):
    confinement: Confinement = "none"


class Deny(Struct, frozen=True):
    reason: str
    """For the model."""


class AskFirst(Struct, frozen=True):
    approval: Approval
    confinement: Confinement
    """How the command is confined if the person allows it."""
    flag: str
    """The least `--mode ...` that would allow it; empty if a rule demands the ask in any mode."""


Verdict = Allow | Deny | AskFirst


class Doubt(Struct, frozen=True):
    """The rules demand an ask, whatever the mode."""

    why: str


Objection = Deny | Doubt


def strongest(objections: Iterable[Objection | None]) -> Objection | None:
    """The first denial, or else the first doubt."""
    found = [objection for objection in objections if objection]
    return next((it for it in found if isinstance(it, Deny)), found[0] if found else None)
