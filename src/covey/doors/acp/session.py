"""A session that is open in the editor: following its log, prompting it and stopping it."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field

from acp import RequestError
from acp.schema import StopReason

from covey.client.client import Client
from covey.client.links import LinkCorrector
from covey.doors.acp.editor import INTERNAL_ERROR, Editor
from covey.doors.acp.header import Header
from covey.doors.acp.options import update_for
from covey.doors.acp.transcript import Transcript
from covey.protocol import events as ev
from covey.protocol.errors import CoveyError
from covey.protocol.methods import sessions as api
from covey.protocol.methods.inbox import InboxRemove
from covey.protocol.methods.team import TeamGet
from covey.protocol.sessions import Reply

_COMMAND = re.compile(r"/(?P<name>\S+)\s*(?P<args>.*)", re.DOTALL)


@dataclass(eq=False)
class _Prompt:
    """A `session/prompt` that has not been answered."""

    text: str
    input_id: str | None = None
    is_cancelled: bool = False
    due_at: int | None = None
    """The `seq` up to which the editor must have seen the log before the answer."""
    is_due: asyncio.Event = field(default_factory=asyncio.Event)


class OpenSession:
    def __init__(self, client: Client, editor: Editor, header: Header) -> None:
        summary = header.summary
        self.id = summary.session_id
        self.header = header
        self.transcript = Transcript(editor, self.id, summary.cwd)
        self.links = LinkCorrector(client)
        self.is_idle = summary.status == "idle"
        self._client = client
        self._editor = editor
        self._seq = summary.seq
        self._prompts: list[_Prompt] = []
        self._in_order = asyncio.Lock()
        """Keeps a cancel from overtaking the prompt before it, or hitting the one after it."""

    @property
    def is_prompting(self) -> bool:
        return bool(self._prompts)

    async def replay(self) -> None:
        """Show the whole branch."""
        latest = await self._client.call(api.SessionHistory(self.id, limit=1000))
        pages = [latest]
        while pages[-1].has_more:
            before = pages[-1].events[0].seq
            pages.append(await self._client.call(api.SessionHistory(self.id, before, 1000)))
        while pages:
            for event in pages.pop().events:
                shown = await self.links.correct_event(self.id, event)
                self.transcript.show(shown.seq, shown.decode())
                self._editor.flush()
                await self._editor.keep_up()
        self._seq, self.is_idle = latest.session.seq, latest.session.status == "idle"

    async def catch_up(self) -> None:
        """Show what was logged while the stream did not name this session."""
        summary = await self._client.call(api.SessionGet(self.id))
        while self._seq < summary.seq:
            for event in (await self._client.call(api.SessionLog(self.id, self._seq))).events:
                self.show_event(await self.links.correct_event(self.id, event))
        self.header.show(summary)
        for member in (await self._client.call(TeamGet(self.id))).members:
            self.header.count(member.session)

    def show_event(self, event: ev.Event) -> None:
        if event.seq <= self._seq:
            return
        self._seq = event.seq
        payload = event.decode()
        if isinstance(payload, ev.StatusChanged):
            self.is_idle = payload.status == "idle"
        self.transcript.show(event.seq, payload)
        self._release_prompts()

    async def choose(self, option: str, value: str | bool) -> None:
        self.header.show(await self._client.call(update_for(self.id, option, value)))

    async def prompt(self, request: api.SessionPrompt) -> StopReason:
        """Returns once the session is idle, and the editor has been sent all that led there."""
        prompt = _Prompt(request.text)
        try:
            async with self._in_order:
                self._prompts.append(prompt)
                command = await self._command_in(request)
                if command is None:
                    prompt.input_id = await self._submit(request)
            if command:
                return await self._run_command(command, prompt)
            return self._stop_reason(await self._reply_to(prompt))
        except asyncio.CancelledError:
            # The editor withdrew the request. If it has left instead, the host interrupts the turn.
            if prompt in self._prompts and not self._editor.is_gone:
                await self.cancel()
            raise
        finally:
            with suppress(ValueError):
                self._prompts.remove(prompt)

    async def cancel(self) -> None:
        """Prompts that had not been read are withdrawn, as the editor shows them cancelled."""
        async with self._in_order:
            prompts = list(self._prompts)
            summary = await self._client.call(api.SessionCancel(self.id))
            for prompt in prompts:
                prompt.is_cancelled, prompt.due_at = True, summary.seq
                if prompt.input_id:
                    await self._withdraw(prompt.input_id, prompt.text)
            self._release_prompts()

    def abandon(self) -> None:
        """The session was closed or deleted, so no more of its log will come."""
        for prompt in self._prompts:
            prompt.is_cancelled = True
            prompt.is_due.set()

    async def _command_in(self, request: api.SessionPrompt) -> api.SessionCommand | None:
        """What only looks like a command, such as `/etc/hosts is wrong`, is for the model."""
        found = _COMMAND.fullmatch(request.text.strip())
        if found is None:
            return None
        commands = (await self._client.call(api.SessionCommands(self.id))).commands
        self.header.offer(commands)
        if not any(command.name == found["name"] for command in commands):
            return None
        return api.SessionCommand(self.id, found["name"], found["args"])

    async def _run_command(self, command: api.SessionCommand, prompt: _Prompt) -> StopReason:
        was_idle = self.is_idle
        self.transcript.say((await self._client.call(command)).text)
        if was_idle and not prompt.is_cancelled:  # The command may have started a turn.
            await self._until_idle(prompt)
        return "cancelled" if prompt.is_cancelled else "end_turn"

    async def _submit(self, request: api.SessionPrompt) -> str:
        self.transcript.expect_typed(request.text)
        try:
            return (await self._client.call(request)).input_id
        except CoveyError:
            self.transcript.forget_typed(request.text)
            raise

    async def _withdraw(self, input_id: str, text: str) -> None:
        try:
            await self._client.call(InboxRemove(self.id, input_id))
            self.transcript.forget_typed(text)
        except CoveyError as error:
            if error.code != "not-found":
                raise

    async def _reply_to(self, prompt: _Prompt) -> Reply:
        assert prompt.input_id
        try:
            while not prompt.is_cancelled:
                await self._until_idle(prompt)
                state = await self._client.call(api.SessionReply(self.id, prompt.input_id))
                if state.reply and not prompt.is_cancelled:
                    return state.reply
        except CoveyError as error:
            if error.code != "not-found":
                raise
        return Reply("cancelled", "")

    async def _until_idle(self, prompt: _Prompt) -> None:
        prompt.is_due.clear()
        summary = await self._client.call(api.SessionGet(self.id))
        prompt.due_at = summary.seq
        self._release_prompts()
        await prompt.is_due.wait()
        prompt.due_at = None

    def _release_prompts(self) -> None:
        for prompt in self._prompts:
            has_seen_enough = prompt.due_at is not None and self._seq >= prompt.due_at
            if has_seen_enough and (self.is_idle or prompt.is_cancelled):
                prompt.is_due.set()

    def _stop_reason(self, reply: Reply) -> StopReason:
        match reply.outcome, self.transcript.last_stop:
            case "completed", _:
                return "end_turn"
            case "cancelled" | "deleted", _:
                return "cancelled"
            case "limit", "length":
                return "max_tokens"
            case "limit", _:
                return "max_turn_requests"
            case "failed", "refusal":
                return "refusal"
        message = reply.error.message if reply.error else f"The turn was {reply.outcome}."
        if self.header.model is None:
            message += " In the editor, pick a model or send /model PROVIDER/MODEL."
        kind = reply.error.kind if reply.error else None
        raise RequestError(INTERNAL_ERROR, message, {"outcome": reply.outcome, "kind": kind})
