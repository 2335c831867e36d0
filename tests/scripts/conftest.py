import textwrap

import pytest

FRAME = """\
import asyncio, os, sys
from covey import Client, CoveyError

async def main():
    async with Client.connect() as covey:
{body}

asyncio.run(main())
"""


@pytest.fixture
def script(project):
    """`script(body)` saves `.covey/scripts/job.py`, in which `covey` is a client."""

    def save(body):
        file = project / ".covey/scripts/job.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(FRAME.format(body=textwrap.indent(textwrap.dedent(body), " " * 8)))
        return file

    return save
