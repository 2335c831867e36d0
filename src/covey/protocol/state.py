"""A session's state, which is a pure function of its log."""

import textwrap

import msgspec

from covey.protocol import events as ev
from covey.protocol.asks import Ask
from covey.protocol.base import Delivery, Effort, Mode, Outcome, Status, Wire
from covey.protocol.compaction import ContextSummary, SummaryRejected
from covey.protocol.content import Limits, Todo, Usage
from covey.protocol.drafting import DraftCharged
from covey.protocol.errors import not_found
from covey.protocol.folders import FolderChanged
from covey.protocol.goals import Goal, GoalChanged
from covey.protocol.mounts import Mount, MountChanged, MountRemoved, Startup, StartupChanged
from covey.protocol.roles import Role
from covey.protocol.seats import owner_of_paths, shown_machine
from covey.protocol.senders import Errand, errand_id_of
from covey.protocol.sessions import Summary
from covey.protocol.spending import guessed_tokens, weighted_tokens
from covey.protocol.team import Debt, ErrandJoined, ReplyAwaited, ReplyOwed, ReplySent
from covey.protocol.tree import HeadMoved
from covey.protocol.waits import AttemptWasted, Wait, WaitChanged, WaitSkipped
from covey.protocol.web_search import SearchCharged
from covey.protocol.worktrees import Worktree, WorktreeChanged

TITLE_LENGTH = 60
ENDED_TASKS_KEPT = 20

SideCharge = ContextSummary | SummaryRejected | AttemptWasted | SearchCharged | DraftCharged
"""The events whose `usage` a session pays for, besides its replies."""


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
    is_compaction: bool = False
    wait: Wait | None = None
    skipped_waits: int = 0


