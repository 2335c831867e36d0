import asyncio

import msgspec
import pytest

from covey.protocol import events as ev
from covey.protocol.errors import CoveyError
from covey.protocol.methods import sessions
from covey.protocol.methods import tree as api
from covey.testing import Calls, Gate, HttpError, Say, call
from tests.support import history


@pytest.fixture
async def talk(model, session):
    model.script("A1", "A2")
    await session.run("Q1")
    await session.run("Q2")


def said(request):
    return [message.text for message in request.messages]


async def test_an_edit_makes_a_sibling_to_flip_to(covey, model, session, talk, seq_of):
    original, first_head = await seq_of("Q2"), (await session.summary()).head
    model.script("B2")
    moved = await covey.call(api.SessionEdit(session.id, original, "Q2, better"))
    await session.wait_idle()

    assert said(model.requests[-1]) == ["Q1", "A1", "Q2, better"]
    assert (await covey.call(sessions.SessionReply(session.id, moved.input_id))).reply.text == "B2"
    edited = await seq_of("Q2, better")
    (choice,) = (await covey.call(api.SessionSiblings(session.id))).siblings
    assert (choice.entry, choice.entries) == (edited, [original, edited])
    flipped = await covey.call(api.SessionBranch(session.id, original, to_leaf=True))
    assert flipped.head == first_head


async def test_an_edit_keeps_attachments_and_goes_before_held_inputs(covey, model, session, seq_of):
    gate = Gate()
    model.script(Say(gate), "Edited.", "Held.")
    notes = sessions.Attachment(name="notes.txt", data=b"attached words")
    await covey.call(sessions.SessionPrompt(session.id, "first", attachments=[notes]))
    await gate.reached()
    await session.prompt("held")
    await session.cancel()

    await covey.call(api.SessionEdit(session.id, await seq_of("first"), "better"))
    await session.wait_idle()
    assert "attached words" in model.requests[1].prompt
    assert [m.text for m in await history(covey, session.id, ev.UserMessage)] == ["better", "held"]


async def test_a_retry_asks_the_same_of_the_present_model(covey, model, session, talk, seq_of):
    first = await seq_of("A2")
    await covey.call(sessions.SessionUpdate(session.id, model="test/other"))
    model.script("B2")
    await covey.call(api.SessionRetry(session.id))
    await session.wait_idle()

    assert (said(model.requests[-1]), model.requests[-1].model) == (["Q1", "A1", "Q2"], "other")
    (choice,) = (await covey.call(api.SessionSiblings(session.id))).siblings
    assert choice.entries == [first, await seq_of("B2")]
    back = await covey.call(api.SessionBranch(session.id, first, to_leaf=True))
    assert back.session.model == "test/scripted"


async def test_commands_show_label_and_walk_the_tree(model, session, talk, command):
    await command("/label first try")
    model.script(HttpError(400, "No."), "B2")
    await command("/retry")
    await command("/retry")

    lines = (await command("/tree")).splitlines()[1:-2]
    shapes = [" ".join(word for word in line.split() if not word.isdecimal()) for line in lines]
    assert shapes[:4] == ["you: Q1", "reply: A1", "you: Q2", "├ [first try] reply: A2"]
    assert "400: No" in shapes[4]
    assert shapes[5:] == ["└ reply: B2 ← here"]
    await command("/branch first try")
    assert "A2  ← here" in await command("/tree")
    assert "Forked to session" in await command("/fork first try")


async def test_a_command_says_what_is_wrong(command):
    for line, cause in (
        ("/branch", "Say where"),
        ("/branch nowhere", "no label"),
        ("/retry", "nothing was asked"),
        ("/compact", "nothing to compact"),
        ("/label " + "x" * 101, "over the limit"),
    ):
        with pytest.raises(CoveyError, match=cause):
            await command(line)


