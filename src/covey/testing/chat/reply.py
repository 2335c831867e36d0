"""Writes a Chat Completions reply."""

from dataclasses import replace

from covey.protocol.base import JsonObject
from covey.testing.checks import seal
from covey.testing.playback import Encoder, Events, halves
from covey.testing.request import ModelRequest
from covey.testing.rules import Rules
from covey.testing.steps import Call, Stop, StreamError, Tokens, sse


class ChatEncoder(Encoder):
    def __init__(self, request: ModelRequest, rules: Rules, number: int, usage: Tokens) -> None:
        if rules.dialect == "ollama":
            usage = replace(usage, input=min(usage.input, rules.context_window))
        super().__init__(request.model, rules, number, usage)
        self._wants_usage = (request.body.get("stream_options") or {}).get("include_usage")
        self._text = ""
        self._unsigned_reasoning = ""
        self._calls: list[JsonObject] = []
        self._finish_reason = "stop"

    def begin(self) -> Events:
        if self.rules.dialect == "deepseek":
            yield self._delta({"role": "assistant", "content": None, "reasoning_content": ""})
        else:
            yield self._delta({"role": "assistant", "content": ""})

    def text(self, delta: str) -> Events:
        yield from self._sign_reasoning()
        self._text += delta
        yield self._delta({"content": delta})

    def think(self, delta: str) -> Events:
        match self.rules.dialect:
            case "openrouter":
                self._unsigned_reasoning += delta
                yield self._delta({"reasoning": delta, "reasoning_details": [_detail(text=delta)]})
            case "mistral":
                thinking = {"type": "thinking", "thinking": [{"type": "text", "text": delta}]}
                yield self._delta({"content": [thinking]})
            case "ollama":
                yield self._delta({"reasoning": delta})
            case _:
                yield self._delta({"reasoning_content": delta})

    def call(self, call: Call) -> Events:
        yield from self._sign_reasoning()
        index = len(self._calls)
        function = {"name": call.name, "arguments": call.arguments}
        whole = {"id": call.id, "type": "function", "function": function}
        self._calls.append(whole)
        pieces: list[JsonObject]
        if self.rules.dialect == "gemini":
            signature = {"extra_content": {"google": {"thought_signature": seal(call.name)}}}
            pieces = [whole, signature] if index == 0 else [whole]
        else:
            pieces = [{**whole, "index": index, "function": {**function, "arguments": ""}}]
            pieces += [
                {"index": index, "function": {"arguments": h}} for h in halves(call.arguments)
            ]
        for piece in pieces:
            yield self._delta({"tool_calls": [piece]})

    def fail(self, error: StreamError) -> Events:
        yield self._chunk(choices=[], error={"code": error.status, "message": error.message})

    def end(self, stop: Stop, explanation: str | None) -> Events:
        yield from self._sign_reasoning()
        ordinary = "tool_calls" if self._calls and self.rules.dialect != "gemini" else "stop"
        self._finish_reason = {"end": ordinary, "pause": ordinary, "refusal": "content_filter"}.get(
            stop, stop
        )
        yield self._delta({}, self._finish_reason)
        if self._wants_usage:
            yield self._chunk(choices=[], usage=self._usage())
        yield "data: [DONE]\n\n"

    def whole(self) -> JsonObject:
        message: JsonObject = {"role": "assistant", "content": self._text}
        if self._calls:
            message["tool_calls"] = self._calls
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        return {**self._head("chat.completion"), "choices": [choice], "usage": self._usage()}

    def _sign_reasoning(self) -> Events:
        if text := self._unsigned_reasoning:
            self._unsigned_reasoning = ""
            yield self._delta({"reasoning_details": [_detail(signature=seal(text))]})

    def _usage(self) -> JsonObject:
        tokens = self.usage
        usage: JsonObject = {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
        }
        if self.rules.dialect == "deepseek":
            usage["prompt_cache_hit_tokens"] = tokens.cache_read
            usage["prompt_cache_miss_tokens"] = tokens.input - tokens.cache_read
        else:
            usage["prompt_tokens_details"] = {
                "cached_tokens": tokens.cache_read,
                "cache_write_tokens": tokens.cache_write,
            }
        return usage

    def _delta(self, delta: JsonObject, finish_reason: str | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: object) -> str:
        return sse({**self._head("chat.completion.chunk"), **fields})

    def _head(self, kind: str) -> JsonObject:
        return {"id": f"chatcmpl-{self.number}", "object": kind, "created": 0, "model": self.model}


def _detail(**fields: str) -> JsonObject:
    return {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, **fields}
