"""A person who prompts, answers, stops and deletes at random, while Covey is killed at random."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from covey.protocol.asks import Decision
from covey.protocol.base import now
from covey.protocol.methods.goals import GoalSet
from covey.protocol.methods.sessions import SessionDelete, SessionList
from tests.chaos.plans import LEDGER
from tests.support import until

BUSY_ROOTS = 3
LONGEST_LIFE = 40
"""In model requests, so that a slow machine gets as much done between two kills as a quick one."""
LIVELY_MILLISECONDS = 300
PATIENCE_SECONDS = 15
"""With no progress for this long, the storm moves on. The audit then says what is stuck."""


@dataclass
class Acknowledged:
    """What the person was told had happened."""

    prompts: list = field(default_factory=list)
    """Pairs of a session's id and a text that is like no other."""
    idles: Counter = field(default_factory=Counter)
    """For each root, how often its listener was called."""
    deleted: set = field(default_factory=set)


class Storm:
    def __init__(self, web, covey, cli, model, project, seed):
        self._web = web
        self._covey = covey
        self._cli = cli
        self._model = model
        self._project = project
        self._seed = seed
        self._dice = random.Random(seed)
        self.acknowledged = Acknowledged()

    async def run(self, kills):
        """Returns once every session has come to rest, or is stuck."""
        killers = asyncio.gather(
            asyncio.to_thread(self._kill_hosts, kills), asyncio.to_thread(self._kill_runs, kills)
        )
        try:
            while not killers.done():
                await self._act()
                await asyncio.sleep(self._dice.uniform(0, 0.1))
        finally:
            await killers
        await self._calm_down()

    async def catch_up(self):
        """Return once the listeners have heard all that has happened: frames come in order."""
        await (await self._covey.create(self._project, mode="plan")).run("task last")

    def _kill_hosts(self, kills):
        moments = random.Random(self._seed)
        for number in range(kills):
            self._let_work(moments.randint(0, LONGEST_LIFE))
            if number % 2:
                time.sleep(moments.uniform(0, 0.1))
            else:  # chance alone seldom falls between an effect and its result
                _wait_for_more(self._effects, 1)
            self._web.restart()
        self._let_work(LONGEST_LIFE)

    def _kill_runs(self, kills):
        """`covey run` beside the host, half as often."""
        moments = random.Random(f"{self._seed} runs")
        for number in range(kills // 2):
            run = self._cli.start("run", "--mode", "full", f"task r{number}")
            until(lambda run=run: run.err or run.poll() is not None)
            self._let_work(moments.randint(0, LONGEST_LIFE))
            run.kill()
            run.wait()
            self._let_work(LONGEST_LIFE // 2)

    def _let_work(self, requests):
        _wait_for_more(lambda: len(self._model.requests), requests)

    def _effects(self):
        ledger = self._project / LEDGER
        return ledger.stat().st_size if ledger.exists() else 0

    async def _act(self):
        busy = await self._busy_sessions()
        await self._answer(busy)
        if sum(session.parent_id is None for session in busy) < BUSY_ROOTS:
            await self._start_team()
            return
        # A session that may be stuck is left alone, or a stop or a deletion would hide that.
        lively = [each for each in busy if now() - each.updated_at < LIVELY_MILLISECONDS]
        if not lively:
            return
        roll, session_id = self._dice.random(), self._dice.choice(lively).session_id
        if roll < 0.12:
            await self._prompt(session_id)
        elif roll < 0.16:
            await self._set_goal(session_id)
        elif roll < 0.20:
            await self._covey.session(session_id).cancel()
        elif roll < 0.23:
            await self._delete(session_id)
        elif roll < 0.27:
            await self._resume_a_root()

    async def _start_team(self):
        mode = self._dice.choice(["full", "auto", "ask"])
        root = await self._covey.create(self._project, mode=mode)
        self.acknowledged.idles[root.id] = 0
        await root.on("idle", lambda event: self.acknowledged.idles.update([event.session_id]))
        await self._prompt(root.id)

    async def _prompt(self, session_id):
        text, delivery = self._new_text(), self._dice.choice(["queue", "steer"])
        await self._covey.session(session_id).prompt(text, delivery=delivery)
        self.acknowledged.prompts.append((session_id, text))

    async def _set_goal(self, session_id):
        """Without a check it runs out of turns. The check passes at its second run."""
        text = self._new_text()
        check = self._dice.choice([None, f"test -e '{text}' || ! touch '{text}'"])
        await self._covey.call(GoalSet(session_id, text, check))
        self.acknowledged.prompts.append((session_id, text))

    async def _delete(self, session_id):
        await self._covey.call(SessionDelete(session_id))
        self.acknowledged.deleted.add(session_id)

    async def _resume_a_root(self):
        known = self.acknowledged
        if roots := [root for root in known.idles if root not in known.deleted]:
            await self._covey.session(self._dice.choice(roots)).resume()

    def _new_text(self):
        return f"task n{len(self.acknowledged.prompts)}"

    async def _answer(self, sessions):
        for ask in [ask for session in sessions for ask in session.asks]:
            decision = self._dice.choice(["allow", "allow", "deny"])
            await self._covey.respond(ask.ask_id, Decision(decision))

    async def _calm_down(self):
        progress, deadline = None, 0
        while busy := await self._busy_sessions():
            if progress != (progress := [session.seq for session in busy]):
                deadline = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                return
            await self._answer(busy)
            await asyncio.sleep(0.05)

    async def _busy_sessions(self):
        page = await self._covey.call(SessionList(limit=1000))
        return [session for session in page.sessions if session.status != "idle"]


def _wait_for_more(count, more):
    enough, deadline = count() + more, time.monotonic() + PATIENCE_SECONDS
    while count() < enough and time.monotonic() < deadline:
        time.sleep(0.005)
