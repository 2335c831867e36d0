"""`covey script run` at work. The run belongs to a session that stands for the script."""

import asyncio
import hashlib
import os
import sys
from contextlib import aclosing

import click
from msgspec import Struct

from covey.cli.asking import Asker
from covey.cli.embedded import with_any_host
from covey.cli.family import Family
from covey.cli.group import FAILED, INTERRUPTED
from covey.cli.keyboard import Keyboard
from covey.cli.output import complain, note, printable
from covey.cli.progress import wording
from covey.cli.progress.view import View
from covey.cli.signals import calling_on_stop
from covey.client.client import Client
from covey.client.scope import Scope
from covey.protocol import frames
from covey.protocol.base import OUTSIDE_AGENT, Mode
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.events import Task
from covey.protocol.methods import sessions as api
from covey.protocol.methods.scripts import ScriptReview, ScriptRun
from covey.protocol.methods.settings import SettingsGet
from covey.protocol.methods.tasks import TaskOutput
from covey.protocol.sessions import Summary

OUTPUT_SECONDS = 0.2
"""Output is no event, so it is asked for this often."""


class ScriptRequest(Struct, frozen=True):
    folder: str
    file: str
    args: list[str]
    mode: Mode | None
    unseen: bool


def run_script(request: ScriptRequest) -> int:
    """Returns the exit code."""
    keyboard = Keyboard.find()
    return with_any_host(
        lambda client: _run(client, request, keyboard), can_ask=keyboard is not None
    )


async def _run(client: Client, request: ScriptRequest, keyboard: Keyboard | None) -> int:
    session = await _open_session(client, request)
    session_id = session.session_id
    try:
        reviewed = await _review(client, session_id, request, keyboard)
    except (CoveyError, click.Abort):
        if session.seq == 1:  # it was made for this run
            await client.call(api.SessionDelete(session_id))
        raise
    # A mode that an earlier run was given must not linger.
    mode = request.mode or (await client.call(SettingsGet(request.folder))).mode
    await client.call(api.SessionUpdate(session_id, mode=mode))
    cursor = (await client.call(api.SessionHistory(session_id, limit=1))).cursor
    stop = asyncio.Event()

    async def cancel_on_stop() -> None:
        await stop.wait()
        await client.call(api.SessionCancel(session_id))

    with calling_on_stop(stop.set):
        task = await client.call(
            ScriptRun(session_id, request.file, request.args, reviewed=reviewed)
        )
        async with Scope() as scope:
            asker = Asker(client, View(), keyboard)
            scope.start(asker.run())
            scope.start(_follow(Family(client, session), cursor, session_id, asker))
            scope.start(cancel_on_stop())
            task = await _print_output(client, session_id, task)
    if task.state == "stopped":
        return INTERRUPTED
    if task.exit_code is None:
        complain("The script was killed before its end.")
        return FAILED
    return task.exit_code


async def _open_session(client: Client, request: ScriptRequest) -> Summary:
    """The same one for each run of a script, since the script's keys hold within that session."""
    name = os.path.basename(request.file).removesuffix(".py")
    key = hashlib.sha256(os.fsencode(f"{request.folder}\0{name}")).hexdigest()
    return await client.call(
        api.SessionCreate(request.folder, f"Script: {name}", OUTSIDE_AGENT, key=f"script-{key}")
    )


async def _review(
    client: Client, session_id: str, request: ScriptRequest, keyboard: Keyboard | None
) -> str:
    review = await client.call(ScriptReview(session_id, request.file))
    if request.unseen or not review.sources:
        return review.digest
    for source in review.sources:
        note(f"--- {source.path}\n{source.text}")
    warning = "An agent may have written or changed this, and it would run outside the sandbox."
    if keyboard is None:
        raise invalid(f"{warning} Read it, then run it again with --yes.")
    if not await _confirm(f"{warning} Run it?", keyboard):
        raise click.Abort
    return review.digest


async def _confirm(question: str, keyboard: Keyboard) -> bool:
    """Only the person at the terminal can agree, and not what is piped in. A stop means no."""
    keyboard.forget_typing()
    reading = asyncio.create_task(keyboard.read_line())
    with calling_on_stop(reading.cancel):
        os.write(keyboard.descriptor, f"{question} [y/N] ".encode())
        await asyncio.wait([reading])
    if reading.cancelled() or reading.exception():
        return False
    return reading.result().lower() in ("y", "yes")


async def _follow(family: Family, since: str, session_id: str, asker: Asker) -> None:
    async with aclosing(family.frames(since)) as stream:
        async for frame in stream:
            member = getattr(frame, "session_id", session_id)
            match frame:
                case frames.ApprovalRequested(ask=ask) | frames.QuestionRequested(ask=ask):
                    asker.add(ask, family.name_of(member))
                case frames.ApprovalResolved() | frames.QuestionResolved():
                    asker.withdraw(frame.ask_id)
                case _ if member != session_id and (news := wording.news_of_child(frame)):
                    note(f"* {family.name_of(member)}: {news}")


async def _print_output(client: Client, session_id: str, task: Task) -> Task:
    offset = 0
    while True:
        piece = await client.call(TaskOutput(session_id, task.task_id, offset))
        sys.stdout.write(printable(piece.text) if sys.stdout.isatty() else piece.text)
        sys.stdout.flush()
        offset = piece.next_offset or offset
        if not piece.text:
            if piece.task.state != "running":
                return piece.task
            await asyncio.sleep(OUTPUT_SECONDS)
