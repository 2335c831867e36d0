"""The options that name a session's folders, which may be on another machine."""

import os

import click

from covey.common.locations import split_machine, with_machine

machine_option = click.option(
    "--machine",
    metavar="NAME",
    is_eager=True,  # `FolderType` must know it.
    help="Work on this machine. DIR is then a folder there.",
)


class FolderType(click.ParamType[str]):
    """A folder of this machine becomes its real path. Another machine checks its own."""

    name = "folder"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if split_machine(value)[0] or (ctx and ctx.params.get("machine")):
            return value
        local = click.Path(exists=True, file_okay=False, resolve_path=True)
        return os.fsdecode(local.convert(value, param, ctx))


def on_machine(machine: str | None, folder: str) -> str:
    """As `MACHINE:PATH`. A relative folder stands for the same absolute path there as here."""
    named, path = split_machine(folder)
    if named and machine not in (None, named):
        raise click.UsageError(f"The folder is on {named}, not on {machine}.")
    return with_machine(named or machine, path if path.startswith("~") else os.path.abspath(path))
