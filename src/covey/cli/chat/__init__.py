"""`covey chat`: a terminal that joins a session in the host. `app.py` ties its parts together."""

from typing import Any

import click

from covey.cli.run import run
from covey.cli.signals import interrupt_on_stop

_ONLY_FOR_RUN = ("stdin", "as_json")


@click.command(
    short_help="Work with an agent in this terminal.",
    params=[param for param in run.params if param.name not in _ONLY_FOR_RUN],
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
