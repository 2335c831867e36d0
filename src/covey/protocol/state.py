"""A session's state, which is a pure function of its log."""

import textwrap
from typing import Literal

import msgspec

from covey.protocol import events as ev
from covey.protocol.asks import Ask
from covey.protocol.base import Delivery, Effort, Mode, Outcome, Status, Wire
from covey.protocol.content import Limits, Todo, Usage
from covey.protocol.sessions import Startup, Summary

TITLE_LENGTH = 60
ENDED_TASKS_KEPT = 20


class Waiting(Wire):
    """An input in the inbox."""

    input_id: str
    delivery: Delivery
    seq: int
    """The event that holds its current content."""


class OpenTurn(Wire):
    seq: int
    limits: Limits
    cancelled: bool = False
    """Outlasts the stop that set it, so that a quick new prompt cannot undo a cancel."""


class SessionState(Wire):
    session_id: str
    cwd: str
    agent: str
    model: str | None
    effort: Effort
    mode: Mode
    title: str
    parent_id: str | None
    created_at: int
    updated_at: int
    seq: int = 1
    head: int = 1
    status: Status = "idle"
    pinned: bool = False
    archived: bool = False
    unread: bool = False
    stopped_by: Literal["person", "crash"] | None = None
    turn: OpenTurn | None = None
    last_outcome: Outcome | None = None
    inbox: list[Waiting] = []
    asks: list[Ask] = []
    todos: list[Todo] = []
    tasks: list[ev.Task] = []
    usage: Usage = msgspec.field(default_factory=Usage)
    context_tokens: int = 0
    context_window: int | None = None

    @classmethod
    def begin(cls, session_id: str, created: ev.SessionCreated, time: int) -> "SessionState":
        fields = msgspec.structs.asdict(created)
        return cls(session_id=session_id, created_at=time, updated_at=time, **fields)

    @property
    def needs_runner(self) -> bool:
        """Whether a turn is open, or an input will start one."""
        if self.turn:
            return True
        return not self.stopped_by and any(item.delivery != "inject" for item in self.inbox)

    def true_status(self) -> Status:
        """The one definition of status. Each transaction logs it if it differs from `status`."""
        return "running" if self.needs_runner else "idle"

    def waiting(self, input_id: str) -> Waiting | None:
        return next((item for item in self.inbox if item.input_id == input_id), None)

    def summary(self) -> Summary:
        return Summary(
            session_id=self.session_id,
            title=self.title,
            cwd=self.cwd,
            agent=self.agent,
            model=self.model,
            effort=self.effort,
            mode=self.mode,
            status=self.status,
            parent_id=self.parent_id,
            pinned=self.pinned,
            archived=self.archived,
            unread=self.unread,
            stopped=self.stopped_by is not None,
            head=self.head,
            seq=self.seq,
            asks=list(self.asks),
            mounts=[],
            startup=Startup("started" if self.turn or self.last_outcome else "stored"),
            usage=self.usage,
            context_tokens=self.context_tokens,
            context_window=self.context_window,
            last_outcome=self.last_outcome,
            created_at=self.created_at,
            updated_at=self.updated_at,
        )

    def apply(self, event: ev.Event, payload: ev.Payload | None) -> None:
        """Fold in the next event. `payload` is None for one of an unknown type."""
        self.seq = event.seq
        if event.parent is not None:
            self.head = event.seq
            self.updated_at = event.time
        self._apply_to_session(event, payload)
        self._apply_to_inbox(event, payload)
        self._apply_to_turn(event, payload)

    def _apply_to_session(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case ev.SessionChanged():
                for name, value in msgspec.structs.asdict(payload).items():
                    if value is not None:
                        setattr(self, name, value)
                if payload.title is not None:
                    self.updated_at = event.time
            case ev.StatusChanged():
                self.status = payload.status
            case ev.SessionStopped():
                self.stopped_by = payload.by
                if self.turn:
                    self.turn.cancelled = True
            case ev.SessionResumed():
                self.stopped_by = None
            case ev.TaskChanged(task):
                tasks = [other for other in self.tasks if other.task_id != task.task_id] + [task]
                ended = [other for other in tasks if other.state != "running"]
                self.tasks = [other for other in tasks if other not in ended[:-ENDED_TASKS_KEPT]]

    def _apply_to_inbox(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case ev.InputQueued(queued):
                self.inbox.append(Waiting(queued.input_id, queued.delivery, event.seq))
                self.updated_at = event.time
                if not self.title and queued.delivery != "inject":
                    self.title = _title_from(queued)
            case ev.InputEdited(edited) if waiting := self.waiting(edited.input_id):
                waiting.delivery, waiting.seq = edited.delivery, event.seq
            case ev.InputRemoved() | ev.UserMessage():
                self.inbox = [item for item in self.inbox if item.input_id != payload.input_id]

    def _apply_to_turn(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case ev.TurnStart():
                self.turn = OpenTurn(event.seq, payload.limits)
            case ev.TurnEnd():
                self.turn, self.last_outcome, self.unread = None, payload.outcome, True
            case ev.AssistantMessage(usage=usage):
                self.usage += usage
                self.model = self.model or payload.model or None
                self.context_tokens = (
                    usage.input_tokens + usage.output_tokens or self.context_tokens
                )
                self.context_window = payload.context_window or self.context_window
            case ev.TodoList():
                self.todos = payload.todos
            case ev.AskRequested():
                self.asks.append(payload.ask)
            case ev.AskResolved():
                self.asks = [ask for ask in self.asks if ask.ask_id != payload.ask_id]


def _title_from(first: ev.Input) -> str:
    names = [image.name for image in first.images] + [file.name for file in first.files]
    line = (first.text.strip() or ", ".join(names)).partition("\n")[0].strip()
    if len(line) <= TITLE_LENGTH:
        return line
    # `wrap` breaks between words where there are any, and anywhere in Chinese or a long path.
    return textwrap.wrap(line[: 2 * TITLE_LENGTH], TITLE_LENGTH - 1)[0] + "…"
