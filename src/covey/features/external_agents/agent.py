"""A turn of an ACP agent: prompts, until nothing is left to tell it."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.waiting import WaitCutError, Waiter
from covey.agents.workspace import Workspace
from covey.features.external_agents import briefing
from covey.features.external_agents.exchange import Exchange
from covey.features.external_agents.folder import Folder
from covey.features.external_agents.gate import TurnContext
from covey.features.external_agents.limits import as_wait
from covey.features.external_agents.pool import Pool
from covey.features.external_agents.recorder import unfinished
from covey.features.external_agents.thread import Thread, current_thread, save_thread
from covey.features.external_agents.wire import AgentGoneError
from covey.host.feature import warn_once
from covey.machine.interface.agents import AgentError, Profile
from covey.models.interface import ModelError
from covey.models.pace import Pace
from covey.models.retries import RetryPolicy
from covey.protocol import events as ev
from covey.protocol.agents import AgentStarted
from covey.protocol.base import JsonObject
from covey.protocol.content import Usage
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.protocol.steps import open_calls
from covey.settings.config import Config

MAX_CRASHES = 3
MAX_REFUSED_PROMPTS = 5
PLAN_MODE = "The user wants a plan. Change nothing until they have approved it."
FROM_SUMMARY = "{title} has no history of this branch, so it carries on from a summary of it."
NOTHING_TO_COMPACT = "There is nothing to compact: {title} has not been told of this branch yet."
NO_LINK = "{title} runs without Covey's tools and this session's MCP servers: it has not connected."
LATE_COST = (
    "The cost limit cannot be exact for {title}: it tells its cost only when it stops, if at all. "
    "Until then, Covey estimates it from the size of each step."
)
PAUSE = ev.TurnEnd("limit")
"""Ends a prompt but not the turn: the agent then tells its cost, and the budget decides."""
UNSCREENED = (
    "Codex does not run Covey's hook, so commands in its own sandbox run without an ask, "
    "whatever the mode."
)
RULES_CANNOT_HOLD = (
    "Codex does not run Covey's hook, so your deny and ask rules could not hold. Update "
    "codex-acp, and see that neither its settings nor CODEX_CONFIG replace or disable hooks."
)
WITHOUT_PROJECT = {
    "ignored": "ignores this project's settings and CLAUDE.md",
    "given": "has the project's last accepted settings, without its commands and skills,",
    "withheld": "has your checkout's instructions, and none of the project's settings,",
}
UNKNOWN_MODES = (
    "Covey can hold {title} to {mode} mode only where {title} asks first. "
    "Name its own mode for that in `modes`, under [agents.{name}]."
)


class AcpAgent(Struct, frozen=True):
    profile: Profile
    pool: Pool
    config: Config
    can_ask: bool
    default_wait: float

    async def run(self, turn: Turn, workspace: Workspace, hooks: Hooks) -> ev.TurnEnd:
        # An ask ends with the agent's connection, so one from before a restart is not taken up.
        turn.add(*(unfinished(call, "Covey was interrupted") for call in open_calls(turn.branch)))

        async def attempt(begun: Callable[[], None]) -> ev.TurnEnd:
            # An agent's first words may be an error message, so it is no use to wait for them.
            begun()
            return await self._outlast_crashes(turn, workspace, hooks)

        policy = RetryPolicy(self.config.retry, self.default_wait)
        waiter = Waiter(turn, policy, _model_of)
        while True:
            known = len(turn.branch)
            try:
                return await waiter.attempt(Pace(), self.profile.name, attempt)
            except WaitCutError:
                continue
            except AgentError as error:
                passing = as_wait(error, has_answered=_has_answered(turn.branch))
                if passing is None:
                    return _failed(str(error))
            await turn.commit()
            if waiter.wait is None or _has_answered(turn.branch[known:]):
                # The agent has worked since the last wait, so this one gets a fresh deadline.
                waiter = Waiter(turn, policy, _model_of)
            try:
                await waiter.failed(passing)
            except ModelError as error:
                return ev.TurnEnd("failed", ev.Failure("provider", error.message))

    async def _outlast_crashes(self, turn: Turn, workspace: Workspace, hooks: Hooks) -> ev.TurnEnd:
        crashes = 0
        while True:
            try:
                return await _Attempt(self, turn, workspace, hooks).run()
            except AgentGoneError as error:
                crashes += 1
                if crashes == MAX_CRASHES:
                    return _failed(f"{error}\nThat happened {crashes} times, so Covey gave up.")
                turn.add(ev.StepWarning(f"{error}\nIt is started again."))


class _Attempt:
    """The part of a turn that one connection to the agent serves. A crash starts another."""

    def __init__(self, agent: AcpAgent, turn: Turn, workspace: Workspace, hooks: Hooks) -> None:
        self._agent = agent
        self._profile = agent.profile
        self._turn = turn
        self._workspace = workspace
        self._hooks = hooks
        branch, limits = turn.branch, agent.config.limits
        self._start_index, self._start = next(
            (index, entry)
            for index in reversed(range(len(branch)))
            if isinstance(entry := branch[index], ev.TurnStart)
        )
        self._max_steps = self._start.limits.max_steps or limits.max_steps
        self._has_cost_limit = bool(self._start.limits.max_cost or limits.max_cost)
        self._exchange: Exchange | None = None

    async def run(self) -> ev.TurnEnd:
        turn, pool = self._turn, self._agent.pool
        thread = await turn.transact(current_thread)
        tools = [tool.spec for tool in self._hooks.tools()]
        turn.stream("activity", f"Starting {self._profile.title}")
        conversation, is_new = await pool.acquire(turn.session, self._profile, thread, tools)
        turn.stream("activity", "")
        try:
            if thread is None or thread.backend_id != conversation.id:
                thread = Thread(self._profile.name, turn.session.cwd, conversation.id)
                thread.is_briefed = not briefing.has_history(turn.branch)
            self._conversation, self._thread = conversation, thread
            judges = await conversation.process.running.judges(self._workspace.handle)
            self._folder = Folder(self._workspace.machine.agents, self._workspace, judges)
            if is_new:
                await self._announce()
            await self._check_guards()
            return await self._converse()
        finally:
            is_at_rest = self._exchange is None or self._exchange.has_stopped
            pool.release(turn.session.session_id, keep=is_at_rest)

    async def _check_guards(self) -> None:
        """Rather than let Codex work past a rule, refuse to prompt it."""
        judges = self._folder.judges
        for problem in judges.problems:
            self._warn(problem)
        is_guarded = judges.has_restrictions or self._hooks.broken_guards()
        if not (self._profile.is_codex and is_guarded):
            return
        if not await self._conversation.screens_commands(self._turn.session.cwd):
            raise AgentError(RULES_CANNOT_HOLD)

    async def _converse(self) -> ev.TurnEnd:
        untold: list[JsonObject] = []
        refused_prompts = 0
        if self._start.purpose == "compact" and not self._thread.is_briefed:
            self._warn(NOTHING_TO_COMPACT.format(title=self._profile.title))
            return ev.TurnEnd("completed")
        await self._read_inbox(only_if_steered=False)
        while True:
            if end := await self._limit_reached() or await self._wait_for_budget():
                return end
            await self._configure()
            exchange, reason = await self._prompt(untold)
            untold = [*exchange.untold, *exchange.verdicts]
            if exchange.end is PAUSE:
                await self._require_stopped(exchange)
                continue
            if exchange.end:
                return exchange.end
            if reason == "cancelled" and (exchange.denials or exchange.verdicts):
                # Codex takes a refusal as a cancel, but Covey's turns go on after one.
                untold += [block for block in exchange.denials if block not in untold]
            elif reason != "end_turn":
                return _ending(reason, self._profile.title)
            refused_prompts += any(block in exchange.denials for block in untold)
            if refused_prompts == MAX_REFUSED_PROMPTS:
                return _failed(f"Stopped: {self._profile.title} kept asking for what was denied.")
            if not await self._read_inbox(only_if_steered=True) and not untold:
                return ev.TurnEnd("completed")

    async def _read_inbox(self, *, only_if_steered: bool) -> bool:
        """Returns whether there was a message to read."""
        known = len(self._turn.branch)
        if self._start.purpose != "compact":
            await self._turn.read_inbox(only_if_steered=only_if_steered)
        return any(isinstance(entry, ev.UserMessage) for entry in self._turn.branch[known:])

    async def _prompt(self, untold: list[JsonObject]) -> tuple[Exchange, str]:
        turn, thread = self._turn, self._thread
        command, facts = self._command(), await self._facts()
        blocks = [briefing.text_block(command)] if command else await self._compose(untold, facts)
        await self._folder.inspect("", [])
        await self._hooks.before_other_agent()
        await turn.transact(partial(save_thread, thread))
        known = len(turn.branch)
        overtaken = await self._overtaken() if command else []
        context = TurnContext(turn, self._folder, self._hooks, self._agent.can_ask)
        exchange = Exchange(context, self._conversation, self._limit_reached_while_working)
        self._exchange = exchange
        try:
            return exchange, await exchange.run(blocks, takes_steers=not command)
        finally:
            was_heard = any(isinstance(it, ev.AssistantMessage) for it in turn.branch[known:])
            if was_heard and command:
                thread.untold = [*thread.untold, *overtaken]
            elif was_heard:
                thread.is_briefed, thread.facts, thread.untold = True, facts, []
            await self._remember()

    async def _compose(self, untold: list[JsonObject], facts: dict[str, str]) -> list[JsonObject]:
        branch, told = self._turn.branch, self._thread.facts
        notes = []
        if not self._thread.is_briefed:
            notes.append(await briefing.summary(self._turn))
        for topic, text in (dict.fromkeys(told, "") | facts).items():
            if topic not in told:
                notes.append(f"[From Covey, which runs this session] {text}")
            elif text != told[topic]:
                notes.append(f"This replaces what you were told of the {topic}: {text or '(none)'}")
        if self._exchange is None:
            notes += briefing.loose_ends(branch)
        messages = briefing.unanswered(branch)
        said = await self._blocks_of(messages)
        said = [*(block for block in untold if block not in said), *said]
        if not untold and not any(isinstance(message, ev.UserMessage) for message in messages):
            said.append(briefing.text_block(briefing.carry_on(branch)))
        return [*map(briefing.text_block, notes), *self._thread.untold, *said]

    async def _overtaken(self) -> list[JsonObject]:
        """The messages that must wait for the next prompt, because a slash command goes alone.

        There are none if the agent has yet to get a summary, since that will include them.
        """
        branch = self._turn.branch
        messages = briefing.unanswered(branch) if self._thread.is_briefed else []
        command = [] if self._start.purpose == "compact" else briefing.requests(branch)
        others = [message for message in messages if message not in command]
        return await self._blocks_of(others)

    async def _blocks_of(self, messages: list[briefing.Message]) -> list[JsonObject]:
        takes_images = self._conversation.takes_images
        return await briefing.blocks_of(self._turn, messages, takes_images=takes_images)

    def _command(self) -> str | None:
        """The slash command to send, if any. An agent recognises one only as a whole prompt."""
        commands = self._conversation.commands
        names = [it.name for it in (self._thread.commands if commands is None else commands)]
        if self._start.purpose == "compact":
            if "compact" not in names and self._profile.package is None:
                raise AgentError(f"{self._profile.title} has no /compact command.")
            return f"/compact {self._start.note}".strip()
        match briefing.requests(self._turn.branch):
            case [ev.UserMessage(text=text, sender=None, images=[], files=[])]:
                return text if text.startswith("/") and text.split()[0][1:] in names else None
        return None

    async def _facts(self) -> dict[str, str]:
        facts = await self._hooks.facts()
        if self._turn.session.mode == "plan":
            facts["mode"] = PLAN_MODE
        return {topic: text for topic, text in facts.items() if text}

    async def _configure(self) -> None:
        conversation, session = self._conversation, self._turn.session
        if session.model and session.model != conversation.model:
            try:
                await conversation.set_model(session.model)
            except AgentGoneError:
                raise
            except AgentError as error:
                if not self._has_replied_as(session.model):
                    raise
                self._warn(f"{error} It uses its default.")
        await conversation.set_effort(session.effort)
        await conversation.set_mode(session.mode)
        if self._has_cost_limit:
            self._warn(LATE_COST.format(title=self._profile.title))
        if session.mode != "full" and session.mode not in self._profile.modes:
            profile = self._profile
            self._warn(
                UNKNOWN_MODES.format(title=profile.title, name=profile.name, mode=session.mode)
            )

    async def _limit_reached(self) -> ev.TurnEnd | None:
        """Covey does not see the agent's requests, so each message with calls counts as a step."""
        entries = self._turn.branch[self._start_index :]
        steps = sum(isinstance(it, ev.AssistantMessage) and bool(it.calls) for it in entries)
        if self._max_steps and steps >= self._max_steps:
            why = f"Stopped at the step limit of {self._max_steps}."
            return ev.TurnEnd("limit", ev.Failure("agent", why))
        return await self._hooks.before_step()

    async def _require_stopped(self, paused: Exchange) -> None:
        """An agent that has not stopped is closed, or it would go on spending during the wait."""
        await self._turn.commit()
        if not paused.has_stopped:
            raise AgentGoneError(f"{self._profile.title} did not stop at the cost limit.")

    async def _wait_for_budget(self) -> ev.TurnEnd | None:
        if self._start.purpose == "compact":
            return None
        return await self._hooks.before_request(Usage(self._turn.session.context_tokens))

    async def _limit_reached_while_working(self) -> ev.TurnEnd | None:
        if end := await self._limit_reached():
            return end
        return PAUSE if await self._hooks.is_out_of_budget() else None

    async def _announce(self) -> None:
        turn, profile, process = self._turn, self._profile, self._conversation.process
        started = AgentStarted(profile.name, "new", process.version, process.login)
        if self._thread.is_briefed and self._conversation.was_resumed:
            started.history = "resumed"
        elif briefing.has_history(turn.branch):
            started.history = "summary"
            turn.add(ev.StepWarning(FROM_SUMMARY.format(title=profile.title)))
        turn.add(started)
        if self._conversation.link.listed is None:
            self._warn(NO_LINK.format(title=profile.title))
        if profile.is_codex and not await self._conversation.screens_commands(turn.session.cwd):
            self._warn(UNSCREENED)
        project = process.conditions.project
        if project.source != "on-disk":
            self._warn(
                f"{profile.title} {WITHOUT_PROJECT[project.source]} until you {project.remedy}."
            )

    async def _remember(self) -> None:
        thread, conversation = self._thread, self._conversation
        thread.cost = conversation.cost
        if conversation.commands is not None:
            thread.commands = [
                Command(it.name, it.description, it.input.hint if it.input else "")
                for it in conversation.commands
            ]
        await self._agent.pool.remember(self._turn.session.session_id, thread)

    def _has_replied_as(self, model: str) -> bool:
        """If so, the session has that model from its history, as after an import."""
        branch = self._turn.branch
        return any(isinstance(it, ev.AssistantMessage) and it.model == model for it in branch)

    def _warn(self, text: str) -> None:
        warn_once(self._turn, [text])


def _model_of(session: SessionState) -> str:
    return f"{session.agent}/{session.model}" if session.model else session.agent


def _has_answered(entries: Sequence[ev.Entry]) -> bool:
    """An agent's report of its own failure is logged as an interrupted message."""
    return any(isinstance(it, ev.AssistantMessage) and it.stop != "interrupted" for it in entries)


def _ending(reason: str, title: str) -> ev.TurnEnd:
    match reason:
        case "max_tokens" | "max_turn_requests":
            why = f"{title} stopped at its own limit ({reason}). Ask it to go on."
            return ev.TurnEnd("limit", ev.Failure("agent", why))
        case "refusal":
            return ev.TurnEnd("failed", ev.Failure("provider", "The model refused to go on."))
    return _failed(f"{title} stopped by itself ({reason}).")


def _failed(why: str) -> ev.TurnEnd:
    return ev.TurnEnd("failed", ev.Failure("agent", why))
