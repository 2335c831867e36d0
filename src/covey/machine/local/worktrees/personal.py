"""Git with the person's keys and logins, for signing and for reaching a remote.

It runs outside the sandbox, so it must start no program that an agent could have chosen: no hook,
no filter, nothing from the session's PATH, and nothing that only the repository's settings name.
"""

import asyncio
import os
import re
from collections.abc import Container, Mapping

from msgspec import Struct

from covey.machine.local.git import GitError, GitOutput, git
from covey.machine.local.worktrees.checkout import Checkout

SIGNING_SECONDS = 120
REMOTE_SECONDS = 600

_PERSONAL_VARIABLE = re.compile(
    r"(SSH|GPG|GH|GITHUB|GCM|SSL_CERT|GIT_SSL|GIT_AUTHOR|GIT_COMMITTER)_\w+|\w+_(proxy|PROXY)"
    r"|GIT_SSH|GIT_SSH_COMMAND|GIT_ASKPASS|GNUPGHOME|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR"
    r"|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|USER|LOGNAME|EMAIL|TZ"
)
_SIGNING_PROGRAM = re.compile(r"gpg\.(.*\.)?(program|defaultkeycommand)")
_REMOTE_PROGRAM = re.compile(
    r"core\.(sshcommand|askpass|gitproxy|alternaterefscommand)|credential\.(.*\.)?helper"
    r"|remote\..*\.(receivepack|uploadpack|vcs)"
)
_INSTALLED_HELPER = re.compile(r"[\w-]*")
"""Such as `store` or `osxkeychain`, which git looks for among its own programs."""


class PersonalGit(Struct, frozen=True):
    checkout: Checkout
    shell_variables: Mapping[str, str] | None
    """Those of the shell that started the session. Without them, this process's count."""

    async def signs(self) -> bool:
        query = ("config", "--type=bool", "commit.gpgSign")
        return (await self.checkout.git(*query, ok=(0, 1))).text == "true"

    async def commit(self, tree: str, parents: list[str], message: str) -> str:
        """Makes the object, signed if the person's settings say so, and moves no branch."""
        options = [word for parent in parents for word in ("-p", parent)]
        if await self.signs():
            self._refuse_own_programs(_SIGNING_PROGRAM)
            options.append("-S")
        text = f"{message}\n".encode()
        return (await self._git(SIGNING_SECONDS, "commit-tree", *options, tree, stdin=text)).text

    async def reach_remote(self, *arguments: str, ok: Container[int] = (0,)) -> GitOutput:
        self._refuse_own_programs(_REMOTE_PROGRAM)
        return await self._git(REMOTE_SECONDS, *arguments, ok=ok)

    async def _git(
        self, seconds: int, *arguments: str, stdin: bytes = b"", ok: Container[int] = (0,)
    ) -> GitOutput:
        given = os.environ if self.shell_variables is None else self.shell_variables
        environment = {name: given[name] for name in filter(_PERSONAL_VARIABLE.fullmatch, given)}
        root = self.checkout.root
        environment |= {
            "GIT_DIR": str(self.checkout.repository.own),
            "GIT_WORK_TREE": str(root),
            "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
        }
        try:
            async with asyncio.timeout(seconds):
                return await git(*arguments, cwd=root, stdin=stdin, environment=environment, ok=ok)
        except TimeoutError:
            raise GitError(f"git {arguments[0]} did not finish within {seconds} s.") from None

    def _refuse_own_programs(self, keys: re.Pattern[str]) -> None:
        for key, value in self.checkout.own_settings:
            is_installed = key.endswith(".helper") and _INSTALLED_HELPER.fullmatch(value)
            if keys.fullmatch(key) and not is_installed:
                raise GitError(
                    f"The repository's own settings name a program in {key}, and an agent could "
                    "have written that. If it is yours, move it to ~/.gitconfig, where "
                    "`includeIf` can keep it to this repository."
                )
