"""`covey forge`."""

import os
import sys
from typing import Any, get_args

import click

from covey.cli.background import shell_environment
from covey.cli.embedded import with_any_host
from covey.cli.output import note, one_line, say
from covey.common.locations import with_machine
from covey.protocol.base import Mode
from covey.protocol.errors import invalid
from covey.protocol.methods import pulls as api

folder_option = click.option("-C", "folder", metavar="DIR", help="The repository's folder.")
machine_option = click.option("--machine", metavar="NAME", help="The machine that it is on.")


@click.group(short_help="Add a forge, and start a session from an issue or a pull request.")
def forge() -> None:
    """github.com works through your own gh, and needs no adding."""


@forge.command()
@click.argument("url")
@click.option("--github", is_flag=True, help="It is a GitHub Enterprise, and not a Gitea.")
@click.option("--host", help="Its name in remotes, if that is not the host of URL.")
def add(url: str, github: bool, host: str | None) -> None:
    """Add a forge. A Gitea's token is asked for, or read from standard input."""
    request = api.ForgeAdd(url, "github" if github else "gitea", host=host)
    if not github:
        is_typed = sys.stdin.isatty()
        request.token = click.prompt("Token", hide_input=True) if is_typed else sys.stdin.read()
    say(f"Added {with_any_host(lambda client: client.call(request)).host}.")


@forge.command("list")
def list_forges() -> None:
    """Show the forges that have been added."""
    forges = with_any_host(lambda client: client.call(api.ForgeList())).forges
    say("\n".join(f"{it.host}  {it.kind}  {it.url}" for it in forges) or "None has been added.")


@forge.command()
@click.argument("host")
def remove(host: str) -> None:
    """Forget a forge and its token."""
    with_any_host(lambda client: client.call(api.ForgeRemove(host)))


@forge.command()
@folder_option
@machine_option
def issues(folder: str | None, machine: str | None) -> None:
    """List the open issues and pull requests."""
    request = api.ForgeListIssues(with_machine(machine, _folder(folder, machine)))
    found = with_any_host(lambda client: client.call(request))
    if host := found.unknown_host:
        raise invalid(f"Covey knows no forge at {host}. Add it with `covey forge add`.")
    lines = [
        f"#{it.number:<5} {'pull ' if it.is_pull else 'issue'}  {one_line(it.title)}"
        for it in found.issues
    ]
    say("\n".join(lines) or "Nothing is open.")


@forge.command()
@click.argument("number", type=click.IntRange(1))
@click.argument("words", metavar="[PROMPT]", nargs=-1)
@folder_option
@machine_option
@click.option(
    "--worktree", is_flag=True, help="Work in a new worktree. A pull request always does."
)
@click.option("-m", "--model", metavar="PROVIDER/MODEL", help="Use this model.")
@click.option("--agent", metavar="NAME", help="Use this agent, such as claude or codex.")
@click.option("--role", metavar="NAME", help="Start in this role, such as explorer or reviewer.")
@click.option("--mode", type=click.Choice(get_args(Mode)), help="What runs without asking.")
def start(words: tuple[str, ...], folder: str | None, **passed_on: Any) -> None:
    """Start a session from an issue or a pull request, and print its id."""
    machine = passed_on["machine"]
    request = api.ForgeStart(cwd=_folder(folder, machine), prompt=" ".join(words), **passed_on)
    request.env = None if machine else shell_environment()
    started = with_any_host(lambda client: client.call(request), lasting=True)
    say(started.session_id)
    note(f"Follow it with: covey attach {started.session_id}")


def _folder(given: str | None, machine: str | None) -> str:
    return (given or "~") if machine else os.path.abspath(given or ".")
