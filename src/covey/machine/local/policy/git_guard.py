"""A program that runs before git in the sandbox, and refuses two kinds of command.

Git replaces files one by one, and goes on when one fails. So a checkout that meets a read-only
file is left half done, and the next commit undoes that file. And a forced push that a program makes
was never put to the person. The arguments are the real git, and those of the command.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import msgspec

from covey.common.threads import in_thread
from covey.machine.local.git import git
from covey.machine.local.paths import real
from covey.machine.local.policy.git_changes import GitCall, rewritten
from covey.machine.local.policy.invocations import Invocation, TooLongError, invocations
from covey.machine.local.policy.irreversible_git import GitCommand, loss_on_remote
from covey.machine.local.sandbox.git_access import GUARD_CONTEXT, GuardContext
from covey.machine.local.sandbox.repository import find_repository

NAMES_SHOWN = 5

_WITH_VALUE = ("-b", "-B", "-s", "-X", "--reason", "--depth", "--strategy")


async def closed_paths(call: GitCall) -> list[Path]:
    """The paths that the call would write, but that are read-only in this sandbox."""
    folder = Path(call.folder)
    root = (await git("rev-parse", "--show-toplevel", cwd=folder, ok=(0, 128))).text
    operands = _operands(call)
    if call.subcommand == "worktree":
        return await _closed_to_worktree(folder, operands) if root else []
    if not root or not call.rewrites_files or call.resumes:
        return []
    if call.subcommand == "pull":
        # Only what is fetched tells what will change. If this fails, so does the pull.
        fetch = ["git", "-C", str(folder), "fetch", "--quiet", *operands]
        if (await in_thread(subprocess.run, fetch, capture_output=True)).returncode:
            return []
        stashes = [word for word in call.arguments if word == "--autostash"]
        call = GitCall(call.folder, "rebase", ("FETCH_HEAD", *stashes))
    if call.is_foreseeable:
        names = await rewritten(call, folder)
    elif (patched := await _patched(call, Path(root))) is not None:
        names = patched
    else:
        within = folder if call.subcommand == "apply" else Path(root)
        names = (await git("ls-files", "-z", "--full-name", cwd=within)).fields
    return [path for name in dict.fromkeys(names) if name and _is_closed(path := Path(root, name))]


async def _patched(call: GitCall, root: Path) -> list[str] | None:
    """What the patch files of `am` or `apply` change. None if that cannot be told."""
    files = [Path(call.folder, name) for name in _operands(call)]
    if call.subcommand not in ("am", "apply") or not (files and all(map(Path.is_file, files))):
        return None
    names = []
    for direction in ([], ["--reverse"]):  # Each shows one side of a rename.
        listing = await git("apply", "--numstat", "-z", *direction, *files, cwd=root, ok=range(129))
        names += [line.split("\t", 2)[-1] for line in listing.fields]
    return names


async def unasked_loss(command: GitCommand) -> str:
    """What a push would do to a remote of the person's, unless the policy has judged that."""
    if not (loss := loss_on_remote(command)) or not (context := _context()):
        return ""
    repository = find_repository(command.folder)
    if not repository or os.fsencode(repository.common) not in context.git_directories:
        return ""
    try:
        script = invocations(context.text, Path(os.fsdecode(context.cwd)), lambda path: True)
    except TooLongError:
        return loss
    for shown in script:
        if shown.program == "git" and loss_on_remote(await GitCommand.of(shown)):
            return ""
    return loss


async def _closed_to_worktree(folder: Path, operands: list[str]) -> list[Path]:
    """Git makes the branch of a new worktree before it tries the folder."""
    match operands:
        case ["add" | "remove" | "move", *places] if places:
            listing = await git("rev-parse", "--git-path", "worktrees", cwd=folder)
            written = [listing.text, *(places if operands[0] == "move" else places[:1])]
            return [path for name in written if _is_closed(path := real(folder / name))]
    return []


def _context() -> GuardContext | None:
    """None outside the sandbox, where a build may still call the script."""
    file = Path(GUARD_CONTEXT)
    return msgspec.json.decode(file.read_bytes(), type=GuardContext) if file.exists() else None


def _is_closed(path: Path) -> bool:
    """A file that is mounted over, or whose folder is read-only, cannot be replaced."""
    there = next(each for each in (path, *path.parents) if each.exists() and not each.is_symlink())
    return bool(os.statvfs(there).f_flag & os.ST_RDONLY)


def _operands(call: GitCall) -> list[str]:
    words = [word or "" for word in call.arguments]
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if word[:1] != "-" and before not in _WITH_VALUE]


async def refusal(arguments: list[str]) -> str:
    command = await GitCommand.of(Invocation("git", arguments, Path.cwd()))
    if not await in_thread(os.path.isdir, command.folder):
        return ""
    if loss := await unasked_loss(command):
        return (
            f"git push was not run. It {loss}, and the user has not been asked. "
            "Run that git command by itself, which asks them."
        )
    closed = await closed_paths(
        GitCall(str(command.folder), command.name, tuple(command.arguments))
    )
    if not closed:
        return ""
    names = ", ".join(map(str, closed[:NAMES_SHOWN]))
    names += f" and {len(closed) - NAMES_SHOWN} more" * (len(closed) > NAMES_SHOWN)
    return f"git {command.name} was not run. It would change {names}: Read-only file system"


def main(program: str, *arguments: str) -> str | None:
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(program), *os.get_exec_path()])
    return asyncio.run(refusal(list(arguments))) or None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
