"""A program that prints pages of a PDF as JSON: `pdf_pages.py FILE FIRST COUNT`.

PDFium is not safe in threads, and a damaged file may crash or stall it, so it gets a process.
"""

import base64
import io
import json
import sys
from typing import Any

import pypdfium2

TEXT_BYTES = 50_000
PICTURES = 5
PICTURE_SIDE = 1_600


def read_pages(path: str, first: int, count: int) -> dict[str, Any]:
    document = pypdfium2.PdfDocument(path)
    pages: list[dict[str, str]] = []
    room, pictures = TEXT_BYTES, 0
    for index in range(first - 1, min(first - 1 + count, len(document))):
        page = document[index]
        text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
        room -= len(text.encode(errors="replace"))
        # A page that is asked for alone is also shown, for the sake of its figures.
        is_pictured = not text or count == 1
        pictures += is_pictured
        if pages and (room < 0 or pictures > PICTURES):
            break
        pages.append({"text": text, "picture": _picture(page) if is_pictured else ""})
    return {"pages": pages, "total": len(document)}


def _picture(page: pypdfium2.PdfPage) -> str:
    file = io.BytesIO()
    page.render(scale=PICTURE_SIDE / max(page.get_size())).to_pil().save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


if __name__ == "__main__":
    try:
        result = read_pages(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
    except pypdfium2.PdfiumError as error:
        result = {"error": str(error)}
    json.dump(result, sys.stdout)
