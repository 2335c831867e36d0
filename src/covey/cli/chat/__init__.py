"""`covey chat`: a terminal that joins a session in the host. `app.py` ties its parts together."""

import copy
import os
from typing import Any

import click

from covey.cli.run import run
from covey.cli.signals import interrupt_on_stop

_ONLY_FOR_RUN = ("stdin", "as_json")
_FOLDERS = ("folder", "add_dirs")


class _HostsFolder(click.ParamType[str]):
    """A remote host checks its own folders, which need not exist here."""

    name = "folder"

    def __init__(self, usual: click.ParamType[str]) -> None:
        self._usual = usual

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if os.environ.get("COVEY_URL") and value.startswith(("/", "~")):
            return value
        return self._usual.convert(value, param, ctx)


def _options_of_run() -> list[click.Parameter]:
    params = [copy.copy(param) for param in run.params if param.name not in _ONLY_FOR_RUN]
    for param in params:
        if param.name in _FOLDERS:
            param.type = _HostsFolder(param.type)
    return params


@click.command(
    short_help="Work with an agent in this terminal.",
    params=_options_of_run(),
)
def chat(prompt: tuple[str, ...], **options: Any) -> int:
    """Start a session, or go on with one, and chat in it. PROMPT is the first message.

    The work lives in the host, which is started if none runs. Leaving only detaches, and
    `covey attach` returns. Type /help for the keys.
    """
    interrupt_on_stop()
    from msgspec.structs import replace

    from covey.cli.chat.start import start_chat
    from covey.cli.prompt import read_argument
    from covey.cli.run_request import request_from

    return start_chat(replace(request_from(**options), text=read_argument(" ".join(prompt))))
