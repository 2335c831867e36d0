"""The machine's part for a person's git. What changes a checkout holds that checkout's lock."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.interface.repositories import (
    AbortedMerge,
    DraftMaterial,
    GitPlace,
    Remotes,
    Repositories,
)
from covey.machine.local.access import Access
from covey.machine.local.git import GitError
from covey.machine.local.paths import spell
from covey.machine.local.processes import Processes
from covey.machine.local.repositories import committing, pushing
from covey.machine.local.repositories.hooks import Hooks
from covey.machine.local.repositories.status import Position, messages_of, read_status
from covey.machine.local.sandbox.repository import find_repository
from covey.machine.local.workspaces import Workspaces
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.folders import PULL_REFS
from covey.machine.local.worktrees.hooks import RejectedError
from covey.machine.local.worktrees.manager import git_sandbox
from covey.machine.local.worktrees.personal import PersonalGit
from covey.machine.local.worktrees.registry import Registry
from covey.machine.local.worktrees.work import changed_files, patch
from covey.protocol.base import well_formed
from covey.protocol.errors import CoveyError, ErrorDetails, conflict, invalid
from covey.protocol.methods.git import GitCommitted, GitStatus, GitUpdated, PushTarget
from covey.protocol.worktrees import Worktree
from covey.settings.home import Home

DRAFTED_FILES = 200
DRAFTED_COMMITS = 50
DRAFTED_CHARACTERS = 40_000
EXAMPLES = 10

_TEMPLATES = [
    f"{folder}{name}.md"
    for folder in (".github/", ".gitea/", "docs/", "")
    for name in ("pull_request_template", "PULL_REQUEST_TEMPLATE")
]


class LocalRepositories(Repositories):
    def __init__(self, home: Home, workspaces: Workspaces, processes: Processes) -> None:
        self._confine = git_sandbox(home, processes)
        self._workspaces = workspaces
        self._processes = processes
        self._registry = Registry(home)

    async def status(self, at: GitPlace) -> GitStatus:
        with _reporting():
            if await in_thread(_root, at.place.cwd, at.worktree) is None:
                return GitStatus()
            return await read_status(await Position.of(await self._checkout(at), at))

    async def remotes(self, cwd: Path, worktree: Worktree | None) -> Remotes:
        with _reporting():
            checkout = await self._open(cwd, worktree)
            return await (await Position.read(checkout, worktree)).remotes()

    async def draft_material(
        self, at: GitPlace, kind: Literal["commit", "squash", "pull"], paths: list[str] | None
    ) -> DraftMaterial:
        with _reporting():
            checkout = await self._checkout(at)
            position = await Position.of(checkout, at)
            head, messages = position.head, []
            old = new = await committing.last_tree(checkout)
            if kind != "pull":
                new = await committing.tree_with(checkout, await committing.choose(checkout, paths))
            bases = [it for it in position.sources if bool(it.remote) == (kind == "pull")]
            if kind != "commit" and bases:
                old = (await checkout.git("merge-base", bases[0].ref, head)).text
                selection = ("--reverse", "--no-merges", f"-{DRAFTED_COMMITS}", f"{old}..{head}")
                messages = await messages_of(checkout, *selection)
            latest = (
                await messages_of(checkout, "--no-merges", f"-{EXAMPLES}", head) if head else []
            )
            template = await _template(checkout) if kind == "pull" else ""
            access = await self._access(at, checkout)
            diff = await _readable_diff(checkout, access, at, old, new)
        await access.secrets.refresh(diff)
        mask = access.secrets.masker.mask
        examples = [mask(message).partition("\n")[0] for message in latest]
        diff = mask(diff)[:DRAFTED_CHARACTERS]
        return DraftMaterial(diff, list(map(mask, messages)), examples, mask(template))

    async def commit(
        self, at: GitPlace, message: str, paths: list[str] | None, *, skip_hooks: bool
    ) -> GitCommitted:
        async with self._locked(at) as personal:
            chosen = await committing.choose(personal.checkout, paths)
            hooks = self._hooks(at, personal.checkout, skip_hooks)
            return await committing.commit(personal, hooks, message, chosen, "pre-commit")

    async def update(self, at: GitPlace, source: str | None) -> GitUpdated:
        async with self._changing_files(at) as personal:
            checkout = personal.checkout
            await checkout.check_at_rest()
            sources = {spell(it.name): it for it in (await Position.of(checkout, at)).sources}
            if not sources:
                raise invalid("The branch has no base and no remote branch to update from.")
            if (chosen := sources.get(source or next(iter(sources)))) is None:
                raise invalid(f"Update from one of {', '.join(sources)}.", field="$.source")
            if chosen.remote:
                theirs = f"refs/heads/{chosen.branch}"
                await pushing.fetch(personal, chosen.remote, theirs, chosen.ref)
            return await committing.merge(personal, self._hooks(at, checkout, False), chosen)

    async def abort_merge(self, at: GitPlace) -> AbortedMerge:
        async with self._changing_files(at) as personal:
            return await committing.abort_merge(personal.checkout)

    async def restore_merge(self, at: GitPlace, aborted: AbortedMerge) -> None:
        async with self._changing_files(at) as personal:
            await committing.restore_merge(personal.checkout, aborted)

    async def push(self, at: GitPlace, revision: str | None, *, skip_hooks: bool) -> PushTarget:
        async with self._locked(at) as personal:
            hooks = self._hooks(at, personal.checkout, skip_hooks)
            position = await Position.of(personal.checkout, at)
            return await pushing.push(personal, hooks, self._confine, position, revision)

    async def fetch_pull(self, cwd: Path, number: int, environment: dict[str, str] | None) -> str:
        with _reporting():
            checkout = await self._open(cwd, None)
            remote = (await Position.read(checkout, None)).base_remote
            ours = f"{PULL_REFS}{number}"
            personal = PersonalGit(checkout, environment)
            await pushing.fetch(personal, remote, f"refs/pull/{number}/head", ours)
            return ours

    @asynccontextmanager
    async def _locked(self, at: GitPlace) -> AsyncIterator[PersonalGit]:
        with _reporting():
            checkout = await self._checkout(at)
            async with self._registry.lock(str(checkout.root)):
                yield PersonalGit(checkout, at.place.environment)

    @asynccontextmanager
    async def _changing_files(self, at: GitPlace) -> AsyncIterator[PersonalGit]:
        """Settings that a merge brings may be anyone's work, so they wait for acceptance."""
        async with self._locked(at) as personal:
            root = personal.checkout.root
            async with self._processes.watch.changing(at.place.session_id, root, [root]):
                yield personal

    async def _checkout(self, at: GitPlace) -> Checkout:
        return await self._open(at.place.cwd, at.worktree)

    async def _open(self, cwd: Path, worktree: Worktree | None) -> Checkout:
        if (root := await in_thread(_root, cwd, worktree)) is None:
            raise invalid(f"There is no git repository at {cwd}.")
        return await Checkout.open(root, self._confine)

    def _hooks(self, at: GitPlace, checkout: Checkout, skipped: bool) -> Hooks:
        return Hooks(checkout, partial(self._access, at, checkout), at.mode, skipped)

    async def _access(self, at: GitPlace, checkout: Checkout) -> Access:
        return await self._workspaces.access(replace(at.place, cwd=checkout.root))


