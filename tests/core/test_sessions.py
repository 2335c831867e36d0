import asyncio

import msgspec
import pytest

from covey import Client, CoveyError
from covey.protocol import events as ev
from covey.protocol.methods import sessions as api
from covey.protocol.methods.tasks import TaskList, TaskOutput, TaskStop
from covey.testing import Calls, Gate, Say, call
from tests.support import eventually, history


async def refusal_of(covey, request):
    with pytest.raises(CoveyError) as refusal:
        await covey.call(request)
    return refusal.value


async def listed(covey, **filters):
    return [each.title for each in (await covey.call(api.SessionList(**filters))).sessions]


async def test_a_folder_is_listed_under_any_name_that_leads_to_it(covey, project, tmp_path):
    (tmp_path / "link").symlink_to(project)
    await covey.create(tmp_path / "link", title="Here")
    for name in (project, f"{project}/", tmp_path / "link"):
        assert await listed(covey, cwd=str(name)) == ["Here"]


async def test_the_same_key_gives_the_same_session(covey, project):
    sessions = await asyncio.gather(*(covey.create(project, key="k") for _ in range(5)))
    assert len({session.id for session in sessions}) == 1
    other = api.SessionCreate(str(project), title="Other", key="k")
    assert (await refusal_of(covey, other)).code == "conflict"


@pytest.mark.parametrize(
    ("fields", "field"),
    [({"cwd": "/no/such"}, "$.cwd"), ({"cwd": "a\0"}, "$.cwd"), ({"mode": "yolo"}, "$.mode")],
)
async def test_an_invalid_payload_names_its_field(covey, project, fields, field):
    error = await refusal_of(covey, api.SessionCreate(**{"cwd": str(project)} | fields))
    assert (error.code, error.details.field) == ("invalid", field)


async def test_the_list_is_pinned_first_then_latest_updated_and_pages(covey, project):
    sessions = {title: await covey.create(project, title=title) for title in "abcde"}
    await covey.call(api.SessionUpdate(sessions["b"].id, pinned=True))
    await covey.call(api.SessionUpdate(sessions["d"].id, archived=True))
    assert await listed(covey) == list("bedca")
    assert await listed(covey, archived=False) == list("beca")

    first = await covey.call(api.SessionList(limit=2))
    assert await listed(covey, after=first.next) == list("dca")
    assert (await refusal_of(covey, api.SessionList(after="nonsense"))).code == "invalid"


async def test_children_are_listed_and_inherit(covey, project):
    parent = await covey.create(project, mode="plan")
    child = await covey.create(project, parent_id=parent.id)
    await covey.create(project, parent_id=child.id)
    assert await parent.child_ids() == [child.id]
    assert (await child.summary()).mode == "plan"


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("\n Fix it \nin detail", "Fix it"),
        ("word " * 40, "word " * 11 + "word…"),
        ("字" * 99, "字" * 59 + "…"),
    ],
)
async def test_the_first_prompt_gives_the_title(model, session, prompt, title):
    model.script("Fine.")
    await session.run(prompt)
    assert (await session.summary()).title == title


async def test_history_pages_never_part_a_message_from_its_results(covey, model, session):
    model.script(*[Calls(*[call("glob", pattern="*")] * 3)] * 3, "Done.")
    await session.run("go")
    whole = (await covey.call(api.SessionHistory(session.id, limit=1000))).events

    for limit in (1, 2, 5):
        pages = [await covey.call(api.SessionHistory(session.id, limit=limit))]
        while pages[0].has_more:
            before = pages[0].events[0].seq
            pages.insert(0, await covey.call(api.SessionHistory(session.id, before, limit)))
        assert [event for page in pages for event in page.events] == whole
        for page in pages:
            payloads = [event.decode() for event in page.events]
            calls = [c.id for p in payloads if isinstance(p, ev.AssistantMessage) for c in p.calls]
            results = [p.call_id for p in payloads if isinstance(p, ev.ToolResult)]
            assert sorted(calls) == sorted(results)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("数据", True),
        ("库", True),
        ("连接池 pool", True),
        ("据数", False),
        ("CAFE", True),
        ("pool.p", True),
        ('"pool', True),
        ("pool OR absent", False),
        ("* -- (", False),
    ],
)
async def test_search_takes_any_words_as_text(covey, model, session, query, found):
    model.script("修复了数据库连接池pool.py, at the café.")
    await session.run("go")
    hits = (await covey.call(api.SessionSearch(query))).hits
    assert [hit.type for hit in hits] == ["assistant/message"] * found
    assert all("数据库连接池" in hit.snippet for hit in hits)


