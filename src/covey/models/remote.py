"""A model behind an HTTP API."""

import time
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from covey.models.adapter import Adapter, BodyBuilder
from covey.models.anthropic import AnthropicAdapter
from covey.models.assembly import Assembly
from covey.models.effort import Level, nearest_level
from covey.models.estimate import BYTES_PER_TOKEN, text_tokens, tokens_from_last_count
from covey.models.facts import ModelFacts
from covey.models.history import History
from covey.models.http import ProviderHttp, UnreachableError
from covey.models.interface import ModelError, ReplyListener
from covey.models.openai_chat import ChatAdapter
from covey.models.openai_responses import ResponsesAdapter
from covey.models.output_cap import OutputCap
from covey.models.quirks import Quirks, blind_guesses, guesses
from covey.models.rejections import Rejection, explain, quote
from covey.models.streaming import ReplyStream
from covey.protocol.base import Effort, ModelProtocol, now
from covey.protocol.content import Usage
from covey.protocol.events import AssistantMessage, Entry, Timing
from covey.protocol.images import LoadImages

ADAPTERS: dict[ModelProtocol, type[Adapter]] = {
    "openai-chat": ChatAdapter,
    "openai-responses": ResponsesAdapter,
    "anthropic": AnthropicAdapter,
}

_CAP_CORRECTIONS = 2
_QUIRK_CORRECTIONS = 16
_LONG_REPLY_TOKENS = 32_000
# No window is smaller, so a lower count comes from a server that does not really count.
_SMALLEST_WINDOW = 256
_ROOM_TO_WORK = 6_000
"""The tokens needed beside the system prompt and tools.

With fewer, one file starts a compaction.
"""
_OUT_OF_SERVICE = ("network_error", "insufficient_system_resource")
"""Finish reasons that blame the provider and not the reply."""
_LARGER_WINDOW = {
    "ollama": "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more",
    "llamacpp": "start llama-server with --ctx-size 32768 or more",
}


