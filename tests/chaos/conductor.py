"""A storm's script: it leaves its mark, and has a child do a task."""

import asyncio
import sys

from covey import Client


async def main(mark):
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{mark}\n")
    async with Client.connect() as covey:
        child = await covey.create(key=mark)
        await child.run(f"task {mark}", key=mark)


asyncio.run(main(sys.argv[1]))
