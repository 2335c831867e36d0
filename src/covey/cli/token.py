"""`covey token`: access tokens for programs."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

from covey.cli import event_loop
from covey.cli.output import local_time
from covey.host.access import Access
from covey.settings.home import Home
from covey.store.store import Store
from covey.store.tokens import Token

T = TypeVar("T")


@click.command()
@click.option("--name", metavar="NAME", help="What the new token is for.")
@click.option("--list", "show", is_flag=True, help="Show the tokens and signed-in browsers.")
@click.option("--revoke", metavar="ID", help="Revoke the token with this id, or all of this name.")
def token(name: str | None, show: bool, revoke: str | None) -> None:
    """Make an access token for a program.

    It is shown only once, and works until it is revoked.
    """
    if (name is not None) + show + (revoke is not None) > 1:
        raise click.UsageError("Give only one of --name, --list and --revoke.")
    if name and not name.isprintable():
        raise click.BadParameter("expected one line of text", param_hint="--name")
    if show:
        for listed in _with_access(Access.tokens):
            click.echo(_describe(listed))
    elif revoke is not None:
        for revoked in _with_access(lambda access: access.revoke(revoke)):
            click.echo(f"Revoked {_describe(revoked)}")
    else:
        click.echo(_with_access(lambda access: access.issue(name or "unnamed")))


def _with_access(work: Callable[[Access], Awaitable[T]]) -> T:
    async def run() -> T:
        store = await Store.open(Home.locate())
        try:
            return await work(Access(store))
        finally:
            await store.close()

    return event_loop.run(run())


def _describe(token: Token) -> str:
    return f"{token.id}  {token.kind}  {local_time(token.created_at)}  {token.name}"
