"""Committing, updating and pushing the repository that a session's folder is in.

Only a person may call these, since they act with that person's keys and logins.
"""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.methods.request import Done, Request

LISTED_FILES = 2000

Message = Annotated[str, Meta(max_length=60_000, pattern=r"^[^\x00]*$")]


class GitFile(Wire):
    path: str
    """From the repository's root. A byte that is not UTF-8 is shown as `\\xNN`."""
    change: Literal["added", "modified", "deleted", "conflicted"]


class GitSource(Wire):
    """A branch from which the current one can be updated."""

    name: str
    """Such as `main` or `origin/main`."""
    ahead: int
    """How many commits of the current branch it lacks."""
    behind: int
    """How many of its commits the current branch lacks, as of the last fetch."""


class PushTarget(Wire):
    remote: str
    url: str
    """Without any login that it holds."""
    branch: str
    is_new: bool
    """Whether the remote lacked the branch at the last fetch."""
    ahead: int
    """How many commits a push would send."""
    revision: str
    """Names the last commit together with this address and branch."""


class GitStatus(Wire):
    root: str = ""
    """Empty if the folder is in no repository."""
    branch: str = ""
    """Empty if HEAD is detached."""
    head: str = ""
    """Empty before the first commit."""
    subject: str = ""
    """That of the last commit."""
    operation: str = ""
    """The `merge`, `rebase` or the like that is under way."""
    files: list[GitFile] = []
    """What is uncommitted, with conflicts first. At most 2,000."""
    file_count: int = 0
    sources: list[GitSource] = []
    """The branch's base comes first."""
    push: PushTarget | None = None
    """Null without a remote, a branch or a commit."""


class GitGetStatus(Request[GitStatus]):
    """The branch of a session's folder and its state. It asks no remote."""

    METHOD = "git.status"
    session_id: str


class DraftedText(Wire):
    text: str
    """Its first line is the subject or the title."""
    problem: str = ""
    """Why no model wrote it, in which case it is made from the session's title or the commits."""


class GitDraft(Request[DraftedText]):
    """Have the session's model draft a text. The cost counts as the session's."""

    METHOD = "git.draft"
    MUTATES = True
    session_id: str
    kind: Literal["commit", "squash", "pull"] = "commit"
    paths: list[str] | None = None
    """For a commit: the files, by default all."""


class GitCommitted(Wire):
    commit: str
    signed: bool


class GitCommit(Request[GitCommitted]):
    """Commit files as they are on disk. While a merge is under way, this concludes it.

    Refused as `conflict`, with the output, if a hook rejects it.
    """

    METHOD = "git.commit"
    MUTATES = True
    session_id: str
    message: Message
    paths: list[str] | None = None
    """From `git.status`. By default, all."""
    skip_hooks: bool = False


class GitUpdated(Wire):
    outcome: Literal["updated", "current", "conflict"]
    """After a `conflict` the merge stays under way, for `git.resolve` or `git.abort`."""
    source: str
    conflicts: list[str] = []


class GitUpdate(Request[GitUpdated]):
    """Merge a source into the session's branch, after a fetch if it is a remote's.

    Refused as `busy` while the session is at work.
    """

    METHOD = "git.update"
    MUTATES = True
    session_id: str
    source: str | None = None
    """One of the `sources` of `git.status`. By default, the first."""


class GitAbort(Request[Done]):
    """Abort the merge that is under way. `request.undo` brings it back, with its files."""

    METHOD = "git.abort"
    MUTATES = True
    session_id: str


class GitResolve(Request[Done]):
    """Ask the agent to resolve the conflicts that there are, or else those with the base."""

    METHOD = "git.resolve"
    MUTATES = True
    session_id: str


class GitPush(Request[PushTarget]):
    """Push the current branch. It never forces."""

    METHOD = "git.push"
    MUTATES = True
    session_id: str
    revision: str | None = None
    """From `git.status`: refuse, as `conflict`, if the commit or the target differs."""
    skip_hooks: bool = False
