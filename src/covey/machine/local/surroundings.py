"""What the agent is told of its folder's repository and of the sandbox."""

import asyncio
import os
from pathlib import Path

from covey.common.atomic import is_temporary
from covey.common.threads import in_thread
from covey.machine.interface.workspace import GitPosition, SandboxReach
from covey.machine.local.access import Access
from covey.machine.local.git import GitError, git
from covey.machine.local.paths import spell
from covey.machine.local.worktrees.checkout import Checkout, operation_under_way, root_around
from covey.protocol.base import Mode

STATUS_SECONDS = 2
"""How long the first request waits for `git status`, which is slow in a large repository."""


async def git_position(cwd: Path) -> GitPosition | None:
    try:
        root = await in_thread(root_around, cwd)
        operation = await in_thread(operation_under_way, root)
        branch = (await git("symbolic-ref", "-q", "HEAD", cwd=root, ok=(0, 1))).text
    except (GitError, OSError):
        return None
    return GitPosition(spell(branch.removeprefix("refs/heads/")), operation)


async def uncommitted_files(access: Access, mode: Mode) -> list[str] | None:
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "-unormal")
    try:
        async with asyncio.timeout(STATUS_SECONDS):
            checkout = await Checkout.open(await in_thread(root_around, access.cwd))
            entries = (await checkout.git("status", *options)).fields
    except (GitError, OSError):
        return None

    def readable() -> list[str]:
        paths = ((entry[:2].strip(), checkout.root / entry[3:]) for entry in entries)
        return [
            f"{state} {spell(os.path.relpath(path, access.cwd))}"
            for state, path in paths
            if access.policy.may_read(path, mode) and not is_temporary(path)
        ]

    return await in_thread(readable)


async def sandbox_reach(access: Access) -> SandboxReach | None:
    if not (await access.shell.sandbox.state()).available:
        return None
    config = access.config.sandbox
    return SandboxReach(config.writable, config.network, config.hosts)