async def test_a_summary_of_the_branch_left_is_carried_over(covey, model, session, talk, seq_of):
    spent = (await session.summary()).usage.output_tokens
    model.script(HttpError(503), "It was a dead end.", "Fine.")
    moved = await covey.call(api.SessionBranch(session.id, await seq_of("A1"), summarise=True))

    assert "A2" in model.requests[-1].prompt
    assert "Q1" not in model.requests[-1].prompt
    assert moved.session.usage.output_tokens > spent
    await session.run("Q3")
    assert "It was a dead end." in "".join(model.requests[-1].user_texts)


async def test_nothing_moves_without_the_summary_asked_for(covey, model, session, talk):
    head, gate = (await session.summary()).head, Gate()
    model.script(Say("Half", stop="length"), Say(gate, "Stale."), "A3")
    with pytest.raises(CoveyError, match="still on it"):
        await covey.call(api.SessionBranch(session.id, 1, summarise=True))
    assert (await session.summary()).head == head

    moving = asyncio.create_task(covey.call(api.SessionBranch(session.id, 1, summarise=True)))
    await gate.reached()
    await session.run("Q3")
    gate.release()
    with pytest.raises(CoveyError, match="went on"):
        await moving


async def test_the_way_back_from_a_move_with_files_takes_them_too(talk, command):
    assert "--files goes back" in await command("/branch 1 --files")


async def test_another_branch_can_be_found_and_read(covey, session, talk, seq_of):
    await covey.call(api.SessionBranch(session.id, await seq_of("A1")))

    (here,) = (await covey.call(sessions.SessionSearch("A1"))).hits
    (there,) = (await covey.call(sessions.SessionSearch("A2"))).hits
    assert (here.off_branch, there.off_branch) == (False, True)
    page = await covey.call(sessions.SessionHistory(session.id, end=there.seq))
    assert page.events[-1].decode().text == "A2"


async def test_a_fork_holds_labels_and_entries_of_unknown_types(covey, session, talk):
    events = (await covey.call(sessions.SessionLog(session.id))).events
    head, data = (await session.summary()).head, msgspec.Raw(b'{"kept":true}')
    events.append(ev.Event(len(events) + 1, "future/entry", 1, data, head))
    await covey.call(sessions.SessionImport(session_id="imported", events=events))
    await covey.call(api.SessionLabel("imported", head, "good"))

    fork = await covey.call(api.SessionFork("imported"))
    last = (await covey.call(sessions.SessionHistory(fork.session_id))).events[-1]
    assert (last.type, last.data) == ("future/entry", data)
    nodes = (await covey.call(api.SessionTree(fork.session_id))).nodes
    assert [node.text for node in nodes if node.label == "good"] == ["A2"]


async def test_a_log_that_moves_to_no_entry_is_not_imported(covey, session, talk):
    await covey.call(api.SessionBranch(session.id, 1))
    events = (await covey.call(sessions.SessionLog(session.id))).events
    move = next(event for event in events if event.type == "head/moved")
    move.data = msgspec.Raw(msgspec.json.encode(msgspec.json.decode(move.data) | {"head": 999}))
    with pytest.raises(CoveyError, match="999 is not an earlier entry"):
        await covey.call(sessions.SessionImport("imported", events))


async def test_a_retry_starts_only_once_the_files_are_back(covey, model, session, project):
    model.script(Calls(call("write", path="a.txt", content="first try")), "Done.")
    await session.run("go")
    model.script(lambda request: f"Found {len(list(project.iterdir()))} files.")
    moved = await covey.call(api.SessionRetry(session.id, restore_files=True))
    await session.wait_idle()

    assert [(file.path, file.action) for file in moved.restored.files] == [("a.txt", "delete")]
    assert (await history(covey, session.id, ev.AssistantMessage))[-1].text == "Found 0 files."
    await covey.call(api.SessionBranch(session.id, moved.previous_head, restore_files=True))
    assert (project / "a.txt").read_text() == "first try"
