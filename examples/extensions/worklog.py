"""A line in WORKLOG.md for each finished turn, and never two, even if Covey is killed."""

import asyncio
from datetime import date
from pathlib import Path

from covey.extension import Context, Extension, UnknownOutcomeError, events


def add_line(file: Path, line: str) -> None:
    with file.open("a", encoding="utf-8") as log:
        log.write(f"{line}\n")


def setup(covey: Extension) -> None:
    @covey.on("turn_end")
    async def log_turn(ctx: Context, event: events.TurnEnd) -> None:
        gist = event.reply.strip().partition("\n")[0]
        if event.outcome != "completed" or not gist:
            return
        file, line = ctx.cwd / "WORKLOG.md", f"- {date.today()}: {gist}"
        try:
            await ctx.once(f"turn-{event.turn}", lambda: asyncio.to_thread(add_line, file, line))
        except UnknownOutcomeError:
            await ctx.notify(f"WORKLOG.md may lack this line: {line}", "warning")
