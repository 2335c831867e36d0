"""A reply in Markdown, which goes to the scrollback block by block while it streams."""

import re
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment

from covey.cli.progress import drawing

LIVE_ROWS = 12
LIVE_CHARACTERS = 2_000

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")


@dataclass
class Prose:
    """Markdown, without the blank rows that rich puts around lists and code."""

    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(drawing.prose(self.text), options, pad=False)
        filled = [row for row, line in enumerate(lines) if any(it.text.strip() for it in line)]
        for line in lines[filled[0] : filled[-1] + 1] if filled else []:
            yield from (*line, Segment.line())


def load_markdown() -> None:
    drawing.prose("Parsing something compiles the rules.")


class StreamingReply:
    def __init__(self) -> None:
        self._printed = ""
        self._open = ""
        """What follows `_printed`. More text could still change how it looks."""
        self._scanned = 0
        self._fence = ""
        """The line that began the block of code in which the scan stands."""
        self._follows_gap = False
        self._drawn: tuple[tuple[str, int], list[list[Segment]]] = ("", 0), []

    def __bool__(self) -> bool:
        return bool(self._printed or self._open)

    def extend(self, text: str) -> list[str]:
        """Returns the blocks that are now final."""
        self._open += text
        blocks = []
        while True:
            begins_block = self._follows_gap and self._open[self._scanned :][:1].strip()
            if begins_block:
                blocks.append(self._open[: self._scanned])
                self._printed += blocks[-1]
                self._open, self._scanned = self._open[self._scanned :], 0
                self._follows_gap = False
            if (end := self._open.find("\n", self._scanned)) < 0:
                return blocks
            self._scan(self._open[self._scanned : end])
            self._scanned = end + 1

    def restart(self, text: str) -> list[str]:
        """Like `extend`, given all text so far, as after a reconnect."""
        if not text.startswith(self._printed):
            self._printed = ""
        self._open, self._scanned, self._fence, self._follows_gap = "", 0, "", False
        return self.extend(text.removeprefix(self._printed))

    def rest_of(self, whole: str) -> str:
        """The part of the finished reply that is not in the scrollback yet."""
        return whole.removeprefix(self._printed)

    def _scan(self, line: str) -> None:
        if not self._fence:
            self._fence = line if _FENCE.match(line) else ""
        elif (opening := _FENCE.match(self._fence)) and line.strip().startswith(opening[1]):
            self._fence = self._fence if line.strip(" \t\r`~") else ""
        self._follows_gap = not self._fence and not line.strip()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Only the end of the open block, so that a frame costs the same however long that is."""
        text = "\n".join(self._open[-LIVE_CHARACTERS:].split("\n")[-LIVE_ROWS:])
        if self._fence and self._fence not in text:
            text = f"{self._fence.strip()}\n{text}"
        if self._drawn[0] != (key := (text, options.max_width)):
            self._drawn = key, console.render_lines(Prose(text), pad=False, new_lines=True)
        for line in self._drawn[1][-LIVE_ROWS:]:
            yield from line