async def test_deleting_a_running_session_ends_it_and_its_words(covey, model, session):
    gate = Gate()
    model.script(Say(gate))
    running = asyncio.create_task(session.run("zebra"))
    await gate.reached()
    await covey.call(api.SessionDelete(session.id))
    assert (await running).outcome == "deleted"
    assert (await covey.call(api.SessionSearch("zebra"))).hits == []
    assert (await refusal_of(covey, api.SessionGet(session.id))).code == "not-found"


async def test_a_log_imports_whole_with_what_this_version_does_not_know(
    covey, model, session, tmp_path
):
    model.script(Calls(call("todo", todos=[{"text": "Tidy"}])), "Planned.", "Still here.")
    await session.run("zebra")
    events = (await covey.call(api.SessionLog(session.id))).events
    summary = await session.summary()
    strange = ev.Event(summary.seq + 1, "future/thing", 1, msgspec.Raw(b'{"x":[1]}'), summary.head)

    async with Client.embedded(tmp_path) as other:
        request = api.SessionImport(session.id, [*events, strange])
        assert (await other.call(request)).created
        assert not (await other.call(request)).created
        assert (await other.call(api.SessionLog(session.id))).events == [*events, strange]
        page = await other.call(api.SessionHistory(session.id))
        assert (page.events[-1], page.todos[0].text) == (strange, "Tidy")
        assert page.session.usage == summary.usage
        assert len((await other.call(api.SessionSearch("zebra"))).hits) == 1

    await covey.call(api.SessionImport("copy", [*events, strange]))
    assert (await covey.session("copy").run("And?")).text == "Still here."


async def test_work_under_way_is_imported_stopped(covey, model, session, pending_ask):
    await covey.call(api.SessionUpdate(session.id, mode="ask"))
    model.script(Calls(call("write", path="a", content="")))
    await session.prompt("go")
    await pending_ask()
    events = (await covey.call(api.SessionLog(session.id))).events
    copy = (await covey.call(api.SessionImport("copy", events))).session
    assert (copy.status, copy.stopped, copy.asks) == ("idle", True, [])


async def test_a_log_with_a_gap_is_refused_whole(covey, model, session):
    model.script("Fine.")
    await session.run("go")
    events = (await covey.call(api.SessionLog(session.id))).events
    error = await refusal_of(covey, api.SessionImport("copy", events[:2] + events[3:]))
    assert "Event 3" in error.message
    assert (await refusal_of(covey, api.SessionGet("copy"))).code == "not-found"


async def test_the_inspector_gives_what_the_model_was_sent(covey, model, session, protocol):
    model.script(Calls(call("glob", pattern="*")), "Done.")
    await session.run("go")
    await covey.call(api.SessionUpdate(session.id, effort="high"))
    events = (await covey.call(api.SessionHistory(session.id))).events
    entries = [event.seq for event in events if event.type == "assistant/message"]
    for entry, request in zip(entries, model.requests, strict=True):
        sent = await covey.call(api.SessionInspect(session.id, entry))
        assert msgspec.json.decode(sent.body) == request.body


async def test_slash_commands_show_and_change_settings(covey, session):
    await covey.call(api.SessionCommand(session.id, "mode", " plan "))
    assert (await covey.call(api.SessionCommand(session.id, "mode"))).text == "The mode is plan."
    assert (
        "plan|ask" in (await refusal_of(covey, api.SessionCommand(session.id, "mode", "x"))).message
    )
    assert (await refusal_of(covey, api.SessionCommand(session.id, "nope"))).code == "not-found"


async def test_a_background_task_can_be_listed_read_and_stopped(covey, session, use_tool):
    await use_tool("bash", command="echo serving; sleep 99", background=True)
    (task,) = (await covey.call(TaskList(session.id))).tasks

    async def has_printed():
        return "serving" in (await covey.call(TaskOutput(session.id, task.task_id))).text

    await eventually(has_printed)
    assert (await covey.call(TaskStop(session.id, task.task_id))).state == "stopped"


async def test_the_model_hears_of_a_task_that_has_ended(covey, model, session, project, use_tool):
    await use_tool("bash", command="until [ -e go ]; do sleep 0.01; done; exit 3", background=True)
    (project / "go").touch()

    async def has_ended():
        return (await covey.call(TaskList(session.id))).tasks[0].state == "exited"

    await eventually(has_ended)
    assert await session.status() == "idle"
    model.script("I see.")
    await session.run("Well?")
    assert "exited with 3" in (await history(covey, session.id, ev.UserMessage))[-2].text
