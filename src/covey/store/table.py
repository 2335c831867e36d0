"""What the table classes share."""

import sqlite3
from typing import Any

from covey.protocol.base import to_json


class Table:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _json_array(self, column: str, select: str, parameters: Any) -> bytes:
        """The JSON values in one column of a query, as one array.

        Fetching row by row would hand the GIL to a busy event loop and wait for it, once a row.
        """
        query = f"SELECT CAST(group_concat({column}) AS BLOB) FROM ({select})"
        values = self._db.execute(query, parameters).fetchone()[0]
        return b"[%s]" % (values or b"")


def json_text(value: object) -> str:
    return to_json(value).decode()
