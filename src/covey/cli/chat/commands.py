"""The slash commands that the terminal answers itself, most of them with a picker."""

import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Protocol

from rich.table import Table
from rich.text import Text

from covey.cli.chat import status
from covey.cli.chat.editor import Editor
from covey.cli.chat.link import Link
from covey.cli.chat.menus import Choice, Menu, Picker
from covey.cli.chat.overview import Overview
from covey.cli.chat.screen import Screen
from covey.cli.chat.transcript import Transcript
from covey.cli.finding import folder_of, project_of
from covey.cli.model_choice import chat_models
from covey.cli.output import one_line, printable
from covey.cli.progress import wording
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.checkpoints import describe_restore
from covey.protocol.errors import busy, invalid
from covey.protocol.methods import sessions as api
from covey.protocol.methods.changes import ChangesPreviewRestore
from covey.protocol.methods.providers import ModelList
from covey.protocol.methods.settings import SettingsGet, SettingsUpdate
from covey.protocol.methods.tasks import TaskOutput, TaskStop
from covey.protocol.methods.tree import SessionBranch, SessionTree
from covey.protocol.sessions import Summary
from covey.protocol.tree import Node, outline

KEYS = {
    "Enter": "Send. During a turn, steer it",
    "Tab": "Complete. Otherwise, queue for the next turn",
    "Ctrl-J, Alt-Enter": "A new line. So does \\ before Enter",
    "Up, Ctrl-R": "Take back a waiting message; history",
    "Ctrl-G": "Write in $EDITOR",
    "Esc": "Stop. Twice when idle, go back",
    "Shift-Tab": "Change the mode",
    "Ctrl-O": "Expand the latest call or thought, then earlier ones",
    "Ctrl-T": "The team",
    "Ctrl-C": "Clear the draft. Twice, leave",
    "Ctrl-D": "Leave. The work goes on",
    "@path, /command": "Name a file; run a command",
    "!command": "Run it yourself. The model sees its output",
}


class ChatView(Protocol):
    """What the commands need of the chat."""

    link: Link
    overview: Overview
    screen: Screen
    editor: Editor
    transcript: Transcript
    default_model: str | None

    @property
    def session(self) -> Summary: ...

    async def visit(self, session: Summary) -> None: ...

    async def go_back(self) -> None: ...

    async def begin_another(self) -> None: ...


@dataclass(frozen=True)
class LocalCommand:
    about: str
    run: Callable[[], Coroutine[Any, Any, None]]


