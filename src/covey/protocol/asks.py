"""Approvals and questions: what waits for a person, and their answers."""

from typing import Literal

from covey.protocol.base import Mode, Wire


class Approval(Wire, tag="approval", tag_field="kind"):
    tool: str
    action: Literal["read", "edit", "command", "fetch", "tool", "accept", "connect", "plan"]
    """`accept` is for a command's changes to a project's settings, and `connect` for a host that a
    command tries to reach. No call waits for the answer to either. `plan` is for a plan that the
    agent would carry out."""
    target: str
    """The real path, command, URL or HOST:PORT, a tool's arguments, the settings' folder, or the
    plan in Markdown."""
    why: str
    """Why this needs a person's approval, in one sentence."""
    diff: str | None = None
    rules: list[str] = []
    """What `always` would save. Empty where no short rule fits; then `always` allows once."""
    modes: list[Mode] = []
    """For a plan: the modes that it can be approved into, the most careful first."""


class Question(Wire):
    id: str
    text: str
    options: list[str] = []
    multiple: bool = False


class Questions(Wire, tag="question", tag_field="kind"):
    questions: list[Question]


class Ask(Wire):
    ask_id: str
    """Also the `rpcId` of its `/requested` frame."""
    session_id: str
    call_id: str
    request: Approval | Questions
    asked_at: int

    @property
    def is_for_acceptance(self) -> bool:
        return isinstance(self.request, Approval) and self.request.action == "accept"

    @property
    def holds_up_work(self) -> bool:
        """Whether a call waits for the answer. Any other ask stays pending after its turn."""
        request = self.request
        return not (isinstance(request, Approval) and request.action in ("accept", "connect"))


class Decision(Wire):
    decision: Literal["allow", "always", "deny"]
    """For a plan, `allow` approves it and `deny` sends it back."""
    reason: str | None = None
    rules: list[str] | None = None
    """With `always`: rules to save in place of the suggested ones."""
    mode: Mode | None = None
    """With `allow` for a plan: which of its `modes` the work goes on in. The default is `ask`."""
    plan: str | None = None
    """The plan as the person has edited it, whether they approve it or send it back."""


class Answer(Wire):
    id: str
    selected: list[str] = []
    text: str | None = None


class Answers(Wire):
    answers: list[Answer]
    """A question that is left out, or has neither a selection nor text, was skipped."""
