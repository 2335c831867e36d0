"""Running a repository's git hooks as a session's commands run, for a merge, a commit or a push.

Even a hook that no agent can change runs the project's tests and settings, which an agent can.
"""

import re
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct

from covey.machine.local.git import GitError
from covey.machine.local.secrets.variables import Credentials
from covey.machine.local.shell import Confinement, LaunchError, Shell
from covey.machine.local.worktrees.checkout import Checkout

TIMEOUT = 600
MAX_OUTPUT = 4000

_MESSAGE_HOOKS = {"prepare-commit-msg": '"$message" message', "commit-msg": '"$message"'}
"""The hooks that run once for each message, with their arguments."""
_SCRATCH = """
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
export GIT_INDEX_FILE="$scratch/index"
message="$scratch/COMMIT_EDITMSG"
"""
_OTHER_HEAD = """
export GIT_DIR="$scratch"
echo {common} >"$GIT_DIR/commondir"
echo {head} >"$GIT_DIR/HEAD"
ln -s {common}/git-crypt "$GIT_DIR"
"""
_STAGE = """
cp -p {own}/index "$GIT_INDEX_FILE" 2>/dev/null || true
git read-tree --reset {tree}
git update-index -q --refresh >/dev/null || true
"""
_ANSWER = re.compile(r"^covey-hooks-passed ([0-9a-f ]+)$", re.MULTILINE)


class RejectedError(Exception):
    """The message is for a person, and holds what the hook printed."""


class Passed(Struct, frozen=True):
    tree: str
    """A hook may have changed files and staged them."""
    messages: list[str]
    """A hook may have added to them."""


def hook_call(program: Path, arguments: str = "") -> str:
    """The line of a script that runs a hook, and ends the script if the hook fails."""
    on_failure = f'{{ echo "[{program.name} ended with exit code $?.]"; exit 1; }}'
    return f"{shlex.quote(str(program))} {arguments} || {on_failure}"


async def run_hooks(
    shell: Shell, confinement: Confinement, script: str, credentials: Credentials = "none"
) -> str:
    """Run a script of hook calls, and return its output. Raises `RejectedError` if it fails."""
    shell = await shell.without_open_network(confinement)
    try:
        result = await shell.run(
            f"set -e\n{script}",
            confinement,
            timeout=TIMEOUT,
            show=lambda _: None,
            credentials=credentials,
        )
    except LaunchError as error:
        raise GitError(f"The hooks could not be run. {error}") from None
    if result.timed_out or result.exit_code != 0:
        await shell.secrets.refresh(result.output.text)
        output = shell.secrets.masker.mask(result.output.text).strip()[-MAX_OUTPUT:]
        how = f"took over {TIMEOUT} s" if result.timed_out else "refused"
        raise RejectedError(f"A hook of the repository {how}:\n\n{output}")
    return result.output.text


async def run_commit_hooks(
    checkout: Checkout,
    programs: dict[str, Path],
    run: Callable[[str], Awaitable[str]],
    tree: str,
    messages: list[str],
    head: str | None = None,
) -> Passed:
    """Show the hooks `tree` as staged, and each message of the commits that are to be made.

    `run` is `run_hooks` with a shell in the checkout's root. With `head`, the hooks see that commit
    as HEAD. They work on a copy of the index, so a rejection leaves no trace in git.
    """
    repository = checkout.repository
    lines = [_SCRATCH]
    if head:
        lines.append(_OTHER_HEAD.format(common=shlex.quote(str(repository.common)), head=head))
    lines.append(_STAGE.format(own=shlex.quote(str(repository.own)), tree=tree))
    lines += [hook_call(file) for name, file in programs.items() if name not in _MESSAGE_HOOKS]
    lines.append("answer=$(git write-tree)")
    for message in messages:
        blob = await checkout.git("hash-object", "-w", "--stdin", stdin=f"{message}\n".encode())
        lines.append(f'git cat-file blob {blob.text} >"$message"')
        for name, arguments in _MESSAGE_HOOKS.items():
            if name in programs:
                lines.append(hook_call(programs[name], arguments))
        lines.append('answer="$answer $(git hash-object -w --no-filters "$message")"')
    lines.append("printf '\\ncovey-hooks-passed %s\\n' \"$answer\"")

    output = await run("\n".join(lines))
    if not (answers := _ANSWER.findall(output)):
        raise GitError(f"The hooks left nothing that could be committed:\n\n{output}")
    tree, *blobs = answers[-1].split()
    texts = [(await checkout.git("cat-file", "blob", blob)).stdout for blob in blobs]
    return Passed(tree, [text.decode(errors="replace").strip() for text in texts])
