"""The review: comparing a turn, a session or a branch, and reverting a file or a hunk."""

from collections.abc import Awaitable, Callable

from covey.host.feature import Feature, SlashCommand
from covey.host.places import Places
from covey.host.table import Context, MethodTable, handles
from covey.machine.interface.checkpoints import Mark
from covey.machine.interface.reviews import Reviews, Subject
from covey.machine.machines import Machines
from covey.protocol.errors import invalid, not_found
from covey.protocol.methods import review as api
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.store.store import Store

FindMarks = Callable[[str, int | None], Awaitable[list[Mark]]]
"""Gives the checkpoints of one turn of a session, or of its current branch."""

_DIFF = Command("diff", "Show what is uncommitted, or the branch's work", "[--branch] [PATH]")
_REVERT = Command("revert", "Take back what this session did to a file", "PATH | --undo ID")


class CodeReview(Feature):
    def __init__(
        self, store: Store, places: Places, machines: Machines, table: MethodTable, marks: FindMarks
    ) -> None:
        self._store = store
        self._places = places
        self._machines = machines
        self._table = table
        self._marks = marks

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return [
            SlashCommand(_DIFF, self._diff_command),
            SlashCommand(_REVERT, self._revert_command),
        ]

    @handles(api.ReviewList)
    async def listing(
        self, ctx: Context[api.ReviewListing], request: api.ReviewList
    ) -> api.ReviewListing:
        reviews, subject = await self._open(request.session_id, request.compare)
        return await reviews.listing(subject)

    @handles(api.ReviewDiff)
    async def diff(
        self, ctx: Context[api.ReviewedFile], request: api.ReviewDiff
    ) -> api.ReviewedFile:
        reviews, subject = await self._open(request.session_id, request.compare)
        return await reviews.diff(subject, request.path, request.moved_from)

    @handles(api.ReviewRevert)
    async def revert(self, ctx: Context[api.Reverted], request: api.ReviewRevert) -> api.Reverted:
        reviews, subject = await self._open(request.session_id, request.compare)
        backup = await reviews.revert(
            subject, request.path, request.moved_from, request.version, request.hunk
        )
        return await ctx.commit(lambda tx: api.Reverted(backup))

    @handles(api.ReviewUndoRevert)
    async def undo_revert(
        self, ctx: Context[api.Reverted], request: api.ReviewUndoRevert
    ) -> api.Reverted:
        reviews, subject = await self._open(request.session_id, api.Comparison())
        backup = await reviews.undo_revert(subject, request.revert_id)
        return await ctx.commit(lambda tx: api.Reverted(backup))

    async def _open(self, session_id: str, compare: api.Comparison) -> tuple[Reviews, Subject]:
        session = await self._store.session(session_id)
        place, marks = await self._places.of(session), await self._marks(session_id, compare.turn)
        return self._machines.of(session).reviews, Subject(place, compare, marks, session.worktree)

    async def _diff_command(self, session: SessionState, args: str) -> str:
        compare, path = api.Comparison("uncommitted"), args.strip()
        if path.partition(" ")[0] == "--branch":
            compare, path = api.Comparison("branch"), path.removeprefix("--branch").strip()
        review = await self._table.request(api.ReviewList(session.session_id, compare))
        if path:
            old = next((file.moved_from for file in review.files if file.path == path), None)
            request = api.ReviewDiff(session.session_id, path, compare, old)
            found = await self._table.request(request)
            text = found.hunks or "It has no lines to show."
            return f"{text}The diff is cut." if found.truncated else text
        lines = [f"Against {review.base}:"] if review.base else []
        for file in review.files:
            size = file.omitted or f"+{file.added} -{file.removed}"
            status = f"renamed {file.moved_from} to" if file.moved_from else file.status
            lines.append(f"{status} {file.path} ({size})")
        if unlisted := review.total - len(review.files):
            lines.append(f"… and {unlisted:,} more.")
        return "\n".join(lines) if review.total else "No files differ."

    async def _revert_command(self, session: SessionState, args: str) -> str:
        session_id, path = session.session_id, args.strip()
        if not path:
            raise invalid(f"Use /revert {_REVERT.usage}", field="$.args")
        if path.partition(" ")[0] == "--undo":
            revert_id = path.removeprefix("--undo").strip()
            await self._table.request(api.ReviewUndoRevert(session_id, revert_id))
            return "The revert was undone."
        review = await self._table.request(api.ReviewList(session_id))
        file = next((file for file in review.files if path in (file.path, file.moved_from)), None)
        if file is None:
            raise not_found("changed file", path)
        request = api.ReviewRevert(session_id, file.path, file.version, moved_from=file.moved_from)
        done = await self._table.request(request)
        return f"Reverted {path}. To undo that: /revert --undo {done.revert_id}"
