"""One session as the person reads it: events become history, and what is under way is the foot."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from covey.cli.chat.streaming import Prose, StreamingReply
from covey.cli.output import one_line, printable, visible
from covey.cli.progress import activity, drawing, wording
from covey.protocol import events as ev
from covey.protocol.asks import Approval, Ask
from covey.protocol.content import Reasoning, Todo, ToolCall
from covey.protocol.drafts import REPLY, drafts_ended_by
from covey.protocol.frames import SessionDelta
from covey.protocol.methods.sessions import History
from covey.protocol.own_commands import HEADING

DIFF_LINES = 24
MESSAGE_LINES = 20
OUTPUT_ROWS = 4
LISTED_ROWS = 6
KEPT_CALLS = 200


@dataclass
class Call:
    request: ToolCall
    subject: str
    started: float | None = None
    result: ev.ToolResult | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.result:
            mark = drawing.mark_of(self.result)
            remark = self.result.state if self.result.state != "done" else _size_of(self.result)
        elif self.started:
            mark, remark = activity.spinner(), f"{time.monotonic() - self.started:.0f} s"
        else:
            mark, remark = Text("·", "dim"), ""
        line = activity.CallLine(one_line(self.request.name), self.subject)
        yield activity.call_line(console, mark, line, remark)

    @property
    def label(self) -> str:
        return f"{one_line(self.request.name)} {self.subject}"

    def in_full(self) -> RenderableType:
        parts: list[RenderableType] = [drawing.arguments(self.request.arguments, "dim")]
        if self.result:
            parts += drawing.changes(self.result)
            parts.append(Text(printable(self.result.text).rstrip()))
        return Group("", self, drawing.indented(Group(*parts)))


@dataclass
class Thought:
    """The reasoning of one reply."""

    text: str = ""
    is_shown: bool = False

    @property
    def label(self) -> str:
        return f"Thought: {one_line(self.text)}"

    def in_full(self) -> RenderableType:
        text = Text(printable(self.text).strip(), "dim italic")
        return Group("", Text("Thought", "bold"), drawing.indented(text))


class Transcript:
    def __init__(self, show: Callable[..., None], folder: str) -> None:
        """`show` adds its arguments to the scrollback. Paths in `folder` are shown without it."""
        self.inbox: dict[str, ev.Input] = {}
        self.tasks: dict[str, ev.Task] = {}
        """Those that run."""
        self.task_output = ""
        """The end of what the person's latest command has printed."""
        self.todos: list[Todo] = []
        self.folded = deque[Call | Thought](maxlen=KEPT_CALLS)
        """What the history shows as one line."""
        self._show = show
        self._folder = folder
        self._calls: dict[str, Call] = {}
        self._asks: dict[str, ev.AskRequested] = {}
        self._reply = StreamingReply()
        self._thought = Thought()
        self._drafts: dict[tuple[str, str], str] = {}
        self._reported: set[str] = set()
        self._expanded = 0
        self._follows_call = False

    @property
    def doing(self) -> str:
        if told := self._drafts.get(("activity", REPLY)):
            return one_line(told)
        return "Thinking" if self._thought.text and not self._reply else "Working"

    @property
    def own_command(self) -> ev.Task | None:
        """The latest `!command` that still runs."""
        own = [task for task in self.tasks.values() if task.by_person and not task.script]
        return own[-1] if own else None

    def replay(self, history: History) -> None:
        if history.has_more:
            whole = f"covey sessions show {history.session.session_id}"
            self.aside(f"Earlier messages are left out. `{whole}` prints them.")
        for event in history.events:
            self.add_event(event.decode())
        for waiting in history.inbox:
            self.add_event(ev.InputQueued(waiting))
        self.todos = history.todos
        self.tasks = {task.task_id: task for task in history.tasks if task.state == "running"}

    def add_delta(self, delta: SessionDelta) -> None:
        if delta.kind == "reasoning":
            self._thought.text = delta.text if delta.reset else self._thought.text + delta.text
            return
        if delta.kind == "text":
            self._fold_thought()
            for block in (self._reply.restart if delta.reset else self._reply.extend)(delta.text):
                self._say(block)
            return
        key = delta.kind, delta.call_id or REPLY
        text = delta.text if delta.reset else self._drafts.get(key, "") + delta.text
        self._drafts[key] = text[-drawing.TAIL_CHARACTERS :]

    def add_event(self, payload: ev.Payload | None) -> None:
        self._keep_up_with(payload)
        match payload:
            case ev.UserMessage(sender=None):
                self._show_message(payload)
            case ev.InputQueued(ev.Input(delivery="inject") as report):
                self._show_report(report.input_id, report.text)
            case ev.AssistantMessage():
                self._show_reply(payload)
            case ev.ToolResult():
                self._show_result(payload)
            case ev.TodoList(todos) if todos and all(todo.state == "done" for todo in todos):
                self.paragraph(drawing.indented(drawing.todo_list(todos)))  # It leaves the foot.
            case ev.AskRequested(Ask(request=Approval(action="plan", target=plan))):
                self.paragraph(Prose(visible(plan)))
            case ev.AskResolved():
                self._show_decision(payload)
            case ev.TurnEnd():
                self._show_end(payload)
            case _:
                self._show_remark(payload)
        self._end_drafts(payload)

    def aside(self, text: str, style: str = "dim") -> None:
        self.paragraph(Text(printable(text), style))

    def paragraph(self, *pieces: RenderableType) -> None:
        self._follows_call = False
        self._show("", *pieces)

    def expand_next(self) -> bool:
        """Unfold the latest line, and at each repeat the one before. False at the end."""
        if self._expanded >= len(self.folded):
            self._expanded = 0
            return False
        self._expanded += 1
        self._show(self.folded[-self._expanded].in_full())
        return True

    def under_way(self) -> Iterator[RenderableType]:
        if self._reply:
            yield from ("", self._reply)
        elif self._thought.text:
            yield from ("", _Tail(self._thought.text, "dim italic"))
        if self._calls and not self._follows_call:
            yield ""
        for call_id, call in list(self._calls.items())[:LISTED_ROWS]:
            yield call
            if output := self._drafts.get(("output", call_id)):
                yield _Tail(output, "dim")
        if command := self.own_command:
            yield from ("", drawing.line(activity.spinner(), f" ! {one_line(command.command)}"))
            if self.task_output.strip():
                yield _Tail(self.task_output, "dim")

    def open_todos(self) -> Iterator[RenderableType]:
        """A long list is shown from just before its first open item."""
        unfinished = [place for place, todo in enumerate(self.todos) if todo.state != "done"]
        if unfinished:
            first = max(min(unfinished[0] - 1, len(self.todos) - LISTED_ROWS), 0)
            yield ""
            yield drawing.indented(drawing.todo_list(self.todos[first : first + LISTED_ROWS]))
            if len(self.todos) > LISTED_ROWS:
                yield Text(f"  {len(unfinished)} of {len(self.todos)} to do", "dim")

    def _end_drafts(self, payload: ev.Payload | None) -> None:
        if payload and (ended := drafts_ended_by(payload)) is not None:
            self._drafts = {key: text for key, text in self._drafts.items() if key[1] != ended}
            if ended == REPLY:
                self._reply, self._thought = StreamingReply(), Thought()

    def _keep_up_with(self, payload: ev.Payload | None) -> None:
        match payload:
            case ev.InputQueued(waiting) | ev.InputEdited(waiting):
                if waiting.sender is None and waiting.delivery != "inject":
                    self.inbox[waiting.input_id] = waiting
            case ev.InputRemoved() | ev.UserMessage():
                self.inbox.pop(payload.input_id, None)
            case ev.TaskChanged(task):
                self.tasks[task.task_id], self.task_output = task, ""
                if task.state != "running":
                    del self.tasks[task.task_id]
            case ev.TodoList():
                self.todos = payload.todos
            case ev.ToolStart() if call := self._calls.get(payload.call_id):
                call.started = time.monotonic()
            case ev.AskRequested():
                self._asks[payload.ask.ask_id] = payload

    def _show_remark(self, payload: ev.Payload | None) -> None:
        if warning := wording.warning_of(payload):
            self.aside(warning, "yellow")
        elif aside := wording.aside_of(payload):
            self.aside(aside)

    def _show_message(self, message: ev.UserMessage) -> None:
        if message.delivery == "inject":
            self._show_report(message.input_id, message.text)
            return
        lines = printable(message.text).split("\n")
        text = Text.assemble(("\n".join(lines[:MESSAGE_LINES]), "bold"), overflow="fold")
        if len(lines) > MESSAGE_LINES:
            text.append(f"\n… {len(lines) - MESSAGE_LINES:,} more lines", "dim")
        for name in [image.name for image in message.images] + [it.name for it in message.files]:
            text.append(f"\nAttached: {one_line(name)}", "dim")
        beside_mark = Table.grid(padding=(0, 1))
        beside_mark.add_row(Text(">", "bold cyan"), text)
        self.paragraph(beside_mark)

    def _show_report(self, input_id: str, text: str) -> None:
        """It is shown when it arrives, and not again when the model reads it."""
        if input_id in self._reported:
            return
        self._reported.add(input_id)
        if not text.startswith(HEADING):
            self.aside(one_line(text))
            return
        command, _, output = printable(text.removeprefix(HEADING)).partition("\n")
        self.paragraph(Text.assemble(("! ", "bold magenta"), (command, "bold")))
        if output:
            self._show(drawing.indented(Text(output)))

    def _show_reply(self, message: ev.AssistantMessage) -> None:
        thoughts = [block.text for block in message.blocks if isinstance(block, Reasoning)]
        self._thought.text = "\n\n".join(thoughts)
        self._fold_thought()
        self._say(self._reply.rest_of(message.text))
        if message.stop == "refusal":
            self.aside(f"The model refused. {message.explanation or ''}", "yellow")
        self._calls = {call.id: Call(call, self._subject_of(call)) for call in message.calls}

    def _subject_of(self, call: ToolCall) -> str:
        if call.name == "present_plan":  # The plan is shown whole.
            return ""
        return wording.subject_of(call).removeprefix(f"{self._folder}/")

    def _fold_thought(self) -> None:
        if self._thought.text.strip() and not self._thought.is_shown:
            self._thought.is_shown = True
            self.folded.append(self._thought)
            self._expanded = 0
            self.paragraph(drawing.line((self._thought.label, "dim italic")))

    def _say(self, text: str) -> None:
        if text.strip():
            self.paragraph(Prose(text))

    def _show_result(self, result: ev.ToolResult) -> None:
        unknown = Call(ToolCall(result.call_id, result.name, "{}"), "")
        call = self._calls.pop(result.call_id, unknown)
        call.result = result
        self.folded.append(call)
        self._expanded = 0
        if not self._follows_call:
            self._show("")
        self._show(call)
        self._follows_call = True
        if result.change:
            self._show(*map(drawing.indented, drawing.changes(result, DIFF_LINES)))
        elif result.state != "done" and result.text.strip():
            self._show(_Tail(result.text, "dim"))

    def _show_decision(self, resolved: ev.AskResolved) -> None:
        asked = self._asks.pop(resolved.ask_id, None)
        if asked is None:
            return
        request = asked.ask.request
        if not isinstance(request, Approval):
            given = {it.id: it for it in resolved.answers.answers} if resolved.answers else {}
            for question in request.questions:
                if answer := given.get(question.id):
                    said = ", ".join(filter(None, [*answer.selected, answer.text])) or "Skipped"
                    self.aside(f"{question.text} → {said}")
        elif request.action == "plan" and resolved.decision:
            if edited := resolved.decision.plan:
                self.paragraph(Text("As you edited it:", "dim"), Prose(visible(edited)))
            is_approved = resolved.decision.decision != "deny"
            self.aside("The plan is approved." if is_approved else "The plan was sent back.")

    def _show_end(self, end: ev.TurnEnd) -> None:
        self._calls = {}
        if end.outcome == "cancelled":
            self.aside("Stopped.", "yellow")
        elif end.outcome != "completed":
            self.aside(end.error.message if end.error else f"It ended as {end.outcome}.", "red")
            self._show(Text("/continue goes on from here.", "dim"))


@dataclass
class _Tail:
    text: str
    style: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield drawing.indented(drawing.tail(console, self.text, OUTPUT_ROWS, self.style))


def _size_of(result: ev.ToolResult) -> str:
    lines = result.text.strip().count("\n") + 1
    parts = [f"{lines:,} lines"] if lines > 1 and not result.change else []
    if result.duration_ms and result.duration_ms >= 1000:
        parts.append(wording.duration(result.duration_ms))
    return " · ".join(parts)
