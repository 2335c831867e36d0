"""What the tools ask of the policy and of a person."""

import asyncio
from functools import partial

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from covey.protocol.asks import Answer, Answers, Decision
from covey.protocol.methods.sessions import SessionHistory, SessionUpdate
from tests.support.waiting import first_ask

ALLOW = Decision("allow")


@pytest.fixture
def set_mode(covey, session):
    return lambda mode: covey.call(SessionUpdate(session.id, mode=mode))


@pytest.fixture
def next_ask(session):
    return partial(first_ask, session)


async def test_a_save_made_during_the_approval_is_not_lost(
    covey, use_tool, set_mode, next_ask, project
):
    (project / "a").write_text("one\n")
    await set_mode("ask")
    edit = asyncio.create_task(use_tool("edit", path="a", old_string="one", new_string="two"))
    ask = await next_ask()
    assert ask.request.diff.endswith("-one\n+two\n")
    (project / "a").write_text("one\nand the person's work\n")
    await covey.respond(ask.ask_id, ALLOW)
    assert "changed meanwhile" in (await edit).text
    assert (project / "a").read_text() == "one\nand the person's work\n"


async def test_an_approval_holds_only_for_the_place_that_it_named(
    covey, use_tool, set_mode, next_ask, project, tmp_path
):
    await set_mode("ask")
    write = asyncio.create_task(use_tool("write", path="new/a", content="x"))
    ask = await next_ask()
    assert not (project / "new").exists()
    (project / "new").symlink_to(tmp_path)
    await covey.respond(ask.ask_id, ALLOW)
    assert (await write).state != "done"
    assert list(tmp_path.iterdir()) == []


async def test_a_hidden_file_shows_through_no_tool(use_tool, set_mode, home, project):
    (home.path / "private.txt").write_text("needle 4711\n" * 200)
    (project / "link.txt").symlink_to(home.path / "private.txt")
    (project / "plain.txt").write_text("needle\n")
    await set_mode("auto")
    everywhere = str(project.parent)
    assert (await use_tool("grep", pattern="needle", path=everywhere, glob="*.txt")).text == (
        "plain.txt:1:needle"
    )
    assert (await use_tool("glob", pattern="*.txt", path=everywhere)).text == "plain.txt"
    refusals = [
        await use_tool("read", path="link.txt"),
        await use_tool("grep", path="link.txt", pattern="needle"),
        await use_tool("edit", path="link.txt", old_string="needle 1", new_string=""),
        await use_tool("write", path="link.txt", content=""),
    ]
    assert {(result.state, "4711" in result.text) for result in refusals} == {("denied", False)}


async def test_fetch_asks_before_each_private_hop(covey, use_tool, set_mode, next_ask):
    visited = []

    async def redirect(request):
        visited.append(request.path)
        return web.Response(status=302, headers={"Location": "/second"})

    await set_mode("auto")
    async with RawTestServer(redirect, host="127.0.0.1") as server:
        origin = f"http://localhost:{server.port}"
        fetch = asyncio.create_task(use_tool("fetch", url=f"{origin}/first"))
        first = await next_ask()
        assert (first.request.target, visited) == (f"{origin}/first", [])
        await covey.respond(first.ask_id, ALLOW)
        second = await next_ask()
        await covey.respond(second.ask_id, Decision("deny"))
        assert (await fetch).state == "denied"
    assert (second.request.target, visited) == (f"{origin}/second", ["/first"])


async def test_questions_come_back_with_choices_text_and_skips(covey, use_tool, next_ask):
    questions = [
        {"text": "Which?", "options": ["a", "b", "c"], "multiple": True},
        {"text": "Why?"},
        {"text": "When?"},
    ]
    asking = asyncio.create_task(use_tool("ask_user", questions=questions))
    ask = await next_ask()
    which, why, _ = ask.request.questions
    assert (which.options, which.multiple) == (["a", "b", "c"], True)
    answers = [Answer(which.id, ["a", "c"]), Answer(why.id, text="因为")]
    await covey.respond(ask.ask_id, Answers(answers))
    assert (await asking).text == (
        "Q: Which?\nA: a; c\n\nQ: Why?\nA: 因为\n\nQ: When?\nA: [Skipped. Use your own judgement.]"
    )
    assert (await use_tool("ask_user", questions=[])).text == "Ask from 1 to 4 questions."


async def test_the_task_list_is_replaced_whole_and_a_bad_one_changes_nothing(
    covey, session, use_tool
):
    await use_tool("todo", todos=[{"text": "old"}])
    saved = await use_tool("todo", todos=[{"text": "a", "state": "done"}, {"text": "b"}])
    refused = await use_tool("todo", todos=[{"text": " "}])
    assert (saved.text, refused.state) == ("Saved: 1 of 2 done.", "failed")
    todos = (await covey.call(SessionHistory(session.id))).todos
    assert [(todo.text, todo.state) for todo in todos] == [("a", "done"), ("b", "pending")]
