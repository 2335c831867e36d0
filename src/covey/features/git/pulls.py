"""A session's pull request: finding it, opening it once, and passing its news to the agent."""

import asyncio
import logging
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.locks import exclusive_soon
from covey.features.git import links, quoting
from covey.features.git.accounts import Accounts
from covey.features.git.forges import Forge, ForgePull
from covey.host.inputs import checked, enqueue
from covey.host.places import Places
from covey.host.scheduler import Scheduler
from covey.host.table import Context, handles
from covey.machine.interface.repositories import Remotes
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.errors import CoveyError, invalid, not_found
from covey.protocol.events import Input, SessionResumed
from covey.protocol.methods import pulls as api
from covey.protocol.methods.request import Done
from covey.protocol.senders import Errand, Sender, errand_id_of
from covey.protocol.state import SessionState
from covey.settings.home import Home
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

ITEMS_AT_ONCE = 40
TICK_SECONDS = 1.0
RETRY_SECONDS = 60.0


class _Branch(Struct, frozen=True):
    """A session's branch, as its forge knows it."""

    forge: Forge
    remotes: Remotes
    repository: str
    """Where it is pushed, which may be a fork."""
    name: str
    origin: links.Origin | None
    poll_seconds: float

    async def pull(self) -> ForgePull | None:
        """The branch's pull request, or else the one from which the session was started."""
        if self.name and (found := await self.forge.pulls_from(self.repository, self.name)):
            return found[0]
        if self.origin and self.origin.is_pull:
            return await self.forge.pull(self.origin.number)
        return None

    async def base(self) -> str:
        return self.remotes.base or await self.forge.default_branch()

    def is_served_by(self, pull: ForgePull | None) -> bool:
        """Whether a new pull request would be a second one for the same work."""
        if pull is None or not pull.comes_from(self.repository):
            return False
        return pull.state == "open" or pull.head.sha == self.remotes.head


