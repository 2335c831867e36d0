"""Snapshots of the files around each turn."""

from covey.host.feature import Feature
from covey.protocol.checkpoints import Restored
from covey.protocol.state import SessionState


class Checkpoints(Feature):
    async def restore_for_move(self, session: SessionState, previous_head: int) -> Restored:
        """Put the files as they were at `session.head`. Call it at once after the move's commit."""
        return Restored(warnings=["This session has no checkpoints, so no file was changed."])
