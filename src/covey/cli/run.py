"""`covey run`: its options. What is slow to import waits until signals are handled."""

import math
import os
from pathlib import Path
from typing import get_args

import click

from covey.cli.signals import interrupt_on_stop
from covey.protocol.base import Effort, Mode, well_formed


@click.command(short_help="Give an agent a task, and print its answer.")
@click.argument("prompt", nargs=-1)
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    default=".",
    help="Work in this folder.",
)
@click.option(
    "--add-dir",
    "add_dirs",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="Let it change this folder too. Repeatable.",
)
@click.option("-m", "--model", metavar="PROVIDER/MODEL", help="Use this model.")
@click.option("--agent", metavar="NAME", help="Use this agent, such as claude or codex.")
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
def run(
    prompt: tuple[str, ...],
    folder: str,
    add_dirs: tuple[str, ...],
    model: str | None,
    agent: str | None,
    mode: Mode | None,
    effort: Effort | None,
    worktree: bool,
    latest: bool,
    session: str | None,
    attach: tuple[Path, ...],
    extensions: tuple[str, ...],
    stdin: bool,
    as_json: bool,
    max_steps: int | None,
    max_cost: float | None,
) -> int:
    """Give an agent a task: PROMPT, standard input, or both.

    The answer goes to standard output, and progress to standard error. With -c or --session and
    no prompt, an unfinished turn goes on.

    Exit codes: 0 completed, 1 failed, 2 wrong usage or set-up, 130 interrupted.
    """
    interrupt_on_stop()
    from covey.cli.conversation import converse
    from covey.cli.prompt import read_attachment, read_prompt
    from covey.cli.run_request import RunRequest
    from covey.protocol.content import Limits

    if latest and session is not None:
        raise click.UsageError("Give either -c or --session, not both.")
    if worktree and (latest or session is not None):
        raise click.UsageError("--worktree starts a new session, so leave out -c and --session.")
    if max_cost is not None and not math.isfinite(max_cost):
        raise click.BadParameter("It must be a number of dollars.", param_hint="--max-cost")
    if well_formed(folder) != folder:
        raise click.UsageError(f"The path {os.fsencode(folder)!r} is not UTF-8. Rename the folder.")

    argument = " ".join(prompt)
    needs_text = not (argument or attach or latest or session is not None)
    text = read_prompt(argument, wait_for_stdin=stdin or (needs_text and not os.isatty(0)))
    if not (text or attach or latest or session is not None):
        raise click.UsageError("Give a prompt, as an argument or on standard input.")

    request = RunRequest(
        text=text,
        attachments=[read_attachment(file) for file in attach],
        limits=Limits(max_steps, max_cost) if max_steps or max_cost else None,
        folder=folder,
        add_dirs=list(add_dirs),
        worktree=worktree,
        latest=latest,
        session=session,
        agent=agent,
        model=model or os.environ.get("COVEY_MODEL") or None,
        effort=effort,
        mode=mode,
        extensions=list(extensions) or None,
    )
    return converse(request, as_json=as_json)
