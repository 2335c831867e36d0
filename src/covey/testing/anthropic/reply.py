"""Writes a Messages reply."""

import json
from functools import cached_property

from covey.protocol.base import JsonObject
from covey.testing.anthropic.request import Binding
from covey.testing.playback import Encoder, Events, anthropic_error, halves
from covey.testing.request import ModelRequest
from covey.testing.rules import Rules
from covey.testing.steps import Call, Stop, StreamError, Tokens, sse

STOP_REASONS = {"length": "max_tokens", "pause": "pause_turn", "refusal": "refusal"}


class AnthropicEncoder(Encoder):
    def __init__(self, request: ModelRequest, rules: Rules, number: int, usage: Tokens) -> None:
        super().__init__(request.model, rules, number, usage)
        self._request = request
        self._done: list[JsonObject] = []
        self._open: JsonObject = {}
        self._message: JsonObject = {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": self._done,
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.input - usage.cache_read - usage.cache_write,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": usage.cache_write,
                "output_tokens": 1,
            },
        }

    @cached_property
    def _binding(self) -> Binding:
        return Binding(self._request.body)

    def begin(self) -> Events:
        yield _event("message_start", message=self._message)
        yield _event("ping")

    def text(self, delta: str) -> Events:
        if self._open.get("type") != "text":
            yield from self._start(type="text", text="")
        self._open["text"] += delta
        yield self._delta(type="text_delta", text=delta)

    def think(self, delta: str) -> Events:
        if self._open.get("type") != "thinking":
            yield from self._start(type="thinking", thinking="", signature="")
        self._open["thinking"] += delta
        yield self._delta(type="thinking_delta", thinking=delta)

    def call(self, call: Call) -> Events:
        yield from self._start(type="tool_use", id=call.id, name=call.name, input={})
        if not self._request.body.get("stream"):
            self._open["input"] = json.loads(call.arguments)
        for half in halves(call.arguments):
            yield self._delta(type="input_json_delta", partial_json=half)

    def fail(self, error: StreamError) -> Events:
        yield sse(anthropic_error(error.status, error.message), "error")

    def end(self, stop: Stop, explanation: str | None) -> Events:
        yield from self._finish()
        if stop == "pause":
            self.rules.prefill = True
        has_calls = any(block["type"] == "tool_use" for block in self._done)
        reason = (STOP_REASONS | {"end": "tool_use" if has_calls else "end_turn"}).get(stop, stop)
        self._message["stop_reason"] = reason
        self._message["usage"]["output_tokens"] = self.usage.output
        details = {"type": "refusal", "explanation": explanation} if stop == "refusal" else None
        delta = {"stop_reason": reason, "stop_sequence": None, "stop_details": details}
        yield _event("message_delta", delta=delta, usage=self._message["usage"])
        yield _event("message_stop")

    def whole(self) -> JsonObject:
        return self._message

    def _start(self, **block: object) -> Events:
        yield from self._finish()
        self._open = block
        yield _event("content_block_start", index=len(self._done), content_block=block)

    def _finish(self) -> Events:
        if not self._open:
            return
        if self._open["type"] == "thinking":
            self._open["signature"] = self._binding.sign(self._open["thinking"])
            yield self._delta(type="signature_delta", signature=self._open["signature"])
        yield _event("content_block_stop", index=len(self._done))
        self._done.append(self._open)
        self._open = {}

    def _delta(self, **delta: object) -> str:
        return _event("content_block_delta", index=len(self._done), delta=delta)


def _event(kind: str, **fields: object) -> str:
    return sse({"type": kind, **fields}, kind)
