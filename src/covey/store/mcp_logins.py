"""Reads the database in which the MCP SDK keeps logins, since the SDK cannot list them."""

import sqlite3
from contextlib import closing

from covey.settings.home import Home

_SECRETS = """
    SELECT field.key, field.atom FROM entries, json_tree(entries.value) AS field
    WHERE field.key IN ('access_token', 'refresh_token', 'client_secret') AND field.type = 'text'
"""


def login_secrets(home: Home) -> list[tuple[str, str]]:
    """The name and the value of each. It blocks."""
    file = home.mcp_logins / "oauth.sqlite3"
    if not file.exists():
        return []
    try:
        with closing(sqlite3.connect(file)) as database:
            return database.execute(_SECRETS).fetchall()
    except sqlite3.Error:  # the next use of a login reports a damaged store
        return []
