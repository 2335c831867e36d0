"""`covey git`."""

import click

from covey.cli.output import note, one_line, say, say_json
from covey.cli.repository import (
    drafted_text,
    no_verify_option,
    session_option,
    with_session,
    yes_option,
)
from covey.client.client import Client
from covey.protocol.errors import conflict
from covey.protocol.methods import git as api
from covey.protocol.worktrees import name_some


@click.group(short_help="Commit, update and push a session's branch.")
def git() -> None:
    """Git in a session's folder, on whichever machine that is."""


@git.command()
@session_option
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def status(session: str | None, as_json: bool) -> None:
    """Show the branch, how it stands, and what is uncommitted."""
    found = with_session(session, lambda client, it: client.call(api.GitGetStatus(it)))
    if as_json:
        say_json(found)
    else:
        say(_describe(found))


@git.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@click.option("-m", "--message", help="Use this message, and draft none.")
@yes_option
@no_verify_option
@session_option
def commit(
    paths: tuple[str, ...], message: str | None, yes: bool, skip_hooks: bool, session: str | None
) -> None:
    """Commit the files, named as `status` lists them, or else all."""
    chosen = list(paths) or None

    async def work(client: Client, session_id: str) -> None:
        text = message or await drafted_text(client, session_id, "commit", chosen, as_it_is=yes)
        made = await client.call(api.GitCommit(session_id, text, chosen, skip_hooks))
        say(f"{made.commit[:12]} {one_line(text.strip().splitlines()[0])}")

    with_session(session, work)


@git.command()
@click.argument("source", required=False)
@session_option
def update(source: str | None, session: str | None) -> None:
    """Merge the branch's base into it, or another source that `status` lists."""
    result = with_session(session, lambda client, it: client.call(api.GitUpdate(it, source)))
    if result.outcome == "conflict":
        advice = "Hand them to the agent with `covey git resolve`, or run `covey git abort`."
        message = f"These conflict with {result.source}: {name_some(result.conflicts)}. {advice}"
        raise conflict(message, "branch", result.source)
    say(f"{'Updated from' if result.outcome == 'updated' else 'Up to date with'} {result.source}.")


@git.command()
@session_option
def resolve(session: str | None) -> None:
    """Ask the agent to resolve the conflicts."""

    async def work(client: Client, session_id: str) -> None:
        await client.call(api.GitResolve(session_id))
        note(f"Follow it with: covey attach {session_id}")

    with_session(session, work, lasting=True)


@git.command()
@session_option
def abort(session: str | None) -> None:
    """Abort the merge that is under way."""
    with_session(session, lambda client, it: client.call(api.GitAbort(it)))


@git.command()
@no_verify_option
@session_option
def push(skip_hooks: bool, session: str | None) -> None:
    """Push the branch. It never forces."""
    target = with_session(
        session, lambda client, it: client.call(api.GitPush(it, None, skip_hooks))
    )
    say(f"Pushed to {target.branch} at {target.url}.")


def _describe(status: api.GitStatus) -> str:
    if not status.root:
        return "The session's folder is in no git repository."
    operation = status.operation and f", with a {status.operation} under way"
    lines = [f"{status.branch or 'A detached HEAD'} in {status.root}{operation}"]
    lines += [f"{it.name}: {it.ahead} ahead, {it.behind} behind" for it in status.sources]
    if (target := status.push) and target.ahead:
        lines.append(f"{target.ahead} to push to {target.branch} at {target.url}")
    lines += [f"  {file.change:<10} {file.path}" for file in status.files]
    if more := status.file_count - len(status.files):
        lines.append(f"  and {more} more")
    return "\n".join(lines)
