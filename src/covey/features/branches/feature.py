"""Moving the head, forking and compacting on request."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from covey.agents.interface import Turn
from covey.features.branches.commands import TreeCommands
from covey.host.feature import Feature, SlashCommand
from covey.host.services import Services
from covey.protocol.state import SessionState

logger = logging.getLogger(__name__)


class Branches(Feature):
    def __init__(self, host: Services) -> None:
        super().__init__(host)
        self._moves: dict[asyncio.Event, str] = {}
        """The moves under way in this process: what each sets at its end, and its session."""

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return TreeCommands(self.host).all()

    @contextmanager
    def moving(self, session_id: str) -> Iterator[None]:
        """Hold back the session's next turn, until its files and features have followed a move."""
        ended = asyncio.Event()
        self._moves[ended] = session_id
        try:
            yield
        finally:
            del self._moves[ended]
            ended.set()

    async def prepare_folder(self, turn: Turn) -> None:
        for ended, session_id in list(self._moves.items()):
            if session_id == turn.session.session_id:
                await ended.wait()

    async def announce_move(self, session: SessionState, previous_head: int) -> None:
        """The move is committed, so a feature that fails must not make it look refused."""
        for feature in self.host.features:
            try:
                await feature.head_moved(session, previous_head)
            except Exception:
                logger.exception("%s could not follow a move", type(feature).__name__)
