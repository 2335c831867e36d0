"""Shows a command's output while it runs."""

import asyncio
import codecs
import re
from collections.abc import Awaitable, Callable

from covey.machine.excerpt import GAP, plain
from covey.machine.local.commands.output import Output

INTERVAL = 0.1
PIECE_BYTES = 16_000

_UNFINISHED_CODE = re.compile(r"\x1b(\[[0-?]{0,40}|\][^\x07\x1b\n]{0,400})?\Z")


class Live:
    """Passes on the newest output at a bounded rate. A quick command is never shown."""

    def __init__(
        self, output: Output, show: Callable[[str], None], prepare: Callable[[], Awaitable[None]]
    ) -> None:
        """`prepare` runs after a piece was printed and before it is shown."""
        self._output = output
        self._show = show
        self._prepare = prepare
        self._shown = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""
        self._piece = ""
        self._showing: asyncio.Task[None] | None = None

    def notice(self) -> None:
        if self._showing is None or self._showing.done():
            self._showing = asyncio.create_task(self._keep_up())

    async def flush(self) -> None:
        self._take()
        if self._piece:
            await self._prepare()
            piece, self._piece = self._piece, ""
            self._show(piece)

    def close(self) -> None:
        if self._showing:
            self._showing.cancel()
            self._showing = None

    async def _keep_up(self) -> None:
        while self._shown < self._output.size:
            await asyncio.sleep(INTERVAL)
            await self.flush()

    def _take(self) -> None:
        new, self._shown = self._output.size - self._shown, self._output.size
        data = GAP + self._output.last(PIECE_BYTES) if new > PIECE_BYTES else self._output.last(new)
        text = self._held + self._decoder.decode(data)
        unfinished = _UNFINISHED_CODE.search(text)
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        self._piece += plain(text[:end])
