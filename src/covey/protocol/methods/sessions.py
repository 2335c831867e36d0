"""Sessions and their history."""

from typing import Annotated

import msgspec
from msgspec import Meta

from covey.protocol.base import NATIVE_AGENT, Delivery, Effort, JsonObject, Mode, Wire
from covey.protocol.content import Limits, Todo
from covey.protocol.events import Event, Input, Task
from covey.protocol.methods.request import Done, Key, Request, Title, Value
from covey.protocol.sessions import Reply, Summary

Folders = Annotated[list[str], Meta(max_length=100)]
PageSize = Annotated[int, Meta(ge=1, le=1000)]
Seq = Annotated[int, Meta(ge=0, le=2**53)]


class NewSession(Request[Value]):
    """A request that describes a session to be made."""

    MUTATES = True
    cwd: str
    title: Title | None = None
    agent: str | None = None
    model: str | None = None
    effort: Effort | None = None
    mode: Mode | None = None
    parent_id: str | None = None
    prompt: str | None = None
    key: Key | None = None
    worktree: bool = False
    """Work in a new git worktree and branch of the repository at `cwd`."""
    mcp_servers: dict[str, JsonObject] | None = None
    """More servers for this session, by name, as in `mcp.json`. They are kept out of its log."""
    extensions: list[str] | None = None
    """More extensions for this session, by absolute path."""
    add_dirs: Folders | None = None
    """More folders that it may change as its own. By default, a child has its parent's."""
    env: dict[str, str] | None = None
    """The environment of its commands, in place of the host's. A child has its parent's."""
    machine: str | None = None
    """The machine on which `cwd` is, as `NAME:/path` also says. A child has its parent's."""
    role: str | None = None
    """One from `role.list`. It gives a prompt and tools, and a model and mode unless set here."""
    worktree_start: Annotated[str, Meta(pattern=r"^[^\x00]+$")] | None = None
    """With `worktree`: the commit or branch at which it begins, in place of the checkout's HEAD."""


class SessionCreate(NewSession[Summary]):
    """Store a new session, with its first prompt if given. The same `key` gives the same one."""

    METHOD = "session.create"
    OPEN_TO_AGENTS = True


class SessionGet(Request[Summary]):
    """A session's summary."""

    METHOD = "session.get"
    OPEN_TO_AGENTS = True
    session_id: str


class SessionPage(Wire):
    sessions: list[Summary]
    next: str | None
    """The `after` of the next page; null on the last."""
    cursor: str
    """The `since` at which the stream takes over."""


class SessionList(Request[SessionPage]):
    """Sessions, pinned first, then latest updated. Each filter that is given narrows the list."""

    METHOD = "session.list"
    OPEN_TO_AGENTS = True
    parent_id: str | None = None
    cwd: str | None = None
    archived: bool | None = None
    limit: PageSize = 100
    after: str | None = None


class Hit(Wire):
    session_id: str
    title: str
    seq: int
    """The matching event: a message, or the one that set the title."""
    type: str
    snippet: str
    time: int
    off_branch: bool = False
    """The message is on another branch. Read it with `session.history` and `end`, or go there."""


class Hits(Wire):
    hits: list[Hit]


class SessionSearch(Request[Hits]):
    """Messages and titles that hold every word of the query, or its beginning; newest first."""

    METHOD = "session.search"
    OPEN_TO_AGENTS = True
    query: Annotated[str, Meta(max_length=1000)]
    limit: PageSize = 50


class SessionUpdate(Request[Summary]):
    """Change what is given. A model, effort or mode applies from the next step or call."""

    METHOD = "session.update"
    MUTATES = True
    OPEN_TO_AGENTS = True
    session_id: str
    title: Title | None = None
    pinned: bool | None = None
    archived: bool | None = None
    unread: bool | None = None
    model: str | None = None
    effort: Effort | None = None
    mode: Mode | None = None
    """A stricter one binds its descendants too. None can be freer than its parent's."""
    agent: str | None = None
    """Refused as `busy` while a turn is open."""
    mcp_servers: dict[str, JsonObject] | None = None
    extensions: list[str] | None = None
    add_dirs: Folders | None = None
    """Replaces its added folders from the next turn. Its descendants gain and lose them too."""
    env: dict[str, str] | None = None
    """Replaces the environment of its commands from the next turn."""
    cwd: str | None = None
    """The new place of a folder that has moved. Checkpoints and children in it follow.

    Refused as `busy` while a turn is open, and for a worktree. No agent may give it.
    """


class SessionDelete(Request[Done]):
    """Stop a session and the children it waits on, and remove it for good. Its children stay."""

    METHOD = "session.delete"
    MUTATES = True
    session_id: str


