"""Turns as an editor sees them."""

import asyncio
import base64
import io

import pytest
from acp import RequestError, schema
from PIL import Image

from covey.testing import Call, Calls, Cut, Gate, HttpError, Say, Think, Tokens, call
from tests.support import eventually


async def test_a_turn_streams_thoughts_text_calls_diffs_plans_and_usage(
    start_editor, home, model, project
):
    home.provider(context_window=50_000)
    editor = await start_editor()
    (project / "a.txt").write_text("one\ntwo\nthree")
    gate = Gate()
    todos = [{"text": "Look", "state": "done"}, {"text": "Fix", "state": "active"}]
    model.script(
        Calls(
            Think("Hm."), "Let me ", gate, "look.", Call("read", '{"path":"a.txt","offset":2}', "x")
        ),
        Calls(
            Call("edit", '{"path":"a.txt","old_string":"two","new_string":"2"}', "x"),
            call("write", path="new.txt", content="-é\n"),
            call("todo", todos=todos),
            call("bash", command="echo '```early'; until [ -e go ]; do sleep 0.01; done; exit 3"),
            Call("read", "{cut"),
        ),
        Say("Done.", usage=Tokens(input=9000, output=5)),
    )
    session = await editor.open()

    turn = editor.prompt(session, "Fix it")
    await editor.shows(session, "Let me ")
    await editor.open()  # which makes the stream send the draft again
    gate.release()
    await eventually(lambda: "````\\n```early\\n````" in str(editor.calls(session)))
    assert editor.calls(session)[4]["status"] == "in_progress"
    (project / "go").touch()

    assert await turn == "end_turn"
    assert editor.said(session) == "Let me look.Done."
    assert editor.said(session, "agent_thought_chunk") == "Hm."
    assert editor.said(session, "user_message_chunk") == ""
    read, edit, write, _, bash, broken = editor.calls(session)
    assert (read["title"], read["kind"], read["status"]) == ("Read a.txt", "read", "completed")
    assert read["locations"] == [{"path": str(project / "a.txt"), "line": 2}]
    assert [(each["path"], each["oldText"], each["newText"]) for each in edit["content"]] == [
        (str(project / "a.txt"), "one\ntwo\nthree", "one\n2\nthree")
    ]
    assert (write["content"][0]["oldText"], write["content"][0]["newText"]) == (None, "-é\n")
    assert (bash["kind"], bash["status"], broken["status"]) == ("execute", "failed", "failed")
    [plan] = editor.updates(session, "plan")
    assert [entry["status"] for entry in plan["entries"]] == ["completed", "in_progress"]
    usage = editor.updates(session, "usage_update")[-1]
    assert (usage["used"], usage["size"]) == (9005, 50_000)
    assert editor.updates(session, "session_info_update")[0]["title"] == "Fix it"


async def test_the_cost_includes_the_children(start_editor, home, model):
    def respond(request):
        dollar = Tokens(input=1_000, output=0)
        if request.user_texts[0] == "Lead" and len(model.requests) == 1:
            return Calls(call("create_session", prompt="Work"), usage=dollar)
        return Say("Done.", usage=dollar)

    def shown(editor):
        return editor.updates(session, "usage_update")[-1]["cost"]["amount"]

    home.provider(context_window=50_000, price={"input": 1_000, "output": 0})
    model.respond(respond)
    editor = await start_editor()
    session = await editor.open()
    assert await editor.prompt(session, "Lead") == "end_turn"
    assert any("Work" in request.user_texts[0] for request in model.requests)
    await eventually(lambda: shown(editor) == len(model.requests))


async def test_a_prompt_takes_long_text_images_resources_and_links(editor, model, project):
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    long = "word " * 40_000
    selection = schema.TextResourceContents(uri=f"{project.as_uri()}/b.py#L1:2", text="b = 1")
    model.script(Say(long))
    session = await editor.open()

    await editor.prompt(
        session,
        "Compare ",
        schema.ResourceContentBlock(name="a", uri=(project / "é a.py").as_uri()),
        " with ",
        schema.EmbeddedResourceContentBlock(resource=selection),
        schema.ImageContentBlock(data=base64.b64encode(picture.getvalue()), mime_type="image/png"),
        long,
    )

    [request] = model.requests
    assert f"Compare @é a.py with @b.py#L1:2\n{long}" in request.prompt
    assert "b = 1" in request.prompt
    assert len(request.images) == 1
    assert editor.said(session) == long

    for block, cause in [
        (schema.AudioContentBlock(data="", mime_type="audio/wav"), "cannot hold audio"),
        (schema.ImageContentBlock(data="a", mime_type="image/png"), "not Base64"),
        (" ", "The prompt is empty"),
        ("x" * 1_000_001, "over the limit"),
    ]:
        with pytest.raises(RequestError, match=cause):
            await editor.prompt(session, block)


async def test_cancel_ends_the_turn_and_withdraws_prompts_that_were_not_read(editor, model):
    model.script(Say("Half", Gate()))
    session = await editor.open()
    first = editor.prompt(session, "first")
    await editor.shows(session, "Half")
    second = editor.prompt(session, "second")
    await asyncio.sleep(0)  # lets it be sent
    await editor.agent.cancel(session)
    assert [await first, await second] == ["cancelled", "cancelled"]

    model.script("Fresh.", Say("Again", Gate()), "Last.")
    assert await editor.prompt(session, "third") == "end_turn"
    assert "second" not in str(model.requests[-1].user_texts)

    withdrawn = editor.prompt(session, "fourth")
    await editor.shows(session, "Again")
    withdrawn.cancel()  # the SDK sends `$/cancel_request`
    await eventually(lambda: model.requests[-1].abandoned)
    assert await editor.prompt(session, "fifth") == "end_turn"
    assert editor.said(session) == "HalfFresh.AgainLast."


async def test_trouble_is_told_in_the_conversation_the_stop_reason_or_the_error(editor, model):
    gate = Gate()
    model.script(Say("Lost", gate, Cut()), "Whole.")
    session = await editor.open()
    turn = editor.prompt(session, "go")
    await editor.shows(session, "Lost")
    gate.release()
    assert await turn == "end_turn"
    lost, warning, whole = editor.said(session).split("\n\n")
    assert (lost, whole) == ("Lost", "Whole.")
    assert "the reply starts again" in warning

    model.script(Say("No.", stop="refusal"), HttpError(404, "Bad luck"))
    assert await editor.prompt(session, "go") == "refusal"
    with pytest.raises(RequestError, match="Bad luck"):
        await editor.prompt(session, "go")


async def test_sessions_that_run_together_each_get_their_own_text(editor, model):
    model.respond(lambda request: Say(f"{request.prompt} " * 20, pace=0.005))

    async def converse(word):
        session = await editor.open()
        await editor.prompt(session, word)
        return editor.said(session)

    words = [f"w{number}" for number in range(12)]
    assert await asyncio.gather(*map(converse, words)) == [f"{word} " * 20 for word in words]


async def test_a_patch_has_a_diff_for_each_file(editor, model, project):
    patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Add File: b\n+2\n*** End Patch"
    listing = call("Bash", command="ls", description="List the files")
    model.script(Calls(call("apply_patch", input=patch), listing), "Done.")
    session = await editor.open()
    assert await editor.prompt(session, "go") == "end_turn"
    patched, listed = editor.calls(session)
    assert (patched["title"], listed["title"]) == ("Edit a, b", "List the files · ls")
    diffs = [(each["path"], each["newText"]) for each in patched["content"]]
    assert diffs == [(str(project / "a"), "1\n"), (str(project / "b"), "2\n")]
