"""Shows a command's output while it runs."""

import asyncio
import codecs
import re
from collections.abc import Callable

from covey.workspace.commands.excerpt import GAP, plain
from covey.workspace.commands.output import Output

INTERVAL = 0.1
PIECE_BYTES = 16_000

_UNFINISHED_CODE = re.compile(r"\x1b(\[[0-?]{0,40}|\][^\x07\x1b\n]{0,400})?\Z")


class Live:
    """Passes on the newest output at a bounded rate. A quick command is never shown."""

    def __init__(self, output: Output, show: Callable[[str], None]) -> None:
        self._output = output
        self._show = show
        self._shown = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""
        self._timer: asyncio.TimerHandle | None = None

    def notice(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(INTERVAL, self.flush)

    def flush(self) -> None:
        self.close()
        new, self._shown = self._output.size - self._shown, self._output.size
        data = GAP + self._output.last(PIECE_BYTES) if new > PIECE_BYTES else self._output.last(new)
        text = self._held + self._decoder.decode(data)
        unfinished = _UNFINISHED_CODE.search(text)
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        if piece := plain(text[:end]):
            self._show(piece)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
