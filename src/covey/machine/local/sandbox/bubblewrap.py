"""Whether bubblewrap works here, and the arguments that confine a command with it."""

import asyncio
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.children.environment import find_installed
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.paths import real
from covey.machine.local.sandbox.git_access import GitAccess
from covey.machine.local.sandbox.layout import Access, layout
from covey.machine.local.sandbox.masks import Masks
from covey.machine.local.sandbox.repository import Repository, find_repository
from covey.machine.local.sandbox.scrubbing import SCRUBBED, scrubbed_copy
from covey.protocol.methods.host import SandboxState

PROBE_PATIENCE = 5.0

_INSTALL = "Install the `bubblewrap` package (`sudo apt install bubblewrap`) and restart Covey."
_ALLOW = (
    "It needs user namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile that "
    "allows `userns`; in a container, allow them in its seccomp and AppArmor settings. "
    "Then restart Covey."
)

_ROOT_CAPABILITIES = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")
"""Root keeps these, to work in a folder that another user owns. None of them can undo a mount."""

_RESOLVERS = ("/run/systemd/resolve/io.systemd.Resolve", "/run/nscd/socket")
"""These resolve names outside the sandbox's network, and a name can carry a secret out."""

Network = bool | Literal["folder"]
"""True for the machine's network, False for none. The caller enters the folder's own first."""


class Launch(NamedTuple):
    argv: list[str] | None
    """What goes before the command, if anything."""
    reach: list[Path]
    """The folders in which it may write."""
    git: GitAccess | None = None
    closed_files: Mapping[Path, Access] = {}
    """The files that are mounted read-only or hidden. Replacing such a file drops its mount."""


