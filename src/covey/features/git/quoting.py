"""Text from a forge as an agent reads it.

Each line that came from the forge is quoted, so none can pass for Covey's words or the person's.
"""

import re

from covey.features.git.forges import Issue
from covey.protocol.methods.pulls import PullCheck, PullComment

LOG_CHARACTERS = 12_000
COMMENT_CHARACTERS = 8_000
ISSUE_CHARACTERS = 30_000
AFTER_LAST_ERROR = 500

_LOG_NOISE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_FILE_MENTION = re.compile(r"""(?<![\w\\])@(?=\S*[/~:"]|\S*\.\w)""", re.ASCII)
"""Claude Code attaches the file that a prompt names after an `@`, and asks nobody."""
_VERDICTS = {"approved": "approves", "changes-requested": "asks for changes", None: "comments"}


def of_issue(issue: Issue) -> str:
    text = f"{issue.title}\nby {issue.shown().author}\n\n{issue.body or ''}"
    return _quoted(_start(text, ISSUE_CHARACTERS))


def of_comment(comment: PullComment) -> str:
    place = comment.path + (f":{comment.line}" if comment.line else "")
    heading = f"{comment.author} {_VERDICTS[comment.verdict]}{f' on {place}' if place else ''}:"
    return _quoted(_start(f"{heading}\n{comment.text}", COMMENT_CHARACTERS))


def of_check(check: PullCheck, log: str) -> str:
    facts = "\n".join(filter(None, [check.name, check.summary, check.url]))
    about = _quoted(_start(facts, COMMENT_CHARACTERS))
    if not log:
        return f"A check has failed. The forge has no log of it.\n{about}"
    return f"A check has failed.\n{about}\nIts log:\n{_quoted(_up_to_failure(log))}"


def _up_to_failure(log: str) -> str:
    """A job of Actions goes on to clean up, at length, after the step that it marks as failed."""
    log = _LOG_NOISE.sub("", log)
    if (mark := log.rfind("##[error]")) >= 0:
        log = log[: mark + AFTER_LAST_ERROR]
    return log if len(log) <= LOG_CHARACTERS else f"[...]{log[-LOG_CHARACTERS:]}"


def _start(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}[...]"


def _quoted(text: str) -> str:
    lines = _FILE_MENTION.sub(r"\\@", text).strip().splitlines()
    return "\n".join(f"> {line}" for line in lines)
