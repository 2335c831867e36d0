"""Finding extensions' state entries on a branch, without loading the branch."""

from collections.abc import Collection

import msgspec

from covey.protocol.events import Event
from covey.protocol.extensions import ExtensionState
from covey.store.table import Table, json_text

_decode = msgspec.json.Decoder(list[Event]).decode


class StateEntries(Table):
    def back_from(
        self, session_id: str, entry: int, names: Collection[str], limit: int, landmark: int | None
    ) -> list[Event]:
        """The state entries with one of `names` from `entry` back to the root, nearest first.

        The entry `landmark` counts as one if it lies on the way, and is then the last. SQLite
        walks no further than it must to find `limit` of them.
        """
        select = """
            WITH RECURSIVE path (parent, wanted) AS (
                VALUES (:entry, NULL)
                UNION ALL
                SELECT iif(seq = :landmark, NULL, events.parent), CASE
                    WHEN seq = :landmark THEN body
                    WHEN type != :type THEN NULL
                    WHEN json_extract(body, '$.data.name') IN (SELECT value FROM json_each(:names))
                    THEN body
                END
                FROM path, events WHERE session_id = :id AND seq = path.parent
            )
            SELECT wanted FROM path WHERE wanted IS NOT NULL LIMIT :limit
        """
        parameters = {
            "id": session_id,
            "entry": entry,
            "type": ExtensionState.TYPE,
            "names": json_text(list(names)),
            "limit": limit,
            "landmark": landmark,
        }
        events = _decode(self._json_array("wanted", select, parameters))
        return sorted(events, key=lambda event: -event.seq)
