"""The terminal: history in its own scrollback, and below that a foot which is redrawn.

rich lays out all text, and prompt_toolkit draws the foot and reads the keys. The foot holds what
is going on, any menu, the editor and the status line.
"""

import asyncio
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import DynamicKeyBindings, KeyBindings
from prompt_toolkit.layout import (
    BufferControl,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from rich.console import RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from covey.cli.chat.editor import Editor
from covey.cli.chat.menus import Menu
from covey.cli.output import abandon, one_line, visible
from covey.cli.progress import drawing
from covey.cli.text_editor import edit_text

T = TypeVar("T")

FRAME_SECONDS = 0.08
QUIET_SECONDS = 0.5
"""An ask takes keys only once it has been in sight, with no key pressed, for this long."""
EDITOR_ROWS = 10
COMPLETION_ROWS = 8

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
_HOLD_FRAME, _SHOW_FRAME = "\x1b[?2026h", "\x1b[?2026l"
_STYLE = {
    "prompt": "bold ansicyan",
    "completion-menu": "bg:default default",
    "completion-menu.completion.current": "bg:default ansicyan bold noreverse",
    "completion-menu.meta.completion": "bg:default default dim",
    "completion-menu.meta.completion.current": "bg:default ansicyan",
    "scrollbar.background": "bg:default",
    "scrollbar.button": "bg:default",
}


@dataclass(frozen=True)
class Foot:
    """What is drawn around the editor. Each part is asked for afresh at each frame."""

    activity: Callable[[], Iterable[RenderableType]]
    waiting: Callable[[], Iterable[RenderableType]]
    """Messages on their way. Unlike `activity`, they stay in sight above a menu."""
    status: Callable[[int], Iterable[RenderableType]]
    """It is given the width."""
    is_animated: Callable[[], bool]


class Screen:
    def __init__(self, editor: Editor, foot: Foot) -> None:
        self.editor = editor
        self.foot = foot
        self.keys = KeyBindings()
        self._console = drawing.console_on(sys.stdout)
        self._menus: list[Menu[Any]] = []
        self._is_armed = False
        self._shown_at: float | None = None
        """When the top menu was first drawn."""
        self._pressed_at = 0.0
        self._unprinted: list[RenderableType] = []
        self._upper_text: StyleAndTextTuples = []
        self._lower_text: StyleAndTextTuples = []
        self._is_stale = True
        self._changed = asyncio.Event()
        self._title = ""
        self._rows_above_cursor: list[int] = []
        """The width of each, as last drawn."""
        self._size = 0, 0
        """As of the last frame. The console's own would follow the terminal by itself."""

        self._editor_window = _input_window(BufferControl(editor.buffer), "> ")
        self._field = BufferControl()
        self._field_window = _input_window(self._field, "› ")  # noqa: RUF001
        self._output = Vt100_Output.from_pty(sys.stdout, enable_bell=False)
        # With the cursor's row known, prompt_toolkit would claim all rows below it.
        self._output.enable_cpr = False
        self.app = Application[None](
            self._layout(),
            style=Style.from_dict(_STYLE),
            key_bindings=DynamicKeyBindings(lambda: self.keys),
            output=self._output,
            color_depth=ColorDepth.from_env(),
            erase_when_done=True,
            max_render_postpone_time=None,
            before_render=self._before_render,
            after_render=self._after_render,
        )
        self.app.ttimeoutlen = self.app.timeoutlen = 0.05  # so that a lone Esc acts at once
        self.app.key_processor.after_key_press += self._after_key

    @property
    def menu(self) -> Menu[Any] | None:
        """The one that takes keys now."""
        return self._menus[-1] if self._menus and self._is_armed else None

    async def run(self) -> None:
        """Until `leave`, or until the terminal goes away."""
        # Erasing from the top row makes tmux keep the foot in its scrollback, so it starts lower.
        self._output.write_raw(f"{_SAVE_TITLE}\r\n")
        frames = asyncio.create_task(self._draw_frames())
        try:
            with suppress(EOFError, OSError):
                await self.app.run_async(set_exception_handler=False, handle_sigint=False)
        finally:
            frames.cancel()
            self._give_back()

    def leave(self) -> None:
        if self.app.future and not self.app.future.done():
            self.app.exit()

    def print(self, *pieces: RenderableType) -> None:
        """Add to the scrollback, with the next frame."""
        self._unprinted += pieces
        self.refresh()

    def clear(self) -> None:
        self.app.renderer.clear()
        self.print("")

    def refresh(self) -> None:
        self._changed.set()

    def ring(self) -> None:
        self._output.write_raw("\a")
        self.refresh()

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self._output.write_raw(f"\x1b]2;{one_line(title)}\x1b\\")

    async def show(self, menu: Menu[T]) -> T | None:
        """Wait for the choice. Cancelling takes the menu away."""
        # An ask waits behind what the person has opened.
        self._menus.insert(0 if menu.is_unprompted else len(self._menus), menu)
        if menu is self._menus[-1]:
            self._on_new_top()
        try:
            return await menu.result
        finally:
            was_top = menu is self._menus[-1]
            self._menus.remove(menu)
            if was_top:
                self._on_new_top()

    def turn_to_ask(self) -> bool:
        """Give the keys to an ask that a draft keeps waiting, if the person can have seen it."""
        if not self._menus or not self._has_been_quiet_since(self._shown_at):
            return False
        self._set_armed(True)
        return True

    def turn_to_editor(self) -> None:
        """Text that is typed at an ask begins a message, and the ask waits."""
        self._set_armed(False)

    async def edit_outside(self, text: str, name: str) -> str:
        """In `$EDITOR`. Meanwhile nothing is drawn, and history waits."""
        try:
            async with in_terminal():
                return await edit_text(text, name, sys.stdin.fileno())
        finally:
            self._on_new_top()

    def _give_back(self) -> None:
        try:
            self._write_history()
            self._output.write_raw(_SHOW_FRAME + _RESTORE_TITLE)
            self._output.flush()
        except OSError:  # The terminal was closed.
            abandon(sys.stdout)

    def _layout(self) -> Layout:
        has_field = Condition(lambda: bool(self.menu and self.menu.has_field))
        rows = [
            Window(FormattedTextControl(lambda: self._upper_text), dont_extend_height=True),
            ConditionalContainer(self._field_window, has_field),
            ConditionalContainer(self._editor_window, ~has_field),
            CompletionsMenu(max_height=COMPLETION_ROWS),
            Window(FormattedTextControl(lambda: self._lower_text), dont_extend_height=True),
        ]
        return Layout(HSplit(rows, align=VerticalAlign.TOP), self._editor_window)

    def _on_new_top(self) -> None:
        self._shown_at = None
        self._set_armed(bool(self._menus) and not self._menus[-1].is_unprompted)
        self.refresh()

    def _set_armed(self, is_armed: bool) -> None:
        self._is_armed = is_armed
        if self.menu and self.menu.has_field:
            self._field.buffer = self.menu.field
            self.app.layout.focus(self._field_window)
        else:
            self.app.layout.focus(self._editor_window)
        self._is_stale = True
        self.app.invalidate()

    def _has_been_quiet_since(self, moment: float | None) -> bool:
        return moment is not None and time.monotonic() - moment >= QUIET_SECONDS

    def _after_key(self, _sender: object) -> None:
        self._pressed_at = time.monotonic()
        if self._menus:
            self._is_stale = True
            self.refresh()

    async def _draw_frames(self) -> None:
        """However fast news comes, the foot is laid out once a frame. A key does not wait."""
        while True:
            is_ask_waiting = bool(self._menus) and not self._is_armed
            if not (self.foot.is_animated() or is_ask_waiting):
                await self._changed.wait()
            elif is_ask_waiting and not self.editor.buffer.text:
                moments = self._shown_at, self._pressed_at
                self._set_armed(all(map(self._has_been_quiet_since, moments)))
            self._changed.clear()
            self._is_stale = True
            self.app.invalidate()
            await asyncio.sleep(FRAME_SECONDS)

    def _before_render(self, _app: object) -> None:
        height, width = self._output.get_size()
        if (width, height) != self._size:
            self._erase_rewrapped_rows(width)
            self._size = self._console.size = width, height
            self._is_stale = True
        if not self._is_stale:
            return
        self._is_stale = False
        lower = self._lines(*self.foot.status(width))
        editor_rows = min(self.editor.buffer.document.line_count, EDITOR_ROWS)
        upper = self._draw_upper(max(height - len(lower) - editor_rows - 1, 1))
        self._upper_text = _formatted(upper)
        self._lower_text = _formatted(lower)
        if self._unprinted:
            self._output.write_raw(_HOLD_FRAME)
            self.app.renderer.erase()
            self._write_history()

    def _after_render(self, _app: object) -> None:
        self._output.write_raw(_SHOW_FRAME)
        self._output.flush()
        self._rows_above_cursor = []
        if drawn := self.app.renderer.last_rendered_screen:
            for row in range(drawn.get_cursor_position(self.app.layout.current_window).y):
                used = [x for x, cell in drawn.data_buffer[row].items() if cell.char != " "]
                self._rows_above_cursor.append(max(used, default=0) + 1)

    def _erase_rewrapped_rows(self, width: int) -> None:
        """A terminal that narrows wraps the foot, and prompt_toolkit erases too little of it."""
        if extra := sum((used - 1) // width for used in self._rows_above_cursor):
            self.app.renderer.erase()
            self._output.cursor_up(extra)
            self._output.erase_down()

    def _draw_upper(self, room: int) -> list[str]:
        rule = self._lines(Text("─" * (self._console.width - 1), "dim"))
        activity = [] if self._menus else self._lines(*self.foot.activity())
        waiting = self._lines(*self.foot.waiting())
        if waiting and not activity:
            waiting.insert(0, "")
        above = [*activity, *waiting, "", *rule]
        if not self._menus:
            return above[-room:]
        menu = self._menus[-1]
        self._shown_at = self._shown_at or time.monotonic()
        if self._is_armed:
            hint = menu.hint
        else:
            hint = "Tab turns to this, and keeps your draft" if self.editor.buffer.text else " "
        title = self._lines(Text.assemble(menu.title, style="bold"))
        choices = menu.draw(room - len(title) - 5, is_active=self._is_armed)
        rest = self._lines(*choices, drawing.line((hint, "dim")))
        body = self._lines(drawing.indented(menu.body), "") if menu.body else []
        if menu.body and len(title) + len(body) + len(rest) + 2 > room:
            self._unprinted += ["", drawing.indented(menu.body)]
            menu.body, body = None, []
        return [*above, *title, *body, *rest][-room:]

    def _write_history(self) -> None:
        pieces, self._unprinted = self._unprinted, []
        self._output.write_raw("".join(f"{line}\r\n" for line in self._lines(*pieces)))

    def _lines(self, *pieces: RenderableType) -> list[str]:
        """All text passes through here, and leaves with no control but rich's own styles."""
        segments = []
        for piece in pieces:
            for line in self._console.render_lines(piece, pad=False):
                while line and not line[-1].text.strip():
                    line.pop()
                if line:
                    line[-1] = Segment(line[-1].text.rstrip(), line[-1].style)
                segments += [Segment(visible(each.text), each.style) for each in line]
                segments.append(Segment.line())
        with self._console.capture() as captured:
            self._console.print(Segments(segments), crop=False, end="")
        return captured.get().split("\n")[:-1]


def _formatted(lines: list[str]) -> StyleAndTextTuples:
    """`ANSI` makes a fragment of each character, and every redraw would go through them all."""
    characters = to_formatted_text(ANSI("\n".join(lines)))
    runs = groupby(characters, key=lambda fragment: fragment[0])
    return [(style, "".join(fragment[1] for fragment in run)) for style, run in runs]


def _input_window(control: BufferControl, prompt: str) -> Window:
    def prefix(line: int, wraps: int) -> StyleAndTextTuples:
        return [("class:prompt", "  " if line or wraps else prompt)]

    return Window(
        control,
        height=Dimension(min=1, max=EDITOR_ROWS),
        dont_extend_height=True,
        wrap_lines=True,
        get_line_prefix=prefix,
    )
