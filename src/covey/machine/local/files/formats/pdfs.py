"""Reading a PDF's pages."""

import asyncio
import json
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.errors import FileError
from covey.machine.local.programs import output_of
from covey.protocol.base import well_formed

SECONDS = 30

_PROGRAM = Path(__file__).with_name("pdf_pages.py")


class PdfPage(Struct, frozen=True):
    text: str
    picture: bytes
    """A PNG, or empty."""


class PdfPages(Struct, frozen=True):
    pages: list[PdfPage] = []
    total: int = 0
    error: str = ""


async def read_pdf(path: Path, first: int, count: int) -> PdfPages:
    """Up to `count` pages from page number `first`, and fewer if they are long."""
    command = [sys.executable, "-P", str(_PROGRAM), str(path), str(first), str(count)]
    try:
        async with asyncio.timeout(SECONDS), output_of(command, Path("/")) as output:
            result = await in_thread(_decode, await output.read())
    except TimeoutError:
        raise FileError(f"The PDF could not be read in {SECONDS} s. Try fewer pages.") from None
    if result.error:
        raise FileError(f"The PDF cannot be read; it is damaged or locked. {result.error}")
    return result


def _decode(printed: bytes) -> PdfPages:
    try:
        return msgspec.convert(well_formed(json.loads(printed)), PdfPages)
    except ValueError:
        return PdfPages(error="Its reader gave no answer.")
