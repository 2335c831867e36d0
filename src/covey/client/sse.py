"""Reading frames from the host's server-sent events."""

import msgspec

from covey.protocol.envelope import ServerRequest
from covey.protocol.frames import Frame

_decode = msgspec.json.Decoder(ServerRequest).decode


class FrameDecoder:
    """Takes bytes split anywhere, in lines of any length."""

    def __init__(self, cursor: str | None) -> None:
        self.cursor = cursor
        """That of the last whole event."""
        self._line: list[bytes] = []
        self._fields: dict[bytes, bytes] = {}

    def feed(self, chunk: bytes) -> list[Frame]:
        *ends, rest = chunk.split(b"\n")
        frames = []
        for end in ends:
            line, self._line = b"".join([*self._line, end]).rstrip(b"\r"), []
            if line:
                name, _, value = line.partition(b":")
                self._fields[name] = value.removeprefix(b" ")
            elif frame := self._finish_event():
                frames.append(frame)
        self._line.append(rest)
        return frames

    def drop_unfinished(self) -> None:
        """The connection broke. What it cut off comes again after `cursor`."""
        self._line, self._fields = [], {}

    def _finish_event(self) -> Frame | None:
        fields, self._fields = self._fields, {}
        if b"id" in fields:
            self.cursor = fields[b"id"].decode()
        if b"data" not in fields or self.cursor is None:
            return None
        message = _decode(fields[b"data"])
        return Frame(self.cursor, message.rpc_id, message.method, message.payload)
