"""A home with many sessions of a hundred events each: starting, listing, reading, searching."""

import itertools
import random
from statistics import median

from bench.rig import milliseconds, open_rig
from covey.protocol import events as ev
from covey.protocol.content import Limits, Text, ToolCall
from covey.protocol.methods import sessions as api
from covey.settings.home import Home
from covey.store.store import Store

EVENTS_A_SESSION = 100
REPEATS = 20
WORDS = [f"word{number}x" for number in range(20_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


async def measure():
    return await _with_sessions(1_000) | await _with_sessions(10_000)


async def _with_sessions(count):
    async with open_rig() as rig:
        await _fill(rig, count)
        async with rig.host() as covey:
            figures = {"start, ms": rig.start_seconds * 1000}
            for label, request in {
                "list": lambda n: api.SessionList(),
                "history page": lambda n: api.SessionHistory(f"s{n * count // REPEATS}"),
                "search for the commonest word": lambda n: api.SessionSearch(WORDS[0]),
                "search for two rare words": lambda n: api.SessionSearch(
                    f"{WORDS[99 + n]} {WORDS[999]}"
                ),
            }.items():
                times = [await milliseconds(covey.call(request(n))) for n in range(REPEATS)]
                figures[f"{label}, median ms"] = median(times)
                figures[f"{label}, worst ms"] = max(times)
            figures["database, MiB"] = (rig.home / "covey.db").stat().st_size / 2**20
    return {f"{count:,} sessions, {label}": value for label, value in figures.items()}


async def _fill(rig, count):
    store, dice = await Store.open(Home(rig.home)), random.Random(1)
    created = ev.SessionCreated(str(rig.project), "covey", None, "default", "auto", "A session")

    def add(tx, numbers):
        for number in numbers:
            session = tx.create(f"s{number}", created)
            while session.seq < EVENTS_A_SESSION:
                for entry in _turn(dice):
                    tx.append(session, entry)

    for first in range(0, count, 100):
        await store.write(lambda tx, first=first: add(tx, range(first, first + 100)))
    await store.close()


def _turn(dice):
    def words(count):
        return " ".join(dice.choices(WORDS, cum_weights=ZIPF, k=count))

    yield ev.TurnStart(Limits())
    yield ev.UserMessage("1", "queue", words(15))
    for _ in range(2):
        yield ev.AssistantMessage("bench/model", [ToolCall("call", "bash", '{"command":"ls"}')])
        yield ev.ToolStart("call", read_only=False)
        yield ev.ToolResult("call", "bash", words(40))
    yield ev.AssistantMessage("bench/model", [Text(words(40))])
    yield ev.TurnEnd("completed")
