"""Approvals and questions."""

from acp import RequestError, schema

from covey.protocol.asks import Decision
from covey.testing import Calls, call
from tests.support import eventually

QUESTIONS = [
    {"text": "Which colour?", "options": ["red", "blue"]},
    {"text": "Which sizes?", "options": ["S", "M", "L"], "multiple": True},
    {"text": "What name?"},
]


def writes(path):
    return Calls(call("write", path=path, content="hi\n")), "Over."


async def test_an_edit_is_allowed_denied_dismissed_or_always_allowed(editor, model, project):
    session = await editor.open("ask")

    async def ask_to_write(path):
        model.script(writes(path)[0])
        return editor.prompt(session, "write"), await editor.asked()

    model.respond(lambda request: "Over.")
    turn, request = await ask_to_write("allowed")
    shown = request.params["tool_call"]
    assert shown.tool_call_id == editor.calls(session)[0]["toolCallId"]
    assert (shown.content[0].path, shown.content[0].new_text) == (str(project / "allowed"), "hi\n")
    kinds = [option.kind for option in request.params["options"]]
    assert kinds == ["allow_once", "allow_always", "reject_once"]
    request.choose("allow")
    assert await turn == "end_turn"

    turn, request = await ask_to_write("denied")
    request.choose("deny")
    await turn
    assert "denied" in model.requests[-1].results[0].text

    turn, request = await ask_to_write("not-shown")
    request.answer.set_exception(RequestError.method_not_found("session/request_permission"))
    await turn
    assert "could not show" in model.requests[-1].results[0].text

    turn, request = await ask_to_write("dismissed")
    request.answer.set_result({"outcome": {"outcome": "cancelled"}})
    assert await turn == "cancelled"

    turn, request = await ask_to_write("always")
    request.choose("always")
    await turn
    (project / "always").unlink()
    model.script(writes("always")[0])
    await editor.prompt(session, "again")

    assert sorted(path.name for path in project.iterdir()) == ["allowed", "always"]
    statuses = [each["status"] for each in editor.calls(session)]
    assert statuses == ["completed", "failed", "failed", "failed", "completed", "completed"]


async def test_asks_are_shared_with_other_clients_and_come_from_descendants(
    editor, covey, model, project
):
    session = await editor.open("ask")
    model.script(*writes("elsewhere"))
    turn = editor.prompt(session, "write")
    request = await editor.asked()
    await editor.open()  # which makes the stream send the ask again
    [ask] = (await covey.session(session).summary()).asks
    await covey.respond(ask.ask_id, Decision("allow"))
    assert await turn == "end_turn"
    await eventually(request.answer.cancelled)

    model.script(writes("by-a-stranger")[0], *writes("by-a-grandchild"))
    stranger = await covey.create(project, mode="ask", prompt="write")
    await eventually(lambda: has_asks(stranger))
    child = await covey.create(project, parent_id=session)
    grandchild = await covey.create(project, parent_id=child.id, title="Scout", prompt="write")
    request = await editor.asked()
    assert request.params["session_id"] == session
    assert request.params["tool_call"].title == f"Scout: Write {project / 'by-a-grandchild'}"
    request.choose("allow")
    await grandchild.wait_idle()

    assert sorted(path.name for path in project.iterdir()) == ["by-a-grandchild", "elsewhere"]
    await eventually(lambda: editor.calls(session)[-1].get("status") == "completed")


async def has_asks(session):
    return (await session.summary()).asks


async def test_questions_are_a_form_where_the_editor_has_forms(start_editor, model):
    editor = await start_editor(elicitation={"form": {}})
    model.script(Calls(call("ask_user", questions=QUESTIONS)), "Thanks.")
    turn = editor.prompt(await editor.open(), "ask")

    request = await editor.asked()
    fields = request.params["mode"].requested_schema.properties
    assert (fields["q1"].enum, fields["q2"].items.enum) == (["red", "blue"], ["S", "M", "L"])
    content = {"q1": "blue", "q1-text": "dark", "q2": ["S", "L"], "q3-text": "Ada"}
    request.answer.set_result(schema.AcceptElicitationResponse(content=content))
    await turn

    lines = model.requests[-1].results[0].text.splitlines()
    assert lines[1::3] == ["A: blue; dark", "A: S; L", "A: Ada"]


async def test_questions_are_buttons_or_go_to_the_chat_where_it_has_none(editor, model):
    model.script(Calls(call("ask_user", questions=QUESTIONS)), "Thanks.")
    turn = editor.prompt(await editor.open(), "ask")

    request = await editor.asked()
    assert request.params["tool_call"].title == "Which colour?"
    request.choose(next(o.option_id for o in request.params["options"] if o.name == "blue"))
    (await editor.asked()).choose("skip")
    await turn

    colour, sizes, name = model.requests[-1].results[0].text.splitlines()[1::3]
    assert colour == "A: blue"
    assert "Skipped" in sizes
    assert "Put the question in your reply" in name
