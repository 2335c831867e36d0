"""A session's log: the event envelope, and the payload of each event type."""

import builtins
import re
from typing import ClassVar, Literal, TypeVar

import msgspec

from covey.protocol.asks import Answers, Ask, Decision
from covey.protocol.base import Delivery, Effort, Mode, Outcome, Status, Wire
from covey.protocol.content import (
    Block,
    FileChange,
    Image,
    Limits,
    Text,
    TextFile,
    Todo,
    ToolCall,
    ToolSpec,
    Usage,
)
from covey.protocol.roles import Role
from covey.protocol.senders import Sender

PAYLOAD_TYPES: "dict[str, type[Payload]]" = {}


class Payload(Wire):
    """The data of one type of event."""

    TYPE: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "TYPE" in vars(cls):
            PAYLOAD_TYPES[cls.TYPE] = cls


P = TypeVar("P", bound=Payload)


class Entry(Payload):
    """A payload that belongs to a branch: its event has a `parent`, and becomes the head."""


class ForkOrigin(Wire):
    session_id: str
    entry: int


class SessionCreated(Payload):
    """Always `seq` 1, and the root of the entry tree."""

    TYPE = "session/created"
    cwd: str
    agent: str
    model: str | None
    effort: Effort
    mode: Mode
    title: str = ""
    parent_id: str | None = None
    ancestors: list[str] = []
    """From the root of its team down to its parent."""
    forked_from: ForkOrigin | None = None
    add_dirs: list[str] = []
    """The real paths of more folders that it may change as its own."""
    machine: str | None = None
    """The name of the machine on which its folders are. Null for the host's own.

    In a pool it is `POOL@ID`, which the sessions of one worktree share.
    """
    role: Role | None = None


class SessionChanged(Payload, omit_defaults=True):
    """Only what changed is present."""

    TYPE = "session/changed"
    title: str | None = None
    pinned: bool | None = None
    archived: bool | None = None
    unread: bool | None = None
    agent: str | None = None
    """Unless a model is given too, the session goes back to that agent's default."""
    model: str | None = None
    effort: Effort | None = None
    mode: Mode | None = None
    add_dirs: list[str] | None = None


class SessionScheduled(Payload):
    """A schedule made the session for one of its runs."""

    TYPE = "session/scheduled"


class StatusChanged(Payload):
    TYPE = "session/status"
    previous_status: Status
    status: Status


Stopper = Literal["person", "parent", "crash", "failure"]


class SessionStopped(Payload):
    """The open turn, if any, must end; inputs are held until the session resumes."""

    TYPE = "session/stopped"
    by: Stopper
    """`failure`: a turn failed with inputs queued behind it. Children and scripts work on."""
    with_parent: bool = False
    """The stop of a session that waited on this one has reached it."""


class SessionResumed(Payload):
    TYPE = "session/resumed"


class Input(Wire):
    input_id: str
    delivery: Delivery
    text: str
    images: list[Image] = []
    files: list[TextFile] = []
    limits: Limits | None = None
    """For the turn that this input starts."""
    sender: Sender | None = None
    held: bool = False
    """Set aside by a person. It is not read until `session.resume`."""


class InputQueued(Payload):
    """An input entered the inbox. It leaves with a `user/message` or an `input/removed`."""

    TYPE = "input/queued"
    input: Input
    before: str | None = None
    """The id of the waiting input that it goes ahead of. Otherwise it goes last."""


class InputEdited(Payload):
    """Replaces the waiting input of the same id, which keeps its place unless `held` changes.

    One that is set aside goes last among those. One that is released goes first in the inbox.
    """

    TYPE = "input/edited"
    input: Input


class InputRemoved(Payload):
    TYPE = "input/removed"
    input_id: str


class Task(Wire):
    """A command or a script that runs in the background."""

    task_id: str
    command: str
    state: Literal["running", "exited", "stopped", "lost"]
    """`lost`: it ended with the Covey process that ran it."""
    started_at: int
    ended_at: int | None = None
    """Also set while it is `running`, if it was attached and only what it left behind runs on."""
    exit_code: int | None = None
    script: str | None = None
    """Its path, if it is one."""
    attached: bool = False
    """Whether the session waits for it, as for a child."""
    by_person: bool = False
    """A person started it, so its end starts no turn."""


class TaskChanged(Payload):
    TYPE = "task/changed"
    task: Task


class TurnStart(Entry):
    TYPE = "turn/start"
    limits: Limits
    purpose: Literal["input", "follow-up", "retry", "compact"] = "input"
    """`follow-up`: a reply, a script's result or a goal carries on the work of the turn before."""
    note: str = ""
    """With `compact`: what the person wants the summary to keep."""


class Failure(Wire):
    kind: Literal["setup", "provider", "agent", "ceiling", "crash", "internal"]
    """`setup`: nothing will work until the person changes a key, an address or a setting.

    `ceiling`: the work has reached the daily budget, or its cost ceiling with nobody to lift it.
    """
    message: str


