"""`covey run` at work: send the request, follow the session until it is idle, and report."""

import asyncio
import os
import sys
from contextlib import aclosing, closing

import click
from msgspec.structs import replace

from covey.cli.asking import Asker
from covey.cli.embedded import with_host
from covey.cli.family import Family
from covey.cli.group import FAILED, INTERRUPTED, WRONG_USAGE
from covey.cli.keyboard import Keyboard
from covey.cli.model_choice import ensure_default_model
from covey.cli.output import complain, one_line, say
from covey.cli.progress import wording
from covey.cli.progress.plain import JsonLines, PlainView
from covey.cli.progress.view import View
from covey.cli.run_request import RunRequest, latest_reply, outcome_of_command, reply_to
from covey.cli.signals import calling_on_stop
from covey.client.client import Client
from covey.client.links import LinkCorrector
from covey.client.scope import Scope
from covey.host.host import Host
from covey.protocol import events as ev
from covey.protocol import frames
from covey.protocol.errors import CoveyError
from covey.protocol.methods.inbox import InboxRemove
from covey.protocol.methods.sessions import (
    SessionCancel,
    SessionCommand,
    SessionGet,
    SessionHistory,
    SessionReply,
)
from covey.protocol.sessions import Reply, Summary


def converse(request: RunRequest, *, as_json: bool) -> int:
    """Returns the exit code."""
    keyboard = Keyboard.find()

    async def work(client: Client, host: Host) -> int:
        if request.needs_default_model:
            await ensure_default_model(client, request.folder, keyboard)
        session = await request.open_session(client)
        with closing(_view_for(session, as_json)) as view:
            conversation = Conversation(client, host, session, view, keyboard)
            reply = await conversation.hold(request)
        for job in await host.own_tasks():
            complain(f"Stopping job {job.task_id}, as this run ends: {one_line(job.command)}")
        if conversation.left_with:
            back = f"`covey attach {session.session_id}` joins it."
            complain(f"{conversation.left_with} The turn goes on in another Covey process. {back}")
            return INTERRUPTED
        # `-c` looks for sessions in this very folder, and a worktree is another one.
        again = f"covey run --session {session.session_id}" if session.worktree else "covey run -c"
        if request.worktree:
            complain(f"The work is in {session.cwd}. `{again} /worktree` shows it.")
        return _report(reply, view, f"`{again}` goes on from here.")

    return with_host(work, can_ask=keyboard is not None)


