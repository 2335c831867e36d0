"""Try a task in three worktrees, have a judge compare the diffs, and merge the best.

Usage: covey script run best_of_three.py TASK

The same TASK picks up an earlier run. The other two worktrees stay, for you to discard.
"""

import asyncio
import hashlib
import re
import sys

from covey import Client, Session
from covey.protocol.methods.worktrees import WorktreeDiff, WorktreeMerge

ATTEMPTS = 3
JUDGE = "Which attempt does this task best? End with its number alone.\nTask: {task}\n\n{diffs}"


async def main(task: str) -> int:
    run = hashlib.sha256(task.encode()).hexdigest()
    async with Client.connect() as covey:

        async def attempt(number: int) -> Session:
            title = f"Attempt {number}"
            session = await covey.create(title=title, worktree=True, key=f"{run} {title}")
            await session.run(task, key="task")
            return session

        attempts = await asyncio.gather(*(attempt(n) for n in range(1, ATTEMPTS + 1)))
        if any([await is_merged(session) for session in attempts]):
            print("An attempt at this task has been merged already.")
            return 0
        diffs = [
            f"# Attempt {number}\n{(await covey.call(WorktreeDiff(session.id))).diff}"
            for number, session in enumerate(attempts, start=1)
        ]
        question = JUDGE.format(task=task, diffs="\n".join(diffs))
        judge = await covey.create(title="Judge", mode="plan", key=f"{run} judge")
        verdict = (await judge.run(question, key="verdict")).text
        choice = re.search(rf"\b([1-{ATTEMPTS}])\W*$", verdict)
        if choice is None:
            print(f"The judge chose none: {verdict}")
            return 1
        merge = await covey.call(WorktreeMerge(attempts[int(choice[1]) - 1].id, message=task))
        print(f"Attempt {choice[1]}: {merge.message}")
        return 0 if merge.outcome == "merged" else 1


async def is_merged(session: Session) -> bool:
    worktree = (await session.summary()).worktree
    return worktree is not None and worktree.state == "merged"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(asyncio.run(main(sys.argv[1])))
