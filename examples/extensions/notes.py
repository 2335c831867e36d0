"""Notes that the agent keeps for itself. They follow the branch, and outlast compaction."""

from typing import Annotated

from covey.extension import Context, Extension, events


def setup(covey: Extension) -> None:
    notes = covey.state("notes.list.v1", list[str])

    async def listed(ctx: Context) -> str:
        return "\n".join(f"- {note}" for note in await notes.latest(ctx) or [])

    @covey.tool
    async def remember(ctx: Context, note: Annotated[str, "One short sentence"]) -> str:
        """Keep a decision or a finding that must not be forgotten."""
        await notes.append(ctx, [*(await notes.latest(ctx) or []), note])
        return "Noted."

    covey.section("Your notes")(listed)

    @covey.on("before_compact")
    async def keep_notes(ctx: Context, event: events.BeforeCompact) -> None:
        if text := await listed(ctx):
            event.instructions += f"\nKeep these notes word for word:\n{text}"

    @covey.command("notes", usage="[clear]")
    async def show(ctx: Context, args: str) -> str:
        """Show the agent's notes, or clear them"""
        if args == "clear":
            await notes.append(ctx, [])
        return await listed(ctx) or "There are no notes on this branch."
