"""Putting asks to the person in the editor, and taking back those that were settled elsewhere."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from acp import RequestError, schema
from acp.schema import ElicitationSchema

from covey.client.client import Client
from covey.client.scope import Scope
from covey.doors.acp import calls
from covey.doors.acp.editor import Editor
from covey.doors.acp.session import OpenSession
from covey.protocol.asks import Answer, Answers, Approval, Ask, Decision, Question
from covey.protocol.base import JsonObject, well_formed
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCancel, SessionGet

ASK_IN_CHAT = "[No answer yet. Put the question in your reply and end your turn to get one.]"

_ALLOW = schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once")
_DENY = schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once")
_IN_CHAT = schema.PermissionOption(option_id="chat", name="Answer in the chat", kind="reject_once")
_EDIT = schema.PermissionOption(option_id="edit", name="Edit or comment", kind="reject_once")
_SEND_BACK = schema.PermissionOption(option_id="deny", name="Send back", kind="reject_once")
_SKIP = schema.PermissionOption(option_id="skip", name="Skip", kind="reject_once")


def form_for(questions: list[Question]) -> ElicitationSchema:
    fields: JsonObject = {}
    for question in questions:
        choice = {"type": "string", "enum": question.options}
        if question.options:
            field = {"type": "array", "items": choice} if question.multiple else choice
            fields[question.id] = {**field, "title": question.text}
        title = "Or in your own words" if question.options else question.text
        fields[_text_field(question)] = {"type": "string", "title": title}
    return ElicitationSchema.model_validate({"type": "object", "properties": fields})


def form_for_plan(approval: Approval) -> ElicitationSchema:
    answers = [_SEND_BACK.name, *(f"Approve in {mode}" for mode in approval.modes)]
    fields = {
        "plan": {"type": "string", "title": "The plan", "default": approval.target},
        "comment": {"type": "string", "title": "Comment"},
        "answer": {"type": "string", "title": "Answer", "enum": answers, "default": answers[0]},
    }
    return ElicitationSchema.model_validate({"type": "object", "properties": fields})


def decision_in(content: Mapping[str, object], approval: Approval) -> Decision:
    plan, comment = (well_formed(str(content.get(it) or "")).strip() for it in ("plan", "comment"))
    chosen = (mode for mode in approval.modes if content.get("answer") == f"Approve in {mode}")
    mode = next(chosen, None)
    return Decision("allow" if mode else "deny", comment or None, mode=mode, plan=plan or None)


def answers_in(content: Mapping[str, object], questions: list[Question]) -> Answers:
    answers = []
    for question in questions:
        chosen = content.get(question.id)
        choices = chosen if isinstance(chosen, list) else [chosen]
        selected = [option for option in question.options if option in choices]
        text = well_formed(str(content.get(_text_field(question), "")))
        answers.append(Answer(question.id, selected, text or None))
    return Answers(answers)


def _text_field(question: Question) -> str:
    return f"{question.id}-text"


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
            decide = self._decide_on_plan if request.action == "plan" else self._approve
            return await decide(request)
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

    async def _decide_on_plan(self, approval: Approval) -> Decision:
        """Without forms, the person sends the plan back and says in the chat what to change."""
        modes = {str(mode): mode for mode in approval.modes}
        options = [
            schema.PermissionOption(option_id=mode, name=f"Approve in {mode}", kind="allow_once")
            for mode in modes
        ]
        options += [_SEND_BACK, _EDIT] if self._editor.shows_forms else [_SEND_BACK]
        call = {
            "title": "Carry out this plan?",
            "kind": "switch_mode",
            "content": [calls.paragraph(approval.target)],
        }
        while (chosen := await self._offer(call, options)) == _EDIT.option_id:
            content = await self._show_form("Edit the plan.", form_for_plan(approval))
            if content is not None:
                return decision_in(content, approval)
        return Decision("allow", mode=modes[chosen]) if chosen in modes else Decision("deny")

    async def _fill_in(self, questions: list[Question]) -> Answers:
        message = questions[0].text if len(questions) == 1 else "The agent has some questions."
        content = await self._show_form(message, form_for(questions))
        return Answers([]) if content is None else answers_in(content, questions)

    async def _show_form(
        self, message: str, fields: ElicitationSchema
    ) -> Mapping[str, object] | None:
        """None if the person has closed it."""
        form = schema.ElicitationFormSessionMode(
            session_id=self._session.id, tool_call_id=self._call_id, requested_schema=fields
        )
        response = await self._editor.connection.create_elicitation(self._prefix + message, form)
        if isinstance(response, schema.AcceptElicitationResponse):
            return response.content or {}
        return None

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
    if isinstance(ask.request, Approval) and ask.request.action == "plan":
        return Decision("deny")  # With a reason, it would present the plan again.
    if isinstance(ask.request, Approval):
        return Decision("deny", "The editor could not show the request for approval.")
    return Answers([Answer(question.id, text=ASK_IN_CHAT) for question in ask.request.questions])


class Asks:
    """An ask shows in its own session if that is open, or else in its nearest open ancestor."""

    def __init__(
        self, client: Client, scope: Scope, editor: Editor, sessions: Mapping[str, OpenSession]
    ) -> None:
        self._client = client
        self._scope = scope
        self._editor = editor
        self._sessions = sessions
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._shown_in: dict[str, OpenSession] = {}

    def put(self, ask: Ask) -> None:
        """The stream repeats a pending ask whenever a session is opened. It is shown once.

        An editor has no place for an ask that outlasts its turn. A warning tells of those.
        """
        if ask.ask_id not in self._shown_in and not ask.is_for_acceptance:
            self.withdraw(ask.ask_id)
            self._tasks[ask.ask_id] = self._scope.start(self._put_to_editor(ask))

    def withdraw(self, ask_id: str) -> None:
        """Cancelling the SDK's request tells the editor to close its dialog."""
        self._shown_in.pop(ask_id, None)
        if task := self._tasks.pop(ask_id, None):
            task.cancel()

    def withdraw_from(self, session: OpenSession) -> None:
        for ask_id in [key for key, place in self._shown_in.items() if place is session]:
            self.withdraw(ask_id)

    async def _put_to_editor(self, ask: Ask) -> None:
        session, asker = await self._find_place(ask)
        if session is None:
            return
        self._shown_in[ask.ask_id] = session
        try:
            await self._client.respond(ask.ask_id, await self._answer(ask, session, asker))
        except DismissedError:
            with suppress(CoveyError):
                await self._client.call(SessionCancel(ask.session_id))
        except CoveyError as error:
            session.transcript.warn(f"Your answer was not saved: {error.message} Stop and retry.")
        except ConnectionError:
            pass  # The editor has left, and the ask expires or waits with its turn.

    async def _answer(self, ask: Ask, session: OpenSession, asker: str) -> Decision | Answers:
        try:
            return await Dialogue(self._editor, session, ask, asker).hold()
        except (RequestError, ValueError):  # an error, or an answer that the SDK cannot read
            return unanswerable(ask)

    async def _find_place(self, ask: Ask) -> tuple[OpenSession | None, str]:
        """Where to show the ask, and the title of its session if that is another one."""
        session_id: str | None = ask.session_id
        asker = ""
        with suppress(CoveyError):  # a session on the way was deleted
            while session_id and session_id not in self._sessions:
                summary = await self._client.call(SessionGet(session_id))
                asker = asker or summary.title or summary.session_id
                session_id = summary.parent_id
        return self._sessions.get(session_id or ""), asker
