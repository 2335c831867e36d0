"""`/worktree`, for the terminal and editors."""

from covey.host.table import MethodTable
from covey.protocol.errors import conflict, invalid
from covey.protocol.methods import worktrees as api
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.protocol.worktrees import describe_kept

ABOUT = Command(
    "worktree",
    "Review, merge or discard a git worktree",
    "[diff | merge | squash | discard] [SESSION] [--force] | list | remove PATH [--force]",
)


async def run(table: MethodTable, session: SessionState, args: str) -> str:
    force = args.endswith("--force")
    text = args.removesuffix("--force").strip()
    request, own = table.request, session.session_id
    match text.split():
        case [] if session.worktree is None:
            return _list(await request(api.WorktreeList()))
        case ["list"]:
            return _list(await request(api.WorktreeList()))
        case ["diff", *other] if len(other) <= 1:
            patch = await request(api.WorktreeDiff(other[0] if other else own))
            return f"{patch.diff}\n[Cut here.]" if patch.truncated else patch.diff or "No changes."
        case ["merge" | "squash" as how, *other] if len(other) <= 1:
            session_id = other[0] if other else own
            revision = (await request(api.WorktreeChanges(session_id))).revision if force else None
            result = await request(
                api.WorktreeMerge(session_id, revision=revision, squash=how == "squash")
            )
            if result.outcome not in ("merged", "nothing"):
                raise conflict(result.message, "session", session_id)
            return result.message
        case ["discard", *other] if len(other) <= 1:
            after = await request(api.WorktreeDiscard(other[0] if other else own, force))
            return f"Discarded.{describe_kept(after.worktree.kept if after.worktree else '')}"
        case ["remove", _, *_]:
            removed = await request(api.WorktreeRemove(text.removeprefix("remove").strip(), force))
            return f"Removed.{describe_kept(removed.kept)}"
        case [*other] if len(other) <= 1 and other != ["remove"]:
            review = await request(api.WorktreeChanges(other[0] if other else own))
            worktree = review.worktree
            target = review.target or "a detached HEAD"
            facts = f"{worktree.state}, on {worktree.branch}, merges into {target}"
            heading = f"{worktree.path} ({facts}){describe_kept(worktree.kept)}"
            return f"{heading}\n{describe_review(review)}"
    raise invalid(f"Use /worktree {ABOUT.usage}", field="$.args")


def describe_review(review: api.WorktreeReview) -> str:
    lines = [
        f"{file.change} {file.path} "
        + ("(binary)" if file.added is None else f"(+{file.added} -{file.removed})")
        for file in review.files
    ]
    lines += [f"left out of a merge: {path}" for path in review.left_out]
    if review.vanished:
        lines.append("Its folder was removed, with whatever was not committed.")
    return "\n".join(lines) or "No unmerged changes."


def _list(listing: api.WorktreeListing) -> str:
    lines = [
        f"{each.path}: {each.title or 'untitled'} "
        f"({', '.join(each.session_ids) or 'session deleted'}; "
        f"{'unmerged work' if each.unmerged else 'nothing to merge'})"
        f"{describe_kept(each.kept)}"
        for each in listing.worktrees
    ]
    return "\n".join(lines) or "There are no worktrees."
