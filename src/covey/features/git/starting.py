"""Starting a session from an issue or a pull request."""

from msgspec.structs import replace

from covey.common.locations import Location, with_machine
from covey.features.git import links, quoting
from covey.features.git.accounts import Accounts
from covey.host.feature import Features
from covey.host.inputs import checked, enqueue
from covey.host.table import Context, MethodTable, handles
from covey.machine.interface.repositories import Remotes
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.errors import CoveyError
from covey.protocol.events import Input
from covey.protocol.methods import pulls as api
from covey.protocol.methods.sessions import SessionCreate, SessionDelete
from covey.protocol.senders import Sender
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

LATEST_COMMENTS = 40
TITLE_CHARACTERS = 200


class Starting:
    def __init__(
        self,
        machines: Machines,
        accounts: Accounts,
        keys: OwnKeys,
        table: MethodTable,
        features: Features,
    ) -> None:
        self._machines = machines
        self._accounts = accounts
        self._keys = keys
        self._table = table
        self._features = features

    @handles(api.ForgeListIssues)
    async def issues(
        self, ctx: Context[api.ForgeIssues], request: api.ForgeListIssues
    ) -> api.ForgeIssues:
        _, remotes = await self._remotes(request.cwd)
        address = self._accounts.base_of(remotes, "$.cwd")
        if not self._accounts.knows(address.host):
            return api.ForgeIssues([], address.host)
        forge = await self._accounts.open(address, None)
        return api.ForgeIssues([issue.shown() for issue in await forge.open_issues()])

    @handles(api.ForgeStart)
    async def start(self, ctx: Context[Summary], request: api.ForgeStart) -> Summary:
        number = request.number
        folder, remotes = await self._remotes(with_machine(request.machine, request.cwd))
        address = self._accounts.base_of(remotes, "$.cwd")
        forge = await self._accounts.open(address, request.env)
        issue = await forge.issue(number)
        origin = links.Origin(number, is_pull=issue.pull_request is not None)
        thread = await forge.comments(number, is_pull=origin.is_pull)
        comments = thread[-LATEST_COMMENTS:]

        options = {name: getattr(request, name) for name in SessionCreate.__struct_fields__}
        creation = replace(SessionCreate(**options), prompt=None)
        creation.title = request.title or f"#{number} {issue.title}"[:TITLE_CHARACTERS]
        if request.key is None and ctx.receipt and ctx.exchange:
            # A repeat of this request after a crash then finds the session that it has made.
            creation.key = f"forge-{ctx.exchange.rpc_id}"[:256]
        if origin.is_pull:
            pull = await forge.pull(number)
            pushed = self._accounts.push_target_of(remotes)
            push_to = pull.head.ref if pull.comes_from(pushed.repository) else ""
            origin = links.Origin(
                number, True, push_to if pull.state == "open" else "", pull.base.ref
            )
            repositories = self._machines.named(folder.machine).repositories
            logins = None if folder.machine else request.env
            creation.worktree = True
            creation.worktree_start = await repositories.fetch_pull(folder.path, number, logins)

        await self._keys.refresh()
        name = f"{'pull request' if origin.is_pull else 'issue'} #{number}"
        left_out = len(thread) - len(comments)
        gap = [f"[Earlier comments that are left out: {left_out:,}]"] if left_out else []
        text = "\n\n".join([quoting.of_issue(issue), *gap, *map(quoting.of_comment, comments)])
        news = Input("", "inject", self._keys.masker.mask(text), sender=Sender("forge", title=name))
        task = (
            f"Review {name}, which is checked out here." if origin.is_pull else f"Work on {name}."
        )
        prompt = checked(Input("", "queue", (request.prompt or "").strip() or task))
        created = await ctx.store.session((await self._table.request(creation)).session_id)
        try:
            prompt = await self._features.rewrite_input(created, prompt)
        except CoveyError:
            # A repeat of a request finds the session that it has begun, and that one must stay.
            if await ctx.store.read(lambda tx: links.origin_of(tx, created.session_id)) is None:
                await self._table.request(SessionDelete(created.session_id))
            raise

        def begin(tx: Transaction, session: SessionState) -> Summary:
            if links.origin_of(tx, session.session_id) is None:
                links.set_origin(tx, session.session_id, origin)
                for comment in comments:
                    links.mark_sent(tx, session.session_id, comment.id)
                enqueue(tx, session, news)
                enqueue(tx, session, prompt)
            return tx.summary(session)

        return await ctx.change(created.session_id, begin)

    async def _remotes(self, cwd: str) -> tuple[Location, Remotes]:
        folder = await self._machines.existing(cwd, "$.cwd")
        repositories = self._machines.named(folder.machine).repositories
        return folder, await repositories.remotes(folder.path, None)
