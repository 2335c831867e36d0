"""A program that runs before git in a sandbox where a part of the work tree is read-only.

Git replaces files one by one, and goes on when one fails. So a checkout that meets a read-only
file is left half done, and the next commit undoes that file. This refuses such a command before
it begins. Its arguments are the real git, and those of the command.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.boundaries import real
from covey.machine.local.git import git
from covey.machine.local.policy.git_changes import GitCall, rewritten

NAMES_SHOWN = 5

_GLOBAL_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_WITH_VALUE = ("-b", "-B", "-s", "-X", "--reason", "--depth", "--strategy")


async def closed_paths(call: GitCall) -> list[Path]:
    """What the call would write, and cannot."""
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
    else:
        names = (await git("ls-files", "-z", cwd=Path(root))).fields
    return [path for name in dict.fromkeys(names) if name and _is_closed(path := Path(root, name))]


async def _closed_to_worktree(folder: Path, operands: list[str]) -> list[Path]:
    """Git makes the branch of a new worktree before it tries the folder."""
    match operands:
        case ["add" | "remove" | "move", *places] if places:
            listing = await git("rev-parse", "--git-path", "worktrees", cwd=folder)
            written = [listing.text, *(places if operands[0] == "move" else places[:1])]
            return [path for name in written if _is_closed(path := real(folder / name))]
    return []


def _is_closed(path: Path) -> bool:
    """A file that is mounted over, or whose folder is read-only, cannot be replaced."""
    there = next(each for each in (path, *path.parents) if each.exists() and not each.is_symlink())
    return bool(os.statvfs(there).f_flag & os.ST_RDONLY)


def _operands(call: GitCall) -> list[str]:
    words = [word or "" for word in call.arguments]
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if word[:1] != "-" and before not in _WITH_VALUE]


def main(program: str, *arguments: str) -> int:
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(program), *os.get_exec_path()])
    folder, words = os.getcwd(), list(arguments)
    while len(words) > 1 and words[0].startswith("-"):
        option = words.pop(0)
        if option in _GLOBAL_WITH_VALUE:
            value = words.pop(0)
            folder = os.path.join(folder, value) if option == "-C" else folder
    if not (words and os.path.isdir(folder)):
        return 0
    closed = asyncio.run(closed_paths(GitCall(folder, words[0], tuple(words[1:]))))
    if closed:
        names = ", ".join(map(str, closed[:NAMES_SHOWN]))
        names += f" and {len(closed) - NAMES_SHOWN} more" * (len(closed) > NAMES_SHOWN)
        sys.stderr.write(f"git {words[0]} was not run. It would change {names}: ")
        sys.stderr.write("Read-only file system\n")
    return 1 if closed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
