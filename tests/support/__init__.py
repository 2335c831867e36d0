"""Helpers for tests. The fixtures that hand them out are in `tests/conftest.py`."""

from tests.support.cli import Cli, Process
from tests.support.history import history
from tests.support.home import PROTOCOLS, ScriptedHome
from tests.support.waiting import eventually, until

__all__ = ["PROTOCOLS", "Cli", "Process", "ScriptedHome", "eventually", "history", "until"]
