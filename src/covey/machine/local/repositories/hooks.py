"""Running the person's git hooks as the session's commands run.

Even a hook that no agent can change runs the project's tests and settings, which an agent can.
"""

import re
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from covey.machine.local.access import Access
from covey.machine.local.git import GitError
from covey.machine.local.secrets.variables import credentials_in
from covey.machine.local.shell import LaunchError
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.merger import MAX_OUTPUT, TIMEOUT, RejectedError
from covey.protocol.base import Mode

_STAGE = """
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
export GIT_INDEX_FILE="$scratch/index"
cp -p {own}/index "$GIT_INDEX_FILE" 2>/dev/null || true
git read-tree --reset {tree}
git update-index -q --refresh >/dev/null || true
message="$scratch/COMMIT_EDITMSG"
git cat-file blob {message} >"$message"
"""
_REPORT = """
printf '\\ncovey-hooks-passed %s %s\\n' "$(git write-tree)" \\
    "$(git hash-object -w --no-filters "$message")"
"""
_ANSWER = re.compile(r"^covey-hooks-passed ([0-9a-f]+) ([0-9a-f]+)$", re.MULTILINE)


@dataclass(frozen=True)
class Hooks:
    checkout: Checkout
    access: Callable[[], Awaitable[Access]]
    """Its shell starts in the checkout's root."""
    mode: Mode
    skipped: bool = False

    async def before_commit(self, first: str, tree: str, message: str) -> tuple[str, str]:
        """The tree and the message as the hooks leave them. The real index is not touched.

        `first` is `pre-commit` or `pre-merge-commit`.
        """
        calls = await self._calls(
            {first: "", "prepare-commit-msg": '"$message" message', "commit-msg": '"$message"'}
        )
        if not calls:
            return tree, message
        git, text = self.checkout.git, f"{message}\n".encode()
        blob = (await git("hash-object", "-w", "--stdin", stdin=text)).text
        own = shlex.quote(str(self.checkout.repository.own))
        output = await self._run(_STAGE.format(own=own, tree=tree, message=blob) + calls + _REPORT)
        if not (answers := _ANSWER.findall(output)):
            raise GitError(f"The hooks left nothing that could be committed:\n\n{output}")
        tree, blob = answers[-1]
        return tree, (await git("cat-file", "blob", blob)).stdout.decode(errors="replace").strip()

    async def before_push(self, remote: str, url: str, update: str) -> None:
        arguments = f"{shlex.join([remote, url])} <<'covey~end'"
        if call := await self._calls({"pre-push": arguments}):
            await self._run(f"{call}\n{update}\ncovey~end")

    async def after(self, name: str, arguments: str = "") -> None:
        """As in git, such a hook's failure changes nothing."""
        try:
            if call := await self._calls({name: arguments}):
                await self._run(call)
        except (RejectedError, GitError):
            return

    async def _calls(self, arguments: dict[str, str]) -> str:
        programs = {} if self.skipped else await self.checkout.hooks(*arguments)
        return "\n".join(
            f"{shlex.quote(str(program))} {arguments[name]} "
            f'|| {{ echo "[{name} ended with exit code $?.]"; exit 1; }}'
            for name, program in programs.items()
        )

    async def _run(self, script: str) -> str:
        access = await self.access()
        shell, is_free = access.shell, self.mode == "full"
        if not (is_free or (await shell.sandbox.state()).available):
            raise RejectedError(
                "The repository has hooks, and there is no sandbox to run them in. "
                "Skip them, or put the session in `full` mode."
            )
        confinement = await shell.confinement_in("full" if is_free else "auto")
        shell = await shell.without_open_network(confinement)
        try:
            result = await shell.run(
                f"set -e\n{script}",
                confinement,
                timeout=TIMEOUT,
                show=lambda _: None,
                credentials=credentials_in(self.mode),
            )
        except LaunchError as error:
            raise GitError(f"The hooks could not be run. {error}") from None
        if result.timed_out or result.exit_code != 0:
            await access.secrets.refresh(result.output.text)
            output = access.secrets.masker.mask(result.output.text).strip()[-MAX_OUTPUT:]
            how = f"took over {TIMEOUT} s" if result.timed_out else "refused"
            raise RejectedError(f"A hook of the repository {how}:\n\n{output}")
        return result.output.text
