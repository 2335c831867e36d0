"""What `covey run` needs of a view."""

from contextlib import AbstractContextManager, nullcontext

from covey.cli.output import note
from covey.cli.progress import wording
from covey.protocol.compaction import ContextSummary, SummaryRejected
from covey.protocol.content import Usage
from covey.protocol.drafting import DraftCharged
from covey.protocol.events import AssistantMessage, Event, Payload
from covey.protocol.frames import SessionDelta
from covey.protocol.waits import AttemptWasted
from covey.protocol.web_search import SearchCharged

_Charged = (
    AssistantMessage
    | ContextSummary
    | SummaryRejected
    | AttemptWasted
    | SearchCharged
    | DraftCharged
)


class View:
    usage = Usage()
    """What the run has used so far, in its own session and in all descendants."""

    def count(self, event: Event) -> None:
        """Called with each event of the run's session or of a descendant, before it is shown."""
        payload = event.decode()
        if isinstance(payload, _Charged):
            self.usage += payload.usage

    def show_event(self, event: Event) -> None:
        raise NotImplementedError

    def show_delta(self, delta: SessionDelta) -> None:
        """Only a view that can take text back shows drafts."""

    def show_aside(self, text: str) -> None:
        """A line about something other than the session's own steps, such as a child."""
        note(f"* {text}")

    def show_warning(self, text: str) -> None:
        note(f"warning: {text}")

    def remark_on(self, payload: Payload | None) -> None:
        """Show the line that `wording` has for an event, if any. A new line needs only that."""
        if warning := wording.warning_of(payload):
            self.show_warning(warning)
        elif aside := wording.aside_of(payload):
            self.show_aside(aside)

    def paused(self) -> AbstractContextManager[None]:
        """Leave the terminal to a question for the length of the block."""
        return nullcontext()

    def has_printed(self, answer: str) -> bool:
        """Whether the answer is already where standard output leads."""
        return False

    def close(self) -> None:
        """Say what is left to say."""
