"""A session's entries and drafts, as the updates of its conversation."""

from contextlib import suppress

from covey.doors.acp import calls
from covey.doors.acp.editor import Editor, text_block
from covey.protocol import events as ev
from covey.protocol.base import JsonObject
from covey.protocol.content import Reasoning, Todo
from covey.protocol.drafts import REPLY, drafts_ended_by
from covey.protocol.extensions import ExtensionNotice
from covey.protocol.frames import SessionDelta
from covey.protocol.mounts import MountChanged
from covey.protocol.senders import with_heading
from covey.protocol.waits import Wait, WaitChanged, attempt_name, clock

LIVE_OUTPUT_CHARACTERS = 4_000
"""An update replaces a call's content, so each one repeats this much of its output."""

_CHUNKS = {"text": "agent_message_chunk", "reasoning": "agent_thought_chunk"}
_PLAN_STATES = {"pending": "pending", "active": "in_progress", "done": "completed"}


class Transcript:
    def __init__(self, editor: Editor, session_id: str, cwd: str) -> None:
        self.last_stop = "end"
        """Why the latest turn's last message ended."""
        self._typed: list[str] = []
        self._editor = editor
        self._session_id = session_id
        self._cwd = cwd
        self._is_own_turn = False
        self._sent = dict.fromkeys(_CHUNKS, 0)
        """How many characters of the reply under way the editor has."""
        self._held_warnings: list[str] = []
        self._open_calls: dict[str, str] = {}
        """The editor's id for each. Those of providers repeat within a session."""
        self._output: dict[str, str] = {}

    def expect_typed(self, text: str) -> None:
        """The editor shows its own prompts by itself, so this one is not to be sent back."""
        self._typed.append(text)

    def forget_typed(self, text: str) -> None:
        with suppress(ValueError):
            self._typed.remove(text)

    def id_of(self, call_id: str) -> str | None:
        return self._open_calls.get(call_id)

    def show(self, seq: int, payload: ev.Payload | None) -> None:
        match payload:
            case ev.UserMessage():
                self._show_user_message(seq, payload)
            case ev.AssistantMessage():
                self._show_assistant_message(seq, payload)
            case ev.ToolStart():
                self._update_call(payload.call_id, {"status": "in_progress"})
            case ev.ToolResult():
                self._update_call(payload.call_id, calls.outcome_of(payload, self._cwd))
                self._open_calls.pop(payload.call_id, None)
                self._output.pop(payload.call_id, None)
            case ev.TodoList():
                self.update("plan", {"entries": [_plan_entry(todo) for todo in payload.todos]})
            case ev.TurnStart():
                self.last_stop = "end"
            case ev.TurnEnd():
                self._show_end(payload)
            case _ if warning := _warning_of(payload):
                self.warn(warning)
        if payload and drafts_ended_by(payload) == REPLY:
            self._end_reply()

    def show_delta(self, delta: SessionDelta) -> None:
        if delta.kind in _CHUNKS:
            known = self._sent[delta.kind] if delta.reset else 0
            self._extend_reply(delta.kind, delta.text[known:])
        elif delta.kind == "output" and delta.call_id in self._open_calls:
            before = "" if delta.reset else self._output.get(delta.call_id, "")
            output = self._output[delta.call_id] = (before + delta.text)[-LIVE_OUTPUT_CHARACTERS:]
            self._update_call(delta.call_id, {"content": [calls.verbatim(output)]})

    def say(self, text: str) -> None:
        if text:
            self.update("agent_message_chunk", {"content": text_block(text)})

    def warn(self, text: str) -> None:
        """One that comes in mid-reply follows the reply, and marks where a void attempt ends."""
        if self._sent["text"]:
            self._held_warnings.append(text)
        elif self._editor.shows_notices:
            self.update("notice", {"severity": "warning", "title": text})
        else:
            self._quote(text)

    def update(self, kind: str, fields: JsonObject) -> None:
        self._editor.update(self._session_id, kind, fields)

    def _show_user_message(self, seq: int, message: ev.UserMessage) -> None:
        if message.sender is None and message.text in self._typed:
            self._typed.remove(message.text)
            self._is_own_turn = True
            return
        text = with_heading(message.text, message.sender)
        blocks = [text_block(text)] if text else []
        for image in message.images:
            blocks.append({"type": "image", "mimeType": image.media_type, "data": image.data})
        for file in message.files:
            resource = {"uri": calls.uri_of(file.name, self._cwd), "text": file.text}
            blocks.append({"type": "resource", "resource": resource})
        for block in blocks:
            self.update("user_message_chunk", {"messageId": str(seq), "content": block})

    def _show_assistant_message(self, seq: int, message: ev.AssistantMessage) -> None:
        self.last_stop = message.stop
        thoughts = "".join(block.text for block in message.blocks if isinstance(block, Reasoning))
        self._extend_reply("reasoning", thoughts[self._sent["reasoning"] :])
        self._extend_reply("text", message.text[self._sent["text"] :])
        for call in message.calls:
            call_id = self._open_calls[call.id] = f"{seq}-{call.id}"
            self.update("tool_call", {"toolCallId": call_id, **calls.describe(call, self._cwd)})

    def _show_end(self, end: ev.TurnEnd) -> None:
        is_in_the_response = self._is_own_turn and end.outcome != "limit"
        if end.error and not is_in_the_response:
            self.warn(end.error.message)
        self._is_own_turn = False

    def _extend_reply(self, kind: str, text: str) -> None:
        if text:
            self._sent[kind] += len(text)
            self.update(_CHUNKS[kind], {"content": text_block(text)})

    def _end_reply(self) -> None:
        self._sent = dict.fromkeys(_CHUNKS, 0)
        while self._held_warnings:
            self._quote(self._held_warnings.pop(0))

    def _quote(self, text: str) -> None:
        self.say(f"\n\n> {text}\n\n")

    def _update_call(self, call_id: str, fields: JsonObject) -> None:
        """A session that was resumed in mid-step has calls that the editor never heard of."""
        if known_as := self._open_calls.get(call_id):
            self.update("tool_call_update", {"toolCallId": known_as, **fields})


def _plan_entry(todo: Todo) -> JsonObject:
    return {"content": todo.text, "priority": "medium", "status": _PLAN_STATES[todo.state]}


def _retry_warning(retry: ev.StepRetry) -> str:
    when = f" in {retry.delay_ms / 1000:,.0f} s" if retry.delay_ms >= 2_000 else ""
    until = f" Covey keeps trying until {clock(retry.until)}." if retry.until else ""
    return f"{attempt_name(retry)} failed, so the reply starts again{when}: {retry.cause}{until}"


def _warning_of(payload: ev.Payload | None) -> str | None:
    match payload:
        case ev.StepRetry():
            return _retry_warning(payload)
        case WaitChanged(Wait(reason="queue") as wait):
            return f"{wait.headline}."
        case ev.ContextTrimmed() | ev.StepWarning():
            return payload.text
        case ExtensionNotice():
            return f"{payload.extension}: {payload.text}"
        case MountChanged(mount) if mount.error:
            return f"The MCP server {mount.server} is not in use: {mount.error}"
    return None
