"""Reads the database in which the MCP SDK keeps logins, since the SDK cannot list them."""

import sqlite3
from contextlib import closing
from pathlib import Path

from covey.settings.home import Home

_SECRETS = """
    SELECT field.key, field.atom FROM entries, json_tree(entries.value) AS field
    WHERE field.key IN ('access_token', 'refresh_token', 'client_secret') AND field.type = 'text'
"""


def login_secrets(home: Home) -> list[tuple[str, str]]:
    """The name and the value of each. It blocks."""
    files = sorted(home.mcp_logins.rglob("oauth.sqlite3"))
    return [secret for file in files for secret in _secrets_in(file)]


def _secrets_in(file: Path) -> list[tuple[str, str]]:
    try:
        with closing(sqlite3.connect(file)) as database:
            return database.execute(_SECRETS).fetchall()
    except sqlite3.Error:  # the next use of a login reports a damaged store
        return []
