"""A person who prompts, answers, stops and deletes at random, amid faults at random."""

import asyncio
import itertools
import random
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from covey.protocol.asks import Decision
from covey.protocol.base import now
from covey.protocol.errors import CoveyError
from covey.protocol.methods.goals import GoalSet
from covey.protocol.methods.schedules import ScheduleCreate, ScheduleList
from covey.protocol.methods.sessions import SessionDelete, SessionList, SessionLog
from covey.protocol.methods.tree import SessionBranch
from covey.testing import HttpError
from tests.chaos.plans import Planner, file_of
from tests.support import until

BUSY_ROOTS = 3
DRAFT = "To be restored"
LIVELY_MILLISECONDS = 300
TROUBLES = (HttpError(503), HttpError(429), HttpError(429, headers={"Retry-After": "1"}))


@dataclass
class Acknowledged:
    """What the person was told had happened."""

    prompts: list = field(default_factory=list)
    """Pairs of a session's id and a text that is like no other."""
    idles: Counter = field(default_factory=Counter)
    """For each root, how often its listener was called."""
    deleted: set = field(default_factory=set)
    runs: dict = field(default_factory=dict)
    """Of each schedule, by its prompt."""
    saves: dict = field(default_factory=dict)
    """What the person last saved in each file."""
    restored: set = field(default_factory=set)
    """The sessions whose files the person has asked to have put back."""
    taken_back: set = field(default_factory=set)
    """The files that a restore said it had removed."""
    counts: Counter = field(default_factory=Counter)
    """Of the faults, and of what else only the storm knows."""


