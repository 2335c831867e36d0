"""Making a commit of chosen files, and merging a source into the current branch."""

import os
import re
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.repositories import AbortedMerge
from covey.machine.local.git import GitError, nul_separated
from covey.machine.local.paths import spell
from covey.machine.local.repositories.hooks import Hooks
from covey.machine.local.repositories.status import Source, uncommitted
from covey.machine.local.worktrees.checkout import Checkout, operation_under_way
from covey.machine.local.worktrees.contents import scratch_index, stage
from covey.machine.local.worktrees.merging import GRACE
from covey.machine.local.worktrees.personal import PersonalGit
from covey.machine.local.worktrees.work import changed_files
from covey.protocol.errors import conflict, invalid
from covey.protocol.methods.git import GitCommitted, GitUpdated
from covey.protocol.worktrees import name_some

_CONFLICT_MARK = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)
_MERGE = (
    *("merge", "--quiet", "--no-commit", "--ff", "--no-squash", "--no-autostash"),
    *("--no-overwrite-ignore", "--no-verify-signatures"),
)


async def choose(checkout: Checkout, given: list[str] | None) -> list[str]:
    """The uncommitted files that the person has named, as the file system has them."""
    paths = {spell(path): path for path in await uncommitted(checkout)}
    if unknown := [path for path in given or () if path not in paths]:
        raise invalid(f"There is no uncommitted change in {name_some(unknown)}.", field="$.paths")
    return list(paths.values()) if given is None else [paths[path] for path in given]


async def tree_with(checkout: Checkout, paths: list[str]) -> str:
    """The last commit's tree, with these files as they are on disk."""
    async with scratch_index(checkout) as copy:
        await copy.git("read-tree", "--reset", await last_tree(checkout))
        await stage(copy, paths)
        return (await copy.git("write-tree")).text


async def last_tree(checkout: Checkout) -> str:
    """The tree of the last commit, or the empty tree if there is none."""
    return await checkout.find("HEAD^{tree}") or (await checkout.git("mktree")).text


async def commit(
    personal: PersonalGit, hooks: Hooks, message: str, paths: list[str], first_hook: str
) -> GitCommitted:
    """Until the hooks have passed and the commit is signed, neither index nor branch changes."""
    checkout = personal.checkout
    branch, head = await checkout.branch(), await checkout.find("HEAD^{commit}")
    before, merged = await last_tree(checkout), await _merge_heads(checkout)
    if merged:
        tree = await _resolved_tree(checkout, paths)
    else:
        await checkout.check_at_rest()
        tree = await tree_with(checkout, paths)
    if merged or tree != before:
        tree, message = await hooks.before_commit(first_hook, tree, message)
    if tree == before and not merged:
        raise invalid("There is nothing to commit.", field="$.paths")

    made = await personal.commit(tree, [head, *merged] if head else [], message)
    if (branch, head) != (await checkout.branch(), await checkout.find("HEAD^{commit}")):
        cause = "The branch has changed while the hooks ran. Look at it, and commit again."
        raise conflict(cause, "repository", spell(checkout.root))
    touched = {*paths, *(file.path for file in await changed_files(checkout, before, tree))}
    if touched:
        literal = nul_separated(f":(literal){path}" for path in touched)
        from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
        await checkout.git("reset", "-q", *from_input, made, stdin=literal, grace=GRACE)
    reason = f"commit: {message.splitlines()[0] if message else ''}"
    await checkout.git("update-ref", "-m", reason, "HEAD", made, head or "", grace=GRACE)
    if merged:
        await checkout.git("merge", "--quit", grace=GRACE)
    await hooks.after("post-commit")
    return GitCommitted(made, await personal.signs())


async def merge(personal: PersonalGit, hooks: Hooks, source: Source) -> GitUpdated:
    """A conflict, a hook's rejection or a crash leaves the merge under way, as git would."""
    checkout, name = personal.checkout, spell(source.name)
    if await checkout.is_ancestor(source.ref, "HEAD"):
        return GitUpdated("current", name)
    if conflicts := await _start_merge(checkout, source.ref):
        return GitUpdated("conflict", name, list(map(spell, conflicts)))
    if await _merge_heads(checkout):
        message = f"Merge branch '{name}' into {spell(await checkout.branch()) or 'HEAD'}"
        await commit(personal, hooks, message, [], "pre-merge-commit")
    await hooks.after("post-merge", "0")
    return GitUpdated("updated", name)


async def abort_merge(checkout: Checkout) -> AbortedMerge:
    if not (merged := await _merge_heads(checkout)):
        raise invalid("No merge is under way.")
    options = ("--cached", "--name-only", "-z", "--ignore-submodules=all")
    paths = (await checkout.git("diff-index", *options, "HEAD")).fields
    tree = await tree_with(checkout, paths)
    aborted = AbortedMerge(await checkout.head(), merged[0], tree, list(map(os.fsencode, paths)))
    # Git would refuse to abort over a file that was edited after the merge had staged it.
    await stage(checkout, paths)
    await checkout.git("merge", "--abort", grace=GRACE)
    return aborted


async def restore_merge(checkout: Checkout, aborted: AbortedMerge) -> None:
    paths = set(map(os.fsdecode, aborted.paths))
    await checkout.check_at_rest()
    if await checkout.head() != aborted.head or not paths.isdisjoint(await uncommitted(checkout)):
        cause = "The branch or its files have changed since, so the merge cannot be brought back."
        raise conflict(cause, "repository", spell(checkout.root))
    await _start_merge(checkout, aborted.merged)
    async with scratch_index(checkout) as copy:
        await copy.git("read-tree", aborted.tree)
        kept = paths.intersection((await copy.git("ls-files", "-z")).fields)
        await copy.git("checkout-index", "--force", "-z", "--stdin", stdin=nul_separated(kept))


async def _start_merge(checkout: Checkout, revision: str) -> list[str]:
    """Returns the files that conflict."""
    result = await checkout.git(*_MERGE, revision, ok=(0, 1, 2, 128), grace=GRACE)
    if result.status and not await _merge_heads(checkout):
        raise GitError(f"Nothing was changed, since git refuses to merge:\n\n{result.stderr}")
    return await checkout.conflicted()


async def _resolved_tree(checkout: Checkout, paths: list[str]) -> str:
    """What the merge has staged, with these files as they are on disk."""
    conflicted = await checkout.conflicted()
    marked = await in_thread(lambda: [it for it in conflicted if _has_marks(checkout.root / it)])
    if unresolved := sorted({*marked, *set(conflicted).difference(paths)}):
        names = name_some(list(map(spell, unresolved)))
        raise conflict(f"These still conflict: {names}.", "repository", spell(checkout.root))
    async with scratch_index(checkout) as copy:
        await stage(copy, paths)
        return (await copy.git("write-tree")).text


async def _merge_heads(checkout: Checkout) -> list[str]:
    if await in_thread(operation_under_way, checkout.root) != "merge":
        return []
    text = await in_thread((checkout.repository.own / "MERGE_HEAD").read_text, errors="replace")
    return re.findall(r"^[0-9a-f]{40,64}$", text, re.MULTILINE)


def _has_marks(file: Path) -> bool:
    return file.is_file() and bool(_CONFLICT_MARK.search(file.read_bytes()))
