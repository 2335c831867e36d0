"""One approval or one set of questions, in the best form that the editor has."""

from acp import schema

from covey.doors.acp import calls
from covey.doors.acp.editor import Editor
from covey.doors.acp.forms import answers_in, form_for
from covey.doors.acp.session import OpenSession
from covey.protocol.asks import Answer, Answers, Approval, Ask, Decision, Question
from covey.protocol.base import JsonObject

ASK_IN_CHAT = "[No answer yet. Put the question in your reply and end your turn to get one.]"

_ALLOW = schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once")
_DENY = schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once")
_IN_CHAT = schema.PermissionOption(option_id="chat", name="Answer in the chat", kind="reject_once")
_SKIP = schema.PermissionOption(option_id="skip", name="Skip", kind="reject_once")


class DismissedError(Exception):
    """The editor gave up the request, which is how it says that the person stopped the turn."""


class Dialogue:
    def __init__(self, editor: Editor, session: OpenSession, ask: Ask, asker: str) -> None:
        """`asker` names the descendant whose ask this is, and is empty for the session's own."""
        self._editor = editor
        self._session = session
        self._ask = ask
        self._prefix = f"{asker}: " if asker else ""
        self._known_call = None if asker else session.transcript.id_of(ask.call_id)
        self._call_id = self._known_call or ask.ask_id

    async def hold(self) -> Decision | Answers:
        """A call that the editor has not been shown gets a stand-in for as long as this lasts."""
        if self._known_call:
            return await self._get_answer()
        transcript = self._session.transcript
        call = {"toolCallId": self._call_id}
        transcript.update("tool_call", {**call, "title": f"{self._prefix}Waiting for you"})
        status = "failed"
        try:
            answer = await self._get_answer()
            status = "failed" if answer == Decision("deny") else "completed"
            return answer
        finally:
            transcript.update("tool_call_update", {**call, "status": status})

    async def _get_answer(self) -> Decision | Answers:
        self._editor.flush()
        request = self._ask.request
        if isinstance(request, Approval):
            return await self._approve(request)
        if self._editor.shows_forms:
            return await self._fill_in(request.questions)
        return Answers([await self._pick(question) for question in request.questions])

    async def _approve(self, approval: Approval) -> Decision:
        options = [_ALLOW, _DENY]
        if approval.rules:
            name = f"Always allow {', '.join(approval.rules)}"
            options.insert(
                1, schema.PermissionOption(option_id="always", name=name, kind="allow_always")
            )
        match await self._offer(calls.describe_approval(approval), options):
            case "allow":
                return Decision("allow")
            case "always":
                return Decision("always")
        return Decision("deny")

    async def _fill_in(self, questions: list[Question]) -> Answers:
        form = schema.ElicitationFormSessionMode(
            session_id=self._session.id,
            tool_call_id=self._call_id,
            requested_schema=form_for(questions),
        )
        message = questions[0].text if len(questions) == 1 else "The agent has some questions."
        response = await self._editor.connection.create_elicitation(self._prefix + message, form)
        if isinstance(response, schema.AcceptElicitationResponse):
            return answers_in(response.content or {}, questions)
        return Answers([])

    async def _pick(self, question: Question) -> Answer:
        """Without forms there are only the buttons of a permission request, and the chat."""
        if not question.options:
            return Answer(question.id, text=ASK_IN_CHAT)
        choices = {str(number): option for number, option in enumerate(question.options, 1)}
        buttons = [
            schema.PermissionOption(option_id=number, name=option, kind="allow_once")
            for number, option in choices.items()
        ]
        chosen = await self._offer({"title": question.text}, [*buttons, _SKIP, _IN_CHAT])
        if chosen in choices:
            return Answer(question.id, [choices[chosen]])
        return Answer(question.id, text=ASK_IN_CHAT if chosen == _IN_CHAT.option_id else None)

    async def _offer(self, call: JsonObject, options: list[schema.PermissionOption]) -> str:
        call = {**call, "toolCallId": self._call_id, "title": self._prefix + call["title"]}
        response = await self._editor.connection.request_permission(
            self._session.id, schema.ToolCallUpdate.model_validate(call), options
        )
        if isinstance(response.outcome, schema.DeniedOutcome):
            raise DismissedError
        return response.outcome.option_id


def unanswerable(ask: Ask) -> Decision | Answers:
    """What the model hears when the editor fails to ask, so that the turn is not stuck."""
    if isinstance(ask.request, Approval):
        return Decision("deny", "The editor could not show the request for approval.")
    return Answers([Answer(question.id, text=ASK_IN_CHAT) for question in ask.request.questions])
