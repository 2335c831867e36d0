"""`covey script`."""

import os
from typing import get_args

import click

from covey.cli.signals import interrupt_on_stop
from covey.protocol.base import Mode


@click.group(short_help="Run a script that conducts sessions.")
def script() -> None:
    """Python files that start and prompt sessions with `covey.Client`."""


@script.command(context_settings={"allow_interspersed_args": False})
@click.option("--mode", type=click.Choice(get_args(Mode)), help="The freest mode of its sessions.")
@click.option("--yes", is_flag=True, help="Run it unseen, even if an agent may have changed it.")
@click.argument("file")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def run(mode: Mode | None, yes: bool, file: str, args: tuple[str, ...]) -> int:
    """Run FILE, a path or a name in .covey/scripts/, and exit as it does.

    With COVEY_URL set it runs in that host. Otherwise it runs here, and its sessions stop with it.
    """
    interrupt_on_stop()
    from covey.cli.script_run import ScriptRequest, run_script

    return run_script(ScriptRequest(os.getcwd(), file, list(args), mode, yes))
