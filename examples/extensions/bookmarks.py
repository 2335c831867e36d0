"""`/mark NAME` names this point of the conversation, and `/back NAME` returns to it."""

from dataclasses import dataclass

from covey.extension import Context, Extension


@dataclass
class Marks:
    session_id: str
    """A fork numbers its entries afresh, so its origin's marks mean nothing there."""
    entries: dict[str, int]


def setup(covey: Extension) -> None:
    state = covey.state("bookmarks.marks.v1", Marks)

    async def marks_of(ctx: Context) -> Marks:
        marks = await state.latest(ctx)
        return marks if marks and marks.session_id == ctx.session_id else Marks(ctx.session_id, {})

    @covey.command("mark", usage="NAME")
    async def mark(ctx: Context, args: str) -> str:
        """Name this point of the conversation"""
        if not args:
            return "Give the mark a name: /mark NAME"
        marks = await marks_of(ctx)
        marks.entries[args] = await ctx.head()
        await state.append(ctx, marks)
        return f"Marked as {args}."

    @covey.command("back", usage="[NAME]")
    async def back(ctx: Context, args: str) -> str:
        """Return to a marked point"""
        marks = await marks_of(ctx)
        if not marks.entries:
            return "Nothing is marked."
        name = args or await ctx.ask("Back to which mark?", list(marks.entries))
        if name not in marks.entries:
            return f"The marks are: {', '.join(marks.entries)}."
        there = await ctx.branch(marks.entries[name])
        await state.append(there, marks)  # or the later marks would stay behind
        return f"Back at {name}."
