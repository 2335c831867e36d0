"""The chat at work: it follows one session at a time, and sends what the person does."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from covey.cli import collector
from covey.cli.background import shell_environment
from covey.cli.chat import status
from covey.cli.chat.asks import AskDialogue
from covey.cli.chat.commands import LocalCommands
from covey.cli.chat.editor import Completions, images_named_in
from covey.cli.chat.keys import Actions, bind_keys
from covey.cli.chat.link import Link, is_loss
from covey.cli.chat.overview import Overview
from covey.cli.chat.screen import Foot, Screen
from covey.cli.chat.streaming import Prose, load_markdown
from covey.cli.chat.transcript import LISTED_ROWS, Transcript
from covey.cli.finding import folder_of, project_of
from covey.cli.output import one_line
from covey.cli.progress import activity, drawing
from covey.cli.run_request import RunRequest
from covey.cli.text_editor import EditorError
from covey.client.links import LinkCorrector
from covey.common.background import Background
from covey.protocol import frames
from covey.protocol.asks import Ask, Decision
from covey.protocol.base import MODES_BY_FREEDOM, NATIVE_AGENT, Delivery, is_freer, now
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods import sessions as api
from covey.protocol.methods.folders import FolderFind
from covey.protocol.methods.inbox import InboxRemove
from covey.protocol.methods.settings import SettingsGet
from covey.protocol.methods.tasks import TaskOutput, TaskRun, TaskStop
from covey.protocol.sessions import Summary
from covey.protocol.tree import HeadMoved

HISTORY_ENTRIES = 100
POLL_SECONDS = 0.5
TWICE_SECONDS = 2.0
"""A key that is pressed again within this time counts as pressed twice."""
LEAVING_SECONDS = 2.0

_COMMAND = re.compile(r"/([^\s/]+)(?:\s+(.*))?", re.DOTALL)
_OTHER_NAMES = {"clear": "new", "resume": "sessions", "exit": "quit"}
"""What people who come from other terminals will type."""

logger = logging.getLogger(__name__)


class Chat:
    def __init__(
        self, link: Link, screen: Screen, session: Summary, request: RunRequest | None
    ) -> None:
        """`request` is what `covey chat` was given. `covey attach` has none."""
        self.link = link
        self.screen = screen
        self.editor = screen.editor
        self.overview = Overview(link, session)
        self.transcript = Transcript(self.screen.print, session.cwd)
        self.default_model: str | None = None
        self._id = session.session_id
        self._request = request
        self._attachments = request.attachments if request else []
        self._created = [self._id] if request and request.is_new else []
        self._visited: list[str] = []
        self._commands = LocalCommands(self)
        self._work = Background()
        self._following: asyncio.Task[None] | None = None
        self._asking: tuple[str, asyncio.Task[None]] | None = None
        self._in_order = asyncio.Lock()
        self._unsent: list[str] = []
        self._hint, self._hinted_at = "", 0.0
        self._storage_error: str | None = None
        self._rang_at = now()
        self._working_since = time.monotonic()
        self._has_been_full = False
        self._is_deleted = False

    @property
    def session(self) -> Summary:
        return self.overview.sessions[self._id]

    def take_over(self, messages: list[str]) -> None:
        """Take the screen and its keys, and send the `messages` that have waited for that."""
        self.link.on_change = self.screen.refresh
        self.editor.buffer.completer = Completions(self._all_commands, self._paths)
        self.screen.foot = Foot(
            self._draw_activity, self._draw_waiting, self._draw_status, self._is_animated
        )
        bind_keys(self.screen, self._actions())
        self._follow_afresh()
        self._start(self._prepare_model())
        self._start(self._poll())
        for text in messages:
            self._submit(text, "queue")
        self._start(_keep_typing_responsive())

    async def close(self) -> str:
        """Returns what to tell the person, who has left."""
        with suppress(TimeoutError, CoveyError):
            async with asyncio.timeout(LEAVING_SECONDS), self._in_order:
                await self._tidy_up()
        farewell = self._farewell()
        await self._work.cancel()
        return farewell

    # Moving between sessions

    async def visit(self, session: Summary) -> None:
        async with self._in_order:  # What was sent before belongs to the session that is left.
            self._switch_to(session)

    def _switch_to(self, session: Summary) -> None:
        if session.session_id != self._id:
            self.overview.learn(session)
            self._visited.append(self._id)
            self._id = session.session_id
            self._follow_afresh()

    async def go_back(self) -> None:
        async with self._in_order:
            parent = self.session.parent_id
            if parent not in self.overview.sessions and not self._visited:
                raise invalid("There is nothing to go back to. /sessions lists the sessions.")
            earlier = self._visited.pop() if self._visited else self._id
            self._id = parent if parent and parent in self.overview.sessions else earlier
            self._follow_afresh()

    async def begin_another(self) -> None:
        like = self.session
        request = api.SessionCreate(
            project_of(like),
            machine=like.machine,
            role=like.role,
            agent=like.agent,
            model=like.model,
            effort=like.effort,
            mode=like.mode,
            add_dirs=like.add_dirs,
            extensions=self._request.extensions if self._request else None,
            env=shell_environment() if self.link.is_local else None,
            key=secrets.token_hex(16),
        )
        async with self._in_order:  # What is typed next belongs to the new session.
            self._switch_to(await self.link.call(request))
            self._created.append(self._id)

    # Following the host

    def _follow_afresh(self) -> None:
        if self._following:
            self._following.cancel()
        self._is_deleted = self._has_been_full = False
        self._following = self._start(self._follow(self._id))

    async def _follow(self, session_id: str) -> None:
        """The cursor outlasts a loss, so nothing is missed or shown twice."""
        cursor = None
        while True:
            try:
                links = LinkCorrector(self.link.client)
                cursor = cursor or await self._show_recent(session_id, links)
                async with self.link.client.events([session_id], cursor) as stream:
                    async for frame in stream:
                        if payload := frame.decode():
                            await self._observe(await links.correct(payload))
                        cursor = frame.cursor
            except CoveyError as error:
                if not (is_loss(error) or error.code == "forbidden"):
                    raise
                await self.link.recover()

    async def _show_recent(self, session_id: str, links: LinkCorrector) -> str:
        history = await self.link.client.call(api.SessionHistory(session_id, limit=HISTORY_ENTRIES))
        history.events = [await links.correct_event(session_id, it) for it in history.events]
        self.overview.learn(history.session)
        self.overview.asks.clear()  # The stream begins with those that are still pending.
        self._attend_to_asks()
        self.transcript = Transcript(self.screen.print, history.session.cwd)
        name = one_line(history.session.title) or "Covey"
        where = f"{one_line(folder_of(history.session))} · /help shows the keys"
        self.transcript.paragraph(Text(f"━━ {name}", "bold cyan"), Text(where, "dim"))
        self.transcript.replay(history)
        self._working_since = time.monotonic()
        self._start(self._look_around(history.session))
        return history.cursor

    async def _look_around(self, session: Summary) -> None:
        await self.overview.load_team(session.session_id)
        await self._mark_as_read(session)

    async def _mark_as_read(self, session: Summary) -> None:
        if session.unread:
            await self.link.call(api.SessionUpdate(session.session_id, unread=False))

    async def _observe(self, frame: frames.FramePayload) -> None:
        await self.overview.observe(frame)
        match frame:
            case frames.SessionDelta():
                self.transcript.add_delta(frame)
            case frames.SessionEvent(event=event) if event.type == HeadMoved.TYPE:
                self._follow_afresh()
                await asyncio.sleep(0)  # That has cancelled this very task, which ends here.
            case frames.SessionEvent(event=event):
                self.transcript.add_event(event.decode())
            case frames.SessionStatus(previous_status="idle") if frame.session_id == self._id:
                self._working_since = time.monotonic()
            case frames.SessionRemoved() if frame.session_id == self._id:
                self._is_deleted = True
                self.transcript.aside("This session was deleted. /new starts another.", "red")
            case frames.HostStorage():
                self._storage_error = frame.error
        self._ring_for(frame)
        self._attend_to_asks()
        self.screen.refresh()

    def _ring_for(self, frame: frames.FramePayload) -> None:
        match frame:
            case frames.SessionStatus(status="idle") if frame.session_id == self._id:
                if self.session.last_outcome != "cancelled":
                    self.screen.ring()
            case frames.ApprovalRequested() | frames.QuestionRequested():
                if frame.ask.asked_at > self._rang_at:  # Each connection repeats the pending ones.
                    self._rang_at = frame.ask.asked_at
                    self.screen.ring()

    async def _poll(self) -> None:
        """The stream tells neither what children are calling nor what a `!command` prints."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(CoveyError):
                if command := self.transcript.own_command:
                    output = await self.link.call(TaskOutput(self._id, command.task_id))
                    self.transcript.task_output = output.text
                root = self.overview.lineage(self._id)[-1]
                if any(each.status != "idle" for each in self.overview.descendants(root)):
                    await self.overview.load_team(self._id)
                    self.screen.refresh()

    # Asks

    def _attend_to_asks(self) -> None:
        """Show the oldest one, and take away one that was answered elsewhere."""
        pending = {ask.ask_id: ask for ask in self.overview.asks_under(self._id)}
        if self._asking and self._asking[0] not in pending:
            self._asking[1].cancel()
            self._asking = None
        if pending and not self._asking:
            ask = next(iter(pending.values()))
            self._asking = ask.ask_id, self._start(self._put_to_person(ask))

    async def _put_to_person(self, ask: Ask) -> None:
        child = None if ask.session_id == self._id else self.overview.name_of(ask.session_id)
        while True:
            answer = await AskDialogue(self.screen, ask, child).answer()
            try:
                if answer is None and ask.holds_up_work:
                    for session_id in dict.fromkeys([self._id, ask.session_id]):
                        await asyncio.shield(self._start(self._cancel(session_id)))
                else:
                    await self.link.respond(ask.ask_id, answer or Decision("deny"))
                    return
            except CoveyError as error:
                self.transcript.aside(error.message, "red")

    # What the person does

    def _actions(self) -> Actions:
        return Actions(
            submit=self._submit_draft,
            take_back=self._take_back,
            escape=self._escape,
            interrupt=self._interrupt,
            others={
                "s-tab": lambda: self._start(self._cycle_mode()),
                "c-o": self._expand,
                "c-t": lambda: self._start(self._commands.team()),
                "c-r": lambda: self._start(self._commands.history()),
                "c-g": lambda: self._start(self._edit_outside()),
            },
        )

    async def _prepare_model(self) -> None:
        """With no model yet, messages wait until the person has chosen one."""
        async with self._in_order:
            session = self.session
            with suppress(CoveyError):
                self.default_model = (await self.link.call(SettingsGet(folder_of(session)))).model
            if session.agent == NATIVE_AGENT and not (session.model or self.default_model):
                await self._commands.model()

    def _submit_draft(self, delivery: Delivery) -> None:
        if text := self.editor.take():
            self._submit(text, delivery)

    def _submit(self, text: str, delivery: Delivery) -> None:
        name = text.removeprefix("/")
        if name != text and (local := self._commands.by_name.get(_OTHER_NAMES.get(name, name))):
            self._start(local.run())
        else:
            self._unsent.append(text)
            self._start(self._send(text, delivery))
        self.screen.refresh()

    async def _send(self, text: str, delivery: Delivery) -> None:
        """A text that the host does not take goes back into the editor."""
        try:
            async with self._in_order:
                if text.startswith("!"):
                    await self.link.call(TaskRun(self._id, text[1:]))
                elif found := _COMMAND.fullmatch(text):
                    await self._run_command(found[1], found[2] or "")
                else:
                    await self._prompt(text, delivery)
        except (CoveyError, OSError):
            self.editor.give_back(text)
            raise
        finally:
            self._unsent.remove(text)

    async def _prompt(self, text: str, delivery: Delivery) -> None:
        session = self.session
        folder = Path(session.cwd if self.link.is_local and not session.machine else ".")
        request = api.SessionPrompt(
            session.session_id,
            text,
            "queue" if session.status == "idle" else delivery,
            self._attachments + await asyncio.to_thread(images_named_in, text, folder),
            self._request.limits if self._request else None,
            key=secrets.token_hex(16),
        )
        await self.link.call(request)
        self._attachments = []

    async def _run_command(self, name: str, args: str) -> None:
        known = (await self.link.call(api.SessionCommands(self._id))).commands
        if all(command.name != name for command in known):
            if name in self._commands.by_name:
                raise invalid(f"/{name} takes no arguments.")
            raise invalid(f"There is no command /{name}. Type / to see them all.")
        output = await self.link.call(api.SessionCommand(self._id, name, args))
        self.transcript.aside(f"/{name} {one_line(args)}", "cyan")
        if output.text:
            self.screen.print(Prose(output.text))

    async def _all_commands(self) -> list[api.Command]:
        local = self._commands.by_name
        hosts = (await self.link.client.call(api.SessionCommands(self._id))).commands
        own = [api.Command(name, command.about) for name, command in local.items()]
        return own + [command for command in hosts if command.name not in local]

    async def _paths(self, query: str) -> list[str]:
        return (await self.link.client.call(FolderFind(folder_of(self.session), query))).paths

    def _take_back(self) -> bool:
        waiting = [it for it in self.transcript.inbox.values() if not (it.images or it.files)]

        async def withdraw() -> None:
            await self.link.call(InboxRemove(self._id, waiting[-1].input_id))
            self.editor.give_back(waiting[-1].text)

        if waiting:
            self._start(withdraw())
        return bool(waiting)

    def _expand(self) -> None:
        if not self.transcript.expand_next():
            self._show_hint("There is no earlier call.")

    def _escape(self) -> None:
        if self.session.status != "idle" or self._unsent:
            self._start(self._cancel(self._id))
            if self._unsent:
                self._start(self._cancel_once_sent())
        elif command := self.transcript.own_command:
            self._start(self.link.call(TaskStop(self._id, command.task_id)))
        elif self._is_second_press("Esc again goes back to an earlier message."):
            self._start(self._commands.rewind())

    async def _cancel(self, session_id: str) -> None:
        await self.link.call(api.SessionCancel(session_id))

    async def _cancel_once_sent(self) -> None:
        """A stop that overtakes a message would leave that message's turn running."""
        async with self._in_order:
            await self._cancel(self._id)

    def _interrupt(self) -> None:
        how_to_stop = "" if self.session.status == "idle" else " Only Esc stops the turn."
        if not self.editor.take() and self._is_second_press(f"Ctrl-C again leaves.{how_to_stop}"):
            self.screen.leave()

    async def _cycle_mode(self) -> None:
        """Nobody should pass through `full` by accident, so it is left out unless it was chosen."""
        async with self._in_order:
            session = self.session
            self._has_been_full |= session.mode == "full"
            parent = self.overview.sessions.get(session.parent_id or "")
            freer = [
                mode
                for mode in MODES_BY_FREEDOM
                if is_freer(mode, session.mode)
                and (mode != "full" or self._has_been_full)
                and not (parent and is_freer(mode, parent.mode))
            ]
            mode = freer[0] if freer else "plan"
            self.overview.learn(await self.link.call(api.SessionUpdate(self._id, mode=mode)))

    async def _edit_outside(self) -> None:
        edited = await self.screen.edit_outside(self.editor.text, "message.md")
        self.editor.replace(edited.rstrip("\n"))

    def _is_second_press(self, hint: str) -> bool:
        is_second = self._current_hint() == hint
        self._show_hint("" if is_second else hint)
        return is_second

    def _show_hint(self, hint: str) -> None:
        self._hint, self._hinted_at = hint, time.monotonic()
        self.screen.refresh()
        asyncio.get_running_loop().call_later(TWICE_SECONDS, self.screen.refresh)

    def _current_hint(self) -> str:
        return self._hint if time.monotonic() - self._hinted_at < TWICE_SECONDS else ""

    def _start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        task = self._work.start(self._guarded(work))
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it begins.
        return task

    async def _guarded(self, work: Coroutine[Any, Any, object]) -> None:
        """A refusal is shown, and the chat goes on."""
        try:
            await work
        except (CoveyError, EditorError, OSError) as error:
            self.transcript.aside(str(error), "red")
        except Exception as error:
            self.transcript.aside(f"A bug in Covey: {error!r}", "red")
            logger.debug("A part of the chat broke", exc_info=True)
        self.screen.refresh()

    # The foot

    def _is_animated(self) -> bool:
        return self.session.status != "idle" or self.transcript.own_command is not None

    def _draw_activity(self) -> Iterator[RenderableType]:
        session = self.session
        yield from self.transcript.under_way()
        if session.status != "idle":
            age = time.monotonic() - self._working_since
            yield from ("", status.turn_line(session, self.transcript.doing, age))
        yield from self.transcript.open_todos()
        yield from status.children_at_work(self.overview, self._id)

    def _draw_waiting(self) -> Iterator[RenderableType]:
        session = self.session
        waiting = [
            (
                "Held" if session.stopped else "Steering" if it.delivery == "steer" else "Queued",
                it.text,
            )
            for it in self.transcript.inbox.values()
        ]
        waiting += [("Sending", text) for text in self._unsent]
        for fate, text in waiting[-LISTED_ROWS:]:
            yield drawing.line((f"  {fate}: ", "dim"), one_line(text))

    def _draw_status(self, width: int) -> Iterator[RenderableType]:
        session, overview = self.session, self.overview
        self.screen.set_title(status.window_title(session, overview))
        yield status.status_line(session, overview, self.default_model, width)
        if wait := session.wait:
            retry = " · /retry" if wait.retry_at else ""
            yield drawing.indented(Text(activity.wait_line(wait) + retry, "yellow"))
        for trouble in filter(None, [self.link.problem, self._storage_error]):
            yield drawing.indented(Text(one_line(trouble, 300), "red"))
        if elsewhere := len(overview.asks) - len(overview.asks_under(self._id)):
            yield drawing.line((f"  Needs you in other sessions: {elsewhere} · /needs", "yellow"))
        if session.parent_id:
            parent = overview.name_of(session.parent_id)
            yield drawing.line((f"  /back returns to the parent, {parent}", "dim"))
        if jobs := len(self.transcript.tasks):
            yield drawing.line((f"  Jobs running: {jobs} · /jobs", "dim"))
        if hint := self._current_hint():
            yield drawing.line((f"  {hint}", "yellow"))

    # Leaving

    async def _tidy_up(self) -> None:
        """A session that this chat made and nobody used would be the one that `-c` finds."""
        for session_id in self._created:
            made = await self.link.client.call(api.SessionHistory(session_id, limit=1))
            is_used = made.session.head > 1 or made.inbox or made.tasks or made.session.title
            if not (is_used or made.session.worktree or made.session.goal):
                await self.link.client.call(api.SessionDelete(session_id))
                self._is_deleted |= session_id == self._id
        if not self._is_deleted:
            await self._mark_as_read(self.session)

    def _farewell(self) -> str:
        lines = [
            f"Not confirmed by the host, but kept in the history: {one_line(text)}"
            for text in self._unsent
        ]
        if not self._is_deleted:
            goes_on = "" if self.session.status == "idle" else "The work goes on. "
            lines.append(f"{goes_on}To return: covey attach {self._id}")
        return "\n".join(["", *lines])


async def _keep_typing_responsive() -> None:
    """Loading Markdown's libraries would hold up a key, and so would a long collection."""
    await asyncio.to_thread(load_markdown)
    collector.begin_phase(collector.WHILE_TYPING)
