"""What `covey git`, `covey pr` and `covey forge` share."""

import os
import sys
from collections.abc import Awaitable, Callable
from typing import Literal, TypeVar

import click

from covey.cli.embedded import with_any_host
from covey.cli.finding import all_sessions, find_session, project_of, recency
from covey.cli.output import note
from covey.cli.text_editor import EditorError, edit_text
from covey.client.client import Client
from covey.protocol.errors import invalid
from covey.protocol.methods.git import GitDraft
from covey.protocol.sessions import Summary

T = TypeVar("T")

session_option = click.option(
    "--session", metavar="ID", help="This session. By default, the latest in this folder."
)
no_verify_option = click.option("--no-verify", "skip_hooks", is_flag=True, help="Run no hook.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Take the draft without editing it.")


def with_session(
    given: str | None, work: Callable[[Client, str], Awaitable[T]], *, lasting: bool = False
) -> T:
    async def main(client: Client) -> T:
        if given is not None:
            return await work(client, (await find_session(client, given)).session_id)
        sessions = [it async for it in all_sessions(client, archived=False) if _is_here(it)]
        if not (own := [it for it in sessions if it.parent_id is None] or sessions):
            raise invalid("This folder has no session. Name one with --session.")
        latest = max(own, key=recency)
        return await work(client, latest.session_id)

    return with_any_host(main, lasting=lasting)


def _is_here(session: Summary) -> bool:
    """A session in a worktree also belongs to the folder in which it was started."""
    return session.machine is None and os.getcwd() in (session.cwd, project_of(session))


async def drafted_text(
    client: Client,
    session_id: str,
    kind: Literal["commit", "pull"],
    paths: list[str] | None = None,
    *,
    as_it_is: bool,
) -> str:
    if not (as_it_is or sys.stdin.isatty()):
        raise invalid("There is no terminal to edit the draft in. Give the text, or add --yes.")
    draft = await client.call(GitDraft(session_id, kind, paths))
    if draft.problem:
        note(f"No model drafted this. {draft.problem}")
    if as_it_is:
        return draft.text
    try:
        name = "COMMIT_EDITMSG" if kind == "commit" else "PULL_REQUEST.md"
        return (await edit_text(f"{draft.text}\n", name, sys.stdin.fileno())).strip()
    except EditorError as error:
        raise invalid(str(error)) from None
