"""A session's commands and jobs, as its tools see them."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.background import shielded
from covey.common.threads import in_thread
from covey.machine.excerpt import Excerpt
from covey.machine.interface.jobs import RUNNING_JOBS
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.children.child import STOP_GRACE
from covey.machine.local.children.environment import UNATTENDED
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.commands.command import Command, find_shell
from covey.machine.local.commands.jobs import LocalJobs
from covey.machine.local.commands.output import Live
from covey.machine.local.network.egress import NetworkTerms
from covey.machine.local.network.networks import LocalNetworks, Visit
from covey.machine.local.sandbox.bubblewrap import Launch, Network, Sandbox
from covey.machine.local.sandbox.git_access import GitAccesses
from covey.machine.local.sandbox.masks import MaskError, Masks
from covey.machine.local.sandbox.nested_repositories import staying_put
from covey.machine.local.sandbox.remounting import Remounter
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.secrets.variables import Credentials, Variables
from covey.machine.local.watch import ChangeWatch
from covey.machine.needs import Confinement as Confinement
from covey.machine.secrets.masking import Masker
from covey.protocol.base import Mode
from covey.protocol.events import Task

CANCEL_GRACE = 0.04
"""Seconds between SIGTERM and SIGKILL on a cancel: enough for git to remove its lock."""
LINGER = 0.1
"""Seconds that the shell's children get to finish before they count as a job."""
POLL_SECONDS = 0.5
"""How often Covey looks for new denied files and secrets while a command runs."""
POLL_BACKOFF = 20
"""Where a look is slow, the next one comes only after this many times its duration."""

FindMasks = Callable[[str, bool], Awaitable[Masks]]
"""What the deny rules take from a command, given its text and whether it runs in the sandbox."""


class LaunchError(Exception):
    """The command could not be started, or not be kept running. The message says why."""


class CommandResult(Struct, frozen=True):
    output: Excerpt
    size: int
    """The size of the whole output, in bytes."""
    log: Path
    """The file that holds the whole output, if the excerpt does not."""
    log_error: str | None
    exit_code: int | None
    signal: int | None
    timed_out: bool
    job: Task | None
    """The job that it has become, if any of its processes still runs."""
    not_kept: list[str]
    """Its changes to git's settings that were not kept, in one sentence each."""


