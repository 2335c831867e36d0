"""A person who prompts, answers and stops at random, while the host is killed at random."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from covey.protocol.asks import Decision
from covey.protocol.methods.sessions import SessionList
from tests.support import eventually

BUSY_ROOTS = 3
LONGEST_LIFE_SECONDS = 3.0


@dataclass
class Acknowledged:
    """What the person was told had happened."""

    prompts: list = field(default_factory=list)
    """Pairs of a session's id and a text that is like no other."""
    idles: Counter = field(default_factory=Counter)
    """For each root, how often its listener was called."""


class Storm:
    def __init__(self, web, covey, project, seed):
        self._web = web
        self._covey = covey
        self._project = project
        self._seed = seed
        self._dice = random.Random(seed)
        self.acknowledged = Acknowledged()

    async def run(self, kills):
        """Returns once every session has come to rest."""
        killer = asyncio.create_task(asyncio.to_thread(self._kill, kills))
        try:
            while not killer.done():
                await self._act()
                await asyncio.sleep(self._dice.uniform(0, 0.1))
        finally:
            await killer
        await eventually(self._is_calm, timeout=90)

    async def catch_up(self):
        """Return once the listeners have heard all that has happened: frames come in order."""
        await (await self._covey.create(self._project, mode="plan")).run("task last")

    def _kill(self, kills):
        moments = random.Random(self._seed)
        for _ in range(kills):
            time.sleep(moments.uniform(0.05, LONGEST_LIFE_SECONDS))
            self._web.restart()

    async def _act(self):
        busy = await self._busy_sessions()
        await self._answer(busy)
        roll = self._dice.random()
        if sum(session.parent_id is None for session in busy) < BUSY_ROOTS:
            await self._start_team()
        elif roll < 0.15:
            await self._prompt(self._dice.choice(busy).session_id, "also")
        elif roll < 0.19:
            await self._covey.session(self._dice.choice(busy).session_id).cancel()
        elif roll < 0.22:
            await self._covey.session(self._dice.choice(list(self.acknowledged.idles))).resume()

    async def _start_team(self):
        mode = self._dice.choice(["full", "full", "ask"])
        root = await self._covey.create(self._project, mode=mode)
        self.acknowledged.idles[root.id] = 0
        await root.on("idle", lambda event: self.acknowledged.idles.update([event.session_id]))
        await self._prompt(root.id, "task")

    async def _prompt(self, session_id, word):
        text = f"{word} n{len(self.acknowledged.prompts)}"
        await self._covey.session(session_id).prompt(text)
        self.acknowledged.prompts.append((session_id, text))

    async def _answer(self, sessions):
        for ask in [ask for session in sessions for ask in session.asks]:
            decision = self._dice.choice(["allow", "allow", "deny"])
            await self._covey.respond(ask.ask_id, Decision(decision))

    async def _is_calm(self):
        busy = await self._busy_sessions()
        await self._answer(busy)
        return not busy

    async def _busy_sessions(self):
        page = await self._covey.call(SessionList(limit=1000))
        return [session for session in page.sessions if session.status != "idle"]
