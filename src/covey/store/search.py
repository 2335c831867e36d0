"""Full-text search of messages and titles."""

import re
from collections import defaultdict

import msgspec

from covey.protocol import events as ev
from covey.protocol.methods.sessions import Hit
from covey.store.log import Log
from covey.store.table import Table

SNIPPET_BEFORE, SNIPPET_LENGTH = 40, 160

# Scripts that are written without spaces: Thai, Lao, kana, Han and Hangul. Each character is
# indexed as a word and sought as a phrase, so that a word of any length is found inside a run.
# It is not compiled here, since that takes 5 ms of every start.
_UNSPACED = (
    "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]+"
)


class Search(Table):
    def index(self, position: int, payload: ev.Payload | None) -> None:
        if text := _text_of(payload):
            query = "INSERT INTO search (rowid, words) VALUES (?, ?)"
            self._db.execute(query, (position, _as_words(text)))

    def forget(self, session_id: str) -> None:
        self._db.execute(
            "DELETE FROM search WHERE rowid IN (SELECT position FROM events WHERE session_id = ?)",
            (session_id,),
        )

    def find(self, query: str, limit: int) -> list[Hit]:
        terms = [term for term in query.replace("\0", " ").split() if re.search(r"[^\W_]", term)]
        if not terms:
            return []
        phrases = " ".join('"{}"*'.format(_as_words(term).replace('"', '""')) for term in terms)
        rows = self._db.execute(
            """
            SELECT session_id, json_extract(state, '$.title'), json_extract(state, '$.head'), body
            FROM (SELECT rowid FROM search(?) ORDER BY rowid DESC LIMIT ?) AS found
            JOIN events ON position = found.rowid JOIN sessions ON id = session_id
            ORDER BY position DESC
            """,
            (phrases, limit),
        )
        hits = []
        messages: defaultdict[tuple[str, int], dict[int, Hit]] = defaultdict(dict)
        for session_id, title, head, body in rows:
            event = msgspec.json.decode(body, type=ev.Event)
            snippet = _snippet(_text_of(event.decode()), terms[0])
            hits.append(Hit(session_id, title, event.seq, event.type, snippet, event.time))
            if event.parent is not None:
                messages[session_id, head][event.seq] = hits[-1]
        for (session_id, head), by_seq in messages.items():
            for seq in by_seq.keys() - Log(self._db).on_branch(session_id, head, by_seq):
                by_seq[seq].off_branch = True
        return hits


def _text_of(payload: ev.Payload | None) -> str:
    match payload:
        case ev.UserMessage() | ev.AssistantMessage():
            return payload.text
        case ev.SessionCreated() | ev.SessionChanged():
            return payload.title or ""
    return ""


def _as_words(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(_UNSPACED, lambda run: f" {' '.join(run[0])} ", text)


def _snippet(text: str, term: str) -> str:
    found = re.search(re.escape(term), text, re.IGNORECASE)
    start = max(found.start() - SNIPPET_BEFORE, 0) if found else 0
    end = start + SNIPPET_LENGTH
    excerpt = " ".join(text[start:end].split())
    return ("…" if start else "") + excerpt + ("…" if end < len(text) else "")
