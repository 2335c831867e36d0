"""A session with pages of history to scroll and search."""

import re
from pathlib import Path

from covey.client.client import Client
from covey.protocol.methods.sessions import SessionUpdate
from covey.testing.demo import sample
from covey.testing.demo.scenes.scene import Scene
from covey.testing.demo.script import Routine, Turn
from covey.testing.steps import Say

BILL = r"\$?(\d{1,9})(?:\.(\d\d))? (?:among|between) ([1-9]\d?)\b"

OUTINGS = ("breakfast", "the ferry", "lunch", "the museum", "groceries", "the taxi", "dinner")
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
NAMES = ("parse", "show", "with_tip", "ValueError", "Decimal", "people", "percent")


def work_out(prompt: str) -> Turn:
    dollars, cents, people = (int(part or 0) for part in re.findall(BILL, prompt, re.I)[0])
    share, left_over = divmod(dollars * 100 + cents, people)
    if not left_over:
        yield Say(f"That comes out even, at **${share / 100:.2f}** each.")
        return
    yield Say(
        f"It does not divide evenly: rounding every share down would lose {left_over}¢.\n\n"
        "| People | Each pays |\n|---|---|\n"
        f"| {left_over} | ${(share + 1) / 100:.2f} |\n"
        f"| {people - left_over} | ${share / 100:.2f} |"
    )


async def stage(covey: Client, project: Path) -> None:
    session = await covey.create(project, title="A week of bills (a long session)")
    for number, (day, name) in enumerate(zip(DAYS, NAMES, strict=True)):
        for place, outing in enumerate(OUTINGS, start=number * len(OUTINGS)):
            cents, people = 1850 + place * 1733 % 9000, 3 + place % 4
            await session.run(f"{day}, {outing}: ${cents / 100:.2f} among {people}.")
        await session.run(f"Where is {name} used?")
    await session.run(f"Show {sample.BUGGY_FILE}")
    await session.run("Explain this project")
    await covey.call(SessionUpdate(session.id, unread=False))


SCENE = Scene(stage, [Routine(BILL, work_out)])
