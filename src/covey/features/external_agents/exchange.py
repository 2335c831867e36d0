"""One prompt to an agent, from its sending until the agent has stopped."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from covey.features.external_agents import briefing, wire
from covey.features.external_agents.conversation import Conversation
from covey.features.external_agents.gate import Gate, TurnContext
from covey.features.external_agents.recorder import Recorder, Stop
from covey.protocol import events as ev
from covey.protocol.base import JsonObject
from covey.protocol.content import ToolCall
from covey.protocol.state import SessionState

CANCEL_SECONDS = 3.0
"""An agent that goes on for longer after a cancel is closed."""
PLAIN_DENIAL = "The user denied this."
STOPS: dict[str, Stop] = {"max_tokens": "length", "refusal": "refusal", "cancelled": "interrupted"}


class Exchange:
    def __init__(
        self,
        context: TurnContext,
        conversation: Conversation,
        limit_reached: Callable[[], Awaitable[ev.TurnEnd | None]],
    ) -> None:
        self.untold: list[JsonObject] = []
        """What the agent should hear, and could not be told while it worked."""
        self.denials: list[JsonObject] = []
        self.end: ev.TurnEnd | None = None
        """Set if a limit has stopped the agent."""
        self.has_stopped = False
        """Whether the agent is known to do no more."""
        self._turn = context.turn
        self._conversation = conversation
        self._limit_reached = limit_reached
        self._recorder = Recorder(self._turn, context.folder, conversation)
        self._gate = Gate(context, conversation.profile, self._recorder, self._note_denial)
        self._has_news = asyncio.Event()
        self._telling = asyncio.Lock()

    async def run(self, blocks: list[JsonObject], *, takes_steers: bool) -> str:
        """Returns the agent's reason to stop. However it ends, no call is left open."""
        conversation = self._conversation
        conversation.listener, conversation.link.run = self, self._gate.call_tool
        prompt = asyncio.create_task(conversation.prompt(blocks))
        duties = [self._commit_until_limit(), self._follow_mode()]
        if takes_steers and conversation.can_be_steered:
            duties += [self._read_steers(), self._tell_news()]
        helpers = [asyncio.create_task(duty) for duty in duties]
        cause = "the agent ended its turn"
        try:
            done, _ = await asyncio.wait([prompt, *helpers], return_when=asyncio.FIRST_COMPLETED)
            if prompt not in done:
                done.pop().result()
                cause = "a limit was reached"
                return "cancelled"
            if prompt.exception():
                cause = "the connection to the agent ended"
            # Wait for a steer that is being sent, so that `untold` says whether it has arrived.
            async with self._telling:
                return prompt.result().stop_reason
        except asyncio.CancelledError:
            cause = "the user stopped the turn" if self._is_stopped else "Covey was interrupted"
            raise
        finally:
            for helper in helpers:
                helper.cancel()
            await asyncio.gather(*helpers, return_exceptions=True)
            await self._wind_up(prompt, cause)

    def update(self, update: JsonObject) -> None:
        call = self._recorder.take(update)
        if call and call.is_finished:
            self._gate.withdraw(call.id)

    async def request_permission(self, params: JsonObject) -> JsonObject:
        return await self._gate.request_permission(params)

    @property
    def verdicts(self) -> list[JsonObject]:
        return self._gate.verdicts

    @property
    def _is_stopped(self) -> bool:
        turn = self._turn.session.turn
        return turn is not None and turn.cancelled

    async def _wind_up(self, prompt: "asyncio.Task[wire.PromptResponse]", cause: str) -> None:
        conversation, was_cut = self._conversation, not prompt.done()
        await self._gate.close()
        if was_cut:
            # This comes before the cancel, after which the agent would report them as failed.
            self._recorder.abandon_calls(cause)
            with suppress(TimeoutError):
                async with asyncio.timeout(CANCEL_SECONDS):
                    await conversation.cancel()
                    # In any other case Covey is closing, and must not wait for the agent.
                    if self._is_stopped or self.end:
                        await asyncio.wait([prompt])
        conversation.listener = conversation.link.run = None
        self.has_stopped = prompt.done()
        prompt.cancel()
        (answer,) = await asyncio.gather(prompt, return_exceptions=True)
        self._recorder.abandon_calls(cause)
        if isinstance(answer, wire.PromptResponse):
            stop = "interrupted" if was_cut else STOPS.get(answer.stop_reason, "end")
            self._recorder.finish(stop, answer.usage)
        else:
            self._recorder.finish("interrupted", None)

    async def _commit_until_limit(self) -> None:
        checked = len(self._turn.branch)
        while self.end is None:
            await self._recorder.changed.wait()
            self._recorder.changed.clear()
            await self._turn.commit()
            news, checked = self._turn.branch[checked:], len(self._turn.branch)
            if any(isinstance(entry, ev.ToolResult) for entry in news):
                self.end = await self._limit_reached()

    async def _follow_mode(self) -> None:
        mode = self._turn.session.mode

        def has_changed(session: SessionState) -> bool:
            return session.mode != mode

        while True:
            await self._turn.wait_until(has_changed)
            mode = self._turn.session.mode
            await self._conversation.set_mode(mode)

    async def _read_steers(self) -> None:
        turn = self._turn
        while True:
            await turn.wait_until(_is_steered)
            async with self._recorder.holding_still(), self._telling:
                known = len(turn.branch)
                await turn.read_inbox(only_if_steered=True)
                messages = [it for it in turn.branch[known:] if isinstance(it, ev.UserMessage)]
                takes_images = self._conversation.takes_images
                blocks = await briefing.blocks_of(turn, messages, takes_images=takes_images)
                self.untold += blocks
            self._has_news.set()

    async def _tell_news(self) -> None:
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            async with self._telling:
                blocks = list(self.untold)
                if blocks and await self._conversation.steer(blocks):
                    del self.untold[: len(blocks)]

    def _note_denial(self, call: ToolCall, why: str) -> None:
        """ACP's refusal carries no reason, so the reason goes as a message."""
        self.denials.append(briefing.text_block(briefing.fate(call, why)))
        if why != PLAIN_DENIAL:
            self.untold.append(self.denials[-1])
            self._has_news.set()


def _is_steered(session: SessionState) -> bool:
    is_open = session.turn is not None and not session.turn.cancelled
    return is_open and any(item.delivery == "steer" for item in session.inbox)
