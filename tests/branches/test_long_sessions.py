"""A turn loads only the live part of its branch, and acts as if it had all of it."""

import asyncio
import json
import random
import sqlite3
from contextlib import closing

import pytest

from covey.agents.native.compaction import live_request
from covey.agents.native.context import awaits_reply, fact_notes, latest_setup
from covey.models.providers import Providers
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import Limits, Text, Usage
from covey.protocol.methods.sessions import SessionHistory, SessionInspect
from covey.protocol.steps import entries_of
from covey.protocol.tree import HeadMoved
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.store.live_branch import read_live_branch, save_bookmark
from covey.store.schema import migrate
from covey.store.transaction import Transaction
from covey.testing import Calls, call
from tests.models.branches import assistant, home_config, picture, read_call, result, user
from tests.support import history


@pytest.fixture
def tx():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate(db)
        yield Transaction(db)


def load(tx, session, *, is_native=True):
    """As a runner does."""
    live = read_live_branch(tx, "s", session.head, session.turn.seq, is_native=is_native)
    if live.new_bookmark:
        save_bookmark(tx, "s", live.new_bookmark)
    return live.entries


def whole(tx, session):
    return entries_of(tx.log.branch("s", session.head))


def random_step(chance, number, branch):
    summary = ContextSummary(f"Summary {number}", Usage(), 0)
    summary.kept = list(live_request(branch, chance.choice([0, 10_000]), is_under_way=True))
    return chance.choice(
        [
            [summary],
            [user(f"Steer {number}", images=[picture()])],
            [assistant(read_call(f"c{number}")), result(f"c{number}")],
            [assistant(Text(f"Reply {number}"))],
            [ev.StepWarning(f"Warning {number % 3}"), ev.ContextNote("nudge", "Go.")],
            [
                chance.choice(
                    [ev.ContextSetup(f"Prompt {number}", []), ev.ContextTrimmed("images", "")]
                )
            ],
        ]
    )


@pytest.mark.parametrize("seed", range(4))
async def test_the_live_part_gives_what_the_whole_branch_would(seed, tx, home, project):
    async def load_images(references):
        return tx.images.load(references)

    async def view(branch):
        return (
            await providers.open("test/scripted", home_config()).request_body(branch, "default"),
            live_request(branch, 10_000, is_under_way=True),
            {entry.text for entry in branch if isinstance(entry, ev.StepWarning)},
            (awaits_reply(branch), latest_setup(branch), fact_notes(branch)),
        )

    chance, providers = random.Random(seed), Providers(Settings(Home(home.path)), load_images)
    session = tx.create("s", ev.SessionCreated("/", "covey", None, "default", "full"))
    ends = [session.head]
    for turn in range(50):
        if chance.random() < 0.1:
            tx.append(
                session, HeadMoved(chance.choice(ends[-8:]), session.head, None, "default", [], 0)
            )
        purpose = chance.choice(["input", "follow-up", "follow-up", "retry"])
        tx.append(session, ev.TurnStart(Limits(), purpose))
        if purpose != "retry":
            tx.append(session, user(f"Prompt {turn}"))
        branch = load(tx, session)
        for step in range(chance.randrange(8)):
            assert await view(branch) == await view(whole(tx, session))
            for entry in random_step(chance, turn * 10 + step, branch):
                seq = tx.append(session, entry).seq
                branch.append(tx.log.get("s", seq).decode())
        tx.append(session, ev.TurnEnd("completed"))
        ends.append(session.head)
    assert tx.records.all("s", "bookmark", dict)


@pytest.mark.parametrize("is_native", [True, False])
def test_what_a_turn_reads_does_not_grow_with_the_session(is_native, tx, monkeypatch):
    read, pick = [], tx.log.pick
    monkeypatch.setattr(tx.log, "pick", lambda name, seqs: read.extend(seqs) or pick(name, seqs))
    session = tx.create("s", ev.SessionCreated("/", "covey", None, "default", "full"))
    counts = []
    for turn in range(300):
        tx.append(session, ev.TurnStart(Limits(), "follow-up" if turn else "input"))
        tx.append(session, user(f"Prompt {turn}"))
        read.clear()
        branch = load(tx, session, is_native=is_native)
        counts.append(len(read))
        if is_native and turn % 10 == 9:
            tx.append(session, ContextSummary("Summary", Usage(), 0, kept=[0, turn]))
        tx.append(session, assistant(Text("Reply")))
        tx.append(session, ev.TurnEnd("completed"))
    assert max(counts[250:]) <= max(counts[:50]) < 100
    assert (user("Prompt 0") in branch) == is_native


async def test_a_compacted_session_goes_on_and_shows_its_old_requests(
    home, covey, model, session, project
):
    model.rules.context_window = 12_000
    home.provider(context_window=12_000)
    (project / ".covey").mkdir()
    (project / ".covey" / "config.toml").write_text('mode = "full"')

    def respond(request):
        if not request.tools:
            return "The gist."
        return "Many words. " * 400 if request.results else Calls(call("read", path="missing"))

    model.respond(respond)
    for number in range(20):
        assert (await session.run(f"Request {number}.")).outcome == "completed"
        assert f"Request {number}." in "".join(model.requests[-1].user_texts)

    assert len(await history(covey, session.id, ContextSummary)) > 2
    assert len(await history(covey, session.id, ev.ContextSetup)) == 1
    assert len(await history(covey, session.id, ev.StepWarning)) == 1
    events = (await covey.call(SessionHistory(session.id, limit=1000))).events
    replies = [event.seq for event in events if event.type == ev.AssistantMessage.TYPE]
    shown = await asyncio.gather(*(covey.call(SessionInspect(session.id, seq)) for seq in replies))
    sent = [request.body["messages"] for request in model.requests if request.tools]
    assert [json.loads(bytes(each.body))["messages"] for each in shown] == sent