class Shell(Struct, frozen=True):
    """Part of an `Access`. It holds nothing that needs closing."""

    session_id: str
    boundaries: Boundaries
    variables: Variables
    secrets: KnownSecrets
    network: bool | NetworkTerms
    """The machine's network, none, or the folder's own on these terms."""
    find_masks: FindMasks
    on_task: Callable[[Task], None]
    guardian: Guardian
    sandbox: Sandbox
    git_accesses: GitAccesses
    watch: ChangeWatch
    jobs: LocalJobs
    networks: LocalNetworks

    async def run(
        self,
        text: str,
        confinement: Confinement,
        *,
        timeout: float,
        show: Callable[[str], None],
        credentials: Credentials = "none",
    ) -> CommandResult:
        """Run a command until its shell exits. A cancel or the time limit ends all of it."""
        command, launch = await self._launch(text, confinement, credentials)
        return await self._run(command, launch, timeout, show, background=False)

    async def start(
        self,
        text: str,
        confinement: Confinement,
        *,
        show: Callable[[str], None],
        credentials: Credentials = "none",
        attached: bool = False,
    ) -> CommandResult:
        """Start a job, and stay a moment to see whether it gets going.

        The session waits for one that is `attached`, unless it ends within that moment.
        """
        if len(self.list_jobs()) >= RUNNING_JOBS:
            raise LaunchError(f"{RUNNING_JOBS} jobs are running, which is the limit. Stop one.")
        command, launch = await self._launch(text, confinement, credentials)
        return await self._run(command, launch, LINGER, show, background=True, attached=attached)

    async def start_as(
        self,
        task_id: str,
        text: str,
        confinement: Confinement,
        variables: Mapping[str, str],
        credentials: Credentials = "none",
    ) -> None:
        """Start a job that is already in the log. `on_task` hears of whatever becomes of it."""
        command, launch = await self._launch(text, confinement, credentials, task_id, variables)
        try:
            await self._attach_git(command, launch)
            self._adopt(command)
        except BaseException:
            await command.stop(CANCEL_GRACE)
            command.close()
            raise
        command.release()

    async def confinement_in(self, mode: Mode) -> Confinement:
        """How to confine a command that a person chose, since it may run the agent's code."""
        if mode == "full" or not (await self.sandbox.state()).available:
            return "none"
        return "read-only" if mode == "plan" else "folder"

    async def lacks_own_network(self) -> bool:
        """Whether the folder's own network cannot be made. Ask only if there is a sandbox."""
        return isinstance(self.network, NetworkTerms) and bool(await self.networks.problem())

    async def without_open_network(self, confinement: Confinement) -> "Shell":
        """A shell for code that runs unasked. It has the folder's own network, or else none."""
        is_open = confinement != "none" and await self.lacks_own_network()
        return replace(self, network=False) if is_open else self

    def list_jobs(self) -> list[Task]:
        """The jobs that this process runs. A job reaches the log only a moment after its start."""
        return self.jobs.running(self.session_id)

    async def stop_job(self, task_id: str) -> None:
        await self.jobs.stop(self.session_id, task_id)

    async def _run(
        self,
        command: Command,
        launch: Launch,
        timeout: float,
        show: Callable[[str], None],
        *,
        background: bool,
        attached: bool = False,
    ) -> CommandResult:
        # A command may fetch or generate a file of secrets, and then print it.
        learn = partial(self.secrets.refresh, command.text)
        known_at_start = len(self.secrets.masker)
        live = Live(command.output, show, learn)
        command.pump.on_output = live.notice
        job = None
        try:
            await self._attach_git(command, launch)
            command.release()
            timed_out = await _wait_for_shell(command, timeout, background=background)
            not_kept = await self.git_accesses.save(launch.git) if launch.git else []
            if background or command.child.is_alive():
                job = self._adopt(command, attached=attached and command.child.is_alive())
        except BaseException:
            try:
                await command.stop(CANCEL_GRACE)
            finally:
                command.close()
                live.close()
                await live.flush()
            raise
        finally:
            live.close()
        result = _conclude(command, timed_out, job, not_kept)
        if not job and not result.output.whole:
            await learn()
            if len(self.secrets.masker) > known_at_start:
                await in_thread(_mask_file, result.log, self.secrets.masker)
        return result

    async def _attach_git(self, command: Command, launch: Launch) -> None:
        if launch.git:
            await launch.git.attach(self.guardian, command.sandbox_status)

    async def _launcher(self, text: str, confinement: Confinement) -> Launch:
        """Deny rules bind even a command that runs outside the sandbox, if bubblewrap is here."""
        try:
            masks = await self.find_masks(text, confinement != "none")
            if confinement == "none" and not masks:
                return Launch(None, [Path("/")])
            state = await self.sandbox.state()
            if confinement == "none":
                masking = partial(self.sandbox.masking_launcher, masks)
                argv = await in_thread(masking) if state.available else None
                return Launch(argv, [Path("/")])
            if not state.available:
                raise LaunchError(f"The command was not run: there is no sandbox. {state.reason}")
            sandbox, boundaries = self.sandbox, self.boundaries
            network: Network = "folder" if isinstance(self.network, NetworkTerms) else self.network
            if await self.lacks_own_network():
                network = True
            if confinement == "folder":
                return await in_thread(self._launch_in_folder, text, masks, network)
            reading = partial(sandbox.launcher, boundaries, masks, writable=False, network=network)
            return Launch(await in_thread(reading), [])
        except MaskError as error:
            raise LaunchError(f"The command was not run: {error}.") from error
        except OSError as error:
            raise LaunchError(f"The command was not run: no sandbox was made. {error}") from error

    def _launch_in_folder(self, text: str, masks: Masks, network: Network) -> Launch:
        nested = staying_put(self.boundaries, text)
        return self.sandbox.launch(text, self.boundaries, masks, nested, network=network)

    async def _supervise(self, command: Command, launch: Launch, confinement: Confinement) -> None:
        """While a command runs, denied files may appear, and it may make secrets."""
        remounter = Remounter(self.guardian, command.child)
        pause, printed = POLL_SECONDS, 0
        known = len(self.secrets.masker)
        while not await command.child.wait(pause):
            began = time.monotonic()
            with suppress(MaskError, OSError):
                if launch.argv:
                    masks = await self.find_masks(command.text, confinement != "none")
                    await remounter.close({**launch.closed_files, **masks.accesses()})
            if command.is_job and printed != command.output.size:
                printed = command.output.size
                known = await self._mask_new_secrets(command, known)
            pause = max(POLL_SECONDS, POLL_BACKOFF * (time.monotonic() - began))
        if command.is_job:
            await self._mask_new_secrets(command, known)

    async def _mask_new_secrets(self, command: Command, known: int) -> int:
        """Takes and gives the number of secrets that the output has been masked for."""
        await self.secrets.refresh(command.text)
        if (count := len(self.secrets.masker)) > known:
            await command.output.mask_again(self.secrets.masker)
        return count

    async def _launch(
        self,
        text: str,
        confinement: Confinement,
        credentials: Credentials,
        task_id: str | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> tuple[Command, Launch]:
        cwd = self.boundaries.cwd
        await in_thread(_check_start, cwd)
        await self.secrets.refresh(text)
        preparing = self.jobs.upkeep.start(self._launcher(text, confinement))
        try:
            launch = await shielded(preparing)
            environment = self._environment(text, launch, credentials, variables or {})
            async with self.watch.starting(self.session_id, cwd, launch.reach) as follow:
                command = await self._spawn(text, task_id, environment, launch, confinement)
                follow(command.child)
        except BaseException:
            self.jobs.upkeep.start(_discard(preparing))
            raise
        if launch.git:
            self.git_accesses.follow(launch.git, command.child)
        self.jobs.upkeep.start(self._supervise(command, launch, confinement))
        return command, launch

    def _environment(
        self, text: str, launch: Launch, credentials: Credentials, variables: Mapping[str, str]
    ) -> dict[str, str]:
        inherited = self.variables.for_command(text, credentials)
        environment = {**inherited, **UNATTENDED, "PWD": str(self.boundaries.cwd), **variables}
        if launch.git and launch.git.programs:
            environment["PATH"] = f"{launch.git.programs}:{environment.get('PATH', os.defpath)}"
        return environment

    async def _spawn(
        self,
        text: str,
        task_id: str | None,
        environment: dict[str, str],
        launch: Launch,
        confinement: Confinement,
    ) -> Command:
        """Start the shell, in the folder's own network if it is to have one."""
        output = self.jobs.new_output(self.session_id, task_id)
        visit = await self._enter_network() if confinement != "none" else None
        argv = launch.argv
        if visit:
            environment = environment | visit.egress.variables(environment)
            argv = [*visit.egress.entrance, *(argv or ())]
        try:
            command = Command(
                self.guardian,
                text,
                output,
                cwd=self.boundaries.cwd,
                environment=environment,
                sandbox=argv,
                masker=self.secrets.masker,
            )
        except OSError as error:
            if visit:
                visit.leave()
            raise LaunchError(f"The command was not run: {error}.") from error
        if visit:
            visit.follow(command)
        return command

    async def _enter_network(self) -> Visit | None:
        """None if it is not wanted or cannot be made. The policy has then asked a person."""
        if isinstance(self.network, bool) or await self.networks.problem():
            return None
        try:
            return await self.networks.enter(self.boundaries.cwd, self.network)
        except OSError as error:
            raise LaunchError(f"The command was not run: no network was made: {error}.") from error

    def _adopt(self, command: Command, *, attached: bool = False) -> Task:
        try:
            return self.jobs.adopt(self.session_id, command, self.on_task, attached=attached)
        except OSError as error:
            message = f"The command ran, but was stopped, since no job could be recorded: {error}."
            raise LaunchError(message) from error


async def _wait_for_shell(command: Command, timeout: float, *, background: bool) -> bool:
    """Wait for the shell to exit, and tell whether it had to be stopped for lack of time."""
    exited = await command.child.wait_for_exit(timeout)
    if exited:
        await command.child.wait(LINGER)
    elif not background:
        await command.stop(STOP_GRACE)
        return True
    command.pump.drain()
    if command.launcher_failed():
        complaint = command.output.excerpt().text.strip()
        raise LaunchError(f"The command was not run: the sandbox failed to start. {complaint}")
    return False


async def _discard(preparing: asyncio.Task[Launch]) -> None:
    """Remove what was made for a command that has not started, once all of it has been made."""
    await asyncio.wait([preparing])
    if preparing.exception() is None and (git := preparing.result().git):
        await in_thread(git.save, is_last=True)


def _check_start(cwd: Path) -> None:
    """Do all that blocks in a command's start, so that `Command` need not."""
    if not os.path.isdir(cwd):
        raise LaunchError(f"The command was not run: the folder {cwd} no longer exists.")
    find_shell()


def _mask_file(log: Path, masker: Masker) -> None:
    with suppress(OSError):  # a full disk is no reason to fail a command
        log.write_bytes(masker.mask_bytes(log.read_bytes()))


def _conclude(
    command: Command, timed_out: bool, job: Task | None, not_kept: list[str]
) -> CommandResult:
    output = command.output
    if not job:
        command.pump.on_output = None
        command.pump.finish()
    excerpt = command.excerpt()
    if not excerpt.whole:
        output.save()
    if not job:
        command.close()
    return CommandResult(
        excerpt,
        output.size,
        output.path,
        output.file_error,
        command.exit_code,
        command.signal,
        timed_out,
        job,
        not_kept,
    )