class RemoteModel:
    def __init__(
        self,
        http: ProviderHttp,
        facts: ModelFacts,
        model: str,
        session_id: str,
        load_images: LoadImages,
    ) -> None:
        self._http = http
        self._provider = facts.provider
        self._model = model
        self._facts = facts
        self._session_id = session_id
        self._load_images = load_images
        self._history = History(self._provider, model)
        self._body = self._builder(facts.quirks)
        self._url = self._provider.url(self._body.adapter.PATH)
        self._cap = OutputCap(facts, self._history, self._body.adapter.default_cap)
        self._warned_of_truncation = False

    @property
    def identity(self) -> object:
        return self._provider, self._model

    def window(self, branch: Sequence[Entry]) -> int | None:
        self._history.extend(branch)
        known = self._facts.prompt_limit or self._history.logged_window
        return min(filter(None, [self._cap.stated_window, known]), default=None)

    def tokens(self, branch: Sequence[Entry]) -> int:
        self._history.extend(branch)
        return self._history.tokens

    def forecast(self, branch: Sequence[Entry]) -> Usage:
        prompt = self._prompt_tokens(branch)
        reply = min(self._cap.current or _LONG_REPLY_TOKENS, _LONG_REPLY_TOKENS)
        usage = Usage(prompt, reply, cache_write_tokens=prompt)
        return replace(usage, cost=self._facts.cost(usage))

    async def request_body(self, branch: Sequence[Entry], effort: Effort) -> bytes:
        await self._prepare(branch)
        return b"".join(self._build(self._body, effort))

    async def reply(
        self, branch: Sequence[Entry], effort: Effort, listener: ReplyListener
    ) -> AssistantMessage:
        await self._prepare(branch)
        started_at, start = now(), time.monotonic()
        reply = Assembly(listener)
        try:
            await self._ask(effort, reply)
            blocks = reply.blocks(self._provider.protocol)
            self._require_whole(reply, is_empty=not blocks)
        except ModelError as error:
            error.usage = await self._wasted_on(reply, branch)
            raise
        first_token = reply.first_token_at
        timing = Timing(
            started_at=started_at,
            first_token_ms=None if first_token is None else round((first_token - start) * 1000),
            total_ms=round((time.monotonic() - start) * 1000),
        )
        await self._facts.wait_for_lookups()
        for warning in self._warnings(reply.usage.input_tokens):
            if warning not in self._history.warnings:
                listener.warning(warning)
        return AssistantMessage(
            model=f"{self._provider.name}/{self._model}",
            blocks=blocks,
            stop=reply.stop or "end",
            usage=replace(reply.usage, cost=self._facts.cost(reply.usage)),
            context_window=self._facts.prompt_limit,
            timing=timing,
            context_tokens=None if reply.usage.input_tokens else self._history.tokens,
            explanation=reply.explanation,
        )

    def _prompt_tokens(self, branch: Sequence[Entry]) -> int:
        estimate = self.tokens(branch)  # it errs on the high side
        return min(estimate, tokens_from_last_count(branch) or estimate)

    async def _wasted_on(self, reply: Assembly, branch: Sequence[Entry]) -> Usage | None:
        """Most providers count only at the end, so what they have not told is estimated."""
        usage = reply.usage
        if not (reply.deltas or usage.output_tokens):
            return None
        if not usage.input_tokens:
            prompt = self._prompt_tokens(branch)
            earlier = (it.usage for it in reversed(branch) if isinstance(it, AssistantMessage))
            cached = next(earlier, Usage()).cache_read_tokens
            usage = Usage(prompt, cache_read_tokens=min(cached, prompt))
        written = sum(part.size for part in reply.parts) // BYTES_PER_TOKEN
        usage = replace(usage, output_tokens=max(usage.output_tokens, written))
        await self._facts.wait_for_lookups()
        return replace(usage, cost=self._facts.cost(usage))

    async def _prepare(self, branch: Sequence[Entry]) -> None:
        self._history.extend(branch)
        await self._history.load_images(self._load_images)
        if self._body.adapter.NEEDS_LISTING and not self._facts.config.max_output_tokens:
            self._facts.look_up_listing(for_cap=True)
            await self._facts.wait_for_listing()
        if self._body.adapter.quirks != self._facts.quirks:
            self._body = self._builder(self._facts.quirks)

    def _builder(self, quirks: Quirks) -> BodyBuilder:
        adapter = ADAPTERS[self._provider.protocol](self._provider, self._model, quirks)
        return BodyBuilder(adapter, self._history, self._session_id)

    def _level(self, adapter: Adapter, effort: Effort) -> Level | None:
        missing = adapter.quirks.missing_levels | self._facts.listed.missing_levels
        return nearest_level(effort, set(adapter.levels) - missing)

    def _build(self, body: BodyBuilder, effort: Effort) -> list[bytes]:
        return body.build(self._level(body.adapter, effort), self._cap.current)

    async def _ask(self, effort: Effort, reply: Assembly) -> None:
        """A request that was refused only for its form is mended and sent again at once."""
        known = self._body.adapter.quirks
        cap_changes = form_changes = 0
        while True:
            cap = self._cap.current
            sent = self._build(self._body, effort)
            try:
                await self._stream(sent, reply)
            except Rejection as rejection:
                error = self._explain(rejection)
                is_unexplained = error.kind == "refused" and rejection.is_bad_request
                if reply.parts:
                    raise _paid_if_begun(error, reply) from None
                if cap_changes < _CAP_CORRECTIONS and self._cap.learn(rejection, cap):
                    cap_changes += 1
                elif form_changes < _QUIRK_CORRECTIONS and self._mend(
                    rejection, sent, effort, blindly=is_unexplained
                ):
                    form_changes += 1
                elif not (is_unexplained and self._cap.be_cautious()):
                    raise error from None
                reply.start_over()
            else:
                # Only a guess that has worked is kept, and passed on to other sessions.
                if self._body.adapter.quirks != known:
                    self._facts.quirks = self._body.adapter.quirks
                return
            finally:
                reply.show("")

    def _mend(
        self, rejection: Rejection, sent: list[bytes], effort: Effort, *, blindly: bool
    ) -> bool:
        """Adopt the first guess at the server's quirks that makes the request a different one."""
        adapter, tools = self._body.adapter, self._history.setup.tools
        candidates = [*guesses(adapter.quirks, rejection, self._level(adapter, effort), tools)]
        if blindly:
            candidates += blind_guesses(adapter.quirks, rejection, self._history)
        for quirks in candidates:
            body = self._builder(quirks)
            if b"".join(self._build(body, effort)) != b"".join(sent):
                self._body = body
                return True
        return False

    async def _stream(self, body: Sequence[bytes], reply: Assembly) -> None:
        try:
            async with self._http.request(self._provider, self._url, body) as response:
                self._facts.look_up_listing()
                self._facts.look_up_price()
                stream = ReplyStream(self._provider, reply, self._body.adapter.reader(reply))
                await stream.read(response.content)
        except UnreachableError as error:
            if self._provider.base_url in self._http.reached:
                raise ModelError("transient", error.message, reason="outage") from None
            raise
        except ModelError as error:
            raise _paid_if_begun(error, reply) from None

    def _explain(self, rejection: Rejection) -> ModelError:
        return explain(rejection, self._provider, self._model, with_images=self._history.images > 0)

    def _require_whole(self, reply: Assembly, *, is_empty: bool) -> None:
        name = self._provider.name
        if reply.broken_by:
            word = quote(reply.broken_by, self._provider)
            message = f"The reply from {name} was broken off ({word})."
            is_outage = word in _OUT_OF_SERVICE and not reply.deltas
            raise ModelError("transient", message, reason="outage" if is_outage else "bad-reply")
        if reply.lost_its_calls:
            raise ModelError(
                "transient", f"The reply from {name} lacks the call that it announced."
            )
        if is_empty and reply.stop == "length" and reply.usage.output_tokens <= 1:
            raise ModelError("overflow", "The model's context window has no room for a reply.")

    def _warnings(self, counted: int) -> Iterator[str]:
        name, history, listed = self._provider.name, self._history, self._facts.listed
        for tool in self._body.adapter.quirks.names_of_omitted(history.setup.tools):
            yield f"The provider {name} refuses the tool {tool}, so the model does not have it."

        remedy = _LARGER_WINDOW.get(listed.loaded_by or "")
        if remedy and listed.window and listed.window < text_tokens(history.setup) + _ROOM_TO_WORK:
            yield (
                f"The model has a context window of only {listed.window:,} tokens, which leaves "
                f"too little room beside the instructions and tools: {remedy}."
            )

        sent = history.text_tokens
        if not self._warned_of_truncation and _SMALLEST_WINDOW <= counted < sent * 0.55:
            self._warned_of_truncation = True
            yield (
                f"The provider {name} read only {counted:,} of about {sent:,} tokens, so the model "
                "may have missed its instructions and tools: give it a larger context window "
                f"({remedy or 'if it is Ollama, ' + _LARGER_WINDOW['ollama']})."
            )


def _paid_if_begun(error: ModelError, reply: Assembly) -> ModelError:
    if reply.deltas:
        error.reason = "bad-reply"
    return error
