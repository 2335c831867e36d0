"""A rule on a team tool also binds the method by which a script does the same."""

from pathlib import Path

from msgspec.structs import replace

from covey.machine.local.policy.patterns import ToolPattern
from covey.machine.local.policy.rules import RuleBook
from covey.machine.local.policy.verdicts import Deny
from covey.machine.local.project.settings import LocalSettings
from covey.protocol.errors import forbidden
from covey.protocol.events import Task

TOOLS = {
    "session.create": "create_session",
    "session.prompt": "send_message",
    "session.cancel": "stop_session",
    "session.list": "list_sessions",
    "session.search": "list_sessions",
    **dict.fromkeys(("session.history", "session.log"), "get_session"),
    **{f"worktree.{action}": "worktree" for action in ("changes", "diff", "merge", "discard")},
}
"""By method."""


def check_rules(
    settings: LocalSettings, cwd: Path, script: Task, method: str, payload: str
) -> None:
    """Raises if a rule stands against the request. It reads the rules, so call it in a thread.

    A script cannot ask. A person who has started it has given the approval that an ask rule wants.
    A broken guard does not count, since it has made the script's start ask.
    """
    tool = TOOLS[method]
    rules = replace(RuleBook.load(settings, cwd), broken=[])
    objection = rules.objection(("tool",), ToolPattern, lambda it: it.matches(tool, payload))
    if isinstance(objection, Deny):
        raise forbidden(objection.reason, "method", method)
    if objection and not script.by_person:
        raise forbidden(f"{objection.why} A script cannot ask; use {tool}.", "method", method)
