"""Server-sent events, as far as model streams use them."""

import codecs


class EventDecoder:
    """Turns bytes, split anywhere, into the data of each event.

    Event names are dropped: every protocol repeats them in the data.
    """

    def __init__(self) -> None:
        self._text = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._unfinished_line: list[str] = []
        self._after_return = False
        self._data: list[str] = []
        self.comments = 0
        """How many comment lines have come. Servers send them to keep a connection alive."""

    def feed(self, chunk: bytes) -> list[str]:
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

    def close(self) -> list[str]:
        """The last event, from a server that ends its line but omits the blank one after it."""
        return self._events([""])

    def _events(self, lines: list[str]) -> list[str]:
        events = []
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line[5:].removeprefix(" "))
            elif not line:
                if data := "\n".join(self._data):
                    events.append(data)
                self._data.clear()
            elif line.startswith(":"):
                self.comments += 1
        return events
