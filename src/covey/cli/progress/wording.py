"""The words that all views share."""

from covey.cli.output import one_line, printable
from covey.machine.subjects import call_subject
from covey.protocol import events as ev
from covey.protocol import frames
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import ToolCall, Usage
from covey.protocol.extensions import ExtensionNotice
from covey.protocol.goals import GoalChanged, GoalChecked
from covey.protocol.senders import Sender
from covey.protocol.sessions import Summary
from covey.protocol.waits import Wait, WaitChanged, attempt_name, clock
from covey.protocol.web_search import WEB_SEARCH, sources_in
from covey.protocol.worktrees import SETUP_TOPIC

TODO_MARKS = {"pending": "[ ]", "active": "[>]", "done": "[x]"}


def subject_of(call: ToolCall) -> str:
    return one_line(call_subject(call))


def sources_of(result: ev.ToolResult) -> list[str]:
    """A line for each source that a web search has found."""
    sources = sources_in(result.text) if result.name == WEB_SEARCH else []
    return [f"{one_line(title, 60)} · {printable(url)}" for title, url in sources]


def duration(milliseconds: float) -> str:
    if milliseconds < 1000:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 60_000:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def warning_of(payload: ev.Payload | None) -> str | None:
    """What to say of an event that tells of trouble from which the turn goes on."""
    match payload:
        case ev.StepRetry():
            until = f" and until {clock(payload.until)}" if payload.until else ""
            retry = f"retrying in {duration(payload.delay_ms)}{until}"
            return f"{attempt_name(payload)} failed, {retry}: {payload.cause}"
        case ev.ContextTrimmed() | ev.StepWarning():
            return payload.text
    return None


def aside_of(payload: ev.Payload | None) -> str | None:
    """What to say of an event that is neither a step nor trouble."""
    match payload:
        case ContextSummary():
            return f"Earlier messages were summarised, leaving {payload.context_tokens:,} tokens."
        case WaitChanged(Wait(reason="queue") as wait):
            return f"{wait.headline}."
        case ev.ContextNote(topic, text) if topic == SETUP_TOPIC:
            return one_line(text.partition("\n")[0])
        case ExtensionNotice():
            return f"{payload.extension}: {payload.text}"
        case GoalChecked():
            return f"Check {'passed' if payload.passed else 'failed'}: {one_line(payload.command)}"
        case GoalChanged(goal) if goal.state != "active":
            return f"Goal {goal.state}: {one_line(goal.reason or goal.text)}"
        case ev.UserMessage(sender=Sender() as sender) if sender.kind != "goal":
            return f"{sender_name(sender)}: {one_line(payload.text)}"
    return None


def sender_name(sender: Sender) -> str:
    if sender.kind == "goal":
        return "Reminder of the goal"
    if sender.kind == "forge":
        return f"From the forge, {one_line(sender.title)}"
    if sender.kind == "wake":
        return "Wake-up"
    noun = "Result" if sender.kind in ("script", "job") else sender.kind.capitalize()
    return f"{noun} from {one_line(sender.title) or sender.session_id}"


def news_of_child(frame: frames.FramePayload) -> str | None:
    """Only a descendant's starts, ends and trouble are told. Its steps are in its own session."""
    if isinstance(frame, frames.SessionStatus) and frame.previous_status == "idle":
        return "working"
    if not isinstance(frame, frames.SessionEvent):
        return None
    match payload := frame.event.decode():
        case ev.ToolResult(state="denied"):
            return f"{payload.name}: {payload.text}"
        case ev.TurnEnd(error=ev.Failure(message=message)):
            return f"{payload.outcome}: {message}"
        case ev.TurnEnd():
            return payload.outcome
    return warning_of(payload)


def state_of(session: Summary) -> str:
    if any(ask.holds_up_work for ask in session.asks):
        return "asking"
    if session.wait:
        return session.wait.reason
    if session.status == "idle":
        return session.last_outcome or "new"
    return "running" if session.status == "running" else "waiting"


def spending(usage: Usage) -> str:
    cached = f" ({usage.cache_read_tokens:,} cached)" if usage.cache_read_tokens else ""
    tokens = f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out"
    return tokens if usage.cost is None else f"{tokens} · ${usage.cost:.4f}"


def last_lines(text: str, count: int) -> list[str]:
    return text.rstrip().rsplit("\n", count)[-count:] if text.strip() else []
