"""The `git.*` methods, and the feature that joins them with those of pull requests."""

from collections.abc import Sequence

from covey.common.background import Background
from covey.features.git import links
from covey.features.git.accounts import Accounts
from covey.features.git.drafting import Drafter
from covey.features.git.pulls import Pulls
from covey.features.git.starting import Starting
from covey.host.feature import Feature, Features
from covey.host.inputs import enqueue
from covey.host.places import Places
from covey.host.scheduler import Scheduler
from covey.host.table import Context, MethodTable, handles
from covey.machine.interface.repositories import GitPlace, Repositories
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.errors import busy, invalid
from covey.protocol.events import Input
from covey.protocol.methods import git as api
from covey.protocol.methods.request import Done
from covey.protocol.state import SessionState
from covey.settings.settings import Settings
from covey.store.store import Store
from covey.store.transaction import Transaction

_KEEP_BOTH = "Keep the intent of both sides, run the tests that bear on them, and do not push."


class Git(Feature):
    def __init__(
        self,
        store: Store,
        scheduler: Scheduler,
        table: MethodTable,
        features: Features,
        machines: Machines,
        places: Places,
        settings: Settings,
        drafter: Drafter,
        keys: OwnKeys,
        *,
        resident: bool,
    ) -> None:
        self._store = store
        self._machines = machines
        self._places = places
        self._drafter = drafter
        self._resident = resident
        self._accounts = accounts = Accounts(settings)
        self._pulls = Pulls(store, scheduler, machines, places, accounts, keys, settings.home)
        self._starting = Starting(machines, accounts, keys, table, features)
        self._following = Background()

    def handlers(self) -> Sequence[object]:
        return [self, self._accounts, self._pulls, self._starting]

    async def start(self) -> None:
        if self._resident:
            self._following.start(self._pulls.keep_following())

    async def close(self) -> None:
        await self._following.cancel()

    @handles(api.GitGetStatus)
    async def status(self, ctx: Context[api.GitStatus], request: api.GitGetStatus) -> api.GitStatus:
        repositories, at = await self._reach(request.session_id)
        return await repositories.status(at)

    @handles(api.GitDraft)
    async def draft(self, ctx: Context[api.DraftedText], request: api.GitDraft) -> api.DraftedText:
        session_id, for_pull = request.session_id, request.kind == "pull"
        repositories, at = await self._reach(session_id)
        material = await repositories.draft_material(at, request.kind, request.paths)
        session = await self._store.session(session_id)
        drafted = await self._drafter.draft(session, material, for_pull=for_pull)
        origin = await self._store.read(lambda tx: links.origin_of(tx, session_id))
        if for_pull and origin and not origin.is_pull:
            drafted.text += f"\n\nCloses #{origin.number}"
        return drafted

    @handles(api.GitCommit)
    async def commit(
        self, ctx: Context[api.GitCommitted], request: api.GitCommit
    ) -> api.GitCommitted:
        if not (message := request.message.strip()):
            raise invalid("A commit needs a message.", field="$.message")
        repositories, at = await self._reach(request.session_id)
        return await repositories.commit(at, message, request.paths, skip_hooks=request.skip_hooks)

    @handles(api.GitUpdate)
    async def update(self, ctx: Context[api.GitUpdated], request: api.GitUpdate) -> api.GitUpdated:
        repositories, at = await self._reach(request.session_id, to_change_files=True)
        return await repositories.update(at, request.source)

    @handles(api.GitAbort)
    async def abort(self, ctx: Context[Done], request: api.GitAbort) -> Done:
        repositories, at = await self._reach(request.session_id, to_change_files=True)
        aborted = await repositories.abort_merge(at)

        async def undo() -> None:
            repositories, at = await self._reach(request.session_id, to_change_files=True)
            await repositories.restore_merge(at, aborted)

        ctx.undo = undo
        return Done()

    @handles(api.GitResolve)
    async def resolve(self, ctx: Context[Done], request: api.GitResolve) -> Done:
        repositories, at = await self._reach(request.session_id)
        prompt = Input("", "queue", _request_to_resolve(await repositories.status(at)))

        def work(tx: Transaction, session: SessionState) -> Done:
            enqueue(tx, session, prompt)
            return Done()

        return await ctx.change(request.session_id, work)

    @handles(api.GitPush)
    async def push(self, ctx: Context[api.PushTarget], request: api.GitPush) -> api.PushTarget:
        repositories, at = await self._reach(request.session_id)
        return await repositories.push(at, request.revision, skip_hooks=request.skip_hooks)

    async def _reach(
        self, session_id: str, *, to_change_files: bool = False
    ) -> tuple[Repositories, GitPlace]:
        session = await self._store.session(session_id)
        if to_change_files and session.status != "idle":
            raise busy("The session is at work. Wait for it, or stop it.", session_id)
        at = await links.git_place(self._store, self._places, session)
        return self._machines.of(session).repositories, at


def _request_to_resolve(status: api.GitStatus) -> str:
    """It is sent as the person's prompt, so it omits file names, which a stranger may choose."""
    if any(file.change == "conflicted" for file in status.files):
        last = "Leave the commit to me." if status.operation == "merge" else "Then continue it."
        return (
            f"The {status.operation or 'last git command'} has left conflicts, which `git status` "
            f"lists. Resolve them and `git add` the files. {_KEEP_BOTH} {last}"
        )
    if not (status.sources and status.sources[0].behind):
        raise invalid("There is no conflict to resolve.")
    return (
        f"Commit your work, merge the branch `{status.sources[0].name}` into yours, and resolve "
        f"the conflicts. {_KEEP_BOTH}"
    )