class Conversation:
    def __init__(
        self, client: Client, host: Host, session: Summary, view: View, keyboard: Keyboard | None
    ) -> None:
        self.left_with: str | None = None
        """What to tell the person, if they stopped while it only followed another's turn."""
        self._client = client
        self._host = host
        self._id = session.session_id
        self._view = view
        self._family = Family(client, session)
        self._links = LinkCorrector(client)
        self._asker = Asker(client, view, keyboard)
        self._stop = asyncio.Event()
        self._shown = session.seq, session.status
        self._submitted_at: int | None = None
        self._has_ended = asyncio.Event()

    async def hold(self, request: RunRequest) -> Reply:
        with calling_on_stop(self._stop.set):
            command = await request.as_command(self._client, self._id)
            before = await self._client.call(SessionHistory(self._id, limit=1))
            self._shown = before.session.seq, before.session.status
            async with Scope() as scope:
                scope.start(self._follow(before.cursor))
                scope.start(self._asker.run())
                if command:
                    await self._run_command(command, scope)
                    input_id = None
                else:
                    input_id = await request.submit(self._client, before.session)
                scope.start(self._cancel_on_stop(input_id))
                if before.session.status != "idle" and await self._host.runs_elsewhere(self._id):
                    self._view.show_aside("Following a turn that another Covey process runs.")
                self._submitted_at = (await self._client.call(SessionGet(self._id))).seq
                self._check_for_end()
                await self._has_ended.wait()
        with self._view.paused():
            self._asker.tell_of_acceptances()
        if self._stop.is_set():
            return Reply("cancelled", "")
        if command:
            reply = await outcome_of_command(self._client, before.session)
        elif input_id is None:
            reply = await latest_reply(self._client, self._id)
        else:
            reply = await reply_to(self._client, self._id, input_id)
        return replace(reply, text=await self._links.correct_text(self._id, reply.text))

    async def _run_command(self, command: SessionCommand, scope: Scope) -> None:
        async def abort_on_stop() -> None:
            await self._stop.wait()
            raise click.Abort

        guard = scope.start(abort_on_stop())
        if text := (await self._client.call(command)).text:
            (self._view.show_aside if isinstance(self._view, JsonLines) else say)(text)
        guard.cancel()

    async def _follow(self, since: str) -> None:
        async with aclosing(self._family.frames(since)) as stream:
            async for frame in stream:
                if self._has_ended.is_set():
                    return
                is_for_a_person = not isinstance(self._view, JsonLines)
                shown = await self._links.correct(frame) if is_for_a_person else frame
                if event := self._show(shown):
                    status = self._shown[1]
                    if event.type == ev.StatusChanged.TYPE:
                        status = event.expect(ev.StatusChanged).status
                    self._shown = event.seq, status
                    self._check_for_end()

    def _check_for_end(self) -> None:
        """The end is the first idle moment that is not from before the request."""
        seq, status = self._shown
        if self._submitted_at is not None and seq >= self._submitted_at and status == "idle":
            self._has_ended.set()

    def _show(self, frame: frames.FramePayload) -> ev.Event | None:
        """Pass a frame on to whom it concerns. Returns the session's event, if it held one."""
        session_id = getattr(frame, "session_id", self._id)
        if isinstance(frame, frames.SessionEvent):
            self._view.count(frame.event)
        match frame:
            case frames.ApprovalRequested(ask=ask) | frames.QuestionRequested(ask=ask):
                child = None if session_id == self._id else self._family.name_of(session_id)
                self._asker.add(ask, child)
            case frames.ApprovalResolved() | frames.QuestionResolved():
                self._asker.withdraw(frame.ask_id)
            case _ if session_id != self._id:
                if news := wording.news_of_child(frame):
                    self._view.show_aside(f"{self._family.name_of(session_id)}: {news}")
            case frames.SessionEvent(event=event):
                self._view.show_event(event)
                return event
            case frames.SessionDelta():
                self._view.show_delta(frame)
            case frames.SessionRemoved():
                raise CoveyError("conflict", "The session was deleted.")
            case frames.HostStorage(error=str(error)):
                raise CoveyError("storage", error)
        return None

    async def _cancel_on_stop(self, input_id: str | None) -> None:
        await self._stop.wait()
        if await self._host.runs_elsewhere(self._id):
            self.left_with = await self._withdraw(input_id)
            if self.left_with:
                self._has_ended.set()
                return
        session = await self._client.call(SessionCancel(self._id))
        if session.status != "idle":
            # Another process runs it, and is frozen or was prompted again. The stop is committed.
            raise click.Abort

    async def _withdraw(self, input_id: str | None) -> str | None:
        """Take back a prompt that still waits. None if the open turn is that very prompt's."""
        if input_id is None:
            return "Stopped following."
        try:
            await self._client.call(InboxRemove(self._id, input_id))
        except CoveyError as error:
            if error.code != "not-found":
                raise
            is_answered = (await self._client.call(SessionReply(self._id, input_id))).reply
            return "Stopped following." if is_answered else None
        return "Your prompt had not begun, and is withdrawn."


def _view_for(session: Summary, as_json: bool) -> View:
    if as_json:
        return JsonLines(session.session_id)
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        from covey.cli.progress.terminal import TerminalView

        return TerminalView(session)
    return PlainView(session)


def _report(reply: Reply, view: View, how_to_go_on: str) -> int:
    if reply.outcome == "completed":
        if reply.text and not view.has_printed(reply.text):
            say(reply.text.removesuffix("\n"))
        return 0
    if reply.outcome == "cancelled":
        complain(f"Stopped. {how_to_go_on}")
        return INTERRUPTED
    complain(reply.error.message if reply.error else f"The turn ended as {reply.outcome}.")
    if reply.outcome == "limit":
        complain(how_to_go_on)
    return WRONG_USAGE if reply.error and reply.error.kind == "setup" else FAILED