class SessionState(Wire):
    session_id: str
    cwd: str
    agent: str
    model: str | None
    effort: Effort
    mode: Mode
    title: str
    parent_id: str | None
    ancestors: list[str]
    forked_from: ev.ForkOrigin | None
    created_at: int
    updated_at: int
    seq: int = 1
    head: int = 1
    status: Status = "idle"
    pinned: bool = False
    archived: bool = False
    unread: bool = False
    stopped_by: ev.Stopper | None = None
    stopped_with_parent: bool = False
    turn: OpenTurn | None = None
    last_outcome: Outcome | None = None
    inbox: list[Waiting] = []
    held: list[Waiting] = []
    """Inputs that a person has set aside. No turn reads them."""
    asks: list[Ask] = []
    todos: list[Todo] = []
    tasks: list[ev.Task] = []
    usage: Usage = msgspec.field(default_factory=Usage)
    context_tokens: int = 0
    context_window: int | None = None
    mounts: list[Mount] = []
    startup: Startup | None = None
    worktree: Worktree | None = None
    add_dirs: list[str] = []
    machine: str | None = None
    role: Role | None = None
    scheduled: bool = False
    moved_from: str | None = None
    """Its folder's previous place."""
    goal: Goal | None = None
    awaits: list[ReplyAwaited] = []
    owes: list[Debt] = []
    unanswered: list[Debt] = []
    """Requests whose reply told of a halt: at most one for each session that asked."""
    errand: Errand = msgspec.field(default_factory=Errand)
    errand_since: int = 0
    """When this session took it on."""
    errand_cost: float = 0.0
    """This session's share."""
    errand_tokens: int = 0
    """The weighted tokens of its share that have no price."""
    errand_guess: int = 0
    """The weighted tokens of its latest steps, guessed until their agent tells what they used."""
    steps: int = 0
    step_cost: float = 0.0
    """That of the latest step, if it has a price."""

    @classmethod
    def begin(cls, session_id: str, created: ev.SessionCreated, time: int) -> "SessionState":
        fields = msgspec.structs.asdict(created)
        return cls(session_id=session_id, created_at=time, updated_at=time, **fields)

    @property
    def root_id(self) -> str:
        return self.ancestors[0] if self.ancestors else self.session_id

    @property
    def folder(self) -> str:
        """The folder that bounds its authority. A worktree counts as the one it was made from."""
        return self.worktree.origin if self.worktree else self.cwd

    def is_beside(self, other: "SessionState") -> bool:
        """Whether the two are on one machine, so that their paths can be compared."""
        return owner_of_paths(self.machine) == owner_of_paths(other.machine)

    @property
    def is_called_off(self) -> bool:
        """Whether all of its work is stopped. A failure holds only the inbox."""
        return self.stopped_by not in (None, "failure")

    @property
    def wait(self) -> Wait | None:
        """Its wait for a provider or a machine."""
        return self.turn.wait if self.turn else None

    @property
    def is_waiting(self) -> bool:
        """Whether a reply, or the result of a script or a job, is owed to it."""
        return bool(self.awaits or self.awaited_tasks)

    @property
    def awaited_tasks(self) -> list[ev.Task]:
        return [task for task in self.tasks if task.attached and task.state == "running"]

    @property
    def waits_for_script(self) -> bool:
        return any(task.script for task in self.awaited_tasks)

    @property
    def needs_runner(self) -> bool:
        """Whether a turn is open, or an input will start one."""
        if self.turn:
            return True
        return not self.stopped_by and any(item.delivery != "inject" for item in self.inbox)

    def true_status(self) -> Status:
        """The one definition of status. Each transaction logs it if it differs from `status`."""
        if self.needs_runner:
            return "running"
        if self.is_called_off:
            return "idle"
        if self.goal and self.goal.state == "active" and not self.stopped_by:
            return "running"
        return "waiting_for_children" if self.is_waiting else "idle"

    def waiting(self, input_id: str) -> Waiting | None:
        return next((item for item in self.inbox + self.held if item.input_id == input_id), None)

    def task(self, task_id: str) -> ev.Task:
        """Raises `not-found`. Of the tasks that have ended, only the latest few are kept."""
        for task in self.tasks:
            if task.task_id == task_id:
                return task
        raise not_found("task", task_id)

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
            mounts=list(self.mounts),
            startup=self.startup
            or Startup("started" if self.turn or self.last_outcome else "stored"),
            usage=self.usage,
            context_tokens=self.context_tokens,
            context_window=self.context_window,
            last_outcome=self.last_outcome,
            created_at=self.created_at,
            updated_at=self.updated_at,
            waiting_on=list(dict.fromkeys(awaited.session_id for awaited in self.awaits)),
            forked_from=self.forked_from,
            worktree=self.worktree,
            goal=self.goal,
            add_dirs=list(self.add_dirs),
            machine=self.machine and shown_machine(self.machine),
            role=self.role.name if self.role else None,
            wait=self.wait,
            scheduled=self.scheduled,
        )

    def apply(self, event: ev.Event, payload: ev.Payload | None) -> None:
        """Fold in the next event. `payload` is None for one of an unknown type."""
        self.seq = event.seq
        if event.parent is not None:
            self.head = event.seq
            self.updated_at = event.time
        self._apply_to_spending(payload)  # first, since it needs the context's earlier size
        self._apply_to_session(event, payload)
        self._apply_to_inbox(event, payload)
        self._apply_to_turn(event, payload)
        self._apply_to_wait(event, payload)
        self._apply_to_surroundings(payload)
        self._apply_to_replies(payload)
        self._apply_to_debts(event, payload)
        self._apply_to_errand(event, payload)

    def _apply_to_session(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case ev.SessionChanged():
                self._change(payload, event.time)
            case ev.SessionScheduled():
                self.scheduled = True
            case ev.StatusChanged():
                self.status = payload.status
            case ev.SessionStopped():
                self.stopped_by, self.stopped_with_parent = payload.by, payload.with_parent
                if self.turn:
                    self.turn.cancelled = True
            case ev.SessionResumed():
                self.stopped_by, self.stopped_with_parent = None, False
            case HeadMoved():
                self.head, self.todos = payload.head, payload.todos
                self.model, self.effort = payload.model, payload.effort
                self.context_tokens = payload.context_tokens
                self.usage += payload.summary_usage or Usage()

    def _change(self, changed: ev.SessionChanged, time: int) -> None:
        if changed.agent:
            self.model = None
        for name, value in msgspec.structs.asdict(changed).items():
            if value is not None:
                setattr(self, name, value)
        if changed.title is not None:
            self.updated_at = time

    def _apply_to_surroundings(self, payload: ev.Payload | None) -> None:
        match payload:
            case ev.TaskChanged(task):
                tasks = [other for other in self.tasks if other.task_id != task.task_id] + [task]
                ended = [other for other in tasks if other.state != "running"]
                self.tasks = [other for other in tasks if other not in ended[:-ENDED_TASKS_KEPT]]
            case MountChanged(mount):
                by_server = {each.server: each for each in (*self.mounts, mount)}
                self.mounts = list(by_server.values())
            case MountRemoved(server):
                self.mounts = [mount for mount in self.mounts if mount.server != server]
            case StartupChanged():
                self.startup = payload.startup
            case WorktreeChanged():
                self.worktree, self.cwd = payload.worktree, payload.cwd
            case FolderChanged():
                self.moved_from, self.cwd = self.cwd, payload.cwd
            case GoalChanged():
                self.goal = payload.goal

    def _apply_to_inbox(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case ev.InputQueued(queued):
                line = self.held if queued.held else self.inbox
                ids = [item.input_id for item in line]
                place = ids.index(payload.before) if payload.before in ids else len(line)
                line.insert(place, Waiting(queued.input_id, queued.delivery, event.seq))
                self.updated_at = event.time
                if not self.title and queued.delivery != "inject":
                    self.title = title_from(queued)
            case ev.InputEdited(edited) if waiting := self.waiting(edited.input_id):
                waiting.delivery, waiting.seq = edited.delivery, event.seq
                if edited.held and waiting in self.inbox:
                    self.inbox.remove(waiting)
                    self.held.append(waiting)
                elif not edited.held and waiting in self.held:
                    self.held.remove(waiting)
                    self.inbox.insert(0, waiting)
            case ev.InputRemoved() | ev.UserMessage():
                self.inbox = [item for item in self.inbox if item.input_id != payload.input_id]
                self.held = [item for item in self.held if item.input_id != payload.input_id]

    def _apply_to_turn(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case ev.TurnStart():
                is_compaction = payload.purpose == "compact"
                self.turn = OpenTurn(event.seq, payload.limits, is_compaction=is_compaction)
            case ev.TurnEnd():
                self.turn, self.last_outcome, self.unread = None, payload.outcome, True
            case ev.AssistantMessage(usage=usage):
                self.usage += usage
                self.model = self.model or payload.model or None
                counted = payload.context_tokens or usage.input_tokens + usage.output_tokens
                self.context_tokens = counted or self.context_tokens
                self.context_window = payload.context_window or self.context_window
            case ContextSummary():
                self.usage += payload.usage
                self.context_tokens = payload.context_tokens
            case _ if isinstance(payload, SideCharge):
                self.usage += payload.usage
            case ev.TodoList():
                self.todos = payload.todos
            case ev.AskRequested():
                self.asks.append(payload.ask)
            case ev.AskResolved():
                self.asks = [ask for ask in self.asks if ask.ask_id != payload.ask_id]

    def _apply_to_wait(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case WaitChanged() if self.turn:
                self.turn.wait = payload.wait
            case WaitSkipped() if self.turn and self.turn.wait:
                self.turn.skipped_waits += 1
                if self.turn.wait.retry_at:
                    self.turn.wait = msgspec.structs.replace(self.turn.wait, retry_at=event.time)

    def _apply_to_replies(self, payload: ev.Payload | None) -> None:
        match payload:
            case ReplyAwaited():
                self.awaits.append(payload)
            case ev.InputQueued(ev.Input(sender=sender)) if sender and sender.kind == "reply":
                self.awaits = [each for each in self.awaits if each.request_id != sender.request_id]
            case ReplyOwed():
                self._owe(payload)
            case ReplySent():
                self._discharge(payload)

    def _apply_to_debts(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case ev.InputRemoved(input_id):
                self.unanswered = [it for it in self.unanswered if it.owed.input_id != input_id]
            case ev.UserMessage(input_id):
                for debt in (*self.owes, *self.unanswered):
                    if debt.owed.input_id == input_id:
                        debt.read_at = event.seq
            case ev.TurnEnd():
                for debt in (*self.owes, *self.unanswered):
                    debt.ended_at = event.seq if debt.read_at else None

    def _owe(self, owed: ReplyOwed) -> None:
        """Any request takes the place of an unanswered one from the same session."""
        earlier = next((it for it in self.unanswered if it.owed.request_id == owed.renews), None)
        self.owes.append(Debt(owed, earlier.read_at, earlier.ended_at) if earlier else Debt(owed))
        self.unanswered = [it for it in self.unanswered if it.owed.session_id != owed.session_id]

    def _discharge(self, sent: ReplySent) -> None:
        for debt in [*self.owes, *self.unanswered]:
            if debt.owed.request_id == sent.request_id:
                asker = debt.owed.session_id
                self.owes = [other for other in self.owes if other is not debt]
                self.unanswered = [it for it in self.unanswered if it.owed.session_id != asker]
                if not sent.is_final:
                    self.unanswered.append(debt)

    def _apply_to_errand(self, event: ev.Event, payload: ev.Payload | None) -> None:
        match payload:
            case (
                ev.UserMessage(sender=None, delivery="queue" | "steer")
                | ev.TurnStart(purpose="retry")
                | ev.TaskChanged(ev.Task(by_person=True, state="running"))
            ):
                limits = self.turn.limits if self.turn else Limits()
                errand_id = errand_id_of(self.session_id, event.seq)
                self._take_on(Errand(errand_id, limits=limits), event.time)
            case ev.UserMessage(sender=sender) if sender and sender.errand:
                self._take_on(sender.errand, event.time)
            case ErrandJoined(errand):
                self._take_on(errand, event.time)

    def _apply_to_spending(self, payload: ev.Payload | None) -> None:
        match payload:
            case ev.AssistantMessage(usage=usage):
                self.steps += 1
                if usage.input_tokens or usage.output_tokens or usage.cost:
                    self._charge(usage, self.errand_guess)
                    self.errand_guess, self.step_cost = 0, usage.cost or 0.0
                elif payload.stop != "interrupted":
                    context = payload.context_tokens or 0
                    self.errand_guess += guessed_tokens(context, self.context_tokens)
            case _ if isinstance(payload, SideCharge):
                self._charge(payload.usage, 0)

    def _charge(self, usage: Usage, guess: int) -> None:
        """The guess counts if it is higher, since some agents tell only of their last request."""
        if usage.cost is None:
            self.errand_tokens += max(weighted_tokens(usage), guess)
        else:
            self.errand_cost += usage.cost

    def _take_on(self, errand: Errand, time: int) -> None:
        if errand.errand_id != self.errand.errand_id:
            self.errand, self.errand_since = errand, time
            self.errand_cost, self.errand_tokens, self.errand_guess = 0.0, 0, 0
        elif errand.hops > self.errand.hops:
            self.errand = errand


def title_from(first: ev.Input) -> str:
    names = [image.name for image in first.images] + [file.name for file in first.files]
    line = (first.text.strip() or ", ".join(names)).partition("\n")[0].strip()
    if len(line) <= TITLE_LENGTH:
        return line
    # `wrap` breaks between words where there are any, and anywhere in Chinese or a long path.
    return textwrap.wrap(line[: 2 * TITLE_LENGTH], TITLE_LENGTH - 1)[0] + "…"
