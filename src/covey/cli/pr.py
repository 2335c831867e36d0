"""`covey pr`."""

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
from covey.protocol.methods import pulls as api


@click.group(short_help="Open a session's pull request, and pass on its checks and comments.")
def pr() -> None:
    """The pull request of a session's branch, on GitHub or Gitea."""


@pr.command("open")
@click.option("--title", help="Use this title, and draft no text.")
@click.option("--body", default="", help="With --title: its text.")
@click.option("--base", metavar="BRANCH", help="Merge into this branch.")
@click.option("--draft", is_flag=True, help="Mark it as not ready.")
@yes_option
@no_verify_option
@session_option
def open_pull(
    title: str | None,
    body: str,
    base: str | None,
    draft: bool,
    yes: bool,
    skip_hooks: bool,
    session: str | None,
) -> None:
    """Push the branch, open its pull request unless it has one, and print the address."""

    async def work(client: Client, session_id: str) -> api.PullOpened:
        request = api.PullOpen(session_id, title or "", body, base, draft, skip_hooks=skip_hooks)
        if title is None:
            text = await drafted_text(client, session_id, "pull", as_it_is=yes)
            first, _, rest = text.partition("\n")
            request.title, request.body = first, rest.strip()
        return await client.call(request)

    opened = with_session(session, work)
    if not opened.is_new:
        note(f"The branch has a pull request already, which is {opened.pull.state}.")
    say(opened.pull.url)


@pr.command()
@session_option
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def show(session: str | None, as_json: bool) -> None:
    """Show it, with its checks and comments."""
    status = with_session(session, lambda client, it: client.call(api.PullGet(it)))
    if as_json:
        say_json(status)
    else:
        say(_describe(status))


@pr.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@session_option
def send(ids: tuple[str, ...], session: str | None) -> None:
    """Give the agent these failed checks and comments, or all that it has not had."""

    async def work(client: Client, session_id: str) -> None:
        sent = await client.call(api.PullSend(session_id, list(ids) or None))
        say(f"Sent {sent.count}." if sent.count else "There is nothing new to send.")
        if sent.count:
            note(f"Follow it with: covey attach {session_id}")

    with_session(session, work, lasting=True)


@pr.command()
@click.option("--off", is_flag=True, help="Stop doing so.")
@session_option
def follow(off: bool, session: str | None) -> None:
    """Send failed checks, and comments by people with write access, as they come."""
    with_session(
        session, lambda client, it: client.call(api.PullFollow(it, not off)), lasting=not off
    )


def _describe(status: api.PullStatus) -> str:
    if status.unknown_host:
        return f"Covey knows no forge at {status.unknown_host}. Add it with `covey forge add`."
    if (pull := status.pull) is None:
        return "The branch has no pull request."
    lines = [f"#{pull.number} {one_line(pull.title)} ({pull.state}, into {pull.base})", pull.url]
    lines += [f"{it.id}  {it.state}: {one_line(f'{it.name} {it.summary}')}" for it in status.checks]
    for comment in status.comments:
        place = comment.path and f"{comment.path}:{comment.line or ''}"
        who = " ".join(filter(None, [comment.author, comment.verdict, place]))
        lines.append(f"{comment.id}  {one_line(who)}: {one_line(comment.text)}")
    return "\n".join(lines)
