"""Keeping the models of long sessions between turns, with all that they have encoded."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from covey.models.interface import Model
from covey.protocol.events import Entry

SESSIONS = 4
"""Each holds no more than one window of context, twice."""
FEWEST_ENTRIES = 200
"""A shorter branch is encoded again in a few milliseconds."""


class _Kept(NamedTuple):
    model: Model
    entries: int
    digest: bytes


class WarmModels:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}

    def keep(self, session_id: str, model: Model, branch: Sequence[Entry]) -> None:
        if len(branch) >= FEWEST_ENTRIES:
            self._kept[session_id] = _Kept(model, len(branch), _digest(branch))
        if len(self._kept) > SESSIONS:
            del self._kept[next(iter(self._kept))]

    def take(self, session_id: str, fresh: Model, branch: Sequence[Entry]) -> Model:
        """The kept model, unless its settings have changed or the session is on another branch."""
        kept = self._kept.pop(session_id, None)
        if kept is None or kept.model.identity != fresh.identity:
            return fresh
        return kept.model if kept.digest == _digest(branch[: kept.entries]) else fresh


def _digest(entries: Sequence[Entry]) -> bytes:
    return hashlib.sha256(msgspec.json.encode(entries)).digest()
