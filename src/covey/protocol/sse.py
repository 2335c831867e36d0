"""Server-sent events, as far as the streams of models and of the host use them."""

import codecs
from typing import NamedTuple


class ServerEvent(NamedTuple):
    data: str
    last_id: str | None


class EventDecoder:
    """Turns bytes, split anywhere, into the events that have data.

    Event names are dropped: every protocol repeats them in the data.
    """

    def __init__(self, last_id: str | None = None) -> None:
        self.last_id = last_id
        """As of the last whole event, with or without data. A broken stream resumes from it."""
        self._next_id = last_id
        self._text = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._unfinished_line: list[str] = []
        self._after_return = False
        self._data: list[str] = []
        self.comments = 0
        """How many comment lines have come. Servers send them to keep a connection alive."""

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        text = self._text.decode(chunk)
        if not text:
            return []
        if self._after_return:
            text = text.removeprefix("\n")
        self._after_return = text.endswith("\r")
        # Not `splitlines`, which also splits at characters that JSON allows in a string.
        *lines, rest = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if lines:
            lines[0] = "".join(self._unfinished_line) + lines[0]
            self._unfinished_line.clear()
        self._unfinished_line.append(rest)
        return self._events(lines)

    def close(self) -> list[ServerEvent]:
        """The last event, from a server that ends its line but omits the blank one after it."""
        return self._events([""])

    def _events(self, lines: list[str]) -> list[ServerEvent]:
        events = []
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line[5:].removeprefix(" "))
            elif line.startswith("id:"):
                self._next_id = line[3:].removeprefix(" ")
            elif not line:
                self.last_id = self._next_id
                if data := "\n".join(self._data):
                    events.append(ServerEvent(data, self.last_id))
                self._data.clear()
            elif line.startswith(":"):
                self.comments += 1
        return events
