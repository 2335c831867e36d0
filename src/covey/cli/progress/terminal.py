"""Progress for a person: history scrolls up, above a foot that shows what is going on."""

import asyncio
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from covey.cli.output import one_line, printable
from covey.cli.progress import drawing, wording
from covey.cli.progress.activity import Activity, CallLine, call_line
from covey.cli.progress.view import View
from covey.protocol import events as ev
from covey.protocol.asks import Approval
from covey.protocol.content import Reasoning, Usage
from covey.protocol.frames import SessionDelta
from covey.protocol.sessions import Summary

FRAME_SECONDS = 0.08
DIFF_LINES = 40
RESULT_ROWS = 4
REASONING_ROWS = 2


class TerminalView(View):
    """It draws once a frame, however many events come, so that it never slows a turn."""

    def __init__(self, session: Summary) -> None:
        self._session_id = session.session_id
        self._console = drawing.console_on(sys.stderr)
        self._activity = Activity()
        self._unprinted: list[RenderableType] = []
        self._last_text = ""
        self._cut_text = ""
        """Of the replies that the next one continues."""
        self._began = time.monotonic()
        self._start()

    def show_event(self, event: ev.Event) -> None:
        if (payload := event.decode()) is None:
            return
        self._activity.observe(payload)
        match payload:
            case ev.AssistantMessage():
                self._show_message(payload)
            case ev.ToolResult():
                self._show_result(payload)
            case ev.TodoList():
                self._unprinted.append(drawing.indented(drawing.todo_list(payload.todos)))
            case ev.AskRequested(ask=ask) if isinstance(ask.request, Approval):
                if call := self._activity.calls.get(ask.call_id):
                    call.was_previewed = True
            case _:
                self.remark_on(payload)

    def show_delta(self, delta: SessionDelta) -> None:
        self._activity.add(delta)

    def show_aside(self, text: str) -> None:
        self._unprinted.append(Text(f"↳ {printable(text)}", "cyan"))

    def show_warning(self, text: str) -> None:
        self._unprinted.append(Text(f"! {printable(text)}", "yellow"))

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._stop()
        try:
            yield
        finally:
            self._start()

    def has_printed(self, answer: str) -> bool:
        return answer == self._last_text and os.path.sameopenfile(1, 2)

    def close(self) -> None:
        if self.usage != Usage():
            took = wording.duration((time.monotonic() - self._began) * 1000)
            summary = f"{wording.spending(self.usage)} · {took} · session {self._session_id}"
            self._unprinted.append(Text(summary, "dim"))
        self._stop()

    def _show_message(self, message: ev.AssistantMessage) -> None:
        self._last_text = self._cut_text + message.text
        self._cut_text = self._last_text if message.stop == "length" and not message.calls else ""
        self._activity.calls = {
            call.id: CallLine(one_line(call.name), wording.subject_of(call))
            for call in message.calls
        }
        thoughts = [block.text for block in message.blocks if isinstance(block, Reasoning)]
        if thought := one_line(" ".join(thoughts), REASONING_ROWS * self._console.width - 20):
            self._unprinted.append(Text(thought, "dim italic"))
        if message.text.strip():
            self._unprinted += ["", drawing.prose(message.text), ""]

    def _show_result(self, result: ev.ToolResult) -> None:
        call = self._activity.calls.pop(result.call_id, CallLine(one_line(result.name), ""))
        remarks = [] if result.state == "done" else [result.state.replace("-", " ")]
        if result.duration_ms is not None:
            remarks.append(wording.duration(result.duration_ms))
        mark = drawing.mark_of(result)
        self._unprinted.append(call_line(self._console, mark, call, " · ".join(remarks)))
        if result.more_changes or not call.was_previewed:
            self._unprinted += map(drawing.indented, drawing.changes(result, DIFF_LINES))
        has_remarks = result.change and result.remarks
        if has_remarks or result.state not in ("done", "not-run") or result.name == "bash":
            end = drawing.tail(self._console, result.remarks, RESULT_ROWS, "dim")
            self._unprinted.append(drawing.indented(end))
        if sources := wording.sources_of(result):
            self._unprinted.append(drawing.indented(Text("\n".join(sources), "dim")))

    def _start(self) -> None:
        self._live = Live(
            self._activity,
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        with suppress(OSError):
            self._live.start()
            # A hidden cursor would stay hidden after Ctrl-Z or a kill.
            self._console.show_cursor()
        self._draw()

    def _draw(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(FRAME_SECONDS, self._draw)
        with suppress(OSError), self._console:
            self._print_history()
            self._live.refresh()

    def _stop(self) -> None:
        self._timer.cancel()
        with suppress(OSError):
            self._live.stop()
            self._print_history()

    def _print_history(self) -> None:
        pieces, self._unprinted = self._unprinted, []
        if pieces:
            self._console.print(Group(*pieces))
