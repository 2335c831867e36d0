"""How a turn ends when its agent raises."""

import logging

from covey.agents.interface import Turn
from covey.protocol.errors import CoveyError
from covey.protocol.events import Failure, TurnEnd

logger = logging.getLogger(__name__)


def failure_of(turn: Turn, error: BaseException) -> TurnEnd:
    if isinstance(error, CoveyError):
        return TurnEnd("failed", Failure("setup", error.message))
    logger.error("A turn of session %s broke", turn.session.session_id, exc_info=error)
    return TurnEnd("failed", Failure("internal", f"A bug in Covey ended the turn: {error!r}"))
