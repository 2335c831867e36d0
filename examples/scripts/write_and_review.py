"""Have one session write and another review, until the reviewer approves.

Usage: covey script run write_and_review.py TASK

The same TASK picks up an earlier run.
"""

import asyncio
import hashlib
import sys

from covey import Client

ROUNDS = 5
REVIEW = (
    "Review the work on this task, in the files and not by the author's word.\n"
    "Task: {task}\nThe author says: {report}\n"
    "If nothing must change, end with the line APPROVED. Otherwise list what must."
)


async def main(task: str) -> int:
    run = hashlib.sha256(task.encode()).hexdigest()
    async with Client.connect() as covey:
        writer = await covey.create(title="Writer", key=f"{run} writer")
        reviewer = await covey.create(title="Reviewer", mode="plan", key=f"{run} reviewer")
        order = task
        for number in range(1, ROUNDS + 1):
            key = f"round {number}"
            reply = await writer.run(order, key=key)
            if reply.outcome == "completed":
                reply = await reviewer.run(REVIEW.format(task=task, report=reply.text), key=key)
            if reply.outcome != "completed":
                print(f"Round {number} ended as {reply.outcome}.")
                return 1
            if reply.text.strip().rpartition("\n")[2] == "APPROVED":
                print(f"Approved in round {number}.")
                return 0
            order = f"A reviewer asks for these changes:\n{reply.text}"
    print(f"Not approved after {ROUNDS} rounds. {order}")
    return 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(asyncio.run(main(sys.argv[1])))