class Sandbox:
    def __init__(self, guardian: Guardian, git_copies: Path) -> None:
        self._guardian = guardian
        self._git_copies = git_copies
        self._program = ""
        self._state: SandboxState | None = None
        self._probing = asyncio.Lock()

    async def state(self) -> SandboxState:
        async with self._probing:
            if self._state is None:
                reason = await self._probe()
                self._state = SandboxState(reason is None, reason)
        return self._state

    def launcher(
        self, boundaries: Boundaries, masks: Masks, *, writable: bool, network: Network
    ) -> list[str]:
        """What goes before a command. It blocks. Ask only once `state` has found a sandbox."""
        mounts = masks.laid_over(layout(boundaries, writable=writable), Access.READ)
        return self._arguments(boundaries, masks, mounts, writable=writable, network=network)

    def launch(
        self,
        text: str,
        boundaries: Boundaries,
        masks: Masks,
        nested: list[Repository],
        *,
        network: Network,
    ) -> Launch:
        """Like `launcher`, for a command that may write, and so may run git."""
        mounts = dict(masks.laid_over(layout(boundaries, nested, writable=True), Access.READ))
        folders = (boundaries.cwd, *boundaries.writable)
        git = None
        if repositories := list(
            dict.fromkeys(filter(None, [*map(find_repository, folders), *nested]))
        ):
            closed, owner = masks.hidden | masks.read_only, self._guardian.name
            git = GitAccess(
                text, boundaries.cwd, repositories, mounts, closed, self._git_copies / owner
            )
            mounts = git.mounts
        ordered = sorted(mounts.items(), key=lambda mount: len(mount[0].parts))
        argv = self._arguments(boundaries, masks, ordered, writable=True, network=network)
        reach = [path for path, access in ordered if access is Access.WRITE]
        closed_files = {
            path: it for path, it in ordered if it is not Access.WRITE and path.is_file()
        }
        return Launch([*argv, *(git.arguments if git else ())], reach, git, closed_files)

    def _arguments(
        self,
        boundaries: Boundaries,
        masks: Masks,
        mounts: list[tuple[Path, Access]],
        *,
        writable: bool,
        network: Network,
    ) -> list[str]:
        argv = self._isolation()
        if not network:
            argv.append("--unshare-net")
        # Headless Chromium makes its throwaway profile beside the person's own.
        argv += ["--setenv", "CHROME_CONFIG_HOME", "/dev/shm"]
        if not writable:
            argv += ["--setenv", "TMPDIR", "/dev/shm"]
        argv += _mount_all(mounts, _scrubbed_files(boundaries) | masks.replaced, masks)
        for resolver in filter(os.path.exists, _RESOLVERS if network is not True else ()):
            argv += ["--ro-bind", "/dev/null", resolver]
        return [*argv, "--chdir", str(boundaries.cwd)]

    def masking_launcher(self, masks: Masks) -> list[str]:
        """Like `launcher`, for a process that only the masks confine."""
        mounts = masks.laid_over([], Access.WRITE)
        return [self._program, "--dev-bind", "/", "/", *_mount_all(mounts, masks.replaced, masks)]

    def _isolation(self) -> list[str]:
        # Not --die-with-parent: it would end what a command leaves running. The guardian does
        # that job. Nor --new-session: the command is in a session with no terminal already.
        argv = [self._program, "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
        if os.geteuid() == 0:
            for capability in _ROOT_CAPABILITIES:
                argv += ["--cap-add", capability]
        argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        if os.environ.get("COVEY_GPUS"):  # A pool sets it for a worker to which it gave GPUs.
            for device in map(str, Path("/dev").glob("nvidia*")):
                argv += ["--dev-bind", device, device]
        return argv

    async def _probe(self) -> str | None:
        """Why there is no sandbox, if there is none."""
        if sys.platform != "linux":
            return "Covey's sandbox is bubblewrap, which exists only on Linux."
        if not (program := await in_thread(find_installed, "bwrap")):
            return f"bubblewrap is not installed. {_INSTALL}"
        self._program = program
        try:
            child = self._guardian.spawn(
                [*self._isolation(), "--json-status-fd", "1", "--", "/bin/sh", "-c", ":"],
                cwd=Path("/"),
                environment={"PATH": os.environ.get("PATH", os.defpath)},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            return f"{program} cannot be run: {error.strerror}. {_INSTALL}"
        assert child.process.stdout
        with child.process.stdout as pipe:
            try:
                await child.wait(PROBE_PATIENCE)
            finally:
                await child.stop(0)
            os.set_blocking(pipe.fileno(), False)
            lines = (pipe.read(2000) or b"").decode(errors="replace").strip().split("\n")
        if child.process.returncode == 0 and '"exit-code"' in lines[-1]:
            return None
        complaint = " ".join(line for line in lines if not line.startswith("{"))
        return f"bubblewrap cannot start a sandbox ({complaint or 'no reason given'}). {_ALLOW}"


def _scrubbed_files(boundaries: Boundaries) -> dict[Path, Path]:
    """Hidden files, and the copies without secrets that stand in for them. Raises `OSError`."""
    copies = {}
    for name, scrub in SCRUBBED.items():
        file = boundaries.user_home / name
        if os.path.isfile(file) and boundaries.is_hidden(file := real(file)):
            pass_env, folder = boundaries.grants.pass_env, boundaries.scrubbed_copies
            copies[file] = scrubbed_copy(file, scrub, pass_env, folder)
    return copies


def _mount_all(
    mounts: list[tuple[Path, Access]], replaced: dict[Path, Path], masks: Masks
) -> list[str]:
    argv = [argument for path, access in mounts for argument in _mount(path, access)]
    for file, copy in replaced.items():
        if masks.hidden.keys().isdisjoint((file, *file.parents)):
            argv += ["--ro-bind", str(copy), str(file)]
    # A hidden folder becomes read-only last, since mount points must be made in it first.
    for path, access in mounts:
        if access is Access.HIDDEN and path.is_dir():
            argv += ["--remount-ro", str(path)]
    return argv


def _mount(path: Path, access: Access) -> list[str]:
    name = str(path)
    if access is Access.PRIVATE:
        return ["--tmpfs", name]
    if access is Access.HIDDEN:
        return ["--tmpfs", name] if path.is_dir() else ["--ro-bind", "/dev/null", name]
    return ["--bind" if access is Access.WRITE else "--ro-bind", name, name]
