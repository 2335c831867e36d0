"""Review each given path in a session of its own, then merge the findings.

Usage: covey script run fan_out_review.py LABEL PATH...

The same LABEL picks up an earlier run. A new one starts afresh.
"""

import asyncio
import sys

from covey import Client

AT_ONCE = 4


async def main(label: str, paths: list[str]) -> None:
    room = asyncio.Semaphore(AT_ONCE)
    async with Client.connect() as covey:

        async def ask(title: str, prompt: str) -> str:
            async with room:
                session = await covey.create(title=title, mode="plan", key=f"{label} {title}")
                reply = await session.run(prompt, key=label)
            return reply.text if reply.outcome == "completed" else f"({title}: {reply.outcome})"

        findings = await asyncio.gather(
            *(ask(f"Review {path}", f"Review {path}. List real defects only.") for path in paths)
        )
        reports = "\n\n".join(f"# {p}\n{text}" for p, text in zip(paths, findings, strict=True))
        print(await ask("Merge the reviews", f"Merge these reviews, worst first:\n\n{reports}"))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