class Pulls:
    def __init__(
        self,
        store: Store,
        scheduler: Scheduler,
        machines: Machines,
        places: Places,
        accounts: Accounts,
        keys: OwnKeys,
        home: Home,
    ) -> None:
        self._store = store
        self._scheduler = scheduler
        self._machines = machines
        self._places = places
        self._accounts = accounts
        self._keys = keys
        self._lock_file = home.path / "pulls.lock"

    @handles(api.PullGet)
    async def get(self, ctx: Context[api.PullStatus], request: api.PullGet) -> api.PullStatus:
        session = await self._store.session(request.session_id)
        remotes = await self._remotes(session)
        address = self._accounts.locate(remotes.base_urls)
        if address is None or not self._accounts.knows(address.host):
            return api.PullStatus(unknown_host=address.host if address else "")
        return await self._status(session, await self._branch(session, remotes))

    @handles(api.PullOpen)
    async def open(self, ctx: Context[api.PullOpened], request: api.PullOpen) -> api.PullOpened:
        """The forge is the record: it is asked first, so a repeat after a crash opens nothing."""
        if not (title := request.title.strip()):
            raise invalid("A pull request needs a title.", field="$.title")
        session = await self._store.session(request.session_id)
        branch = await self._branch(session, await self._remotes(session))
        base = (request.base or "").strip() or await branch.base()
        if (branch.repository, branch.name) == (branch.forge.repository, base):
            raise invalid(
                f"The session is on {base} itself, and a pull request needs another branch. "
                "Send it `!git switch -c NAME` to make one with its commits, and try again."
            )
        at = await links.git_place(self._store, self._places, session)
        repositories = self._machines.of(session).repositories
        await repositories.push(at, request.revision, skip_hooks=request.skip_hooks)

        with self._lock_file.open("ab") as file:
            async with exclusive_soon(file):
                if (known := await branch.pull()) and branch.is_served_by(known):
                    return api.PullOpened(known.shown(), is_new=False)
                try:
                    made = await branch.forge.open_pull(
                        branch.repository,
                        branch.name,
                        base,
                        title,
                        request.body,
                        draft=request.draft,
                    )
                except CoveyError:
                    # The answer may be lost, or a killed Covey's request may have come first.
                    if (known := await branch.pull()) and branch.is_served_by(known):
                        return api.PullOpened(known.shown(), is_new=False)
                    raise
        return api.PullOpened(made.shown(), is_new=True)

    @handles(api.PullSend)
    async def send(self, ctx: Context[api.PullSent], request: api.PullSend) -> api.PullSent:
        session = await self._store.session(request.session_id)
        branch = await self._branch(session, await self._remotes(session))
        status = await self._status(session, branch)
        if (pull := status.pull) is None:
            raise invalid("The session's branch has no pull request.")
        ids = _unsent(status) if request.ids is None else request.ids
        texts = await self._quote(session, branch.forge, status, ids)

        def work(tx: Transaction, current: SessionState) -> api.PullSent:
            if texts and current.stopped_by:
                tx.append(current, SessionResumed())
            # The person has asked, so this is new work with a budget of its own.
            errand = Errand(errand_id_of(current.session_id, current.seq + 1))
            _deliver(tx, current, pull.number, texts, errand)
            return api.PullSent(len(texts))

        return await ctx.change(session.session_id, work)

    @handles(api.PullFollow)
    async def follow(self, ctx: Context[Done], request: api.PullFollow) -> Done:
        session, address = await self._store.session(request.session_id), None
        if request.on:
            address = (await self._branch(session, await self._remotes(session))).forge.address

        def work(tx: Transaction) -> Done:
            links.set_following(tx, tx.session(request.session_id).session_id, address)
            return Done()

        return await ctx.commit(work)

    async def keep_following(self) -> None:
        """Each session has its own task, since its machine or its forge may keep it waiting."""
        polling: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                await asyncio.sleep(TICK_SECONDS)
                try:
                    followers = set(await self._store.read(links.followers))
                except CoveyError:
                    continue  # Every request reports a broken store.
                for session_id in polling.keys() - followers:
                    polling.pop(session_id).cancel()
                for session_id in followers - polling.keys():
                    polling[session_id] = group.create_task(self._poll(session_id))

    async def _poll(self, session_id: str) -> None:
        while True:
            try:
                pause = await self._pass_on_news(session_id)
            except Exception as error:  # Whatever it is, the next attempt may succeed.
                logger.warning("The pull request of %s was not read: %r", session_id, error)
                pause = RETRY_SECONDS
            await asyncio.sleep(pause)

    async def _pass_on_news(self, session_id: str) -> float:
        """Returns how many seconds to wait before the forge is asked again."""
        session = await self._store.session(session_id)
        if session.archived or session.stopped_by:
            return TICK_SECONDS * 10
        branch = await self._branch(session, await self._remotes(session))
        status = await self._status(session, branch)
        if (pull := status.pull) is None or not status.following:
            return branch.poll_seconds
        if pull.state != "open":
            await self._store.write(lambda tx: links.set_following(tx, session_id, None))
            return branch.poll_seconds
        writers = await branch.forge.writers() if _unsent(status) else set()
        trusted = replace(status, comments=[it for it in status.comments if it.author in writers])
        texts = await self._quote(session, branch.forge, status, _unsent(trusted))

        def work(tx: Transaction) -> None:
            """Another host may have sent some of them meanwhile, so those are left out.

            The input starts no errand, so the agent works on under its latest budget.
            """
            sent = links.sent_ids(tx, session_id)
            if links.followed_repository(tx, session_id):
                new = {item: text for item, text in texts.items() if item not in sent}
                _deliver(tx, self._scheduler.take_over(tx, session_id), pull.number, new, None)

        if texts:
            await self._store.write(work)
        return branch.poll_seconds

    async def _masked(self, session: SessionState, texts: list[str]) -> list[str]:
        """A log may print a secret that this machine knows too."""
        workspace = await self._machines.of(session).open(await self._places.of(session))
        await self._keys.refresh()
        return [self._keys.masker.mask(text) for text in await workspace.mask(texts)]

    async def _quote(
        self, session: SessionState, forge: Forge, status: api.PullStatus, ids: list[str]
    ) -> dict[str, str]:
        assert status.pull
        checks = {it.id: it for it in status.checks if it.state == "failed"}
        comments = {it.id: it for it in status.comments}
        texts = {}
        for item in ids[:ITEMS_AT_ONCE]:
            if check := checks.get(item):
                texts[item] = quoting.of_check(check, await forge.log(status.pull.head, check))
            elif comment := comments.get(item):
                texts[item] = quoting.of_comment(comment)
            else:
                raise not_found("failed check or comment", item)
        masked = await self._masked(session, list(texts.values())) if texts else []
        return dict(zip(texts, masked, strict=True))

    async def _status(self, session: SessionState, branch: _Branch) -> api.PullStatus:
        forge, session_id = branch.forge, session.session_id
        pull, base = await branch.pull(), await branch.base()
        sent, followed = await self._store.read(
            lambda tx: (links.sent_ids(tx, session_id), links.followed_repository(tx, session_id))
        )
        is_base = (branch.repository, branch.name) == (forge.repository, base)
        can_open = bool(branch.name) and not is_base and not branch.is_served_by(pull)
        status = api.PullStatus(
            forge.repository, "", base, can_open, following=followed == forge.address
        )
        if pull:
            checks, comments = await asyncio.gather(
                forge.checks(pull.head.sha), forge.comments(pull.number)
            )
            status.pull = pull.shown()
            status.checks = [replace(it, sent=it.id in sent) for it in checks]
            status.comments = [replace(it, sent=it.id in sent) for it in comments]
        return status

    async def _remotes(self, session: SessionState) -> Remotes:
        repositories = self._machines.of(session).repositories
        return await repositories.remotes(Path(session.cwd), session.worktree)

    async def _branch(self, session: SessionState, remotes: Remotes) -> _Branch:
        address = self._accounts.base_of(remotes)
        forge = await self._accounts.open(address, await self._places.environments.of(session))
        origin = await self._store.read(lambda tx: links.origin_of(tx, session.session_id))
        return _Branch(
            forge,
            replace(remotes, base=origin.base) if origin and origin.base else remotes,
            self._accounts.push_target_of(remotes).repository,
            (origin and origin.push_to) or remotes.branch,
            origin,
            self._accounts.config(address.host).poll_seconds,
        )


def _unsent(status: api.PullStatus) -> list[str]:
    """An approval asks for nothing, so it starts no turn."""
    checks = [it.id for it in status.checks if it.state == "failed" and not it.sent]
    return checks + [it.id for it in status.comments if it.verdict != "approved" and not it.sent]


def _deliver(
    tx: Transaction,
    session: SessionState,
    number: int,
    texts: dict[str, str],
    errand: Errand | None,
) -> None:
    if not texts:
        return
    request = (
        "The user has had this passed on. Mend what is rightly faulted, and say what you leave "
        "as it is. Do not push or post anything."
    )
    sender = Sender("forge", title=f"pull request #{number}", errand=errand)
    text = "\n\n".join([*texts.values(), request])
    enqueue(tx, session, checked(Input("", "queue", text, sender=sender)))
    for item in texts:
        links.mark_sent(tx, session.session_id, item)
