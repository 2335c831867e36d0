"""`covey run` at work: send the order, follow the session until it is idle, and report."""

import asyncio
import os
import sys
from contextlib import aclosing, closing

import click

from covey.cli import INTERRUPTED
from covey.cli.asking import Asker
from covey.cli.embedded import with_client
from covey.cli.family import Family
from covey.cli.group import FAILED, WRONG_USAGE
from covey.cli.keyboard import Keyboard
from covey.cli.order import Order, latest_reply, reply_to
from covey.cli.output import complain, say
from covey.cli.progress import wording
from covey.cli.progress.json_lines import JsonLines
from covey.cli.progress.plain import PlainView
from covey.cli.progress.view import View
from covey.cli.signals import calling_on_stop
from covey.client.client import Client
from covey.client.scope import Scope
from covey.protocol import events as ev
from covey.protocol import frames
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCancel, SessionGet, SessionHistory
from covey.protocol.sessions import Reply, Summary

HOW_TO_GO_ON = "`covey run -c` goes on from here."


def converse(order: Order, *, as_json: bool) -> int:
    """Returns the exit code."""
    keyboard = Keyboard.find()

    async def work(client: Client) -> int:
        session = await order.open_session(client)
        with closing(_view_for(session, as_json)) as view:
            reply = await Conversation(client, session, view, keyboard).hold(order)
        return _report(reply, view)

    return with_client(work, can_ask=keyboard is not None)


class Conversation:
    def __init__(
        self, client: Client, session: Summary, view: View, keyboard: Keyboard | None
    ) -> None:
        self._client = client
        self._id = session.session_id
        self._view = view
        self._family = Family(client, session)
        self._asker = Asker(client, view, keyboard)
        self._stop = asyncio.Event()

    async def hold(self, order: Order) -> Reply:
        with calling_on_stop(self._stop.set):
            before = await self._client.call(SessionHistory(self._id, limit=1))
            input_id = await order.submit(self._client, before.session)
            after = await self._client.call(SessionGet(self._id))
            if after.seq > before.session.seq or after.status != "idle":
                await self._follow_until_idle(before.cursor, after)
        if self._stop.is_set():
            return Reply("cancelled", "")
        if input_id is None:
            return await latest_reply(self._client, self._id)
        return await reply_to(self._client, self._id, input_id)

    async def _follow_until_idle(self, since: str, start: Summary) -> None:
        async with Scope() as scope, aclosing(self._family.frames(since)) as stream:
            scope.start(self._asker.run())
            scope.start(self._cancel_on_stop())
            is_idle = start.status == "idle"
            async for frame in stream:
                event = self._show(frame)
                if event is None or event.seq < start.seq:
                    continue
                if event.type == ev.StatusChanged.TYPE:
                    is_idle = event.expect(ev.StatusChanged).status == "idle"
                if is_idle:
                    return

    def _show(self, frame: frames.FramePayload) -> ev.Event | None:
        """Pass a frame on to whom it concerns. Returns the session's event, if it held one."""
        session_id = getattr(frame, "session_id", self._id)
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

    async def _cancel_on_stop(self) -> None:
        await self._stop.wait()
        session = await self._client.call(SessionCancel(self._id))
        if session.status != "idle":
            # Another process runs it, and is frozen or was prompted again. The stop is committed.
            raise click.Abort


def _view_for(session: Summary, as_json: bool) -> View:
    if as_json:
        return JsonLines(session.session_id)
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        from covey.cli.progress.terminal import TerminalView

        return TerminalView(session)
    return PlainView(session)


def _report(reply: Reply, view: View) -> int:
    if reply.outcome == "completed":
        if reply.text and not view.has_printed(reply.text):
            say(reply.text.removesuffix("\n"))
        return 0
    if reply.outcome == "cancelled":
        complain(f"Stopped. {HOW_TO_GO_ON}")
        return INTERRUPTED
    complain(reply.error.message if reply.error else f"The turn ended as {reply.outcome}.")
    if reply.outcome == "limit":
        complain(HOW_TO_GO_ON)
    return WRONG_USAGE if reply.error and reply.error.kind == "setup" else FAILED