class Storm:
    """`site` is one of `sites.py`: where the sessions work, and what can go wrong there."""

    def __init__(self, web, covey, cli, model, site, seed, longest_life):
        """`longest_life` is in model requests, so that a slow machine gets as much done."""
        self._longest_life = longest_life
        self._web = web
        self._covey = covey
        self._cli = cli
        self._site = site
        self._seed = seed
        self._dice = random.Random(seed)
        self._numbers = itertools.count()
        self._planner = Planner(seed, site.machine, site.job)
        self.acknowledged = Acknowledged()
        model.respond(self._planner.respond)

    async def run(self, faults):
        """Returns once every session has come to rest, or is stuck."""
        runs = 0 if self._site.machine else faults // 2
        striking = asyncio.gather(
            asyncio.to_thread(self._strike, faults), asyncio.to_thread(self._kill_runs, runs)
        )
        beside = [
            asyncio.create_task(_repeat(work, striking))
            for work in (self._trouble_provider, self._restore)
        ]
        try:
            while not striking.done():
                await self._act_and_pause()
        finally:
            await asyncio.gather(striking, *beside)
        # In a short storm, chance may stop or delete every child before it has replied.
        deadline = time.monotonic() + 4 * self._site.patience
        while not await self._has_completed_reply() and time.monotonic() < deadline:
            await self._act_and_pause()
        await self._calm_down()

    async def catch_up(self):
        """Leave a job on each machine. The listeners have then heard all: frames come in order."""
        for machine in {None, self._site.machine}:
            with suppress(TimeoutError):
                async with asyncio.timeout(4 * self._site.patience):
                    session = await self._site.create(self._covey, machine, mode="full")
                    await session.run(self._new_text("job"))
        listed = (await self._covey.call(ScheduleList())).schedules
        self.acknowledged.runs |= {each.work.text: each.runs for each in listed}

    def _strike(self, count):
        moments = random.Random(self._seed)
        faults = {"killed hosts": lambda dice: self._web.restart(), **self._site.faults(self._web)}
        shares = dict(self._site.shares)
        one_round = [kind for kind in faults for _ in range(shares.get(kind, 1))]
        kinds = []
        for number in range(1, count + 1):
            # Each kind comes in each round, so that a short storm has them all.
            kinds = kinds or moments.sample(one_round, len(one_round))
            self._let_work(moments.randint(0, self._longest_life))
            if moments.random() < 0.5:
                time.sleep(moments.uniform(0, 0.1))
            else:  # chance alone seldom falls between an effect and its result
                _wait_for_more(self._effects, 1, self._site.patience)
            kind = kinds.pop()
            faults[kind](moments)
            self.acknowledged.counts[kind] += 1
            print(f"{time.strftime('%X')} fault {number} of {count}: {kind}")  # noqa: T201
        self._let_work(self._longest_life)

    def _kill_runs(self, kills):
        """`covey run` beside the host."""
        moments = random.Random(f"{self._seed} runs")
        for number in range(kills):
            run = self._cli.start("run", "--mode", "full", f"task r{number}")
            until(lambda run=run: run.err or run.poll() is not None)
            self._let_work(moments.randint(0, self._longest_life))
            run.kill()
            run.wait()
            self._let_work(self._longest_life // 2)

    def _let_work(self, requests):
        _wait_for_more(lambda: self._planner.answered, requests, self._site.patience)

    def _effects(self):
        ledger = self._site.ledger(self._site.machine)
        return ledger.stat().st_size if ledger.exists() else 0

    async def _has_completed_reply(self):
        page = await self._covey.call(SessionList(limit=1000))
        for child in (each for each in page.sessions if each.parent_id):
            log = await self._covey.call(SessionLog(child.session_id))
            replies = [event.decode() for event in log.events if event.type == "reply/sent"]
            if any(reply.outcome == "completed" for reply in replies):
                return True
        return False

    async def _act_and_pause(self):
        with _despite_cuts():
            await self._act()
        await asyncio.sleep(self._dice.uniform(0, 0.1))

    async def _act(self):
        busy = await self._busy_sessions()
        await self._answer(busy)
        if sum(each.parent_id is None and each.title != DRAFT for each in busy) < BUSY_ROOTS:
            await self._start_team()
            return
        # A session that may be stuck is left alone, or a stop or a deletion would hide that.
        lively = [each for each in busy if now() - each.updated_at < LIVELY_MILLISECONDS]
        lively = [each for each in lively if each.title != DRAFT]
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
        elif roll < 0.30:
            await self._schedule()

    async def _start_team(self):
        mode = self._dice.choice(self._site.modes)
        root = await self._site.create(self._covey, self._some_machine(), mode=mode)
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

    async def _schedule(self):
        text, at = self._new_text(), now() + self._dice.randint(500, 2_000)
        place = self._site.place(self._some_machine())
        await self._covey.call(ScheduleCreate(prompt=text, at=at, mode="full", **place))
        self.acknowledged.runs[text] = []
        self.acknowledged.counts["schedules"] += 1

    async def _trouble_provider(self):
        await asyncio.sleep(self._dice.uniform(1, 4))
        self._planner.trouble = self._dice.choice(TROUBLES)
        await asyncio.sleep(self._dice.uniform(0.1, 0.5))
        self._planner.trouble = None

    async def _restore(self):
        """Have two files made and take them back, while the person saves others and one of them."""
        known, machine = self.acknowledged, self._some_machine()
        text = self._new_text("draft")
        number = text.split()[-1]
        session = await self._site.create(self._covey, machine, mode="full", title=DRAFT)
        disk = self._site.folder(machine, (await session.summary()).cwd)
        known.restored.add(session.id)
        await session.prompt(text)
        deadline = time.monotonic() + 4 * self._site.patience
        while await session.status() != "idle":
            if time.monotonic() > deadline:
                return
            self._save(disk / f"notes-{self._dice.randrange(3)}.txt")
            await asyncio.sleep(0.1)
        if self._dice.random() < 0.5:
            self._save(disk / file_of(f"{number}.{self._dice.randrange(2)}"))
        try:
            moved = await self._covey.call(SessionBranch(session.id, 1, restore_files=True))
        except CoveyError as error:
            if error.code == "busy":  # Another session has just sent it a message.
                return
            raise
        files = moved.restored.files if moved.restored else []
        known.taken_back |= {disk / each.path for each in files if each.action == "delete"}
        known.counts.update({"restores": 1, "restored files": len(files)})
        await asyncio.sleep(self._dice.uniform(0, 2))

    def _save(self, file):
        if not (file.parent / self._site.landmark).exists():
            return
        text = self.acknowledged.saves[file] = f"{self._new_text('saved')}\n"
        file.write_text(text)

    def _some_machine(self):
        return self._site.machine if self._dice.random() < 0.7 else None

    def _new_text(self, errand="task"):
        return f"{errand} n{next(self._numbers)}"

    async def _answer(self, sessions):
        for ask in [ask for session in sessions for ask in session.asks]:
            decision = self._dice.choice(["allow", "allow", "deny"])
            await self._covey.respond(ask.ask_id, Decision(decision))

    async def _calm_down(self):
        progress, deadline = None, 0
        while any(each.next_times for each in (await self._covey.call(ScheduleList())).schedules):
            if time.monotonic() > (deadline := deadline or time.monotonic() + self._site.patience):
                break
            await asyncio.sleep(0.2)
        while busy := await self._busy_sessions():
            if progress != (progress := [session.seq for session in busy]):
                deadline = time.monotonic() + self._site.patience
            elif time.monotonic() > deadline:
                return
            await self._answer(busy)
            await asyncio.sleep(0.05)

    async def _busy_sessions(self):
        page = await self._covey.call(SessionList(limit=1000))
        return [session for session in page.sessions if session.status != "idle"]


async def _repeat(work, storm):
    while not storm.done():
        with _despite_cuts():
            await work()
        await asyncio.sleep(0.1)


@contextmanager
def _despite_cuts():
    """A request that needs a machine is refused while that is out of reach."""
    try:
        yield
    except CoveyError as error:
        if error.code != "unavailable":
            raise


def _wait_for_more(count, more, patience):
    """It gives up only when the count stands still, so that a slow machine gets as much done."""
    seen = count()
    enough, deadline = seen + more, time.monotonic() + patience
    while seen < enough and time.monotonic() < deadline:
        time.sleep(0.005)
        if seen != (seen := count()):
            deadline = time.monotonic() + patience