class SessionTrash(Request[Done]):
    """Stop and archive a session, and delete it 25 seconds later, unless this is undone.

    It stays if it is unarchived or set to work meanwhile, or if the host ends first.
    """

    METHOD = "session.trash"
    MUTATES = True
    session_id: str


class Attachment(Wire):
    name: Title
    data: bytes
    """An image or a UTF-8 text file, in Base64."""


class Queued(Wire):
    input_id: str


class SessionPrompt(Request[Queued]):
    """Commit an input to the inbox. Unless it is an `inject`, it also resumes a stopped session."""

    METHOD = "session.prompt"
    MUTATES = True
    OPEN_TO_AGENTS = True
    session_id: str
    text: str
    delivery: Delivery = "queue"
    attachments: list[Attachment] = []
    limits: Limits | None = None
    key: Key | None = None


class ReplyState(Wire):
    reply: Reply | None
    """Null while the input waits or its turn is open."""


class SessionReply(Request[ReplyState]):
    """How the work on an input ended. A held or removed input counts as `cancelled`.

    That is the turn that read it, and the turns that then read its children's replies.
    """

    METHOD = "session.reply"
    OPEN_TO_AGENTS = True
    session_id: str
    input_id: str


class SessionCancel(Request[Summary]):
    """Stop the session and the children it waits on, and answer once its turn has ended.

    Queued inputs and arriving replies are held, not lost.
    """

    METHOD = "session.cancel"
    MUTATES = True
    OPEN_TO_AGENTS = True
    session_id: str


class SessionResume(Request[Summary]):
    """Carry on a turn that failed, hit a limit or was interrupted, then release held inputs.

    The session's goal goes on too, and so do the children that its stop or a failure halted.
    A request that waits for its provider is tried at once.
    """

    METHOD = "session.resume"
    MUTATES = True
    session_id: str


class History(Wire):
    events: list[Event]
    """Oldest first."""
    has_more: bool
    cursor: str
    """The `since` at which the stream takes over. What follows is as of this cursor too."""
    session: Summary
    inbox: list[Input]
    todos: list[Todo]
    tasks: list[Task]


class SessionHistory(Request[History]):
    """A page of the branch from its end, or from just before the entry `before`.

    A page grows past `limit` rather than part a message from its tool results. It is shorter once
    its images take 16 MB, so follow `hasMore`.
    """

    METHOD = "session.history"
    OPEN_TO_AGENTS = True
    session_id: str
    before: Seq | None = None
    limit: PageSize = 50
    end: Seq | None = None
    """Read the branch that ends with this entry, without moving the head. `before` overrides it."""


class ModelRequest(Wire):
    model: str
    body: msgspec.Raw
    """The JSON body, rebuilt from the branch with today's provider settings."""


class SessionInspect(Request[ModelRequest]):
    """What the model was sent to get the assistant message `entry`."""

    METHOD = "session.inspect"
    session_id: str
    entry: Seq


class Log(Wire):
    events: list[Event]
    has_more: bool


class SessionLog(Request[Log]):
    """Every event of a session in order, on the branch or not: what an export holds.

    A page is shorter than `limit` once its images take 16 MB, so follow `hasMore`.
    """

    METHOD = "session.log"
    OPEN_TO_AGENTS = True
    session_id: str
    after: Seq = 0
    limit: PageSize = 1000


class Imported(Wire):
    session: Summary
    created: bool
    """False if the session was here already, with all of these events."""


class SessionImport(Request[Imported]):
    """Restore a session from its whole log. Work that was under way arrives stopped."""

    METHOD = "session.import"
    MUTATES = True
    session_id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]
    events: Annotated[list[Event], Meta(min_length=1)]


class Command(Wire):
    name: str
    description: str
    usage: str = ""
    """What follows the name, such as `PROVIDER/MODEL`."""


class Commands(Wire):
    commands: list[Command]


class SessionCommands(Request[Commands]):
    """The slash commands that a session takes."""

    METHOD = "session.commands"
    session_id: str


class FolderCommands(Request[Commands]):
    """The slash commands that a new session in a folder would take."""

    METHOD = "folder.commands"
    cwd: str
    agent: str = NATIVE_AGENT


class CommandOutput(Wire):
    text: str
    attached: bool = False
    """Whether the command sent a prompt that took the attachments along."""


class SessionCommand(Request[CommandOutput]):
    """Run a slash command, named without its slash."""

    METHOD = "session.command"
    MUTATES = True
    session_id: str
    name: str
    args: str = ""
    attachments: list[Attachment] = []
    """They go with the first prompt that the command sends."""
