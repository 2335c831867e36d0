"""Scripts. A run is a task of its session, so `task.list`, `task.output` and `task.stop` apply."""

from typing import Annotated

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.events import Task
from covey.protocol.methods.request import Done, Request


class Script(Wire):
    name: str
    path: str
    description: str
    """The first line of its docstring."""


class Scripts(Wire):
    scripts: list[Script]


class ScriptList(Request[Scripts]):
    """The scripts in `.covey/scripts/`, from a session's folder up to its repository's root."""

    METHOD = "script.list"
    session_id: str


class Source(Wire):
    path: str
    text: str


class Review(Wire):
    sources: list[Source]
    """The script, and modules beside it, if an agent may have changed them unseen."""
    digest: str


class ScriptReview(Request[Review]):
    """What a person must be shown before they run a script. As a rule that is nothing."""

    METHOD = "script.review"
    session_id: str
    path: str


class ScriptRun(Request[Task]):
    """Start a script for a person: with the session's authority, but outside its sandbox.

    Refused as `conflict` while there is something to review, unless `reviewed` is its digest.
    """

    METHOD = "script.run"
    MUTATES = True
    session_id: str
    path: str
    """A name from `script.list`, or a path from the session's folder."""
    args: Annotated[list[str], Meta(max_length=1000)] = []
    detach: bool = False
    reviewed: str | None = None


class ScriptWait(Request[Done]):
    """An attached script is about to wait for a session to go idle. The Python client calls this.

    Refused as `conflict` if that session waits for the script. Otherwise it counts as a wait of
    the script's own session, so that no later message can close a circle.
    """

    METHOD = "script.wait"
    MUTATES = True
    OPEN_TO_AGENTS = True
    session_id: str
