"""The repository's commit hooks, which have their say before a merge.

They see all that is to be merged as one staged commit, beside the worktree's files. HEAD and the
index are scratch copies, so a rejection leaves no trace in git.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.git import GitError
from covey.machine.local.shell import Confinement, LaunchError, Shell
from covey.machine.local.worktrees.checkout import holder_of
from covey.machine.local.worktrees.work import Work

TIMEOUT = 600
_MAX_OUTPUT = 4000

_PREPARE = """
set -e
export GIT_DIR="$(mktemp -d)"
export GIT_INDEX_FILE="$GIT_DIR/index"
trap 'rm -rf "$GIT_DIR"' EXIT
echo {common} >"$GIT_DIR/commondir"
echo {base} >"$GIT_DIR/HEAD"
ln -s {common}/git-crypt "$GIT_DIR"
cp -p {own}/index "$GIT_INDEX_FILE"
git read-tree --reset {tree}
git update-index -q --refresh >/dev/null || true
"""
_ANSWER = re.compile(r"^covey-hooks-passed ([0-9a-f ]+)$", re.MULTILINE)


class RejectedError(Exception):
    """The message is for a person, and holds what the hook printed."""


@dataclass(frozen=True)
class Passed:
    tree: str
    """A hook may have changed files and staged them."""
    messages: list[str]
    """A hook may have added to them."""


@dataclass(frozen=True)
class CommitHooks:
    work: Work
    programs: dict[str, Path]

    @classmethod
    async def find(cls, work: Work) -> "CommitHooks":
        """Those of the person's checkout: the worktree may lack them, or have changed them."""
        source = work.source

        def look() -> dict[str, Path]:
            folder = source.repository.common / "hooks"
            if source.hooks_path:
                folder = holder_of(source.root) / os.path.expanduser(source.hooks_path)
            files = [folder / name for name in ("pre-commit", "pre-merge-commit", "commit-msg")]
            return {it.name: it for it in files if it.is_file() and os.access(it, os.X_OK)}

        return cls(work, await in_thread(look))

    async def run(
        self, shell: Shell, confinement: Confinement, messages: list[str], *, is_true_merge: bool
    ) -> Passed:
        """`shell` starts in the worktree's root. `messages` are those of the commits to be made."""
        script = self._script(messages, is_true_merge)
        try:
            result = await shell.run(script, confinement, timeout=TIMEOUT, show=lambda _: None)
        except LaunchError as error:
            raise GitError(f"The commit hooks could not be run. {error}") from None
        answers = _ANSWER.findall(result.output.text)
        if result.timed_out or result.exit_code != 0 or not answers:
            how = f"took over {TIMEOUT} s" if result.timed_out else "rejected the changes"
            output = result.output.text.strip()[-_MAX_OUTPUT:]
            raise RejectedError(f"A commit hook of the repository {how}:\n\n{output}\n")

        tree, *blobs = answers[-1].split()
        texts = [(await self.work.source.git("cat-file", "blob", blob)).stdout for blob in blobs]
        return Passed(tree, [text.decode(errors="replace").strip() for text in texts])

    def _script(self, messages: list[str], is_true_merge: bool) -> str:
        work = self.work
        assert work.own
        repository = work.own.repository
        places = {"common": repository.common, "own": repository.own}
        quoted = {name: shlex.quote(str(path)) for name, path in places.items()}
        lines = [_PREPARE.format(base=work.base, tree=work.tree, **quoted)]
        lines += self._call("pre-commit")
        if is_true_merge:
            lines += self._call("pre-merge-commit")
        lines.append("answer=$(git write-tree)")
        file = '"$GIT_DIR/COMMIT_EDITMSG"'
        for message in messages:
            lines.append(f"printf '%s\\n' {shlex.quote(message)} >{file}")
            lines += self._call("commit-msg", file)
            lines.append(f'answer="$answer $(git hash-object -w --no-filters {file})"')
        lines.append("printf '\\ncovey-hooks-passed %s\\n' \"$answer\"")
        return "\n".join(lines)

    def _call(self, name: str, argument: str = "") -> list[str]:
        if name not in self.programs:
            return []
        program = shlex.quote(str(self.programs[name]))
        return [f'{program} {argument} || {{ echo "[{name} ended with exit code $?.]"; exit 1; }}']
