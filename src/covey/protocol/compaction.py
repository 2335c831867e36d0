"""Summaries that stand in for earlier messages."""

from collections.abc import Sequence

from covey.protocol.content import Todo, Usage
from covey.protocol.events import Entry, Payload, ToolResult

_OPENING = (
    "The conversation so far was replaced by this summary, to make room. Carry on from it, and "
    "read a file again before you rely on its content."
)


class ContextSummary(Entry):
    """From here on, the model gets this in place of all earlier messages, which stay in the log."""

    TYPE = "context/summary"
    text: str
    usage: Usage
    """What writing it cost."""
    context_tokens: int
    """The size of the context with it in place."""
    tokens_before: int = 0
    kept: list[int] = []
    """The live request: which `user/message`s of the branch, counted from 0, stay as they are."""
    todos: list[Todo] = []
    notes: dict[str, str] = {}
    """The latest `context/note` on each topic in which the system prompt is out of date."""
    recent: str = ""
    """The last steps word for word, as text, so that no signed reasoning is sent out of place."""
    seen: dict[str, str] = {}
    """The content hashes of the files that `recent` shows. The model no longer knows the others."""

    @property
    def for_model(self) -> str:
        todos = "\n".join(f"- [{todo.state}] {todo.text}" for todo in self.todos)
        sections = {"summary": self.text, "todo-list": todos, "latest-steps": self.recent}
        tagged = [f"<{tag}>\n{text}\n</{tag}>" for tag, text in sections.items() if text]
        return "\n\n".join([*self.notes.values(), _OPENING, *tagged])


class Gap(Entry):
    """Stands for entries that a turn has not loaded. It is never stored.

    It keeps the numbers in `ContextSummary.kept` right, since they count from the root.
    """

    user_messages: int


class SummaryRejected(Payload):
    """A summary was paid for but not kept. The history is as it was."""

    TYPE = "summary/rejected"
    usage: Usage


def since_summary(branch: Sequence[Entry]) -> Sequence[Entry]:
    """The latest summary and all that follows it; without one, the whole branch."""
    backwards = reversed(range(len(branch)))
    return branch[next((i for i in backwards if isinstance(branch[i], ContextSummary)), 0) :]


def files_seen(branch: Sequence[Entry]) -> dict[str, str]:
    """The content hash of each real path that the model knows, to catch stale edits."""
    return {
        path: digest
        for entry in since_summary(branch)
        if isinstance(entry, ToolResult | ContextSummary)
        for path, digest in entry.seen.items()
    }
