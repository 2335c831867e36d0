"""The git hooks that a person's commit, update or push runs."""

import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from covey.machine.local.access import Access
from covey.machine.local.git import GitError
from covey.machine.local.secrets.variables import credentials_in
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.hooks import (
    RejectedError,
    hook_call,
    run_commit_hooks,
    run_hooks,
)
from covey.protocol.base import Mode


class Hooks(Struct, frozen=True):
    checkout: Checkout
    access: Callable[[], Awaitable[Access]]
    """Its shell starts in the checkout's root."""
    mode: Mode
    skipped: bool = False

    async def before_commit(self, first: str, tree: str, message: str) -> tuple[str, str]:
        """The tree and the message as the hooks leave them. The real index is not touched.

        `first` is `pre-commit` or `pre-merge-commit`.
        """
        if not (programs := await self._find(first, "prepare-commit-msg", "commit-msg")):
            return tree, message
        passed = await run_commit_hooks(self.checkout, programs, self._run, tree, [message])
        return passed.tree, passed.messages[0]

    async def before_push(self, remote: str, url: str, update: str) -> None:
        if program := (await self._find("pre-push")).get("pre-push"):
            call = hook_call(program, f"{shlex.join([remote, url])} <<'covey~end'")
            await self._run(f"{call}\n{update}\ncovey~end")

    async def after(self, name: str, arguments: str = "") -> None:
        """As in git, such a hook's failure changes nothing."""
        with suppress(RejectedError, GitError):
            if program := (await self._find(name)).get(name):
                await self._run(hook_call(program, arguments))

    async def _find(self, *names: str) -> dict[str, Path]:
        return {} if self.skipped else await self.checkout.hooks(*names)

    async def _run(self, script: str) -> str:
        shell, is_full = (await self.access()).shell, self.mode == "full"
        confinement = await shell.confinement_in("full" if is_full else "auto")
        if confinement == "none" and not is_full:
            raise RejectedError(
                "The repository has hooks, and there is no sandbox to run them in. "
                "Skip them, or put the session in `full` mode."
            )
        return await run_hooks(shell, confinement, script, credentials_in(self.mode))
