"""A session's branch as Markdown, for people to read."""

import re
from collections.abc import Iterator

from covey.cli.finding import folder_of
from covey.cli.output import local_time, one_line
from covey.cli.progress import wording
from covey.client.client import Client
from covey.client.links import correct_links
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import Reasoning, ToolCall, Usage
from covey.protocol.methods.network import FolderServer, NetworkServers
from covey.protocol.methods.sessions import SessionHistory
from covey.protocol.methods.team import TeamGet
from covey.protocol.sessions import Summary
from covey.protocol.spending import total_usages
from covey.protocol.steps import entries_of

PAGE = 1000


async def transcript(client: Client, session_id: str) -> str:
    latest = page = await client.call(SessionHistory(session_id, limit=PAGE))
    events = list(page.events)
    while page.has_more:
        page = await client.call(SessionHistory(session_id, before=events[0].seq, limit=PAGE))
        events[:0] = page.events

    team = await client.call(TeamGet(session_id))
    total = total_usages(member.session for member in team.members)[session_id]

    servers = (await client.call(NetworkServers(session_id))).servers
    paragraphs = [*_heading(latest.session, total), *_branch(entries_of(events), servers)]
    for waiting in latest.inbox:
        paragraphs += [f"## {_author(waiting)} (not read yet)", *_input(waiting)]
    return "\n\n".join(filter(None, paragraphs))


def _heading(session: Summary, total: Usage) -> Iterator[str]:
    yield f"# {one_line(session.title) or 'Untitled'}"
    facts = {
        "Session": f"{session.session_id} ({wording.state_of(session)})",
        "Folder": folder_of(session),
        "Agent": f"{session.agent}, {session.model or 'default model'}, mode {session.mode}",
        "Started": local_time(session.created_at),
        "Used": wording.spending(session.usage),
    }
    if session.wait:
        facts["Waiting"] = f"{session.wait.outlook}. {session.wait.cause}"
    if total != session.usage:
        facts["Used with its children"] = wording.spending(total)
    yield "\n".join(f"- {name}: {value}" for name, value in facts.items())


def _branch(entries: list[ev.Entry], servers: list[FolderServer]) -> Iterator[str]:
    calls: dict[str, ToolCall] = {}
    for entry in entries:
        match entry:
            case ev.UserMessage():
                yield f"## {_author(entry)}"
                yield from _input(entry)
            case ev.AssistantMessage():
                calls = {call.id: call for call in entry.calls}
                yield "## Agent (interrupted)" if entry.stop == "interrupted" else "## Agent"
                yield from (
                    _quote(each.text) for each in entry.blocks if isinstance(each, Reasoning)
                )
                yield correct_links(entry.text, servers)
            case ev.ToolResult():
                yield f"### {one_line(entry.name)} ({entry.state})"
                if entry.change:
                    yield from (_fenced(change.diff, "diff") for change in entry.changes)
                elif call := calls.get(entry.call_id):
                    yield _fenced(call.arguments, "json")
                yield _fenced(entry.text)
            case ContextSummary():
                yield "## Summary of the above"
                yield entry.text
            case ev.TurnEnd() if entry.outcome != "completed":
                cause = entry.error.message if entry.error else ""
                yield _quote(f"The turn ended: {entry.outcome}. {cause}")
            case _:
                yield _quote(wording.warning_of(entry) or "")


def _author(message: ev.UserMessage | ev.Input) -> str:
    return wording.sender_name(message.sender) if message.sender else "You"


def _input(message: ev.UserMessage | ev.Input) -> Iterator[str]:
    yield message.text
    for image in message.images:
        yield f"Attached image: {one_line(image.name)}"
    for file in message.files:
        yield f"Attached file: {one_line(file.name)}"
        yield _fenced(file.text)


def _quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip().splitlines())


def _fenced(text: str, language: str = "") -> str:
    """The fence is longer than any run of backticks inside."""
    fence = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
