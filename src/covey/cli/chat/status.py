"""The lines that say how things stand: under the editor, above it, and in the window's title."""

from collections.abc import Iterator

from rich.text import Text

from covey.cli.chat.overview import Overview, cost_of
from covey.cli.output import one_line
from covey.cli.progress import activity, drawing, wording
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.sessions import Summary

LISTED_CHILDREN = 4

_MODE_STYLES = {"plan": "cyan", "ask": "", "auto": "green", "full": "red"}
_STATE_STYLES = {"asking": "yellow", "running": "cyan", "waiting": "cyan", "failed": "red"}


def status_line(
    session: Summary, overview: Overview, default_model: str | None, width: int
) -> Text:
    """The model's name gives way where the terminal is narrow."""
    facts = []
    if session.context_window:
        facts.append(f"context {session.context_tokens / session.context_window:.0%}")
    elif session.context_tokens:
        facts.append(f"context {session.context_tokens / 1000:.1f}k")
    if (cost := cost_of([session, *overview.descendants(session.session_id)])) is not None:
        facts.append(f"${cost:.2f}" if cost >= 0.1 else f"${cost:.4f}")
    if session.machine:
        facts.append(f"on {one_line(session.machine)}")
    mode = Text(session.mode, _MODE_STYLES[session.mode])
    rest = Text.assemble((" · ", "dim"), mode, *((f" · {fact}", "dim") for fact in facts))
    if session.agent == NATIVE_AGENT:
        name = session.model or default_model or "default model"
    else:
        name = " ".join(filter(None, [session.agent, session.model]))
    model = Text(one_line(name), "dim")
    model.truncate(max(width - rest.cell_len - 3, 8), overflow="ellipsis")
    return drawing.line("  ", model, rest)


def turn_line(session: Summary, doing: str, seconds: float) -> Text:
    if session.wait:
        doing = "Waiting"
    elif session.status != "running":
        doing = "Waiting for the team"
    age = f"{seconds:.0f} s" if seconds < 60 else wording.duration(seconds * 1000)
    return drawing.line(activity.spinner(), (f" {doing} · {age} · Esc stops", "dim"))


def member_line(overview: Overview, session_id: str, margin: str = "") -> Text:
    session = overview.sessions[session_id]
    state = wording.state_of(session)
    call = one_line(overview.calls.get(session_id, "")) if state == "running" else ""
    return drawing.line(
        margin,
        overview.name_of(session_id),
        (f"  {state}", _STATE_STYLES.get(state, "dim")),
        (f"  {call}", "dim"),
    )


def children_at_work(overview: Overview, session_id: str) -> Iterator[Text]:
    working = [child for child in overview.descendants(session_id) if child.status != "idle"]
    for child in working[:LISTED_CHILDREN]:
        yield member_line(overview, child.session_id, "  ↳ ")
    if working:
        yield Text(f"  {len(working)} at work · Ctrl-T shows the team", "dim")


def window_title(session: Summary, overview: Overview) -> str:
    if overview.asks:
        state = "Needs you"
    elif session.status != "idle":
        state = "Working"
    else:
        state = {None: "", "completed": "Done", "cancelled": "Stopped"}.get(
            session.last_outcome, "Needs you"
        )
    return " · ".join(filter(None, [state, one_line(session.title, 60), "Covey"]))
