"""Pull requests and issues, on GitHub through the person's `gh` and on Gitea through its API.

Only a person may call these. Nothing but `pull.open` writes to a forge.
"""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.methods.git import Message
from covey.protocol.methods.request import Done, Request, Title
from covey.protocol.methods.sessions import NewSession
from covey.protocol.sessions import Summary

ForgeKind = Literal["gitea", "github"]
CheckState = Literal["pending", "passed", "failed", "skipped"]


class Pull(Wire):
    number: int
    title: str
    url: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    base: str
    """The branch that it would be merged into."""
    head: str
    """Its last commit."""


class PullCheck(Wire):
    id: str
    """A new run of the same check has a new one."""
    name: str
    state: CheckState
    summary: str
    url: str
    sent: bool = False
    """Whether the session's agent has been given it."""


class PullComment(Wire):
    id: str
    author: str
    text: str
    time: int
    url: str
    path: str = ""
    line: int | None = None
    verdict: Literal["approved", "changes-requested"] | None = None
    sent: bool = False


class PullStatus(Wire):
    repository: str = ""
    """`OWNER/NAME` on the forge. Empty if no remote is on a forge that Covey knows."""
    unknown_host: str = ""
    """In that case the remote's host, if it has one, for `forge.add`."""
    base: str = ""
    """The branch into which a new pull request would go."""
    can_open: bool = False
    pull: Pull | None = None
    checks: list[PullCheck] = []
    comments: list[PullComment] = []
    """Oldest first."""
    following: bool = False


class PullGet(Request[PullStatus]):
    """The pull request of a session's branch, with its checks and comments, from the forge."""

    METHOD = "pull.get"
    session_id: str


class PullOpened(Wire):
    pull: Pull
    is_new: bool


class PullOpen(Request[PullOpened]):
    """Push the session's branch and open its pull request, unless the branch has one already."""

    METHOD = "pull.open"
    MUTATES = True
    session_id: str
    title: Title
    body: Message = ""
    base: str | None = None
    draft: bool = False
    revision: str | None = None
    """As for `git.push`."""
    skip_hooks: bool = False


class PullSent(Wire):
    count: int


class PullSend(Request[PullSent]):
    """Give the agent failed checks with their logs, and comments, marked as the forge's text."""

    METHOD = "pull.send"
    MUTATES = True
    session_id: str
    ids: list[str] | None = None
    """From `pull.get`. By default, each failed check and comment that has not been sent."""


class PullFollow(Request[Done]):
    """Have the web host send each failed check, and each comment of someone with write access."""

    METHOD = "pull.follow"
    MUTATES = True
    session_id: str
    on: bool = True


class ForgeIssue(Wire):
    number: int
    title: str
    author: str
    is_pull: bool


class ForgeIssues(Wire):
    issues: list[ForgeIssue]
    unknown_host: str = ""
    """The remote's host, if Covey knows no forge there."""


class ForgeListIssues(Request[ForgeIssues]):
    """The 50 newest open issues and pull requests of a folder's repository."""

    METHOD = "forge.issues"
    cwd: str


class ForgeStart(NewSession[Summary], kw_only=True):
    """`session.create` for an issue or a pull request, whose text the agent is given.

    A pull request always gets a worktree, at its last commit.
    """

    METHOD = "forge.start"
    number: Annotated[int, Meta(ge=1)]


class KnownForge(Wire):
    host: str
    """As remotes name it."""
    kind: ForgeKind
    url: str


class KnownForges(Wire):
    forges: list[KnownForge]


class ForgeList(Request[KnownForges]):
    """The forges that have been added. github.com needs no adding."""

    METHOD = "forge.list"


class ForgeAdd(Request[KnownForge]):
    """Try the login at a forge, and save it. A Gitea needs a token, which stays on the host."""

    METHOD = "forge.add"
    MUTATES = True
    url: str
    kind: ForgeKind = "gitea"
    token: str = ""
    host: str | None = None
    """As remotes name it, if that is not the host of `url`."""


class ForgeRemove(Request[Done]):
    """Forget a forge and its token. `request.undo` takes that back."""

    METHOD = "forge.remove"
    MUTATES = True
    host: str
