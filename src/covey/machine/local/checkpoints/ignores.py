"""Which names are ignored. Git judges them, by the project's own ignore files."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.checkpoints.images import read_file
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.git import git
from covey.machine.local.paths import folders_down_to

ALWAYS_IGNORED = frozenset(
    {b".git", b".hg", b".jj", b".svn", b".venv", b"__pycache__", b"node_modules"}
)

NO_RULES = b""
_MAX_RULES_BYTES = 10_000_000


def with_rules(inherited: bytes, ignore_file: bytes) -> bytes:
    """A digest of the rules in force. Git's verdicts stand for as long as it stays the same."""
    image, _ = read_file(ignore_file, _MAX_RULES_BYTES)
    if image is None:
        return inherited
    return hashlib.sha256(inherited + ignore_file + image.blob.encode()).digest()[:16]


class Ignores:
    """For one snapshot. Making one blocks."""

    def __init__(self, folder: Path, shadow: Shadow) -> None:
        self._folder = folder
        self._shadow = shadow
        *above, _ = folders_down_to(folder)
        self._root = above[0] if above else folder
        self._exclude_file = f"{self._root}/.git/info/exclude"
        self._has_excludes = _has_rules(self._exclude_file)
        files = [self._exclude_file] if self._has_excludes else []
        files += [f"{each}/.gitignore" for each in above]
        self.inherited = NO_RULES
        """The rules that reach the folder from outside it."""
        for file in files:
            self.inherited = with_rules(self.inherited, os.fsencode(file))

    async def among(self, paths: Sequence[bytes]) -> set[bytes]:
        if self._root != self._folder:
            here = os.fsencode(self._folder.relative_to(self._root))
            if not await self._check(self._root, b"", [here]):
                return await self._check(self._root, here + b"/", paths)
        # Who works in an ignored folder wants its files kept, so the rules above it don't count.
        return await self._check(self._folder, b"", paths)

    async def _check(self, root: Path, prefix: bytes, paths: Iterable[bytes]) -> set[bytes]:
        environment = await in_thread(self._shadow.prepare_for_git)
        has_excludes = root == self._root and self._has_excludes
        prefix = b"./" + prefix  # or git would take a name that starts with a colon for a pattern
        output = await git(
            *("check-ignore", "--no-index", "--stdin", "-z"),
            cwd=root,
            stdin=b"".join(prefix + path + b"\0" for path in paths),
            environment={
                **environment,
                "GIT_WORK_TREE": str(root),
                "GIT_CONFIG_COUNT": "1",
                "GIT_CONFIG_KEY_0": "core.excludesFile",
                "GIT_CONFIG_VALUE_0": self._exclude_file if has_excludes else os.devnull,
            },
            ok=(0, 1),
        )
        return {path.removeprefix(prefix) for path in output.stdout.split(b"\0")[:-1]}


def _has_rules(file: str) -> bool:
    """Git gives every repository an exclude file of comments alone."""
    _, content = read_file(os.fsencode(file), _MAX_RULES_BYTES)
    return any(line and not line.startswith(b"#") for line in (content or b"").splitlines())
