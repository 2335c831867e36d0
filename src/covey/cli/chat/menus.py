"""Lists to choose from and lines to fill in, which take the editor's keys while they are open."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from rich.console import RenderableType
from rich.text import Text

from covey.cli.progress import drawing

T = TypeVar("T")

MOST_ROWS = 10


@dataclass(frozen=True)
class Choice(Generic[T]):
    label: Text | str
    value: T


class Menu(Generic[T]):
    """A few numbered choices. Esc gives None."""

    hint = "↑↓ and Enter, or a number · Esc goes back"
    has_field = False
    """Whether what is typed goes to `field`."""

    def __init__(
        self, title: Text | str, choices: Sequence[Choice[T]], body: RenderableType | None = None
    ) -> None:
        self.title = title
        self.body = body
        """What the person must see whole before choosing."""
        self.field = Buffer(multiline=False)
        self.is_ask = False
        """Closing it without a choice stops the turn."""
        self.is_unprompted = False
        """It came up by itself, so keys that were meant for the editor must not reach it."""
        self.result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self.position = 0
        self._choices = choices

    def choices(self) -> Sequence[Choice[T]]:
        return self._choices

    def move(self, rows: int) -> None:
        self.position = (self.position + rows) % max(len(self.choices()), 1)

    def accept(self) -> None:
        self.choose(self.position)

    def choose(self, position: int) -> None:
        if 0 <= position < len(choices := self.choices()):
            self.close(choices[position].value)

    def toggle(self) -> bool:
        """The space bar. Returns whether it means anything other than a space here."""
        return False

    def close(self, value: T | None) -> None:
        if not self.result.done():
            self.result.set_result(value)

    def draw(self, room: int, *, is_active: bool) -> Iterator[Text]:
        choices, rows = self.choices(), max(min(room, MOST_ROWS), 1)
        first = max(min(self.position - rows // 2, len(choices) - rows), 0)
        for position, choice in enumerate(choices[first : first + rows], first):
            is_current = is_active and position == self.position
            style = "bold cyan" if is_current else "" if is_active else "dim"
            mark = "▸ " if is_current else "  "
            yield Text.assemble(mark, self._row(position, choice), style=style)
        if len(choices) > rows:
            yield Text(f"  {self.position + 1} of {len(choices):,}", "dim")

    def _row(self, position: int, choice: Choice[T]) -> Text:
        return Text.assemble(f"{position + 1}. ", choice.label)


class Picker(Menu[T]):
    """A long list, which may change while it is open. Typing narrows it."""

    hint = "Type to narrow · ↑↓ and Enter · Esc closes"
    has_field = True

    def __init__(
        self, title: str, source: Callable[[], Sequence[Choice[T]]], current: T | None = None
    ) -> None:
        super().__init__(title, [])
        self._source = source
        self.field.on_text_changed += self._start_over
        values = [choice.value for choice in source()]
        self.position = values.index(current) if current in values else 0

    def choices(self) -> Sequence[Choice[T]]:
        words = self.field.text.casefold().split()
        return [
            choice
            for choice in self._source()
            if all(word in str(choice.label).casefold() for word in words)
        ]

    def draw(self, room: int, *, is_active: bool) -> Iterator[Text]:
        for row in super().draw(room, is_active=is_active):
            yield drawing.line(row)
        if not self.choices():
            yield Text("  Nothing matches." if self.field.text else "  There is none.", "dim")

    def _row(self, position: int, choice: Choice[T]) -> Text:
        return Text.assemble(choice.label)

    def _start_over(self, _field: Buffer) -> None:
        self.position = 0


class Entry(Menu[str]):
    """One line of text."""

    hint = "Enter confirms · Esc goes back"
    has_field = True

    def __init__(self, title: str, text: str = "") -> None:
        super().__init__(title, [])
        self.field.document = Document(text)

    def accept(self) -> None:
        self.close(self.field.text.strip())
