"""`covey sessions`."""

import os
from pathlib import Path

import click
import msgspec

from covey.cli.archive import Importer, export_lines
from covey.cli.embedded import with_client
from covey.cli.finding import all_sessions, find_session, project_of
from covey.cli.group import FAILED
from covey.cli.output import local_time, note, one_line, say, say_json
from covey.cli.progress.wording import state_of
from covey.cli.transcript import transcript
from covey.client.client import Client
from covey.common.locations import split_machine, with_machine
from covey.protocol.content import Usage
from covey.protocol.errors import conflict
from covey.protocol.methods.sessions import (
    SessionCancel,
    SessionDelete,
    SessionSearch,
    SessionUpdate,
)
from covey.protocol.methods.team import TeamGet
from covey.protocol.methods.waits import SessionRetryNow
from covey.protocol.methods.worktrees import WorktreeList
from covey.protocol.sessions import Summary
from covey.protocol.spending import total_usages
from covey.protocol.worktrees import describe_kept

json_option = click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")


@click.group(short_help="List, show, search, stop, export and delete sessions.")
def sessions() -> None:
    """Work with stored sessions. For ID, any unique start of a session's id will do."""


@sessions.command("list")
@click.option("-C", "folder", metavar="DIR", help="Only this folder's.")
@json_option
def list_sessions(folder: str | None, as_json: bool) -> None:
    """List sessions: pinned first, then latest updated."""

    async def work(client: Client) -> list[Summary]:
        return [session async for session in all_sessions(client)]

    if folder is not None and not split_machine(folder)[0]:
        folder = os.path.realpath(folder)
    everything = with_client(work)
    totals = total_usages(everything)  # a child may work in another folder than its parent
    found = [session for session in everything if folder is None or folder in _folders_of(session)]
    if as_json:
        say_json([msgspec.to_builtins(it) | {"totalUsage": totals[it.session_id]} for it in found])
    elif not found:
        note('No sessions yet. Start one with `covey run "your task"`.')
    else:
        say("\n".join(_row(session, totals[session.session_id]) for session in found))


def _folders_of(session: Summary) -> list[str]:
    return [with_machine(session.machine, each) for each in (session.cwd, project_of(session))]


def _row(session: Summary, total: Usage) -> str:
    title = one_line(session.title) or "Untitled"
    where = one_line(with_machine(session.machine, Path(project_of(session)).name)) + (
        ", archived" if session.archived else ""
    )
    updated = local_time(session.updated_at)
    cost = f"  ${total.cost:,.2f}" if total.cost else ""
    wait = f"  [{one_line(session.wait.outlook)}]" if session.wait else ""
    state = f"{state_of(session):11}"
    return f"{session.session_id}  {updated}  {state}  {title}  ({where}){cost}{wait}"


@sessions.command()
@click.argument("prefix", metavar="ID")
def show(prefix: str) -> None:
    """Print a session's conversation."""

    async def work(client: Client) -> str:
        return await transcript(client, (await find_session(client, prefix)).session_id)

    say(with_client(work))


@sessions.command()
@click.argument("prefix", metavar="ID")
@click.option("-m", "--model", metavar="PROVIDER/MODEL", help="Go on with this model instead.")
def retry(prefix: str, model: str | None) -> None:
    """End the wait for a provider now, in a session and in its descendants."""

    async def work(client: Client) -> None:
        session = await find_session(client, prefix)
        waiting = [each for each in await _family(client, session) if each.wait]
        if not waiting:
            raise conflict("That session is not waiting for a provider.", "session", prefix)
        for each in waiting:
            # A model's name means something to one kind of agent only.
            if model and each.agent == session.agent:
                await client.call(SessionUpdate(each.session_id, model=model))
            note(f"Retrying {each.session_id}  {one_line(each.title)}")
        await client.call(SessionRetryNow(session.session_id))

    with_client(work)


async def _family(client: Client, session: Summary) -> list[Summary]:
    """A session and its descendants."""
    family = {session.session_id: session}
    for member in (await client.call(TeamGet(session.session_id))).members:
        if member.session.parent_id in family:
            family[member.session.session_id] = member.session
    return list(family.values())


@sessions.command()
@click.argument("prefix", metavar="ID")
def stop(prefix: str) -> None:
    """Stop a session and the children that it waits for, whichever Covey runs them."""

    async def work(client: Client) -> None:
        session = await find_session(client, prefix)
        await client.call(SessionCancel(session.session_id))
        note(f"Stopped {session.session_id}  {one_line(session.title)}")

    with_client(work)


@sessions.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--limit", metavar="N", type=click.IntRange(1, 1000), default=50, show_default=True)
@json_option
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find messages and titles that hold all of WORDS."""
    hits = with_client(lambda client: client.call(SessionSearch(" ".join(words), limit))).hits
    if as_json:
        say_json(hits)
    elif not hits:
        note("Nothing found.")
    else:
        for hit in hits:
            say(f"{hit.session_id}  {local_time(hit.time)}  {one_line(hit.title)}")
            say(f"  {one_line(hit.snippet, 400)}")


@sessions.command()
@click.argument("prefix", metavar="ID")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["jsonl", "markdown"]),
    default="jsonl",
    help="JSON Lines can be imported; Markdown is for reading.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write here, not to standard output.",
)
def export(prefix: str, kind: str, output: Path | None) -> None:
    """Write out a whole session."""

    async def work(client: Client) -> str:
        session = await find_session(client, prefix)
        if kind == "markdown":
            return await transcript(client, session.session_id)
        return "\n".join(await export_lines(client, session))

    text = with_client(work)
    if output:
        output.write_text(text + "\n", encoding="utf-8")
    else:
        say(text)


@sessions.command("import")
@click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, allow_dash=True)
)
def import_sessions(paths: tuple[str, ...]) -> None:
    """Bring in sessions, and print their ids.

    Without PATH, those of Claude Code and Codex on this machine. A PATH is one of their files, a
    file from `export`, or a folder of either. `-` reads an export from standard input.
    """
    if not with_client(lambda client: Importer(client).run(paths)):
        raise click.exceptions.Exit(FAILED)


@sessions.command()
@click.argument("prefixes", metavar="ID...", nargs=-1, required=True)
def delete(prefixes: tuple[str, ...]) -> None:
    """Stop sessions and remove them for good."""

    async def work(client: Client) -> None:
        found = [await find_session(client, prefix) for prefix in prefixes]
        for session_id, title in {each.session_id: each.title for each in found}.items():
            await client.call(SessionDelete(session_id))
            note(f"Deleted {session_id}  {one_line(title)}")
        if paths := {each.worktree.path for each in found if each.worktree}:
            for left in (await client.call(WorktreeList())).worktrees:
                if left.path in paths and not left.session_ids:
                    note(f"The worktree {one_line(left.path)} stays.{describe_kept(left.kept)}")

    with_client(work)