class TurnEnd(Entry):
    TYPE = "turn/end"
    outcome: Outcome
    error: Failure | None = None
    """Why, for any outcome but `completed` and `cancelled`."""


class ContextSetup(Entry):
    """The system prompt and the tools. Frozen, because caches and signed reasoning bind to them.

    A later one on the same branch replaces the earlier one.
    """

    TYPE = "context/setup"
    system: str
    tools: list[ToolSpec]
    facts: dict[str, str] = {}
    """A hash of each part of `system` that can go stale, by the topic of the note to update it."""


class ContextNote(Entry):
    """Something that Covey tells the model, in the user's role."""

    TYPE = "context/note"
    topic: str
    """Such as `instructions`, `mode`, `nudge` or `continue`."""
    text: str


class ContextTrimmed(Entry):
    """From here on, requests leave this out of all earlier messages: a provider refused it."""

    TYPE = "context/trimmed"
    drop: Literal["images", "reasoning"]
    cause: str

    @property
    def text(self) -> str:
        """For the person, as that of a `StepWarning`."""
        return f"Going on without earlier {self.drop}: {self.cause}"


class UserMessage(Entry):
    TYPE = "user/message"
    input_id: str
    delivery: Delivery
    text: str
    images: list[Image] = []
    files: list[TextFile] = []
    sender: Sender | None = None


class Timing(Wire):
    started_at: int
    first_token_ms: int | None
    total_ms: int


class AssistantMessage(Entry):
    TYPE = "assistant/message"
    model: str
    """`provider/model`."""
    blocks: list[Block]
    stop: Literal["end", "length", "pause", "refusal", "interrupted"] = "end"
    """`interrupted`: cancelled or cut by a crash, so it holds only the text and thoughts so far."""
    usage: Usage = msgspec.field(default_factory=Usage)
    context_window: int | None = None
    timing: Timing | None = None
    context_tokens: int | None = None
    """The size of the context, where `usage` sums many requests, as an ACP agent's does."""
    explanation: str | None = None
    """Why the model refused, where its provider says."""

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.blocks if isinstance(block, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [block for block in self.blocks if isinstance(block, ToolCall)]


class StepRetry(Entry):
    """A model request failed, what it had streamed is void, and it will be sent again."""

    TYPE = "step/retry"
    attempt: int
    """The one that failed, from 1."""
    max_attempts: int
    delay_ms: int
    cause: str
    until: int | None = None
    """If set, attempts go on until then, past `maxAttempts`. Later ones only change the `wait`."""


class StepWarning(Entry):
    """For the person, not the model."""

    TYPE = "step/warning"
    text: str


class ToolStart(Entry):
    """Committed before the call has any effect. A call that was refused has none."""

    TYPE = "tool/start"
    call_id: str
    read_only: bool
    """Whether it may safely run again after a crash."""


_REPORT = re.compile(r"\A(?:(?:(?:Created|Wrote|Edited|Moved|Deleted) |\d+\||…).*\n?)*")


class ToolResult(Entry):
    """Answers the call of this id in the latest assistant message."""

    TYPE = "tool/result"
    call_id: str
    name: str
    text: str
    state: Literal["done", "failed", "denied", "not-run", "unknown"] = "done"
    """`unknown`: it started, and was cancelled or cut by a crash before its end."""
    images: list[Image] = []
    change: FileChange | None = None
    seen: dict[str, str] = {}
    """The content hash of each real path that the model now knows, to catch stale edits."""
    duration_ms: int | None = None
    more_changes: list[FileChange] = []
    """The files after the first, where a patch has changed several."""

    @property
    def changes(self) -> list[FileChange]:
        return [self.change, *self.more_changes] if self.change else []

    @property
    def remarks(self) -> str:
        """What the text says that `changes` do not show, such as new errors in a changed file."""
        return _REPORT.sub("", self.text) if self.change else self.text


class TodoList(Entry):
    TYPE = "todo/list"
    todos: list[Todo]


class AskRequested(Entry):
    TYPE = "ask/requested"
    ask: Ask


class AskResolved(Entry):
    """With neither a decision nor answers, the ask expired."""

    TYPE = "ask/resolved"
    ask_id: str
    decision: Decision | None = None
    answers: Answers | None = None


class Event(Wire, omit_defaults=True):
    """An immutable fact in a session's log."""

    seq: int
    """Counts from 1 with no gaps. An entry's id is its `seq`."""
    type: str
    time: int
    data: msgspec.Raw
    """Kept as it was written, so that types and fields from a newer Covey survive."""
    parent: int | None = None
    """Present on entries only."""

    def decode(self) -> Payload | None:
        """The typed data, or None for a type that this version does not know."""
        payload_type = PAYLOAD_TYPES.get(self.type)
        return self.expect(payload_type) if payload_type else None

    def expect(self, payload_type: builtins.type[P]) -> P:
        """The data of an event whose type is known to be `payload_type`."""
        return msgspec.json.decode(self.data, type=payload_type)