def _root(cwd: Path, worktree: Worktree | None) -> Path | None:
    """A worktree that is not made yet, or is gone, must not be taken for the checkout around it."""
    if worktree:
        return Path(worktree.path) if Path(worktree.path, ".git").exists() else None
    repository = find_repository(cwd) if cwd.is_dir() else None
    return repository.entry.parent if repository else None


async def _readable_diff(
    checkout: Checkout, access: Access, at: GitPlace, old: str, new: str
) -> str:
    """The list of files comes first, since a long diff is cut."""
    files = (await changed_files(checkout, old, new))[:DRAFTED_FILES]
    readable = await in_thread(
        lambda: [it for it in files if access.policy.may_read(checkout.root / it.path, at.mode)]
    )
    if not readable:
        return ""
    listing = "".join(f"{file.change} {spell(file.path)}\n" for file in readable)
    paths = [f":(literal){file.path}" for file in readable]
    return f"{listing}\n{await patch(checkout, old, new, paths)}"


async def _template(checkout: Checkout) -> str:
    found = (await checkout.git("ls-tree", "-z", "--name-only", "HEAD", *_TEMPLATES)).fields
    if not found:
        return ""
    text = (await checkout.git("cat-file", "blob", f"HEAD:{found[0]}")).stdout
    return text.decode("utf-8-sig", "replace")[: DRAFTED_CHARACTERS // 10]


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except RejectedError as error:
        raise conflict(well_formed(str(error)), "hook", "") from None
    except (GitError, OSError) as error:
        details = ErrorDetails(kind="repository")
        raise CoveyError("unavailable", well_formed(str(error)), details) from None
