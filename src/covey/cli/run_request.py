"""What `covey run` or `covey chat` was told to do, as calls of the API."""

import math
import os
import re
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from covey.cli.background import shell_environment
from covey.cli.finding import all_sessions, find_session, recency
from covey.cli.folders import on_machine
from covey.cli.prompt import read_attachment
from covey.client.client import Client
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT, OUTSIDE_AGENT, Effort, Mode, well_formed
from covey.protocol.content import Limits
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods import sessions as api
from covey.protocol.sessions import Reply, Summary
from covey.protocol.steps import entries_of


class RunRequest(Struct, frozen=True):
    text: str
    attachments: list[api.Attachment]
    limits: Limits | None
    folder: str
    add_dirs: list[str]
    worktree: bool
    latest: bool
    session: str | None
    agent: str | None
    model: str | None
    effort: Effort | None
    mode: Mode | None
    extensions: list[str] | None
    role: str | None

    @property
    def is_new(self) -> bool:
        return self.session is None and not self.latest

    @property
    def needs_default_model(self) -> bool:
        """Whether it prompts a new session of Covey's own agent without naming a model."""
        is_native = self.agent in (None, NATIVE_AGENT)
        return (
            self.is_new
            and is_native
            and not (self.model or self.role)
            and not self.text.startswith("/")
        )

    async def open_session(self, client: Client, *, is_local: bool = True) -> Summary:
        """A new session, or the one to continue with the given settings applied."""
        # A shell's paths mean nothing to a remote host, and its credentials stay here.
        environment = shell_environment() if is_local else None
        if self.session is not None:
            session = await find_session(client, self.session)
        elif self.latest:
            session = await _latest_session(client, self.folder)
        else:
            return await client.call(
                api.SessionCreate(
                    self.folder,
                    agent=self.agent,
                    model=self.model,
                    effort=self.effort,
                    mode=self.mode,
                    role=self.role,
                    worktree=self.worktree,
                    add_dirs=self.add_dirs,
                    extensions=self.extensions,
                    env=environment,
                )
            )
        return await client.call(
            api.SessionUpdate(
                session.session_id,
                agent=self.agent,
                model=self.model,
                effort=self.effort,
                mode=self.mode,
                add_dirs=[*session.add_dirs, *self.add_dirs] if self.add_dirs else None,
                extensions=self.extensions,
                env=environment if self.text or session.status == "idle" else None,
            )
        )

    async def as_command(self, client: Client, session_id: str) -> api.SessionCommand | None:
        """The slash command that the text names, or None for a prompt such as `/etc is full`."""
        found = re.fullmatch(r"/(\S+)\s*(.*)", self.text, re.DOTALL)
        if found is None or self.attachments:
            return None
        commands = (await client.call(api.SessionCommands(session_id))).commands
        if all(command.name != found[1] for command in commands):
            return None
        if self.limits:
            raise invalid("A slash command takes no limits. Set [limits] in config.toml instead.")
        return api.SessionCommand(session_id, found[1], found[2])

    async def submit(self, client: Client, session: Summary) -> str | None:
        """Set the session to work. Returns the input's id, or None if it was only resumed."""
        text = self.text
        if not (text or self.attachments):
            if await self._resume(client, session):
                return None
            text = "Continue."
        prompt = api.SessionPrompt(
            session.session_id, text, attachments=self.attachments, limits=self.limits
        )
        try:
            return (await client.call(prompt)).input_id
        except CoveyError:
            if self.is_new:
                # Left behind, the empty session would be the one that `-c` finds.
                await client.call(api.SessionDelete(session.session_id))
            raise

    async def _resume(self, client: Client, session: Summary) -> bool:
        """Resume the session, and return False if it needs a prompt to go on.

        It does if limits were given, since a resume takes none, or if a stopped turn stays stopped.
        """
        is_unfinished = session.status == "idle" and session.last_outcome not in (None, "completed")
        if is_unfinished and self.limits:
            return False
        resumed = await client.call(api.SessionResume(session.session_id))
        return not is_unfinished or resumed.status != "idle"


def request_from(
    *,
    folder: str,
    machine: str | None,
    add_dirs: tuple[str, ...],
    model: str | None,
    attach: tuple[Path, ...],
    extensions: tuple[str, ...],
    max_steps: int | None,
    max_cost: float | None,
    **as_given: Any,
) -> RunRequest:
    """The checked options, with no text yet. Any other option goes to the field of its name."""
    default_model = None if as_given["role"] else os.environ.get("COVEY_MODEL")
    request = RunRequest(
        text="",
        attachments=[read_attachment(file) for file in attach],
        limits=Limits(max_steps, max_cost) if max_steps or max_cost else None,
        folder=on_machine(machine, folder),
        add_dirs=list(add_dirs),
        model=model or default_model or None,
        extensions=list(extensions) or None,
        **as_given,
    )
    if request.latest and request.session is not None:
        raise click.UsageError("Give either -c or --session, not both.")
    if request.worktree and not request.is_new:
        raise click.UsageError("--worktree starts a new session, so leave out -c and --session.")
    if machine and request.session is not None:
        raise click.UsageError("A session stays on its machine, so leave out --machine.")
    if request.role and not request.is_new:
        raise click.UsageError("--role starts a new session, so leave out -c and --session.")
    if max_cost is not None and not math.isfinite(max_cost):
        raise click.BadParameter("It must be a number of dollars.", param_hint="--max-cost")
    if well_formed(request.folder) != request.folder:
        path = os.fsencode(request.folder)
        raise click.UsageError(f"The path {path!r} is not UTF-8. Rename the folder.")
    return request


async def reply_to(client: Client, session_id: str, input_id: str) -> Reply:
    """How the input's turn ended."""
    state = await client.call(api.SessionReply(session_id, input_id))
    return state.reply or Reply("cancelled", "")


async def latest_reply(client: Client, session_id: str) -> Reply:
    branch = entries_of((await client.call(api.SessionHistory(session_id))).events)
    ends = [entry for entry in branch if isinstance(entry, ev.TurnEnd)]
    if not ends:
        raise invalid("This session has no turn to continue. Give a prompt.")
    said, was_cut = "", False
    for entry in branch:
        if isinstance(entry, ev.TurnStart) or (was_cut and isinstance(entry, ev.UserMessage)):
            said = ""
        elif isinstance(entry, ev.AssistantMessage):
            said = (said if was_cut else "") + entry.text
            was_cut = entry.stop == "length" and not entry.calls
    return Reply(ends[-1].outcome, said, ends[-1].error)


async def outcome_of_command(client: Client, before: Summary) -> Reply:
    """How the work that a slash command started has ended. If it started none, it completed."""
    log = await client.call(api.SessionLog(before.session_id, after=before.seq))
    if all(event.type != ev.TurnStart.TYPE for event in log.events):
        return Reply("completed", "")
    goal = (await client.call(api.SessionGet(before.session_id))).goal
    if goal and goal != before.goal and goal.state in ("blocked", "limit"):
        return Reply("failed", "", ev.Failure("agent", f"The goal was not met. {goal.reason}"))
    return await latest_reply(client, before.session_id)


def is_started_by_person(session: Summary) -> bool:
    return session.parent_id is None and session.agent != OUTSIDE_AGENT


async def _latest_session(client: Client, folder: str) -> Summary:
    sessions = all_sessions(client, cwd=folder, archived=False)
    roots = [session async for session in sessions if is_started_by_person(session)]
    if not roots:
        raise invalid(f"There is no session to continue in {folder}. Leave out -c to start one.")
    return max(roots, key=recency)
