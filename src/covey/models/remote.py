"""A model behind an HTTP API."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from covey.models.adapter import Adapter, BodyBuilder
from covey.models.anthropic import AnthropicAdapter
from covey.models.assembly import Assembly
from covey.models.catalog import Provider
from covey.models.facts import ModelFacts
from covey.models.history import History
from covey.models.interface import ModelError, ReplyListener
from covey.models.openai_chat import ChatAdapter
from covey.models.openai_responses import ResponsesAdapter
from covey.models.output_cap import OutputCap
from covey.models.rejections import Rejection, explain
from covey.models.streaming import ReplyStream
from covey.models.transport import Transport, UnreachableError
from covey.protocol.base import Effort, ModelProtocol, now
from covey.protocol.content import Usage
from covey.protocol.events import AssistantMessage, Entry, Timing

ADAPTERS: dict[ModelProtocol, type[Adapter]] = {
    "openai-chat": ChatAdapter,
    "openai-responses": ResponsesAdapter,
    "anthropic": AnthropicAdapter,
}

_CAP_CORRECTIONS = 2
_LONG_REPLY_TOKENS = 32_000
# No window is smaller, so a lower count comes from a server that does not really count.
_SMALLEST_WINDOW = 256


class RemoteModel:
    def __init__(
        self, transport: Transport, provider: Provider, model: str, facts: ModelFacts
    ) -> None:
        self._transport = transport
        self._provider = provider
        self._model = model
        self._facts = facts
        self._adapter = ADAPTERS[provider.protocol](provider, model)
        self._url = provider.url(self._adapter.PATH)
        self._history = History(provider, model)
        self._body = BodyBuilder(self._adapter, self._history)
        configured_cap = provider.model_config(model).max_output_tokens
        self._cap = OutputCap(configured_cap or self._adapter.default_cap)
        self._warned_of_truncation = False

    @property
    def identity(self) -> object:
        return self._provider, self._model

    def window(self, branch: Sequence[Entry]) -> int | None:
        self._history.extend(branch)
        return self._cap.stated_window or self._facts.window or self._history.logged_window

    def tokens(self, branch: Sequence[Entry]) -> int:
        self._history.extend(branch)
        return self._history.tokens

    def forecast(self, branch: Sequence[Entry]) -> Usage:
        prompt = self.tokens(branch)
        reply = min(self._current_cap() or _LONG_REPLY_TOKENS, _LONG_REPLY_TOKENS)
        usage = Usage(prompt, reply, cache_write_tokens=prompt)
        return replace(usage, cost=self._facts.cost(usage))

    async def request_body(self, branch: Sequence[Entry], effort: Effort) -> bytes:
        self._history.extend(branch)
        return b"".join(self._body.build(effort, self._current_cap()))

    async def reply(
        self, branch: Sequence[Entry], effort: Effort, listener: ReplyListener
    ) -> AssistantMessage:
        self._history.extend(branch)
        started_at, start = now(), time.monotonic()
        reply = await self._ask(effort, listener)
        first_token = reply.first_token_at
        timing = Timing(
            started_at=started_at,
            first_token_ms=None if first_token is None else round((first_token - start) * 1000),
            total_ms=round((time.monotonic() - start) * 1000),
        )
        blocks = reply.blocks(self._provider.protocol)
        if not blocks:
            self._refuse_silence(reply)
        await self._facts.settle()
        self._warn_if_truncated(reply.usage.input_tokens, listener)
        return AssistantMessage(
            model=f"{self._provider.name}/{self._model}",
            blocks=blocks,
            stop=reply.stop or "end",
            usage=replace(reply.usage, cost=self._facts.cost(reply.usage)),
            context_window=self._facts.window,
            timing=timing,
            context_tokens=None if reply.usage.input_tokens else self._history.tokens,
        )

    def _current_cap(self) -> int | None:
        return self._cap.for_prompt(self._history.tokens, self._facts.window)

    async def _ask(self, effort: Effort, listener: ReplyListener) -> Assembly:
        """A request that was refused only for its output cap is sent again with a lower one."""
        corrections = 0
        while True:
            reply, cap = Assembly(listener), self._current_cap()
            try:
                await self._stream(self._body.build(effort, cap), reply)
            except Rejection as rejection:
                corrections += 1
                may_resend = corrections <= _CAP_CORRECTIONS and not reply.parts
                if not (may_resend and self._cap.learn(rejection, cap, self._history.tokens)):
                    raise _paid_if_begun(self._explain(rejection), reply) from None
            except UnreachableError as error:
                if self._provider.base_url in self._transport.reached:
                    raise ModelError("transient", error.message, reason="outage") from None
                raise
            except ModelError as error:
                raise _paid_if_begun(error, reply) from None
            else:
                return reply
            finally:
                reply.show("")

    async def _stream(self, body: Sequence[bytes], reply: Assembly) -> None:
        async with self._transport.request(self._provider, self._url, body) as response:
            self._facts.look_up()
            stream = ReplyStream(self._provider, reply, self._adapter.reader(reply))
            await stream.read(response.content)

    def _explain(self, rejection: Rejection) -> ModelError:
        return explain(rejection, self._provider, self._model, with_images=self._history.images > 0)

    def _refuse_silence(self, reply: Assembly) -> None:
        """Elsewhere, a model that has nothing to add may end its turn without a word."""
        if reply.stop == "length" and reply.usage.output_tokens <= 1:
            raise ModelError("overflow", "The model's context window has no room for a reply.")
        if reply.stop == "end" and self._provider.dialect == "deepseek":
            raise ModelError("transient", f"The reply from {self._provider.name} was empty.")

    def _warn_if_truncated(self, counted: int, listener: ReplyListener) -> None:
        sent = self._history.text_tokens
        if self._warned_of_truncation or not _SMALLEST_WINDOW <= counted < sent * 0.55:
            return
        self._warned_of_truncation = True
        listener.warning(
            f"The provider {self._provider.name} read only {counted:,} of about {sent:,} tokens, "
            "so the model may have missed its instructions and tools: give it a larger context "
            "window (for Ollama, start the server with OLLAMA_CONTEXT_LENGTH=32768 or more)."
        )


def _paid_if_begun(error: ModelError, reply: Assembly) -> ModelError:
    if reply.deltas:
        error.reason = "bad-reply"
    return error
