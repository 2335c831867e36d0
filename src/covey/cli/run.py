"""`covey run` and its options, which `covey chat` shares.

What is slow to import waits until signals are handled.
"""

import os
from pathlib import Path
from typing import Any, get_args

import click

from covey.cli.folders import FolderType, machine_option
from covey.cli.signals import interrupt_on_stop
from covey.protocol.base import Effort, Mode


@click.command(short_help="Give an agent a task, and print its answer.")
@click.argument("prompt", nargs=-1)
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=FolderType(),
    default=".",
    help="Work in this folder.",
)
@click.option(
    "--add-dir",
    "add_dirs",
    metavar="DIR",
    multiple=True,
    type=FolderType(),
    help="Let it change this folder too. Repeatable.",
)
@machine_option
@click.option("-m", "--model", metavar="PROVIDER/MODEL", help="Use this model.")
@click.option("--agent", metavar="NAME", help="Use this agent, such as claude or codex.")
@click.option("--role", metavar="NAME", help="Start in this role, such as explorer or reviewer.")
@click.option("--mode", type=click.Choice(get_args(Mode)), help="What runs without asking.")
@click.option("--effort", type=click.Choice(get_args(Effort)), help="How hard the model thinks.")
@click.option("--worktree", is_flag=True, help="Work in a new git worktree and branch.")
@click.option("-c", "--continue", "latest", is_flag=True, help="Continue this folder's session.")
@click.option("--session", metavar="ID", help="Continue this session.")
@click.option(
    "--attach",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Attach an image or a text file. Repeatable.",
)
@click.option(
    "--extension",
    "extensions",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True),
    help="Load this extension too. Repeatable.",
)
@click.option("--stdin", is_flag=True, help="Wait for standard input, however long it takes.")
@click.option("--json", "as_json", is_flag=True, help="Print events as JSON Lines.")
@click.option(
    "--max-steps",
    metavar="N",
    type=click.IntRange(1, 1_000_000),
    help="Stop after this many model requests.",
)
@click.option(
    "--max-cost",
    metavar="USD",
    type=click.FloatRange(0, min_open=True),
    help="Stop once the work has cost this much, children included.",
)
def run(prompt: tuple[str, ...], stdin: bool, as_json: bool, **options: Any) -> int:
    """Give an agent a task: PROMPT, standard input, or both.

    The answer goes to standard output, and progress to standard error. With -c or --session and
    no prompt, an unfinished turn goes on.

    Exit codes: 0 completed, 1 failed, 2 wrong usage or set-up, 130 interrupted.
    """
    interrupt_on_stop()
    from msgspec.structs import replace

    from covey.cli.conversation import converse
    from covey.cli.prompt import read_prompt
    from covey.cli.run_request import request_from

    request, argument = request_from(**options), " ".join(prompt)
    needs_text = request.is_new and not request.attachments
    waits = stdin or (needs_text and not argument and not os.isatty(0))
    text = read_prompt(argument, wait_for_stdin=waits)
    if needs_text and not text:
        raise click.UsageError("Give a prompt, as an argument or on standard input.")
    return converse(replace(request, text=text), as_json=as_json)