class LocalCommands:
    def __init__(self, chat: ChatView) -> None:
        self._chat = chat
        self.by_name = {
            "help": LocalCommand("Show the keys", self.help),
            "new": LocalCommand("Start another session here", chat.begin_another),
            "sessions": LocalCommand("Go to another session", self.sessions),
            "needs": LocalCommand("Show what needs you, in any session", self.needs),
            "team": LocalCommand("Show the team, and go into a member", self.team),
            "back": LocalCommand("Return to the parent, or the session before", chat.go_back),
            "model": LocalCommand("Choose the model", self.model),
            "tree": LocalCommand("Go to any place in the tree", self.tree),
            "rewind": LocalCommand("Go back to before a message of yours", self.rewind),
            "calls": LocalCommand("Show a call or a thought in full", self.calls),
            "jobs": LocalCommand("Show or stop what runs in the background", self.jobs),
            "continue": LocalCommand("Go on after a stop or a failure", self.resume),
            "quit": LocalCommand("Leave. The work goes on", self.quit),
        }
        """With arguments, a name that the host has too goes to the host."""

    async def help(self) -> None:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", no_wrap=True)
        commands = {f"/{name}": command.about for name, command in self.by_name.items()}
        for name, about in (KEYS | commands).items():
            table.add_row(name, about)
        self._chat.transcript.paragraph(table, Text("Type / to see every command.", "dim"))

    async def quit(self) -> None:
        self._chat.screen.leave()

    async def resume(self) -> None:
        before = self._chat.session
        after = await self._chat.link.call(api.SessionResume(before.session_id))
        if after.status == "idle" and after.head == before.head:
            self._chat.transcript.aside("There is nothing to continue. Send a message.")

    async def history(self) -> None:
        earlier = dict.fromkeys(reversed(self._chat.editor.buffer.history.get_strings()))
        choices = [Choice(one_line(text), text) for text in earlier]
        if text := await self._chat.screen.show(Picker("Earlier messages", lambda: choices)):
            self._chat.editor.give_back(text)

    async def sessions(self) -> None:
        here = self._chat.session
        roots = [each for each in await self._chat.overview.load_recent() if not each.parent_id]
        roots.sort(key=lambda each: project_of(each) != project_of(here))
        choices = [Choice(self._session_line(each), each.session_id) for each in roots]
        await self._visit(Picker("Sessions", lambda: choices, here.session_id))

    async def needs(self) -> None:
        overview = self._chat.overview
        recent = await overview.load_recent()
        asking = [overview.sessions.get(ask.session_id) for ask in overview.asks.values()]
        ended = [it for it in recent if it.unread and it.status == "idle" and not it.parent_id]
        ended.sort(key=lambda each: each.last_outcome == "completed")
        needy = {each.session_id: each for each in [*asking, *ended] if each}
        choices = [Choice(self._session_line(each), key) for key, each in needy.items()]
        await self._visit(Picker("Asks, then ends that you have not seen", lambda: choices))

    async def team(self) -> None:
        overview, here = self._chat.overview, self._chat.session.session_id
        root = (await overview.load_team(here))[0]

        def path_to(member: str) -> list[tuple[int, str]]:
            known = [
                each for each in reversed(overview.lineage(member)) if each in overview.sessions
            ]
            return [(overview.sessions[each].created_at, each) for each in known]

        def members() -> list[Choice[str]]:
            ids = [root, *(each.session_id for each in overview.descendants(root))]
            return [
                Choice(status.member_line(overview, each, "  " * (len(path_to(each)) - 1)), each)
                for each in sorted(ids, key=path_to)
            ]

        await self._visit(Picker("The team", members, here))

    async def model(self) -> None:
        chat, session = self._chat, self._chat.session
        if session.agent != NATIVE_AGENT:
            shown = await chat.link.call(api.SessionCommand(session.session_id, "model"))
            chat.transcript.aside(shown.text)
            return
        listed = await chat.link.call(ModelList())
        for provider, error in listed.errors.items():
            chat.transcript.aside(f"{provider}: {error}", "yellow")
        choices = [Choice(one_line(model), model) for model in chat_models(listed)]
        if not choices:
            raise invalid(
                "No provider lists a model. Connect one in `covey web`, set its key in your "
                "shell, or name a model with /model PROVIDER/MODEL."
            )
        current = session.model or chat.default_model
        if model := await chat.screen.show(Picker("Models", lambda: choices, current)):
            chat.overview.learn(
                await chat.link.call(api.SessionUpdate(session.session_id, model=model))
            )
            if not (await chat.link.call(SettingsGet(folder_of(session)))).model:
                await chat.link.call(SettingsUpdate(model=model))
                chat.transcript.aside(f"{model} is now the default.")

    async def tree(self) -> None:
        tree = await self._chat.link.call(SessionTree(self._idle_session()))
        choices = [
            Choice(_node_line(node, margin, tree.head), node.end)
            for node, margin in outline(tree.nodes)
        ]
        picker = Picker("Go on from which place?", lambda: choices, tree.head)
        if (entry := await self._chat.screen.show(picker)) and entry != tree.head:
            await self._move_to(entry)

    async def rewind(self) -> None:
        link, session_id = self._chat.link, self._idle_session()
        nodes = (await link.call(SessionTree(session_id))).nodes
        mine = [node for node in reversed(nodes) if node.on_branch and node.kind == "user"]
        choices = [Choice(one_line(node.text), node) for node in mine]
        chosen = await self._chat.screen.show(Picker("Go back to before which?", lambda: choices))
        if chosen is None:
            return
        page = await link.call(api.SessionHistory(session_id, end=chosen.entry, limit=1))
        above = next((node.end for node in nodes if node.entry == chosen.parent), 1)
        if await self._move_to(above) and isinstance(
            said := page.events[-1].decode(), ev.UserMessage
        ):
            self._chat.editor.give_back(said.text)

    async def calls(self) -> None:
        choices = [Choice(it.label, it) for it in reversed(self._chat.transcript.folded)]
        if call := await self._chat.screen.show(Picker("Calls", lambda: choices)):
            self._chat.screen.print(call.in_full())

    async def jobs(self) -> None:
        chat, session_id = self._chat, self._chat.session.session_id
        choices = [Choice(one_line(it.command), key) for key, it in chat.transcript.tasks.items()]
        if task_id := await chat.screen.show(Picker("Running jobs", lambda: choices)):
            job = await chat.link.call(TaskOutput(session_id, task_id))
            actions = [Choice("Leave it running", False), Choice("Stop it", True)]
            output = Text(printable(job.text).rstrip(), "dim")
            if await chat.screen.show(Menu(one_line(job.task.command), actions, output)):
                await chat.link.call(TaskStop(session_id, task_id))
                chat.transcript.aside(f"Stopped the job: {one_line(job.task.command)}")

    async def _move_to(self, entry: int) -> bool:
        """If files would change, the person sees which, and chooses. Returns whether it moved."""
        chat, session_id = self._chat, self._chat.session.session_id
        preview = await chat.link.call(ChangesPreviewRestore(session_id, entry))
        with_files: bool | None = False
        if preview.files or preview.conflicts:
            choices = [
                Choice("Yes, put them back", True),
                Choice("No, only the conversation", False),
            ]
            body = Text(printable("\n".join(describe_restore(preview, is_preview=True))))
            with_files = await chat.screen.show(Menu("With the files?", choices, body))
        if with_files is None:
            return False
        moved = await chat.link.call(SessionBranch(session_id, entry, restore_files=with_files))
        lines = describe_restore(moved.restored) if moved.restored else []
        undo = f"/branch {moved.previous_head}{' --files' * with_files} takes this back."
        chat.transcript.aside("\n".join([*lines, undo]))
        return True

    def _idle_session(self) -> str:
        session = self._chat.session
        if session.status != "idle":
            raise busy("The session is at work. Stop it with Esc first.", session.session_id)
        return session.session_id

    async def _visit(self, picker: Picker[str]) -> None:
        if session_id := await self._chat.screen.show(picker):
            await self._chat.visit(await self._chat.link.call(api.SessionGet(session_id)))

    def _session_line(self, session: Summary) -> Text:
        when = time.strftime("%b %d %H:%M", time.localtime(session.updated_at / 1000))
        folder = one_line(project_of(session).rpartition("/")[2])
        title = Text(self._chat.overview.name_of(session.session_id))
        title.truncate(36, overflow="ellipsis", pad=True)
        return Text.assemble(title, (f"  {wording.state_of(session):9}  {when}  {folder}", "dim"))


def _node_line(node: Node, margin: str, head: int) -> Text:
    speaker = {"user": "> ", "summary": "Summary: "}.get(node.kind, "  ")
    label = f"[{one_line(node.label)}] " if node.label else ""
    here = "(here) " if node.end == head else ""
    text = one_line(node.text) or "…"
    return Text.assemble(
        margin, speaker, (here + label, "yellow"), (text, "" if node.on_branch else "dim")
    )
