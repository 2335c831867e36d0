"""The drafts of the turns that this process runs."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from covey.protocol.drafts import Draft
from covey.protocol.errors import CoveyError
from covey.protocol.frames import DraftKind
from covey.store.claims import Claim
from covey.store.store import Store
from covey.store.transaction import Transaction

SHOW_AFTER_SECONDS = 0.04
SAVE_AFTER_SECONDS = 0.5
OUTPUT_CHARACTERS_KEPT = 30_000


class _Growing(Struct):
    anchor: int
    dropped: int = 0
    parts: list[str] = []
    length: int = 0
    is_saved: bool = False

    def text(self) -> str:
        self.parts = ["".join(self.parts)]
        return self.parts[0]

    def keep_last(self, characters: int) -> None:
        excess = self.length - characters
        self.parts = [self.text()[excess:]]
        self.dropped += excess
        self.length = characters


class LiveDrafts:
    """Coalesces deltas: streams hear of them, and the store gets them, at a bounded rate."""

    def __init__(self, store: Store) -> None:
        self.on_change: list[Callable[[], None]] = []
        self._store = store
        self._claims: dict[str, Claim] = {}
        self._drafts: dict[str, dict[tuple[DraftKind, str], _Growing]] = {}
        self._show: asyncio.TimerHandle | None = None
        self._save: asyncio.TimerHandle | None = None

    def open(self, claim: Claim) -> None:
        self._claims[claim.session_id] = claim
        self._drafts[claim.session_id] = {}

    def close(self, claim: Claim) -> None:
        if self._claims.get(claim.session_id) == claim:
            del self._claims[claim.session_id], self._drafts[claim.session_id]
        if not self._claims and self._save:
            self._save.cancel()
            self._save = None

    def is_open(self, session_id: str) -> bool:
        return session_id in self._drafts

    def extend(
        self, session_id: str, kind: DraftKind, call_id: str, text: str, anchor: int
    ) -> None:
        drafts = self._drafts.get(session_id, {})
        draft = drafts.get((kind, call_id)) or drafts.setdefault((kind, call_id), _Growing(anchor))
        if kind == "activity":
            draft.keep_last(0)
            draft.dropped += 1  # The gap makes every stream replace what it has shown.
        draft.parts.append(text)
        draft.length += len(text)
        draft.is_saved = False
        if kind == "output" and draft.length > OUTPUT_CHARACTERS_KEPT:
            draft.keep_last(OUTPUT_CHARACTERS_KEPT)
        if self._show is None:
            self._show = asyncio.get_running_loop().call_later(SHOW_AFTER_SECONDS, self._announce)
        if self._save is None:
            self._save = asyncio.get_running_loop().call_later(SAVE_AFTER_SECONDS, self._save_all)

    def end(self, session_id: str, call_id: str) -> None:
        """Call this before the write that supersedes the drafts, so no save can follow that one."""
        drafts = self._drafts.get(session_id, {})
        for key in [key for key in drafts if key[1] == call_id]:
            del drafts[key]

    def of(self, session_id: str) -> Iterator[Draft]:
        for (kind, call_id), draft in self._drafts.get(session_id, {}).items():
            yield Draft(session_id, kind, call_id, draft.anchor, draft.dropped, draft.text())

    def _announce(self) -> None:
        self._show = None
        for listener in self.on_change:
            listener()

    def _save_all(self) -> None:
        self._save = None
        due: list[tuple[Claim, Draft]] = []
        for session_id, drafts in self._drafts.items():
            for growing, draft in zip(drafts.values(), self.of(session_id), strict=True):
                if not growing.is_saved:
                    growing.is_saved = True
                    due.append((self._claims[session_id], draft))

        def save(tx: Transaction) -> None:
            held = tx.claims.epochs()
            tx.drafts.save([draft for claim, draft in due if claim.epoch in held])

        if due:
            self._store.write(save).add_done_callback(_ignore_storage_failure)


def _ignore_storage_failure(write: "asyncio.Future[None]") -> None:
    """A lost draft does no harm: the finished entry has all the text, and streams see the fault."""
    with suppress(CoveyError):
        write.result()
