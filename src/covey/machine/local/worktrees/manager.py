"""The life of worktrees. Whatever changes one holds its lock, and so does a turn as it begins."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.common.worktree_paths import worktree_around
from covey.machine.diffs import MAX_DIFF_CHARACTERS
from covey.machine.interface.worktrees import (
    Actor,
    Discarded,
    EditVerdict,
    Member,
    Members,
    MergePreview,
    MergeRequest,
    MergeSupervisor,
    Preparation,
    SetupWatcher,
    Worktrees,
)
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.checkpoints.ignored_files import is_build_output
from covey.machine.local.git import GitError
from covey.machine.local.paths import spell
from covey.machine.local.processes import Processes
from covey.machine.local.shell import Confinement, Shell
from covey.machine.local.workspaces import Workspaces
from covey.machine.local.worktrees import folders, preparing
from covey.machine.local.worktrees.checkout import Checkout, Confine
from covey.machine.local.worktrees.merger import MergeJob, Merger
from covey.machine.local.worktrees.merging import Merge, Messages, plan_merge
from covey.machine.local.worktrees.permissions import Permissions
from covey.machine.local.worktrees.personal import PersonalGit
from covey.machine.local.worktrees.registry import Registration, Registry
from covey.machine.local.worktrees.work import Work, keep
from covey.machine.needs import EditFile, Need
from covey.protocol.base import well_formed
from covey.protocol.errors import CoveyError, ErrorDetails, conflict, forbidden, invalid, not_found
from covey.protocol.methods.worktrees import (
    ListedWorktree,
    WorktreeMergeResult,
    WorktreePatch,
    WorktreeReview,
)
from covey.protocol.worktrees import Worktree, describe_kept, describe_vanishing
from covey.settings.home import Home

MAX_LEFT_OUT = 100


class LocalWorktrees(Worktrees):
    def __init__(self, home: Home, workspaces: Workspaces, processes: Processes) -> None:
        self.confine = git_sandbox(home, processes)
        self._workspaces = workspaces
        self._processes = processes
        self._registry = Registry(home)
        self._merger = Merger(self._registry, self.confine, processes)
        self.observer = _WrittenFiles(self._registry)

    def start(self) -> None:
        self._merger.start()

    async def close(self) -> None:
        await self._merger.close()

    async def plan(
        self, cwd: Path, name: str, task: str, start: str | None
    ) -> tuple[Worktree, Path]:
        try:
            return await folders.plan(cwd, name, task, start)
        except GitError as error:
            raise invalid(str(error), field="$.worktree") from None

    async def find(self, path: str) -> Worktree | None:
        entry = await self._entry(path)
        return entry.worktree if entry else None

    async def listing(self) -> list[ListedWorktree]:
        listed = []
        for entry in await in_thread(self._registry.all):
            worktree = entry.worktree
            listed.append(
                ListedWorktree(
                    worktree.path,
                    worktree.branch,
                    worktree.source,
                    entry.title,
                    session_ids=[],
                    unmerged=await self.is_unmerged(worktree),
                    kept=entry.kept,
                )
            )
        return listed

    async def make(self, path: str, session_id: str, members: Members, *, reopen: bool) -> None:
        async with self._locked(path):
            member = await members.get(session_id)
            worktree = replace(member.worktree, state="open", kept="")
            if member.worktree.state != "open" and not reopen:
                return
            if member.worktree.state == "discarded":
                source = await folders.open_source(worktree)
                worktree.base = await folders.target_head(worktree, source)
                await self._put(Registration(worktree, member.title, is_being_made=True))
            if worktree != member.worktree:
                await members.record(worktree)
            await self._make_whole(replace(member, worktree=worktree), members)
            if reopen and not member.has_run:
                await self._name_branch(worktree, member.title, members)

    async def prepare(
        self, worktree: Worktree, member: Actor, watcher: SetupWatcher
    ) -> tuple[Preparation, bool]:
        async with self._locked(worktree.path):
            entry = await self._entry(worktree.path)
            if entry is None or entry.preparation:
                return (entry and entry.preparation) or Preparation(), False
            root = Path(worktree.path)
            own, source = await Checkout.open(root), await folders.open_source(worktree)
            access = await self._workspaces.access(replace(member.place, cwd=root))
            done, made = await preparing.prepare(own, source, access, member.mode, watcher)
            await self._put(replace(entry, preparation=done, provided=entry.provided | made))
        return done, True

    async def review(self, worktree: Worktree) -> WorktreeReview:
        with reporting(worktree.path):
            work = await self._read(worktree)
            files = [replace(file, path=spell(file.path)) for file in await work.files()]
            vanished = await self._has_vanished(worktree)
        merged_paths = {file.path for file in files}
        left_out = [path for path in map(spell, work.outside_git) if path not in merged_paths]
        return WorktreeReview(
            worktree, files, work.revision, spell(work.target), left_out[:MAX_LEFT_OUT], vanished
        )

    async def diff(
        self, worktree: Worktree, file: str | None, reader: Actor | None
    ) -> WorktreePatch:
        with reporting(worktree.path):
            work = await self._read(worktree)
            paths = {spell(each.path): each.path for each in await work.files()}
            if file is not None and file not in paths:
                raise not_found("changed file", file)
            only = None if file is None else paths[file]
            withheld = []
            if reader:
                permissions = await self._permissions(reader)
                withheld = await permissions.unreadable(Path(worktree.path), [*paths.values()])
                if only in withheld:
                    message = f"You may not read {file}."
                    raise forbidden(message, "session", reader.place.session_id)
            text = await work.diff(only, without=withheld)
        return WorktreePatch(text[:MAX_DIFF_CHARACTERS], len(text) > MAX_DIFF_CHARACTERS)

    async def is_unmerged(self, worktree: Worktree) -> bool:
        try:
            work = await self._read(worktree)
            has_unread_remains = work.own is None and await folders.has_remains(worktree)
            return has_unread_remains or await work.is_unmerged()
        except (GitError, OSError):
            return True

    async def judge(self, actor: Actor, worktree: Worktree, files: list[Path]) -> EditVerdict:
        return await (await self._permissions(actor)).judge(worktree, files)

    async def preview(self, member: Member) -> MergePreview | None:
        with reporting(member.worktree.path):
            work = await self._read(member.worktree)
            merge = await plan_merge(work, _messages(member, None), None)
            if isinstance(merge, Merge):
                return MergePreview(merge.plan, await merge.describe())
        return None

    async def merge(
        self, request: MergeRequest, members: Members, supervisor: MergeSupervisor
    ) -> WorktreeMergeResult:
        async with self._locked(request.worktree.path):
            member = await members.get(request.session.place.session_id)
            worktree = member.worktree
            await members.check_idle(jobs_too=False)
            had_vanished = worktree.state != "discarded" and await self._make_whole(member, members)
            source = await folders.open_source(worktree)
            personal = PersonalGit(source, request.session.place.environment)
            job = MergeJob(
                member.session_id,
                partial(self._read, worktree),
                _messages(member, request.message, request.squash),
                request.revision,
                supervisor,
                shell=partial(self._shell_for_hooks, request),
                confinement=await self._confinement_of_hooks(request),
                record=partial(members.record, replace(worktree, state="merged")),
                signer=personal if request.by_person and await personal.signs() else None,
            )
            result = await self._merger.merge(source.root, job)
        if had_vanished:
            result.message = f"{describe_vanishing(worktree)} {result.message}"
        return result

    async def discard(self, worktree: Worktree, members: Members, *, force: bool) -> Discarded:
        async with self._locked(worktree.path):
            await members.check_idle(jobs_too=True)
            kept, title = worktree.kept, await self._title(worktree, members)
            if work := await self._work_to_keep(worktree, members):
                if not force and await work.is_unmerged():
                    cause = "The worktree has unmerged work. Merge it, or discard it with force."
                    raise conflict(cause, "worktree", worktree.path)
                kept = await keep(work, title)
            await self._remove(worktree)
            await members.record(replace(worktree, state="discarded", kept=kept))
        return Discarded(worktree, title, kept)

    async def bring_back(self, discarded: Discarded, members: Members) -> None:
        worktree, kept = discarded.worktree, discarded.kept
        async with self._locked(worktree.path):
            if await folders.has_remains(worktree):
                cause = f"A fresh worktree has taken its place.{describe_kept(kept)}"
                raise conflict(cause, "worktree", worktree.path)
            entry = Registration(worktree, discarded.title, is_being_made=True, preparation=None)
            await self._put(entry)
            source = await folders.open_source(worktree)
            tip = f"{kept}^" if kept else await folders.target_head(worktree, source)
            await folders.make(replace(worktree, base=tip), self.confine)
            if kept:
                own = await Checkout.open(Path(worktree.path), self.confine)
                await own.git("read-tree", "-u", "--reset", kept)
                await own.git("read-tree", "--reset", "HEAD")
            await self._put(replace(entry, is_being_made=False))
            await members.record(worktree)

    async def release(self, deleted: Member, members: Members) -> None:
        worktree = deleted.worktree
        async with self._locked(worktree.path):
            entry = await self._entry(worktree.path)  # An imported session's has none here.
            if entry is None or await members.titles():
                return
            entry = replace(entry, worktree=worktree, title=deleted.title)
            await self._put(entry)
            if work := await self._work_to_keep(worktree, members):
                await self._put(replace(entry, kept=await keep(work, deleted.title)))
            else:
                await self._remove(worktree)

    async def _make_whole(self, member: Member, members: Members) -> bool:
        """Make the folder unless it is there, and tell whether it had vanished."""
        worktree = member.worktree
        entry = await self._entry(worktree.path)
        had_vanished = False
        if await folders.is_whole(worktree):
            await in_thread(folders.hide_from_git, worktree)
        else:
            had_vanished = not entry.is_being_made if entry else member.has_run
            if had_vanished:
                await members.record_vanishing()
            entry = replace(entry or Registration(worktree, member.title), is_being_made=True)
            entry.preparation = None
            await self._put(entry)
            await folders.make(worktree, self.confine)
        if entry and entry.is_being_made:
            await self._put(replace(entry, is_being_made=False))
        # The session's subfolder may hold no committed file.
        await in_thread(member.cwd.mkdir, parents=True, exist_ok=True)
        return had_vanished

    async def _name_branch(self, worktree: Worktree, task: str, members: Members) -> None:
        named = replace(worktree, branch=await folders.name_branch(worktree, task))
        if named != worktree:
            if entry := await self._entry(worktree.path):
                await self._put(replace(entry, worktree=named))
            await members.record(named)

    async def _work_to_keep(self, worktree: Worktree, members: Members) -> Work | None:
        """What a removal would lose, including what is left of a worktree that has vanished."""
        has_remains = await folders.has_remains(worktree)
        if not await folders.has_repository(worktree):
            if has_remains:
                raise GitError(
                    f"The repository of {worktree.path} is gone, so no ref can keep its work. "
                    "Take what you need and delete that folder, then discard it again."
                )
            return None
        if has_remains and not await folders.is_whole(worktree):
            if await self._has_vanished(worktree):
                await members.record_vanishing()
            await folders.make(worktree, self.confine)
        work = await self._read(worktree)
        return work if work.by_products or await work.is_unmerged() else None

    async def _read(self, worktree: Worktree) -> Work:
        entry = await self._entry(worktree.path) or Registration(worktree, "")
        return await Work.read(worktree, self.confine, entry.written, entry.provided)

    async def _has_vanished(self, worktree: Worktree) -> bool:
        entry = await self._entry(worktree.path)
        return bool(entry and not entry.is_being_made) and not await folders.is_whole(worktree)

    async def _remove(self, worktree: Worktree) -> None:
        await folders.remove(worktree)
        await in_thread(self._registry.remove, worktree.path)

    async def _title(self, worktree: Worktree, members: Members) -> str:
        titles, entry = await members.titles(), await self._entry(worktree.path)
        return (titles[0] if titles else "") or (entry and entry.title) or "untitled"

    async def _permissions(self, actor: Actor) -> Permissions:
        return Permissions(await self._workspaces.access(actor.place), actor.mode)

    async def _shell_for_hooks(self, request: MergeRequest) -> Shell:
        at_root = replace(request.session.place, cwd=Path(request.worktree.path))
        return (await self._workspaces.access(at_root)).shell

    async def _confinement_of_hooks(self, request: MergeRequest) -> Confinement | None:
        if not request.may_run_hooks:
            return None
        if (await self._processes.sandbox()).available:
            return "folder"
        return "none" if request.session.mode == "full" else None

    async def _entry(self, path: str) -> Registration | None:
        return await in_thread(self._registry.get, path)

    async def _put(self, entry: Registration) -> None:
        await in_thread(self._registry.put, entry)

    @asynccontextmanager
    async def _locked(self, path: str) -> AsyncIterator[None]:
        with reporting(path):
            async with self._registry.lock(path):
                yield


class _WrittenFiles(Observer):
    """What an agent's file tool writes is work, even where builds put their output."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def before_effect(self, call: LocalCall, need: Need) -> None:
        if isinstance(need, EditFile) and (root := worktree_around(need.path)):
            await in_thread(self._note, root, need.path.relative_to(root))

    def _note(self, root: Path, file: Path) -> None:
        if any(is_build_output(root / path) for path in (file, *file.parents[:-1])):
            self._registry.add_written(str(root), str(file))


def git_sandbox(home: Home, processes: Processes) -> Confine:
    """The sandbox for the programs that git starts, such as a repository's own filters."""

    async def confine(folder: Path) -> list[str] | None:
        return await processes.launcher(await in_thread(Boundaries, folder, home, "git"))

    return confine


def _messages(member: Member, given: str | None, squash: bool = False) -> Messages:
    text = (given or "").strip() or member.title or f"Work of session {member.session_id}"
    # Hooks that check messages know a merge by git's own wording.
    return Messages(text, f"Merge branch '{member.worktree.branch}': {text}", squash)


@contextmanager
def reporting(path: str) -> Iterator[None]:
    """Turns a failure of git or of the disk into a refusal."""
    try:
        yield
    except (GitError, OSError) as error:
        details = ErrorDetails(kind="worktree", id=path)
        raise CoveyError("unavailable", well_formed(str(error)), details) from None
