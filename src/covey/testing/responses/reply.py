"""Writes a Responses reply."""

from itertools import count

from covey.protocol.base import JsonObject
from covey.testing.checks import seal
from covey.testing.playback import Encoder, Events, halves
from covey.testing.request import ModelRequest
from covey.testing.responses.request import AFTER_REASONING, ENCRYPTED_REASONING, ID_PREFIXES
from covey.testing.rules import Rules
from covey.testing.steps import Call, Stop, StreamError, Tokens, sse


class ResponsesEncoder(Encoder):
    def __init__(self, request: ModelRequest, rules: Rules, number: int, usage: Tokens) -> None:
        super().__init__(request.model, rules, number, usage)
        self._encrypts = ENCRYPTED_REASONING in (request.body.get("include") or [])
        self._sequence = count()
        self._done: list[JsonObject] = []
        self._open: JsonObject = {}
        self._text = ""
        self._response: JsonObject = {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 0,
            "model": self.model,
            "status": "in_progress",
            "output": self._done,
        }

    def begin(self) -> Events:
        yield self._event("response.created", response=self._response)

    def text(self, delta: str) -> Events:
        if self._open.get("type") != "message":
            yield from self._start("message", role="assistant", status="in_progress", content=[])
            yield self._item_event("content_part.added", content_index=0, part=_output_text(""))
        self._text += delta
        yield self._item_event("output_text.delta", content_index=0, delta=delta)

    def think(self, delta: str) -> Events:
        if self._open.get("type") != "reasoning":
            yield from self._start("reasoning", summary=[])
        if delta:
            self._text += delta
            yield self._item_event("reasoning_summary_text.delta", summary_index=0, delta=delta)

    def call(self, call: Call) -> Events:
        namespace, _, name = call.name.rpartition(".")
        names = {"namespace": namespace, "name": name} if namespace else {"name": name}
        yield from self._start("function_call", call_id=call.id, arguments="", **names)
        self._text = call.arguments
        for half in halves(call.arguments):
            yield self._item_event("function_call_arguments.delta", delta=half)

    def fail(self, error: StreamError) -> Events:
        other = "server_error" if error.status >= 500 else "invalid_prompt"
        code = "rate_limit_exceeded" if error.status == 429 else other
        self._response.update(status="failed", error={"code": code, "message": error.message})
        yield self._event("response.failed", response=self._response)

    def end(self, stop: Stop, explanation: str | None) -> Events:
        yield from self._finish()
        tokens = self.usage
        reasons = {"length": "max_output_tokens", "refusal": "content_filter"}
        reason = None if stop in ("end", "pause") else reasons.get(stop, stop)
        self._response.update(
            status="incomplete" if reason else "completed",
            incomplete_details={"reason": reason} if reason else None,
            usage={
                "input_tokens": tokens.input,
                "input_tokens_details": {
                    "cached_tokens": tokens.cache_read,
                    "cache_write_tokens": tokens.cache_write,
                },
                "output_tokens": tokens.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": tokens.input + tokens.output,
            },
        )
        yield self._event(f"response.{self._response['status']}", response=self._response)

    def whole(self) -> JsonObject:
        return self._response

    def _start(self, kind: str, **fields: object) -> Events:
        yield from self._finish()
        item_id = f"{ID_PREFIXES[kind]}_{self.number}_{len(self._done)}"
        if self._done and self._done[-1]["type"] == "reasoning":
            item_id += AFTER_REASONING + self._done[-1]["id"]
        self._open = {"type": kind, "id": item_id, **fields}
        yield self._item_event("output_item.added", item=self._open)

    def _finish(self) -> Events:
        item, text = self._open, self._text
        match item.get("type"):
            case "message":
                item.update(status="completed", content=[_output_text(text)])
                yield self._item_event("output_text.done", content_index=0, text=text)
            case "function_call":
                item.update(status="completed", arguments=text)
                yield self._item_event("function_call_arguments.done", arguments=text)
            case "reasoning":
                item["summary"] = [{"type": "summary_text", "text": text}] if text else []
                if self._encrypts:
                    item["encrypted_content"] = f"{item['id']}.{seal(item['id'])}"
            case _:
                return
        yield self._item_event("output_item.done", item=item)
        self._done.append(item)
        self._open, self._text = {}, ""

    def _item_event(self, name: str, **fields: object) -> str:
        place = {"output_index": len(self._done), "item_id": self._open["id"]}
        return self._event(f"response.{name}", **place, **fields)

    def _event(self, kind: str, **fields: object) -> str:
        return sse({"type": kind, "sequence_number": next(self._sequence), **fields}, kind)


def _output_text(text: str) -> JsonObject:
    return {"type": "output_text", "text": text, "annotations": []}
